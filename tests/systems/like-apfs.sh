#!/usr/bin/env bash
# Runs `guard doctor --full`, with real git, on two mounts that ignore Unicode form as APFS does. One also ignores case.
#
#   tests/systems/like-apfs.sh GUARD_BINARY
#
# It needs root, /dev/fuse and Debian's python3-fusepy. No other process sees the mounts.
set -euo pipefail

[[ -x ${1:-} ]] || { echo "usage: $0 GUARD_BINARY" >&2 && exit 2; }
guard=$(realpath "$1")
cd "$(dirname "$0")"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/stored" "$stage/mounted"
export guard stage

on_mount() {
    set -euo pipefail
    # It returns once the folder is mounted.
    /usr/bin/python3 -B folding_fs.py "$stage/stored" "$stage/mounted" "$1"
    trap 'umount --lazy "$stage/mounted"' EXIT
    TMPDIR=$stage/mounted ./full-doctor.sh "$guard" 'unicode a tracked file' "$2"
}

export -f on_mount
unshare --mount --net bash -c 'on_mount ignore-case "case a name is protected"'
unshare --mount --net bash -c 'on_mount mind-case "case two files"'
