#!/bin/sh
# Names what a build lacks, and installs nothing.
set -eu
here=$(dirname "$0")

lacking=$(sh "$here/missing.sh" kernels)
if [ -n "$lacking" ]; then
    echo "Note: compiling kernels offline and simulating them needs ROCm, or: $lacking" >&2
fi
lacking=$(sh "$here/missing.sh" build)
if [ -n "$lacking" ]; then
    echo "Wavesmith cannot be built without: $lacking" >&2
    echo "These are Debian's packages. 'make demo' installs them with apt." >&2
    exit 1
fi
