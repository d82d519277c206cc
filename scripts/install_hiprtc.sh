#!/bin/sh
# Usage: install_hiprtc.sh ROCM FOLDER
# Puts conda-forge's HIP runtime, which needs no GPU, into FOLDER unless ROCM or the system has hipRTC.
set -eu
rocm=$1
folder=$2

if ls "$rocm"/lib*/libhiprtc.so* >/dev/null 2>&1 || /sbin/ldconfig -p | grep -q libhiprtc; then
    exit 0
fi
if [ "$rocm" = "$folder" ] && command -v micromamba >/dev/null; then
    echo "Installing hip-runtime-amd 6.3.3 into $folder"
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
        hip-runtime-amd=6.3.3 && exit 0
    rm -rf "$folder"
fi

echo "There is no hipRTC under $rocm. Install ROCm or micromamba, or set ROCM_PATH." >&2
[ -z "${CI:-}" ] || exit 1
echo "The tests of the JIT with the real hipRTC and of the real libamdhip64 are skipped; the run lists them." >&2
