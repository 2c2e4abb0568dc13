//! Follows a wrapper into its command, which may run in a container or on another machine.

use std::path::Path;
use std::rc::Rc;

use crate::model::location::{Location, Mount};
use crate::model::word::{Word, is_hole, is_known, joined};
use crate::programs::wrappers::{Container, Runs, Wrapped, engines, uses_other_engine};
use crate::shell::eval::command::command_line;
use crate::shell::eval::{CallSite, State, Walker};
use crate::shell::syntax::is_name;

pub fn run_wrapped(
    walker: &mut Walker,
    program: &str,
    wrapped: &Wrapped,
    site: &mut CallSite,
    state: State,
) -> Vec<State> {
    let wrapper = wrapped.wrapper;
    site.may_do_more |= !wrapper.only_runs || wrapped.script.is_some();
    if wrapped.runs == Runs::InThisShell {
        return walker.run_program(wrapped.command, site, state);
    }
    let text = match wrapped.script {
        Some(script) => Some(format!("{script} {}", command_line(wrapped.command))),
        None if wrapped.command.is_empty() => Some("sh".to_owned()),
        None if wrapped.runs != Runs::Text => None,
        None => Some(joined(wrapped.command)),
    };
    // The redirections belong to this machine and this folder.
    if text.is_some()
        || wrapper.location.is_remote()
        || (wrapped.folder.is_some() && !site.redirects.is_empty())
    {
        walker.record_site(site, &state);
    }
    vec![walker.in_subshell(state, |walker, mut state| {
        if is_engine_elsewhere(program, wrapped.args, &state) {
            state = state.at(Location::AnotherMachine);
        }
        if let Some(inside) = enter(program, wrapped, &state) {
            state = inside;
        } else if wrapper.location.is_remote() {
            state = state.at(wrapper.location.clone());
        }
        if let Some(folder) = wrapped.folder {
            state = state.in_folder(folder);
        }
        state.env_unsure |= wrapped.changes_env;
        for file in &wrapped.env_files {
            match state.path(file) {
                Some(file) => state.load_env_file(file),
                None => state.env_unsure = true,
            }
        }
        if let Some(text) = text {
            return walker.run_text(&text, state.in_new_shell());
        }
        let mut command = wrapped.command;
        while let [first, rest @ ..] = command
            && let Some((name, value)) =
                first.text.split_once('=').filter(|(name, _)| is_name(name))
        {
            state.export(name, vec![value.to_owned()]);
            command = rest;
        }
        walker.run_program(command, site, state)
    })]
}

/// The state inside a running container, if the command leaves no doubt which that is.
fn enter(program: &str, wrapped: &Wrapped, state: &State) -> Option<State> {
    let own = &wrapped.args[..wrapped.args.len() - wrapped.command.len()];
    let (mut exec, variables) = engines::exec(program, own, state.dir.as_deref()?)?;
    if state.env_unsure || state.exported().any(|(_, value)| !is_known(value)) {
        return None;
    }
    exec.command.variables = state
        .exported()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    let mut inside = state.clone().at(Location::Entered(Rc::new(exec)));
    for (name, value) in variables {
        inside.export(&name, vec![value]);
    }
    Some(inside)
}

fn is_engine_elsewhere(program: &str, args: &[Word], state: &State) -> bool {
    uses_other_engine(program, args, |name| match state.value(name) {
        Some(value) => Some(value.to_owned()),
        None => std::env::var(name).ok(),
    })
}

pub fn run_container(
    walker: &mut Walker,
    engine: &str,
    container: &Container,
    site: &mut CallSite,
    state: State,
) -> State {
    // Its own options can name a secret, as a mount does.
    walker.record(engine, container.own, site, &state);
    let image = container.image();
    let name = walker.holes.shown(image).to_lowercase();
    if !image.chars().all(is_hole) || name.contains("image") || name.contains("img") {
        let mounts = mounts_of(walker, container, &state);
        return run_inside(walker, engine, container, mounts, site, state);
    }
    // A variable may be the image, or hold options that mount anything.
    let own = &container.own[..container.own.len() - 1];
    if let Some(other) = Container::started_by(engine, &[own, container.command].concat()) {
        run_inside(walker, engine, &other, None, site, state.clone());
    }
    run_inside(walker, engine, container, None, site, state)
}

fn mounts_of(walker: &Walker, container: &Container, state: &State) -> Option<Rc<[Mount]>> {
    let mount = |(source, destination): (&str, &str)| {
        // Without a leading `.` or `/`, it is the name of a volume.
        let path = state.path(source).filter(|_| source.starts_with('.'));
        let source = path.as_deref().and_then(Path::to_str).unwrap_or(source);
        Mount {
            source: walker.holes.fill(&Word::literal(source)),
            destination: destination.into(),
        }
    };
    Some(container.mounts()?.into_iter().map(mount).collect())
}

fn run_inside(
    walker: &mut Walker,
    engine: &str,
    container: &Container,
    mounts: Option<Rc<[Mount]>>,
    site: &mut CallSite,
    state: State,
) -> State {
    let entrypoint = container.entrypoint().map(Word::literal);
    let words = [entrypoint.as_slice(), container.command].concat();
    walker.in_subshell(state, |walker, mut state| {
        if is_engine_elsewhere(engine, container.own, &state) {
            state = state.at(Location::AnotherMachine);
        }
        state = state.at(Location::Container(mounts));
        if let Some(folder) = container.options.text("workdir") {
            state = state.in_folder(folder);
        }
        if words.is_empty() {
            state.print(None, &mut walker.budget);
            return vec![state.ending(None)];
        }
        walker.run_program(&words, site, state)
    })
}
