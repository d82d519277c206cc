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

echo "Installing $lacking"
# One unreachable source fails the update, although the others may have all that is needed.
$sudo apt-get update -qq || true
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $lacking
