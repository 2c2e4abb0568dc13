#!/usr/bin/env bash
# Runs the tests of clones and `guard doctor --full` on XFS, in an image file that only this script's processes see mounted.
# It needs root, a loop device and xfsprogs.
set -euo pipefail
cd "$(dirname "$0")/../.."

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder/xfs"
truncate -s 1G "$folder/image"
mkfs.xfs -q -m reflink=1 "$folder/image"
cargo test --locked --test guard --no-run
# shellcheck disable=SC2016
unshare --mount sh -ec 'mount -o loop "$1/image" "$1/xfs"
    TMPDIR=$1/xfs GUARD_TEST_CLONES=1 cargo test --locked --test guard -- watching::clones::
    TMPDIR=$1/xfs tests/systems/full-doctor.sh "${CARGO_TARGET_DIR:-target}/debug/guard" "clones a file"' - "$folder"
