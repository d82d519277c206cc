#!/bin/sh
# Usage: fetch_lua_source.sh FOLDER
# Puts Debian's source of Lua 5.4, with its security patches, into FOLDER. Debian has no Lua for mingw-w64.
# apt's own settings and lists stay as they are.
set -eu
folder=$1

if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Set LUA_SOURCE to the src folder of Lua 5.4." >&2
    exit 1
fi
echo "Fetching Lua's source into $folder"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/no-parts" "$work/lua"
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Created-By: Packages' 'Origin: Debian' |
    sort -u >"$work/sources.list"
(
    cd "$work"
    set -- -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/no-parts" \
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work"
    if ! { apt-get "$@" update && apt-get "$@" source --download-only lua5.4; } >log 2>&1; then
        cat log >&2
        echo "apt could not fetch it. Set LUA_SOURCE to the src folder of Lua 5.4." >&2
        exit 1
    fi
    tar -xf lua5.4_*.orig.tar.gz -C lua --strip-components=1
    tar -xf lua5.4_*.debian.tar.*
    grep -i cve debian/patches/series | while read -r name; do patch -s -d lua -p1 <"debian/patches/$name"; done
)
mkdir -p "$(dirname "$folder")"
rm -rf "$folder"
mv "$work/lua/src" "$folder"
