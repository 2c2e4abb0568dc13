name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      GUARD: target/${{ matrix.target }}/release/guard${{ contains(matrix.target, 'windows') && '.exe' || '' }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      # A static C library, so that the binary needs none on the machine that it is copied to.
      - if: runner.os != 'macOS'
        run: echo "RUSTFLAGS=-C target-feature=+crt-static" >>"$GITHUB_ENV"
      - run: cargo build --release --locked --target ${{ matrix.target }}
      - name: Check the binary
        run: |
          test "$("$GUARD" --version)" = "guard ${GITHUB_REF_NAME#v}"
          tests/systems/full-doctor.sh "$GUARD"
      - run: .ci/package/pack.sh "$GUARD" ${{ matrix.target }} packed
      # Each build makes the same main npm package, and one copy is enough.
      - run: rm packed/git-guard-[0-9]*.tgz
        if: matrix.target != 'x86_64-unknown-linux-gnu'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: packed

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.tgz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes ./*.tar.gz ./*.tgz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
