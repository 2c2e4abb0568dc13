#!/usr/bin/env bash
# Rewrites src/startup.order: the functions that everyday calls run, which src/build.rs links side by
# side. An outdated list costs only a little speed. Needs Linux and valgrind.
set -euo pipefail
cd "$(dirname "$0")/.."
guard=${1:-}
if [ -z "$guard" ]; then
    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release --locked
    guard=$(realpath "${CARGO_TARGET_DIR:-target}/release/guard")
fi
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
project=$home/project
git init -q "$project"
mkdir "$project/src"
echo text >"$project/src/main.rs"

# profile EVENT TOOL INPUT. The first run takes the checkpoint that an everyday call does not.
profile() {
    local payload
    payload=$(printf '{"session_id":"s","cwd":"%s","hook_event_name":"%s","tool_name":"%s","tool_input":%s,"tool_use_id":"c"}' "$project" "$@")
    env -i HOME="$home" "$guard" hook <<<"$payload"
    env -i HOME="$home" "$(command -v valgrind)" -q --tool=callgrind --demangle=no \
        --compress-strings=no --callgrind-out-file="$home/profile.%p" "$guard" hook <<<"$payload"
}

while read -r command; do
    profile PreToolUse Bash "{\"command\":\"$command\",\"description\":\"x\",\"timeout\":1000}"
done <<'COMMANDS'
git status --short && git log --oneline -5; git diff HEAD -- src
git add -A && git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\"
cd src && RUST_LOG=debug timeout 60 cargo test --workspace 2>&1 | tail -n 20
grep -rn 'fn main' src/*.rs ~/notes 2>/dev/null | head || echo \"none in $PWD\"
find . -name '*.rs' | xargs wc -l; sed -n 1,20p src/main.rs; ls -la; cat src/main.rs
for name in a b; do if [ -f \"$name\" ]; then echo \"${name}\"; fi; done # a comment
mkdir -p out && python3 -c 'print(1)' >out/new.txt; npm run build
COMMANDS
profile PreToolUse Read "{\"file_path\":\"$project/src/main.rs\"}"
profile PreToolUse Edit "{\"file_path\":\"$project/src/main.rs\",\"old_string\":\"text\",\"new_string\":\"b\"}"
profile PreToolUse Grep '{"pattern":"main","path":"src","glob":"*.rs"}'
profile PostToolUse Bash '{"command":"ls"}'

# The hashes in a name differ from build to build, so they become wildcards.
sed -nE "s/^c?fn=(main|_ZN[^']*|_R[^']*)('[0-9]+)?$/\1/p" "$home"/profile.* |
    sed -E 's/17h[0-9a-f]{16}E.*/17h*/; /^_R/{s/Cs[0-9A-Za-z]+_/Cs*_/g; s/\.[0-9]+$/*/}' |
    LC_ALL=C sort -u >src/startup.order
