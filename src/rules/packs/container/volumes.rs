//! Which volumes a command removes, for the engines that guard can copy them from.

use crate::model::containers::{EngineCommand, Removed, Volumes};
use crate::model::stake::Stake;
use crate::model::text_file;
use crate::model::word::Word;
use crate::programs::options::Options;
use crate::programs::wrappers::engines::{engine_command, known_texts};
use crate::programs::wrappers::uses_other_engine;
use crate::rules::command::Command;
use crate::rules::forms::Tool;
use crate::rules::risk::Risk;

const UNKNOWN: &str = "guard cannot tell which volumes those are: spell the command out";
const UNSAVED: &str = "guard cannot save what this removes";

pub fn risk(command: &Command, tool: Tool) -> Risk {
    match removed(command, tool) {
        Ok(volumes) => Risk::from_iter([Stake::Volumes(Box::new(volumes))]),
        Err(cause) => Risk::beyond_undo(cause),
    }
}

fn removed(command: &Command, tool: Tool) -> Result<Volumes, &'static str> {
    let run = command.run;
    let folder = command.dir.as_deref().ok_or(UNKNOWN)?;
    if tool.wrapper.is_some() || run.env_unsure || run.env.iter().any(|(_, it)| !it.is_known()) {
        return Err("its user or variables may not be those that guard sees");
    }
    let variables = Vec::from_iter(
        run.env
            .iter()
            .map(|(name, it)| (name.clone(), it.text.clone())),
    );
    let variable = |name: &str| {
        let set = variables.iter().rfind(|(it, _)| it == name);
        set.map(|(_, value)| value.clone())
            .or_else(|| std::env::var(name).ok())
    };
    if uses_other_engine(tool.name.trim_end_matches("-compose"), tool.args, variable) {
        return Err("its engine is on another machine");
    }
    let (mut engine, which) = if tool.name == "supabase" {
        (
            EngineCommand::plain("docker", folder.to_owned()),
            of_supabase(command, tool).ok_or(UNSAVED)?,
        )
    } else {
        let (engine, rest) = engine_command(tool.name, tool.args, folder).ok_or(UNSAVED)?;
        let which = of_engine(command, &engine, rest)?;
        (engine, which)
    };
    engine.variables = variables;
    Ok(Volumes {
        command: engine,
        which,
    })
}

/// `args` start with the verb.
fn of_engine(
    command: &Command,
    engine: &EngineCommand,
    args: &[Word],
) -> Result<Removed, &'static str> {
    known_texts(args).ok_or(UNKNOWN)?;
    let operands = Options::parse("filter= t|time= depend", args).operands;
    let words = Vec::from_iter(operands.iter().map(|it| it.text.as_str()));
    let names = |names: &[&str]| match names {
        // They come from a pipe, as through `xargs`.
        [] => Err(UNKNOWN),
        names => Ok(names.iter().map(|it| (*it).to_owned()).collect()),
    };
    Ok(match (engine.compose.is_some(), &words[..]) {
        (true, ["down", ..]) => Removed::OfProject,
        (true, ["rm" | "up", ..]) => Removed::OfServices,
        (false, ["volume", "rm" | "remove", rest @ ..]) => Removed::Named(names(rest)?),
        (false, ["rm", rest @ ..] | ["container", "rm" | "remove", rest @ ..]) => {
            Removed::OfContainers(names(rest)?)
        }
        (false, ["volume" | "system", "prune"]) if follows_a_program(command) => {
            return Err("an earlier step may leave more volumes unused: run this by itself");
        }
        (false, ["volume" | "system", "prune"]) => Removed::Idle,
        _ => return Err(UNSAVED),
    })
}

fn follows_a_program(command: &Command) -> bool {
    command
        .neighbours()
        .is_none_or(|(earlier, _)| earlier.iter().any(|it| it.is_opaque()))
}

/// Its client labels all that it makes with the id in the project's config.
fn of_supabase(command: &Command, tool: Tool) -> Option<Removed> {
    if tool.has("--all|--project-id|--workdir|--linked|--db-url")
        || command.call.text.contains("SUPABASE_")
    {
        return None;
    }
    let mut configs = command
        .dir
        .as_ref()?
        .ancestors()
        .map(|it| it.join("supabase/config.toml"));
    let config = configs.find_map(|it| text_file::read(it).ok())?;
    let config = toml_edit::Document::parse(config).ok()?;
    let id = config.get("project_id")?.as_str()?;
    // It would rewrite any other id, or take it from a variable.
    let is_plain = id
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    is_plain.then(|| Removed::Labelled(format!("com.supabase.cli.project={id}")))
}
