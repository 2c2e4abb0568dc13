#!/bin/sh
# The Unix half of git_bridge.c: its process id, then git's arguments.
results=${0%.sh}.$1
shift
export PATH=/usr/local/bin:/usr/bin:/bin GIT_CONFIG_GLOBAL=/dev/null

run() {
    git "$@" || return
    # What Git for Windows sets, and git on Linux cannot find out.
    case " $* " in
    *" init "*) git config core.fileMode false && git config core.symlinks false && git config core.ignoreCase true ;;
    esac
}

run "$@" </dev/null >"$results.out" 2>"$results.err"
echo $? >"$results.new"
mv "$results.new" "$results.code"
