//! Where a command runs, and what its words come to.

use guard::shell::Origin;

use super::{Shell, check};

#[test]
fn follows_the_directory() {
    check(&[
        ("cd src; rm x", "rm x @PROJECT/src"),
        ("cd src/.. && cd && rm x", "rm x @HOME"),
        ("(cd src); cd docs | a; cd src & rm x", "rm x"),
        ("cd gone; rm x", "rm x @PROJECT/gone; rm x"),
        ("cd gone && rm x", "rm x @PROJECT/gone"),
        ("cd gone || exit 1; rm x", "rm x @PROJECT/gone"),
        ("cd gone || { echo no; exit; }; rm x", "rm x @PROJECT/gone"),
        ("set -e; cd gone; rm x", "rm x @PROJECT/gone"),
        ("set -e; cd gone && a; rm x", "rm x @PROJECT/gone; rm x"),
        ("mkdir -p new/a && cd new; rm x", "rm x @PROJECT/new"),
        ("a && cd src; rm x", "rm x @PROJECT/src; rm x"),
        ("cd \"$D\" && rm x", "rm x @?"),
        ("pushd src; rm x; popd; rm y", "rm x @PROJECT/src; rm y"),
        ("cd src; cd -; rm x", "rm x"),
        ("a=$(b) && cd src; rm x", "rm x @PROJECT/src; rm x"),
        ("f() { cd src; }; f; rm x", "rm x @PROJECT/src"),
        ("eval cd src; sh -c 'cd ..'; rm x", "rm x @PROJECT/src"),
        ("while a; do rm x; cd ..; done", "rm x; rm x @?"),
        ("cd $(mktemp -d); rm x", "rm x @ROOT/tmp/tmp.XXXXXX1"),
    ]);
}

#[test]
fn follows_variables() {
    check(&[
        ("a='x y'; rm $a \"$a\"", "rm x y 'x y'"),
        ("a=; rm $a \"$a\" /$a", "rm '' /"),
        ("rm $A /tmp/$B/c", "rm <?$A> /tmp/<?$B/c>"),
        (
            "rm ~ ~/a '~' $HOME $TMPDIR $PWD ~me/a",
            "rm HOME HOME/a ~ HOME ROOT/tmp PROJECT <?~me/a>",
        ),
        ("a=~/x; rm $a", "rm HOME/x"),
        ("a=x rm $a; rm $a", "rm <?$a>; rm <?$a>"),
        ("a=x; a+=y; (a=z); rm $a", "rm xy"),
        ("b && a=x; rm $a", "rm x; rm <?$a>"),
        ("if b; then a=x; else a=y; fi; rm $a", "rm x; rm y"),
        ("a=x; read a; rm $a", "rm <?$a>"),
        ("a=x; while b; do rm $a; a=y; done", "rm x; rm <?$a>"),
        ("a=x; f() { local a=y; }; f; rm $a", "rm x"),
        ("a=x; export b=y; sh -c 'rm $a $b'", "rm <?$a> y"),
        ("sh -c \"rm '$A'\"", "rm <?$A>"),
        (
            "a=(x 'y z'); a+=(w); rm \"${a[@]}\" ${a[2]} $a",
            "rm x 'y z' w w x",
        ),
        ("set -- x y; shift; rm \"$@\" $2", "rm y"),
        ("IFS=,; a=x,y; rm $a", "rm x y"),
        (
            "a=; b=y; rm ${a:-x} ${b:-x} ${b:+z} ${b:?} ${C:-x}",
            "rm x y z y <?${C:-x}>",
        ),
        (
            "a=d/e.tar.gz; rm ${a%.*} ${a%%.*} ${a#*/} ${a/e/f} ${a:2:1}",
            "rm d/e.tar d/e e.tar.gz d/f.tar.gz e",
        ),
        ("trap 'rm $t' EXIT; t=x", "rm x"),
        ("set -e; a; t=x; trap 'rm $t' EXIT; b; c", "rm x"),
        ("f() { trap f EXIT; rm x; }; f", "rm x; rm x"),
        ("n=1; ((n++)); rm a$n", "rm a<?$n>"),
    ]);
}

#[test]
fn knows_some_output() {
    check(&[
        (
            "rm $(pwd) `echo x y` \"$(cat <<E\nz\nE\n)\"",
            "rm PROJECT x y z",
        ),
        (
            "cd src; rm $(git rev-parse --show-toplevel)",
            "git rev-parse --show-toplevel @PROJECT/src; rm PROJECT @PROJECT/src",
        ),
        (
            "rm $(dirname a/b) $(basename a/b) $(cd src && pwd)",
            "rm a b PROJECT/src",
        ),
        (
            "rm $(mktemp) $(mktemp -p src) $(mktemp a.XXX)",
            "rm ROOT/tmp/tmp.XXXXXX1 src/tmp.XXXXXX2 a.XXXXXX3",
        ),
        ("rm a/$(date)", "rm a/<?$(date)>"),
        (
            "rm $(a && echo x)",
            "rm <?$(a && echo x)> <?$(a && echo x)> x <?$(a && echo x)>",
        ),
    ]);
}

#[test]
fn expands_braces_and_globs() {
    check(&[
        (
            "rm a{b,c{d,e}} {1..3} {08..10} {b..a} {x} '{a,b}'",
            "rm ab acd ace 1 2 3 08 09 10 b a {x} {a,b}",
        ),
        ("rm *.txt '*.txt' \\*", "rm a.txt 'b c.txt' *.txt *"),
        (
            "rm */ s?c/[m]*.rs .en* none*",
            "rm docs/ src/ src/main.rs .env none*",
        ),
        ("rm */guide.md", "rm docs/guide.md"),
        ("rm **/[am]*", "rm a.txt src/main.rs"),
        (
            "cd src && rm *(N) !(a)",
            "rm main.rs util.rs main.rs util.rs @PROJECT/src",
        ),
        ("shopt -s dotglob; rm *nv", "rm .env"),
        ("a='*.txt'; rm $a", "rm a.txt 'b c.txt'"),
    ]);
}

#[test]
fn unrolls_loops() {
    check(&[
        ("for a in x y; do rm $a; done", "rm x; rm y"),
        (
            "for a in src/*; do rm \"$a\"; done",
            "rm src/main.rs; rm src/util.rs",
        ),
        ("for a in $(b); do rm $a; done", "rm <?$(b)>"),
        (
            "printf 'x\\ny\\n' | while read -r a; do rm $a; done",
            "rm x; rm y",
        ),
        ("b | while read a; do rm $a; done", "rm <?$a>"),
    ]);
}

#[test]
fn knows_what_feeds_a_command() {
    check(&[
        (
            "find src -exec rm {} \\; -ok rm y {} +",
            "rm <find src>; rm y <find src>",
        ),
        ("find src -execdir rm {} +", "rm <find src> @?"),
        (
            "find src -exec sh -c 'rm \"$1\" {}' _ {} \\;",
            "rm <find src> <find src>",
        ),
        ("find src -exec rm {}.bak \\;", "rm <?{}.bak>"),
        ("find src -print0 | xargs -0 rm", "rm <find src>"),
        ("find src | grep -v a | xargs -I% rm %", "rm <find src>"),
        ("find src | sed s/a/b/ | xargs rm", "rm <?…>"),
        (
            "find src | while IFS= read -r a; do rm \"$a\"; done",
            "rm <find src>",
        ),
        ("rm $(find src)", "rm <find src>"),
        ("echo x y | xargs rm -f", "rm -f x y"),
        ("echo x y | xargs -n1 rm", "rm x; rm y"),
        (
            "printf '%s\\n' x y | xargs -I{} sh -c 'rm a/{}'",
            "rm a/x; rm a/y",
        ),
        ("ls | xargs rm", "rm <?…>"),
        ("fd -e log -X rm", "rm <?…>"),
        ("parallel -j2 rm ::: x 'y z'", "rm x; rm 'y z'"),
        ("parallel ::: 'rm x'", "rm x"),
    ]);
}

#[test]
fn says_where_a_word_came_from() {
    let script = Shell::new().script("a=x; rm 'dist' {b,c} $a ~ a.t*");
    let origins: Vec<_> = script.invocations[0]
        .args
        .iter()
        .map(|word| word.origin.clone())
        .collect();
    use Origin::{Expanded, Glob, Literal};
    assert_eq!(
        origins,
        [
            Literal,
            Literal,
            Literal,
            Expanded,
            Expanded,
            Glob("a.t*".into())
        ]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn keeps_a_name_that_is_not_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let shell = Shell::new();
    let name = std::ffi::OsStr::from_bytes(b"z\xff");
    shell.sandbox.write(name, "");
    let script = shell.script("for a in z*; do rm \"$a\"; done");
    assert_eq!(script.invocations[0].args[0].raw.as_deref(), Some(name));
}
