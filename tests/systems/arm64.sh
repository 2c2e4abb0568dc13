#!/usr/bin/env bash
# Builds guard for Linux arm64, static as in a release, and runs `guard doctor --full` with it under qemu.
#
# It needs Linux 6.7, Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross, and Rust's
# aarch64-unknown-linux-gnu target.
set -euo pipefail
cd "$(dirname "$0")/../.."

target=aarch64-unknown-linux-gnu build=${CARGO_TARGET_DIR:-target}/other-targets
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS='-C target-feature=+crt-static' \
    cargo build --locked --target $target --target-dir "$build"

# guard starts copies of itself, so the kernel must hand arm64 programs to qemu. It does so only in this namespace.
under_qemu() {
    set -euo pipefail
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    # An ELF file has its kind of processor at byte 18.
    printf '%s' ":arm64:M:18:\\xb7\\x00::$(command -v qemu-aarch64):" >/proc/sys/fs/binfmt_misc/register
    tests/systems/full-doctor.sh "$guard" 'undo a turn'
}

export guard=$build/$target/debug/guard
export -f under_qemu
unshare --map-root-user --mount --net bash -c under_qemu
