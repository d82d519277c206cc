#!/bin/sh
# Usage: missing.sh JOB...   Prints the packages of packages.txt that the jobs need and this machine lacks.
set -u
cc=${CC:-cc}

has() {
    case $1 in
    compiler) $cc --version ;;
    command) command -v "$2" ;;
    file) test -e "$2" ;;
    header) echo "#if !__has_include(<$2>)
#error
#endif" | $cc ${CPPFLAGS:-} -E -x c - ;;
    library) test -f "$($cc ${LDFLAGS:-} -print-file-name="$2")" ;;
    package) pkg-config --exists "$2" ;;
    python) python3 -c 'import ensurepip' ;;
    llvm) command -v "$2" || test -x "${ROCM_PATH:-/opt/rocm}/llvm/bin/${2%-*}" ;;
    esac
}

while read -r job package kind name; do
    case " $* " in
    *" $job "*) has "$kind" "$name" >/dev/null 2>&1 </dev/null || echo "$package" ;;
    esac
done <"$(dirname "$0")/packages.txt" | sort -u | paste -s -d ' '
