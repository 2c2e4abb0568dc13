#!/usr/bin/env bash
# Packs a binary that runs on this machine, and publishes nothing. It writes to FOLDER:
#
#   guard-vVERSION-TARGET.tar.gz      the archive that `cargo binstall` looks for
#   git-guard-OS-CPU-VERSION.tgz      the npm package that holds the binary
#   git-guard-VERSION.tgz             the npm package that people install, the same for every target
set -euo pipefail

fail() {
    echo "$0: $*" >&2
    exit 2
}

# Rust's name for each platform, and npm's. The release workflow builds the same ones.
platforms=(
    x86_64-unknown-linux-gnu:linux-x64
    aarch64-unknown-linux-gnu:linux-arm64
    x86_64-apple-darwin:darwin-x64
    aarch64-apple-darwin:darwin-arm64
    x86_64-pc-windows-msvc:win32-x64
)

[[ $# == 3 && -x $1 ]] || fail "usage: $0 GUARD_BINARY TARGET FOLDER"
binary=$1 target=$2 platform=
for pair in "${platforms[@]}"; do
    [[ $pair == "$target":* ]] && platform=${pair#*:}
done
[[ $platform ]] || fail "unknown target $target: choose from ${platforms[*]%:*}"
[[ $platform == win32-* ]] && program=guard.exe || program=guard

mkdir -p "$3"
out=$(cd "$3" && pwd)
checkout=$(cd "$(dirname "$0")/../.." && pwd)
from_manifest() { sed -n "s/^$1 = \"\(.*\)\"\$/\1/p" "$checkout/Cargo.toml"; }
version=$(from_manifest version)
[[ $("$binary" --version) == "guard $version" ]] || fail "$binary is not guard $version"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

archive=guard-v$version-$target
mkdir -p "$stage/$archive/completions" "$stage/main/bin" "$stage/binary/bin"
cp "$binary" "$stage/$archive/$program"
cp "$binary" "$stage/binary/bin/$program"
cp -R "$checkout"/{README.md,CHANGELOG.md,docs} "$stage/$archive"
cp -R "$checkout"/{README.md,CHANGELOG.md,docs} "$stage/main"
cp "$checkout/.ci/package/launcher.js" "$stage/main/bin/guard.js"

cd "$stage/$archive"
"./$program" man >guard.1
for pair in bash:guard.bash zsh:_guard fish:guard.fish powershell:_guard.ps1; do
    "./$program" completions "${pair%:*}" >"completions/${pair#*:}"
done
cd "$stage"
tar -czf "$out/$archive.tar.gz" "$archive"

cd "$stage/binary"
cat >package.json <<JSON
{
  "name": "git-guard-$platform",
  "version": "$version",
  "description": "The guard binary for $platform. Install git-guard, which picks it.",
  "os": ["${platform%-*}"],
  "cpu": ["${platform#*-}"],
  "preferUnplugged": true
}
JSON
npm pack --silent --pack-destination "$out"

cd "$stage/main"
echo '{ "name": "git-guard", "bin": { "guard": "bin/guard.js" }, "engines": { "node": ">=18" } }' >package.json
fields=("version=$version" "description=$(from_manifest description)")
for pair in "${platforms[@]}"; do
    fields+=("optionalDependencies.git-guard-${pair#*:}=$version")
done
npm pkg set "${fields[@]}"
npm pack --silent --pack-destination "$out"
