#!/usr/bin/env bash
# Runs `guard doctor --full` in a scratch home folder below $TMPDIR, and fails unless each SECTION has passed a trial
# that starts with its TEXT.
#
#   tests/systems/full-doctor.sh GUARD_BINARY ['SECTION TEXT'...]
set -euo pipefail

[[ -x ${1:-} ]] || { echo "usage: $0 GUARD_BINARY ['SECTION TEXT'...]" >&2 && exit 2; }
guard=$(realpath "$1")
shift
home=$(mktemp -d)
trap 'cd /; rm -rf "$home"' EXIT
cd "$home"

at_home() { env -i PATH="$PATH" HOME="$home" USERPROFILE="$home" TMPDIR="$home" SYSTEMROOT="${SYSTEMROOT:-}" "$guard" "$@"; }
at_home install claude
at_home doctor --full | tee report
for trial; do
    tr -s ' ' <report | grep -F "ok $trial" >/dev/null || { echo "$0: this did not run: $trial" >&2 && exit 1; }
done
