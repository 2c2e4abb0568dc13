#!/usr/bin/env bash
# Installs guard outside the checkout in each way that is offered, and runs its main job with each.
#
#   tests/e2e/packaging.sh GUARD_BINARY          packs it, and installs the archive and the npm packages
#   tests/e2e/packaging.sh --source [--debug]    builds what is committed: as a packed crate, and from git
set -euo pipefail

checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The only programs besides guard that an installed copy sees. None is Rust's.
mkdir "$work/tools"
for tool in bash cat cp env git grep mkdir node npm rm sed sh; do
    ln -s "$(command -v "$tool")" "$work/tools"
done

# Runs a command or function in the home folder $1, with a cleared environment.
at_home() {
    local home=$work/$1
    shift
    env -i HOME="$home" PATH="$home/bin:$work/tools" \
        bash -c "set -euo pipefail; $(declare -f entry main_job); \"\$@\"" _ "$@"
}

# The command that Claude Code would run.
entry() {
    node -p 'require(process.env.HOME + "/.claude/settings.json").hooks.PreToolUse[0].hooks[0].command'
}

main_job() {
    local hook
    hook=$(entry)
    cd
    # With no PATH, an entry works only if it names the binary itself.
    printf '{"hook_event_name":"PreToolUse","cwd":"%s","tool_name":"Bash","tool_input":{"command":"git reset --hard"}}' "$PWD" |
        sh -c "PATH=/nowhere; $hook" | grep '"permissionDecision":"deny".*git.reset-hard'
    guard doctor "$@"
}

try() {
    at_home "$1" guard install claude opencode
    at_home "$1" main_job --full
    echo "ok: installed from $1"
}

# Fills in one of the manifest's templates for `cargo binstall`.
binstall() {
    sed -n "s/^$1 = \"\(.*\)\"\$/\1/p" "$checkout/Cargo.toml" |
        sed "s/{ version }/$version/g; s/{ target }/$target/; s/{ bin }{ binary-ext }/guard/"
}

# Makes the npm packages of a later version from those in $work/packed.
pack_next_version() {
    mkdir "$work/next"
    for package in "$work"/packed/*.tgz; do
        rm -rf "$work/package" && tar -xf "$package" -C "$work"
        sed -i.old "s/\"$version\"/\"999.0.0\"/" "$work/package/package.json"
        npm pack --silent --pack-destination "$work/next" "$work/package"
    done
}

from_binary() {
    local version target url
    version=$("$1" --version) && version=${version#guard }
    target=$(rustc --print host-tuple)
    "$checkout/.ci/package/pack.sh" "$1" "$target" "$work/packed"

    mkdir -p "$work/archive/bin" "$work/npm"
    url=$(binstall pkg-url)
    tar -xzf "$work/packed/${url##*/}" -C "$work"
    cp "$work/$(binstall bin-dir)" "$work/archive/bin"
    try archive

    local install=(npm install --global --prefix "$work/npm" --offline --ignore-scripts --no-audit --no-fund)
    at_home npm "${install[@]}" "$work/packed/git-guard-$version.tgz"
    { at_home npm guard --version 2>&1 || echo "exit $?"; } | tr '\n' ' ' | grep 'is not installed.*exit 2'
    at_home npm "${install[@]}" "$work"/packed/*.tgz
    try npm
    pack_next_version
    at_home npm "${install[@]}" "$work"/next/*.tgz
    at_home npm npm ls --global --prefix "$work/npm" | grep 'git-guard-.*@999'
    at_home npm main_job
    echo "ok: the hook entries survive an upgrade"
}

from_source() {
    cd "$work"
    export CARGO_TARGET_DIR=$work/target
    git clone -q "$checkout" clone
    cargo package --locked --no-verify --manifest-path clone/Cargo.toml
    mkdir unpacked
    tar -xf target/package/git-guard-*.crate -C unpacked --strip-components 1
    cargo install --locked --root "$work/crate" --path unpacked "$@"
    try crate
    # The two share their dependencies' builds, but cargo must not take the first guard for the second.
    find target -type d -path '*/.fingerprint/git-guard-*' -prune -exec rm -r {} +
    cargo install --locked --root "$work/git" --git "file://$work/clone" git-guard "$@"
    try git
}

if [[ $* == --source || $* == "--source --debug" ]]; then
    from_source "${@:2}"
elif [[ $# == 1 && -x $1 ]]; then
    from_binary "$1"
else
    echo "usage: $0 GUARD_BINARY | --source [--debug]" >&2
    exit 2
fi
