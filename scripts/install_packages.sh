#!/bin/sh
# Usage: install_packages.sh JOB...   Installs, with apt, what the jobs need and this machine lacks.
set -eu

lacking=$(sh "$(dirname "$0")/missing.sh" "$@")
[ -n "$lacking" ] || exit 0

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
for tool in apt-get $sudo; do
    if ! command -v "$tool" >/dev/null; then
        echo "There is no $tool here. Install these Debian packages, or their equivalents: $lacking" >&2
        exit 1
    fi
done

options=
apt() {
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get $options -qq "$@"
}

mirror_of() {
    apt-get indextargets --format '$(REPO_URI)' "Codename: $1" | head -n 1
}

# Debian 12 has LLVM 22 only in its security suite, which a root made by debootstrap leaves out.
add_security_suite() {
    mirror=$(mirror_of bookworm)
    [ -n "$mirror" ] && [ -z "$(mirror_of bookworm-security)" ] || return 1
    echo "Using the mirror's bookworm-security suite for this once; apt's settings stay as they are."
    sources=$(mktemp --suffix=.list)
    trap 'rm -f "$sources"' EXIT
    [ ! -f /etc/apt/sources.list ] || cat /etc/apt/sources.list >"$sources"
    printf '\ndeb %s-security bookworm-security main\n' "${mirror%/}" >>"$sources"
    options="-o Dir::Etc::SourceList=$sources -o APT::Default-Release=bookworm"
}

echo "Installing with apt, which can take some minutes: $lacking"
# One unreachable source fails the update, although the others may have all that is needed.
apt update || true
if ! apt install --simulate $lacking >/dev/null 2>&1 && add_security_suite; then
    apt update || true
fi
if ! apt install -y --no-install-recommends $lacking; then
    echo "apt could not install them. docs/install.md says what each is for, and what may stand in for it." >&2
    exit 1
fi
