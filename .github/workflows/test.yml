name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y git-filter-repo jq ripgrep sqlite3 strace tmux
      - if: runner.os == 'macOS'
        run: brew install bash git-filter-repo ripgrep tmux
      - name: Install the .env loaders that guard's edits are compared with
        run: |
          python -m pip install python-dotenv==1.2.5
          npm install --prefix "$RUNNER_TEMP" --no-audit --no-fund dotenv@18.0.10
          echo "NODE_PATH=$RUNNER_TEMP/node_modules" >>"$GITHUB_ENV"
      - run: cargo build --locked
      - name: Deny, override, restore and undo, with this system's paths and case
        run: tests/systems/full-doctor.sh target/debug/guard${{ runner.os == 'Windows' && '.exe' || '' }}
      - if: ${{ !cancelled() && runner.os == 'Windows' }}
        run: GUARD=target/debug/guard.exe python -B -m unittest discover -v -s tests/systems
      - if: ${{ !cancelled() }}
        run: cargo test --locked --no-fail-fast
      - if: ${{ !cancelled() && runner.os != 'Windows' }}
        run: tests/e2e/packaging.sh target/debug/guard
