//! What guard knows of each program's command line.

pub mod api;
pub mod deeds;
pub mod effect;
pub mod git;
pub mod guard;
pub mod hosted;
pub mod http;
pub mod options;
pub mod wrappers;

pub use crate::model::text::listed;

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
/// See [`options::Options`] for the notation.
pub fn syntax(name: &str) -> &'static str {
    match name {
        "rm" => "r|R|recursive f|force",
        "cp" | "mv" => {
            "t|target-directory= T|no-target-directory n|no-clobber S|suffix= parents \
             r|R|a|archive|recursive s|l|symbolic-link|link"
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
        "mkdir" => "m|mode=",
        "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" => {
            "c|stdout|l|list|t|test|k|keep S|suffix= T|threads="
        }
        "tar" => "remove-files f|file= C|directory= exclude=",
        "zip" => "m|move|remove-files",
        "zstd" => "rm|remove-files o=",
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
             B|before-context= C|context= m|max-count= d= D= label= \
             q|c|l|L|quiet|silent|count|files-with-matches|files-without-match|no-lines"
        }
        "rg" => {
            "e|regexp|pattern= f|file= g|iglob|glob= t|type= T|type-not= A|after-context= \
             B|before-context= C|context= m|max-count= r|replace= j|threads= M|max-columns= \
             d|max-depth= ignore= ignore-file= color= colors= sort= sortr= E|encoding= engine= \
             max-filesize= context-separator= type-add= files json \
             q|c|l|quiet|count|count-matches|files-with-matches|files-without-match|no-lines"
        }
        "mkfs" => "t|type= L= n= b= O= E= U= m= i= N= d=",
        "wipefs" => "a|all o|offset= n|no-act|dry-run t|types=",
        "sgdisk" => "Z|z|o|zap|zap-all|clear|d|delete|erase P|pretend|dry-run",
        "ssh-keygen" => "t|type= f|file= b= C= N= P=",
        "guard" => "n|dry-run h|help purge remove f|file=",
        "patch" => "p|strip= i|input= d|directory= o|output= r= F= z= B= D= V= dry-run",
        _ => name.strip_prefix("git ").map_or("", git::syntax),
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
    // The shell analysis follows `command` too, unless it only looks a name up.
    let takes_names = is_in(
        "command hash ldd shellcheck shfmt pytest less more bat",
        name,
    );
    !takes_names
        && !effect::runs_nothing(name)
        && !takes_text(name)
        && !reads_only_names(name)
        && syntax(name).is_empty()
        && !runs_elsewhere
}

/// Its first operand is a pattern or a script, unless an option gave one.
pub fn takes_pattern_first(name: &str) -> bool {
    matches!(
        name,
        "grep" | "git grep" | "rg" | "sed" | "awk" | "jq" | "perl" | "ruby"
    )
}

/// Whether the text opens as a script for a database does.
pub fn starts_as_sql(text: &str) -> bool {
    const FIRST_WORDS: &str =
        "drop truncate delete update alter create insert select with begin start set use do";
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let first = text.split(|c: char| c.is_whitespace() || c == ';').next();
    text.starts_with("--") || first.is_some_and(|it| is_in(FIRST_WORDS, it))
}

/// Whether `name` is a word of `list`, in any case.
pub fn is_in(list: &str, name: &str) -> bool {
    let mut words = list.split_ascii_whitespace();
    words.any(|word| word.eq_ignore_ascii_case(name))
}
