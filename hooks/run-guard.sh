#!/bin/sh
# Starts guard for the Claude Code plugin, which cannot ship the binary. $1 is the hook event.

# An agent that was started from a desktop icon may not have Cargo's folder on its PATH.
for guard in "${CARGO_HOME:-$HOME/.cargo}/bin/guard" guard; do
    command -v "$guard" >/dev/null && exec "$guard" hook
done

cat >/dev/null
missing="The guard plugin needs the guard binary, which was not found. Get it, from a clone: cargo install --locked --path . Or remove the plugin: claude plugin uninstall guard"
case $1 in
PreToolUse)
    printf '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"%s"}}\n' "$missing"
    ;;
UserPromptSubmit)
    printf '{"systemMessage":"%s"}\n' "$missing"
    ;;
esac
