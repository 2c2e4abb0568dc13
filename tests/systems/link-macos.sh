#!/usr/bin/env bash
# Links guard for both kinds of Mac, with zig's stubs in place of Apple's SDK. It runs neither.
#
# It needs cargo-zigbuild and zig, which `pip install cargo-zigbuild` brings, and Rust's two apple-darwin targets.
set -euo pipefail
cd "$(dirname "$0")/../.."

build=${CARGO_TARGET_DIR:-target}/other-targets
for processor in aarch64 x86_64; do
    cargo zigbuild --locked --target $processor-apple-darwin --target-dir "$build"
    file "$build/$processor-apple-darwin/debug/guard" | grep 'Mach-O 64-bit.*executable.*NOUNDEFS'
done
