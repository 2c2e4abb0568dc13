//! What guard knows of each program's command line.

/// The name of the program that the rules know this one as.
pub fn family(program: &str) -> &str {
    match program {
        // GNU tools as Homebrew installs them.
        "grm" | "gmv" | "gcp" | "gsed" | "gfind" | "gdd" | "gshred" | "gtruncate" | "gchmod"
        | "ggrep" | "gawk" => &program[1..],
        "egrep" | "fgrep" | "zgrep" => "grep",
        "mawk" | "nawk" => "awk",
        "del-cli" => "rimraf",
        _ if program.starts_with("rimraf@") => "rimraf",
        "ag" | "ack" => "rg",
        "yq" | "gojq" | "jaq" => "jq",
        "mke2fs" | "mkswap" | "mkdosfs" | "mkntfs" => "mkfs",
        _ if program.starts_with("mkfs.") || program.starts_with("newfs") => "mkfs",
        _ => program,
    }
}

/// The options that rules ask about, and those whose value could pass for an operand or an option.
/// See [`super::options::Options`] for the notation.
pub fn syntax(name: &str) -> &'static str {
    match name {
        "rm" => "r|R|recursive f|force",
        "cp" | "mv" => {
            "t|target-directory= T|no-target-directory n|no-clobber S|suffix= parents \
             r|R|a|archive|recursive"
        }
        "install" => "t|target-directory= T|no-target-directory d|directory m|mode= o= g= S=",
        "ln" => {
            "t|target-directory= T|n|h|no-dereference|no-target-directory f|force S|suffix= \
             s|symbolic"
        }
        "rsync" => {
            "n|list-only|dry-run r|a|archive|recursive R|relative e|rsh= f|filter= exclude= \
             del|delete-before|delete-during|delete-delay|delete-after|delete-excluded|\
             delete-missing-args|delete remove-source-files ignore-existing|no-clobber include= \
             exclude-from= include-from= files-from= chmod= chown= rsync-path= log-file= port= \
             backup backup-dir= link-dest= bwlimit= timeout= max-size= min-size= T|temp-dir= B= M="
        }
        "tee" | "sponge" => "a|append",
        "truncate" => "s|size= r|reference=",
        "touch" => "r|reference= d|date= t=",
        "shred" => "n|iterations= s|size= random-source=",
        "chmod" => "R|recursive",
        "sort" => "o|output= k|key= t|field-separator= S= T=",
        "curl" => "o|output= H|header= d|data= X|request= u|user= A= F= w= e= b= c= m= x= T=",
        "wget" => "O|output-document= o= P= U=",
        "sed" => "I|i|in-place? e|expression|pattern= f|file= follow-symlinks",
        "perl" | "ruby" => "i|in-place? e|E|pattern= I= M? m? F? x? r=",
        "awk" => "i|library= f|file= e|source|pattern= F|field-separator= v|assign=",
        "jq" => "i|inplace|in-place f|from-file|file= indent= argjson|rawfile|slurpfile|arg=",
        "grep" | "git grep" => {
            "e|regexp|pattern= f|file= include|glob= exclude= exclude-dir= A|after-context= \
             B|before-context= C|context= m|max-count= d= D="
        }
        "rg" => {
            "e|regexp|pattern= f|file= g|iglob|glob= t|type= T|type-not= A|after-context= \
             B|before-context= C|context= m|max-count= r|replace= j|threads= M|max-columns= \
             d|max-depth= ignore= ignore-file= color= colors= sort= sortr= E|encoding= engine= \
             max-filesize= context-separator= type-add= files"
        }
        "mkfs" => "t|type= L= n= b= O= E= U= m= i= I= N= F? d=",
        "wipefs" => "a|all o|offset= n|no-act|dry-run t|types=",
        "sgdisk" => "Z|z|o|zap|zap-all|clear|d|delete|erase P|pretend|dry-run",
        "ssh-keygen" => "t|type= f|file= b= C= N= P=",
        "guard" => "n|dry-run h|help remove",
        _ => name.strip_prefix("git ").map_or("", git_syntax),
    }
}

fn git_syntax(subcommand: &str) -> &'static str {
    match subcommand {
        "add" | "stage" => "f|force n|dry-run",
        "am" | "cherry-pick" | "merge" | "pull" | "rebase" | "revert" => {
            "abort skip continue quit no-commit|squash m|message= F|file= s|strategy= \
             X|strategy-option= onto= x|exec= depth="
        }
        "apply" => "R|reverse check|stat|numstat|summary|dry-run cached",
        "branch" => {
            "d|delete D m|move M c|copy C f|force r|remotes l|list u|set-upstream-to= sort= \
             format= contains= merged= points-at="
        }
        "checkout" => {
            "f|force b|create= B|force-create= orphan= ours|theirs|2|3|side m|merge conflict= \
             p|patch pathspec-from-file= recurse-submodules?"
        }
        "switch" => {
            "f|discard-changes|force c|create= C|force-create= orphan= m|merge conflict= \
             recurse-submodules?"
        }
        "checkout-index" => "f|force a|all prefix= stage= stdin temp",
        "clean" => "f|force n|dry-run i|interactive e|exclude= x X",
        "commit" => "m|message= F|file= C= c= author= date= trailer=",
        "config" => "f|file= type=",
        "fetch" => "f|force p|prune P|prune-tags dry-run depth= j|jobs= o|server-option=",
        "filter-repo" => "analyze|dry-run version source= target=",
        "gc" => "prune?",
        "init" => "b|initial-branch= object-format= ref-format= separate-git-dir= template=",
        "log" | "shortlog" | "rev-list" | "whatchanged" => {
            "p|u|U|unified|cc|word-diff|patch L= S= G= grep= author= n="
        }
        "mv" => "f|force n|dry-run",
        "prune" => "n|dry-run expire=",
        "push" => {
            "f|force force-with-lease? force-if-includes d|delete prune mirror branches|all tags \
             follow-tags n|dry-run repo= o|push-option= receive-pack|exec= recurse-submodules="
        }
        "read-tree" => "reset u n|dry-run prefix= index-output= recurse-submodules?",
        "reflog" => "n|dry-run all expire= expire-unreachable=",
        "remote" => "mirror? t= m=",
        "reset" => "hard soft mixed merge keep pathspec-from-file= recurse-submodules?",
        "restore" => {
            "s|source= S|staged W|worktree ours|theirs|2|3|side m|merge conflict= \
             pathspec-from-file= recurse-submodules?"
        }
        "rm" => "f|force n|dry-run r cached pathspec-from-file=",
        "stash" => "u|include-untracked a|all m|message=",
        "submodule" => "f|force all",
        "tag" => {
            "d|delete f|force l|list m|message= F|file= u|local-user= sort= format= contains= \
             points-at="
        }
        "update-ref" => "d m= stdin no-deref",
        "worktree" => "f|force n|dry-run b|create= B|force-create= expire= reason=",
        _ => "",
    }
}

/// Its arguments are only ever text: it neither runs them nor opens them.
pub fn takes_text(name: &str) -> bool {
    is_in(
        "echo printf print : true false export declare local readonly typeset unset set read \
         alias unalias history man tldr help info which whereis type whatis apropos logger say \
         notify-send tr seq expr yes pgrep pkill cowsay figlet write-host write-output",
        name,
    )
}

/// It looks at the files that it is given, but not into them.
pub fn reads_only_names(name: &str) -> bool {
    is_in(
        "ls ll la dir eza exa lsd tree test [ [[ stat du df realpath readlink dirname basename \
         find fd fdfind locate cd pushd mkdir rmdir chmod chown chgrp lsattr getfacl lsof \
         virtualenv guard test-path get-childitem gci get-item",
        name,
    )
}

/// guard does not know it, so it may be a wrapper.
pub fn may_run_arguments(name: &str) -> bool {
    // What these run is not on this machine, and the shell analysis follows it.
    let runs_elsewhere = is_in(
        "ssh docker docker-compose podman podman-compose nerdctl kubectl oc",
        name,
    );
    !takes_text(name) && !reads_only_names(name) && syntax(name).is_empty() && !runs_elsewhere
}

/// Its first operand is a pattern or a script, unless an option gave one.
pub fn takes_pattern_first(name: &str) -> bool {
    matches!(
        name,
        "grep" | "git grep" | "rg" | "sed" | "awk" | "jq" | "perl" | "ruby"
    )
}

/// git never lets an alias hide one of its own commands, so these need no look-up.
pub fn is_git_builtin(subcommand: &str) -> bool {
    is_in(
        "status diff log add commit show branch checkout switch push pull fetch stash rev-parse \
         am annotate apply archive bisect blame bundle cat-file check-attr check-ignore \
         checkout-index cherry cherry-pick clean clone commit-tree config count-objects describe \
         diff-files diff-index diff-tree difftool filter-branch filter-repo for-each-ref \
         format-patch fsck gc grep hash-object help init ls-files ls-remote ls-tree maintenance \
         merge merge-base merge-tree mergetool mv name-rev notes prune range-diff read-tree \
         rebase reflog remote repack replace rerere reset restore rev-list revert rm shortlog \
         show-branch show-ref sparse-checkout stage submodule symbolic-ref tag update-index \
         update-ref var verify-commit version whatchanged worktree write-tree",
        subcommand,
    )
}

/// Whether `name` is a word of `list`, in any case.
pub fn is_in(list: &str, name: &str) -> bool {
    let mut words = list.split_ascii_whitespace();
    words.any(|word| word.eq_ignore_ascii_case(name))
}
