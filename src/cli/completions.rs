//! `guard completions` and `guard man`, both made from the command line's own definition.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell to complete in
    shell: Shell,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    // Straight to stdout, the generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "guard", &mut script);
    std::io::stdout().write_all(with_ids(args.shell, &String::from_utf8(script)?).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

const BASH_IDS: &str = r#"
_guard_with_ids() {
    local word="${COMP_WORDS[COMP_CWORD]}" before=" ${COMP_WORDS[*]:0:COMP_CWORD} "
    if [[ ${COMP_WORDS[1]} =~ ^(restore|show|diff|undo|redo|rewind|pin)$ && $COMP_CWORD -gt 1 && $word != -* && ! $before =~ \ --(\ |(to|since|lines)\ $) ]]; then
        COMPREPLY=($(compgen -W "$(guard list --ids 2>/dev/null | cut -f1)" -- "$word"))
    else
        _guard "$@"
    fi
}
complete -F _guard_with_ids -o bashdefault -o default guard
"#;

const ZSH_IDS: &str = r#"_guard_ids() {
    local -a ids=("${(@f)$(guard list --ids 2>/dev/null)}")
    ids=("${(@)ids/$'\t'/:}")
    _describe -V snapshot ids
}

_guard() {"#;

const FISH_IDS: &str = "complete -c guard -n '__fish_seen_subcommand_from restore show diff undo redo rewind pin; and not contains -- -- (commandline -opc)' -f -k -a '(guard list --ids 2>/dev/null)'\n";

/// Adds the completion of snapshot ids, which only a running guard knows.
fn with_ids(shell: Shell, script: &str) -> String {
    match shell {
        Shell::Bash => format!("{script}{BASH_IDS}"),
        Shell::Fish => format!("{script}{FISH_IDS}"),
        Shell::Zsh => {
            let line = |line: &str| {
                if line.contains(":id -- ") {
                    line.replace(":_default", ":_guard_ids") + "\n"
                } else {
                    format!("{line}\n")
                }
            };
            script
                .lines()
                .map(line)
                .collect::<String>()
                .replacen("_guard() {", ZSH_IDS, 1)
        }
        _ => script.to_owned(),
    }
}

/// One page, with a section for each subcommand.
pub fn man() -> Result<ExitCode> {
    let mut guard = Cli::command().disable_help_subcommand(true);
    guard.build();
    let mut page = Vec::new();
    let man = clap_mangen::Man::new(guard.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    for command in guard.get_subcommands_mut() {
        writeln!(page, ".SS guard {}\n.nf", command.get_name())?;
        for line in command.render_long_help().to_string().lines() {
            // `\&` keeps a leading dot or quote from being read as a request.
            writeln!(page, "\\&{}", line.replace('\\', "\\e").replace('-', "\\-"))?;
        }
        writeln!(page, ".fi")?;
    }
    std::io::stdout().write_all(&page)?;
    Ok(ExitCode::SUCCESS)
}
