#!/usr/bin/env bash
# Installs guard outside the checkout, from the packaged crate and from git, and runs its main job
# with each. It builds everything anew, from what is committed. --debug builds faster.
set -euo pipefail

case "$*" in
"" | --debug) ;;
*) echo "usage: $0 [--debug]" >&2 && exit 2 ;;
esac

checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CARGO_TARGET_DIR=$work/target

# Runs in a home folder of its own, with a cleared environment.
main_job() {
    set -euo pipefail
    mkdir "$HOME/project" && cd "$HOME/project"
    git init -q
    echo committed >file.txt
    git add file.txt
    git -c user.name=Test -c user.email=test@example.com commit -qm first
    echo uncommitted >file.txt
    guard install claude opencode
    ask() {
        printf '{"hook_event_name":"PreToolUse","cwd":"%s","tool_name":"Bash","tool_input":{"command":"%s"}}' \
            "$PWD" "$1" | guard hook
    }
    ask 'git reset --hard' | grep '"permissionDecision":"deny".*git.reset-hard'
    ask 'git reset --hard # OVERRIDE: packaging test' | grep -v permissionDecision | grep 'guard restore'
    git reset -q --hard
    grep -x committed file.txt
    guard restore
    grep -x uncommitted file.txt
    guard doctor
}

try() {
    local name=$1
    shift
    cargo install --locked --root "$work/$name" "$@"
    env -i HOME="$work/$name" PATH="$work/$name/bin:$PATH" bash -c "$(declare -f main_job); main_job"
    echo "ok: installed from $name"
}

git clone -q "$checkout" clone
cargo package --locked --no-verify --manifest-path clone/Cargo.toml
mkdir unpacked
tar -xf target/package/git-guard-*.crate -C unpacked --strip-components 1
try crate --path unpacked "$@"
# The two share their dependencies' builds, but cargo must not take the first guard for the second.
rm -r target/*/.fingerprint/git-guard-*
try git --git "file://$work/clone" git-guard "$@"
