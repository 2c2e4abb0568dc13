//! Every command that would run is seen, and text is not.

use super::{Shell, check, check_all};

#[test]
fn sees_through_grammar() {
    check_all(
        "rm x",
        &[
            "a && rm x || b",
            "a | rm x |& b",
            "(a; (rm x))",
            "((rm x) )",
            "{ a; rm x; }",
            "rm x &",
            "! ! rm x",
            "if a; then b; elif c; then rm x; else d; fi",
            "if rm x; then :; fi",
            "if [[ a < b && (c) ]] then rm x; fi",
            "while a; do rm x; done",
            "until rm x; do :; done",
            "for ((i = 0; i < 3; i++)); do rm x; done",
            "for i\ndo rm x; done",
            "select i in a; do rm x; done",
            "case $a in (b|done) rm x;; *) c;& esac",
            "f() { rm x; }; f",
            "function f { rm x; }",
            "f() ( rm $1 ); f x",
            "time -p { rm x; }",
            "coproc rm x",
            "trap 'rm x' EXIT",
            "alias z='rm'\nz x",
            "false && rm x",
            "exit; rm x",
            "r\\\nm \\\n x",
            "a\r\nrm x\r\n",
            "\\rm x",
            "'r'\"m\" x",
            "/bin/rm x",
            "$'\\x72m' x",
            "{rm,x}",
            "rm.exe x",
            "$(which rm) x",
            "${RM:-rm} x",
            "$SUDO rm x",
            "ls src/*(N); rm x",
            "echo {a; rm x",
            "\u{feff}rm x",
        ],
    );
}

#[test]
fn sees_substitutions_wherever_they_expand() {
    check_all(
        "rm x",
        &[
            "echo $(rm x)",
            "echo \"a `rm x`\"",
            "echo `echo \\`rm x\\``",
            "a=$(rm x)",
            "a=(b $(rm x))",
            "a[$(rm x)]=b",
            "export a=$(rm x)",
            "a=$((rm x) )",
            "echo $((1 + $(rm x)))",
            "(( $(rm x) ))",
            "echo $[$(rm x)]",
            "echo ${a:-$(rm x)}",
            "echo ${a:-<(rm x)}",
            "echo \"${a:-'$(rm x)'}\"",
            "echo ${#a[$(rm x)]}",
            "[[ -n $(rm x) ]]",
            "case $(rm x) in a) ;; esac",
            "case a in $(rm x)) ;; esac",
            "diff <(rm x) b",
            "a >(rm x)",
            "cat <<E\n$(rm x)\nE",
            "cat <<-E\n\t`rm x`\n\tE",
            "cat <<< $(rm x)",
            "a=$(case b in b) rm x;; esac)",
            "a=$(find . -exec a \\{} \\; ; rm x)",
            "a=$(cat <<E\n)\nE\nrm x)",
            "a=$(cat <<E\nb\nE); rm x",
        ],
    );
}

#[test]
fn sees_text_that_a_shell_runs() {
    check_all(
        "rm x",
        &[
            "sh -c 'rm x'",
            "bash -euo pipefail -lc \"zsh -c 'rm x'\"",
            "bash -c -- 'rm \"$1\"' _ x",
            "sh -c '\"$@\"' sh rm x",
            "eval rm x",
            "eval \"$(echo rm x)\"",
            "c='rm x'; $c",
            "bash <<'E'\nrm x\nE",
            "sh -s x <<< 'rm $1'",
            "echo 'rm x' | sh",
            "printf '%s\\n' a 'rm x' | sudo bash -",
            "cat <<E | dash\nrm x\nE",
            "source <(echo rm x)",
            "bash <(echo rm x)",
            "{ a; echo rm x; } | sh",
            "echo rm x | . /dev/stdin",
            "$SHELL -c 'rm x'",
            "su - me -c 'rm x'",
            "watch -n 1 'rm x'",
            "flock lock -c 'rm x'",
            "env -S 'rm' x",
            "echo rm x | tee s | cat >&2; sh s",
        ],
    );
    check(&[
        ("cat > s <<'E'\nrm $1\nE\nbash s x", ">s; rm x"),
        (
            "echo '#!/usr/bin/env bash' > s; echo rm x >> s; chmod +x s; ./s",
            ">s; >>s; rm x",
        ),
        ("echo 'sh s; rm x' > s; sh s", ">s; rm x"),
        (
            "git rebase -x 'rm x' main",
            "git rebase -x 'rm x' main; rm x",
        ),
        ("git bisect run rm x", "git bisect run rm x; rm x"),
        (
            "git submodule foreach 'rm x'",
            "git submodule foreach 'rm x'; rm x @?",
        ),
        ("git-reset --hard", "git reset --hard"),
    ]);
}

#[test]
fn follows_foreach_into_each_submodule() {
    let shell = Shell::new();
    shell.sandbox.write(
        ".gitmodules",
        "[submodule \"a\"]\n\tpath = a\n[submodule \"b\"]\n\tpath = lib/b\n",
    );
    assert_eq!(
        shell.seen("git submodule foreach rm x", super::Dialect::Posix),
        "git submodule foreach rm x; rm x @PROJECT/a; rm x @PROJECT/lib/b"
    );
}

#[test]
fn removes_wrappers() {
    check_all(
        "rm x",
        &[
            "sudo -u me -E A=1 rm x",
            "doas rm x",
            "env -i -u A B=1 rm x",
            "timeout -k 1 30 nice -n5 nohup rm x",
            "nice -5 rm x",
            "command -p rm x",
            "exec rm x",
            "time -f %e rm x",
            "stdbuf -oL setsid busybox rm x",
            "flock -w 1 lock rm x",
            "uv run --with a rm x",
            "npx -y rm x",
            "direnv exec . rm x",
            "pnpm exec -- rm x",
            "mise exec node@20 -- rm x",
            "nix develop -c rm x",
            "runuser -u me -- rm x",
            "su -c 'rm x' root",
            "sudo -i <<< 'rm x'",
        ],
    );
    check_all(
        "rm x @remote",
        &[
            "ssh -p 22 host rm x",
            "ssh host -t 'cd src && rm x'",
            "ssh host <<E\nrm x\nE",
            "docker exec -it -u me box rm x",
            "docker compose -f a.yml exec box sh -c 'rm x'",
            "kubectl -n a exec pod -c b -- rm x",
        ],
    );
}

#[test]
fn keeps_redirections() {
    check(&[
        ("rm x 2>&1 >a 2>>b <c >&- &>d", "rm x >a >>b <c >d"),
        ("> a", ">a"),
        ("exec 3> a", ">a"),
        ("{ rm x; } > a", ">a; rm x"),
        ("while read l; do :; done < .env", "<.env"),
        ("sudo sh -c 'rm x' > a", ">a; rm x"),
        ("env -C src rm x > a", ">a; rm x @PROJECT/src"),
        ("ssh host 'rm x > b' > a", ">a; rm x >b @remote"),
        ("f() { :; }; f > a", ">a"),
        ("[[ a > b ]]; (( a > b ))", ""),
        ("a=$(<.env)", "<.env"),
    ]);
}

#[test]
fn text_is_not_a_command() {
    check_all(
        "",
        &[
            "echo rm x",
            "echo 'a; rm x' \"\\$(rm x)\"",
            "# rm x",
            "a # $(rm x)",
            "cat <<'E'\n$(rm x)\nE",
            "cat <<E\nrm x\nE",
            "cat <<\\E\n`rm x`\nE",
            "a \"$(cat <<'E'\n27\" :) don't `rm x` (\nE\n)\"",
            "command -v rm",
            "bash -n -c 'rm x'",
            "a=(rm x)",
            "case rm in rm) ;; esac",
            "echo rm x | grep sh",
            "echo 'unclosed",
            "cat <<E\na\\\nE\nrm x\nE",
        ],
    );
}

#[test]
fn scans_what_does_not_parse() {
    check(&[
        ("git reset --hard 'unclosed", "?git reset --hard unclosed"),
        ("echo \"a; rm x", "?rm x"),
        ("if a; then rm x", "?rm x"),
        ("echo `rm x; (`", "?rm x"),
        ("echo $(rm x", "?rm x"),
        ("echo ${ rm x; }; ", "?rm x"),
        ("[[ a; rm x", "?rm x"),
        ("echo 'rm x' | sh )", "?rm x"),
        ("sh -c 'rm x; fi'; rm y", "?rm x; rm y"),
    ]);
    assert!(Shell::new().script("echo 'unclosed").not_parsed);
    assert!(!Shell::new().script("echo 'closed'").not_parsed);
}

#[test]
fn finds_only_real_comments() {
    let shell = Shell::new();
    for command in [
        "a # c",
        "# c\na",
        "(a)# c",
        "a;# c\r\n",
        "a $(b # c\n)",
        "cat <<E # c\n# d\nE",
        "a=(b # c\n)",
    ] {
        assert_eq!(shell.script(command).comments, [" c"], "{command}");
    }
    for command in [
        "a '# c'",
        "a \"\n# c\"",
        "a# c",
        "a {}\\ # c",
        "a \\# c",
        "a ${b:- # c}",
        "a $# c",
        "sh -c 'a # c'",
        "a $(b)# c",
        "cat <<E\na\\\nE\n# c\nE",
        "sh <<E\n$(a # c\n)\nE",
        "a 'b # c",
        "a \"b # c",
    ] {
        assert_eq!(shell.script(command).comments, [""; 0], "{command}");
    }
}

#[test]
fn tells_a_fork_bomb_from_recursion() {
    let shell = Shell::new();
    for (command, expected) in [
        (":(){ :|:& };:", true),
        ("b() { b & b; }; b", true),
        ("f() { a | b; f; }; f", false),
        ("f() { a; }; f | f &", false),
        ("f() { ls $1 | while read d; do f $d; done; }; f .", false),
    ] {
        assert_eq!(shell.script(command).fork_bomb, expected, "{command}");
    }
}

#[test]
fn records_source_environment_and_input() {
    let script = Shell::new().script("export A=1; B=2; echo hi | C=3 sudo git apply > out");
    let git = script.invocations.last().unwrap();
    let env: Vec<_> = git
        .env
        .iter()
        .map(|(name, value)| (&**name, &*value.text))
        .collect();
    assert_eq!(git.source, "C=3 sudo git apply > out");
    assert_eq!(env, [("A", "1"), ("C", "3")]);
    assert_eq!(git.stdin.as_deref(), Some("hi\n"));
}
