//! Follows a pipeline, handing what each stage prints to the next.

use std::path::PathBuf;
use std::rc::Rc;

use super::{State, Walker, readers};
use crate::platform::paths;
use crate::shell::Invocation;
use crate::shell::syntax::Node;

pub fn run(walker: &mut Walker, stages: &[Node], state: State) -> Vec<State> {
    let Some((last, earlier)) = stages.split_last() else {
        return vec![state];
    };
    let mut piped = state.clone();
    let mut starts = vec![walker.script.invocations.len()];
    for stage in earlier {
        let start = walker.script.invocations.len();
        piped.stdin = Some(walker.output_of(stage, &piped));
        piped.stdin_files = files_printed(&walker.script.invocations[start..]);
        starts.push(walker.script.invocations.len());
    }
    // zsh runs the last stage in the shell itself, so what `read` sets there stays set.
    let mut ends = if state.is_zsh {
        walker.run(last, vec![piped])
    } else {
        vec![walker.run_apart(last, piped)]
    };
    readers::note_pipe(&mut walker.script.invocations, &starts);
    for end in &mut ends {
        (end.stdin, end.stdin_files) = (state.stdin.clone(), state.stdin_files.clone());
        end.succeeded = None;
    }
    ends
}

/// The files that a stage of a pipe hands on whole, as `cat` does.
fn files_printed(stage: &[Invocation]) -> Option<Rc<[PathBuf]>> {
    let cats = stage
        .iter()
        .filter(|it| matches!(&*it.program, "cat" | "pv") && !it.is_remote());
    let mut files = Vec::new();
    for cat in cats {
        let names = cat.args.iter().filter(|word| !word.text.starts_with('-'));
        files.extend(names.filter_map(|word| Some(paths::typed(cat.dir.as_ref()?, &word.text))));
        files.extend_from_slice(&cat.stdin_files);
    }
    (!files.is_empty()).then(|| files.into())
}
