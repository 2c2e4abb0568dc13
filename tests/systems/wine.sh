#!/usr/bin/env bash
# Builds guard for Windows and tests it under Wine, with no network and in a scratch prefix. git is this machine's.
#
#   tests/systems/wine.sh [PART_OF_A_TEST_NAME]
#
# It needs Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32, and for Rust either the target
# x86_64-pc-windows-gnu or the rust-src component.
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() {
    echo "$0: $*" >&2
    exit 2
}

for tool in cargo git python3 unshare wine wineserver x86_64-w64-mingw32-gcc; do
    command -v "$tool" >/dev/null || fail "$tool is not installed"
done
target=x86_64-pc-windows-gnu
build=(cargo test --no-run --locked --test guard --target "$target" --message-format json-render-diagnostics)
libraries=$(rustc --print sysroot)/lib/rustlib
if [[ ! -d $libraries/$target ]]; then
    [[ -d $libraries/src ]] || fail "Rust cannot build for Windows: run rustup target add $target"
    build=(env RUSTC_BOOTSTRAP=1 "${build[@]}" -Zbuild-std)
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
"${build[@]}" >"$stage/built.json"
built() { sed -n "s|.*\"executable\":\"\([^\"]*/$1\)\".*|\1|p" "$stage/built.json"; }
mkdir "$stage/home" "$stage/with space"
cp "$(built 'guard\.exe')" "$stage/with space/guard.exe"
cp "$(built 'guard-[0-9a-f]*\.exe')" "$stage/tests.exe"
mkdir "$stage/bridge"
x86_64-w64-mingw32-gcc -Wall -Wextra -Werror -municode -o "$stage/bridge/git.exe" tests/systems/git_bridge.c
cp tests/systems/git-bridge.sh "$stage/bridge/git.exe.sh"

run_tests() {
    set -euo pipefail
    trap 'wineserver --kill; wineserver --wait' EXIT
    mkdir "$WINEPREFIX"
    wineserver --persistent
    wine wineboot --init &>"$stage/wineboot.log"
    library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
    [[ -e $library ]] ||
        x86_64-w64-mingw32-gcc -shared -o "$library" tests/systems/bcryptprimitives.c -ladvapi32
    wine "$stage/tests.exe" "$1"
    # While a program runs, Wine neither stops its services nor sets itself up again.
    exec 9> >(wine cmd >/dev/null)
    # Each test brings its own home and temporary folders, which these keys would override.
    for key in 'HKCU\Environment' 'HKCU\Volatile Environment'; do
        wine reg delete "$key" /f >/dev/null
    done
    for name in TEMP TMP; do
        wine reg delete 'HKLM\System\CurrentControlSet\Control\Session Manager\Environment' /v $name /f >/dev/null
    done
    python3 -B -m unittest discover -v -s tests/systems -k "${1:-test}"
    [[ -z $1 ]] || return 0
    mkdir -p "$WINEPREFIX/drive_c/doctor/temp"
    cd "$WINEPREFIX/drive_c/doctor"
    export USERPROFILE='C:\doctor' WINETMP='C:\doctor\temp' WINEPATH=Z:$stage/bridge
    wine "$GUARD" install claude
    wine "$GUARD" doctor --full
}

# Root needs no user namespace, and inside one Wine wants to own its files.
((EUID == 0)) && isolate=(unshare --net) || isolate=(unshare --net --map-current-user)
"${isolate[@]}" env -i PATH="$PATH" HOME="$stage/home" LANG=C.UTF-8 TMPDIR="$stage" stage="$stage" \
    GUARD="$stage/with space/guard.exe" WINEPREFIX="$stage/prefix" WINEDEBUG=-all \
    WINEDLLOVERRIDES='mscoree=;mshtml=' bash -c "$(declare -f run_tests); run_tests \"\$1\"" _ "${1:-}"
