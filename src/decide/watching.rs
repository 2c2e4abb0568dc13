//! Says what to look at around a call.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::decision::{Permit, can_be_undone_here};
use super::{Context, Trace, effects};
use crate::config::Overrides;
use crate::git::common_dir_of;
use crate::model::call::{Action, Call, Tool, ToolKind};
use crate::model::database::Database;
use crate::model::places::{Places, itself, resolve, worktree_of};
use crate::model::stake::Stake;
use crate::platform::OrLog;
use crate::platform::disk::{self, Stat};
use crate::platform::paths::typed;
use crate::programs::{deeds, listed};
use crate::rules::{self, Class};
use crate::shell::Invocation;
use crate::snapshot::watch::Watched;
use crate::snapshot::{self, LookScope};

/// More operands than this are a glob's, and a rule has put those at stake if need be.
const MOST_NAMED: usize = 2000;
pub const LONGEST_PATH: usize = 4096;
const STARTING_SERVERS: &str = "docker docker-compose podman podman-compose nerdctl sail supabase brew systemctl service \
    pg_ctl pg_ctlcluster postgres mysql.server mysqld mariadbd";
const MOST_LINKS: usize = 40;
const MOST_MOVED: usize = 200;
const LARGEST_MOVE: u64 = 32 << 20;

/// None for a call that writes nothing.
pub fn plan<'a>(
    trace: &Trace,
    tool: &Tool,
    call: &'a Call,
    key: &'a str,
    context: Context,
) -> Option<Watched<'a>> {
    let places = context.places;
    let runs = &trace.script.invocations;
    let mut watched = Watched {
        conversation: &call.conversation,
        agent: call.agent.as_deref(),
        key,
        ..Watched::default()
    };
    let files = written_by_tool(tool, places);
    watched.named = files.iter().map(|file| (file.clone(), false)).collect();
    if tool.kind == ToolKind::File && tool.shell().is_none() {
        // Undoing the call also removes the folders that it made.
        let missing = files
            .iter()
            .flat_map(|file| file.ancestors().skip(1).take_while(|it| !it.exists()));
        watched.scope.paths = missing.map(Path::to_owned).chain(files.clone()).collect();
    } else if tool.kind == ToolKind::Unknown || !trace.script.only_reads() {
        watched.named.extend(
            runs.iter()
                .filter(|run| !run.only_reads() && run.scripts.is_empty())
                .flat_map(operands)
                .take(MOST_NAMED),
        );
        watched.staked_by_scripts = staked_by_scripts(trace);
        watched.could_be_automatic = could_be_automatic(trace, context);
        watched.scope = LookScope {
            roots: roots(runs, &watched.named, places),
            paths: files
                .into_iter()
                .chain(moved(runs))
                .chain(written_database_files(trace, context))
                .collect(),
            touched: [trace.touched.clone(), touched_by_scripts(trace)].concat(),
            ..LookScope::default()
        };
        watched.is_opaque = tool.kind == ToolKind::Unknown
            || trace.script.not_parsed
            || runs.iter().any(Invocation::is_opaque);
        if watched.is_opaque {
            watched.expected = effects::of_known_steps(&trace.script);
        } else if tool.kind == ToolKind::Shell {
            watched.owned = effects::of(&trace.script);
        }
        let writers = || runs.iter().filter(|run| !run.only_reads());
        let deeds: BTreeSet<_> = writers()
            .filter(|run| run.is_opaque())
            .filter_map(|run| deeds::of(&run.program, &run.args))
            .collect();
        watched.writes_databases = trace.database_writes.is_any || deeds.contains(deeds::MIGRATION);
        watched.written_databases = trace.database_writes.servers.clone();
        watched.may_start_a_server = writers().any(|run| listed(STARTING_SERVERS, &run.program));
        watched.deeds = deeds.into_iter().map(str::to_owned).collect();
        watched.runs_git = writers().any(|run| run.program == "git" && !run.is_remote());
        watched.takes_back = writers()
            .filter_map(Invocation::guard_verb)
            .any(|verb| listed("undo redo rewind restore", verb));
        watched.goes_on_in_background = trace.script.goes_on_in_background();
        watched.edits_secrets = runs.iter().any(|run| {
            run.guard_verb() == Some("env")
                && run
                    .args
                    .iter()
                    .any(|it| matches!(&*it.text, "set" | "unset"))
        });
        watched.needs_everything =
            trace.decision.permit.is_some() && writes_before_destroying(trace);
    }
    let is_idle = watched.scope.roots.is_empty() && watched.scope.paths.is_empty();
    if is_idle && trace.decision.save.is_none() {
        return None;
    }
    if tool.shell().is_some() && watched.scope.roots.is_empty() {
        watched.scope.roots.push(places.project.clone());
    }
    Some(watched)
}

/// Whether a step that may write comes before the last destructive one.
fn writes_before_destroying(trace: &Trace) -> bool {
    let blocking = trace.hits.iter().filter(|hit| hit.blocks());
    let destructive = BTreeSet::from_iter(blocking.filter_map(|hit| hit.invocation));
    let last = destructive.last().copied().unwrap_or(0);
    let mut earlier = trace.script.invocations.iter().enumerate().take(last);
    // What a destructive step destroys is at stake, so it hides nothing from a later one.
    earlier.any(|(at, run)| !destructive.contains(&at) && !run.only_reads() && !run.is_remote())
}

/// The databases in files that a known client writes to, and that no look at the project would hold.
fn written_database_files(trace: &Trace, Context { config, places, .. }: Context) -> Vec<PathBuf> {
    let files = trace
        .database_writes
        .files
        .iter()
        .filter(|it| config.snapshots.databases && !it.starts_with(&places.project));
    files
        .flat_map(|it| snapshot::files_of_database(it))
        .collect()
}

/// The paths at stake, and the worktrees that git commands act on.
fn staked_by_scripts(trace: &Trace) -> Vec<PathBuf> {
    let hits = trace.hits.iter().filter(|hit| hit.is_scripts_save());
    let places = hits
        .flat_map(|hit| &hit.stakes)
        .filter_map(|stake| match stake {
            Stake::Path(path) | Stake::Content(path) => Some(path.clone()),
            Stake::Git { dir, .. } => worktree_of(dir).map(resolve),
            Stake::Database(_) | Stake::Volumes(_) | Stake::Unknown(_) => None,
        });
    places.collect()
}

/// Less the trees that the save requires anyway, which would otherwise be walked twice.
fn touched_by_scripts(trace: &Trace) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for hit in trace.hits.iter().filter(|hit| hit.is_scripts_save()) {
        paths.extend(hit.stakes.iter().filter_map(|stake| match stake {
            Stake::Path(path) if hit.class == Class::Lossy => Some(path.clone()),
            Stake::Content(path) => Some(path.clone()),
            _ => None,
        }));
    }
    paths
}

fn could_be_automatic(trace: &Trace, Context { config, .. }: Context) -> bool {
    matches!(trace.decision.permit, Some(Permit::Comment(_)))
        && config.overrides == Overrides::Comment
        && !config.policy.strict
        && trace
            .hits
            .iter()
            .filter(|hit| hit.blocks())
            .all(can_be_undone_here)
}

/// With a link's target, since a write goes through it.
fn written_by_tool(tool: &Tool, places: &Places) -> Vec<PathBuf> {
    let paths = tool.actions.iter().filter_map(|action| match action {
        Action::Write { path, .. } | Action::Edit { path, .. } | Action::Delete { path } => {
            Some(path)
        }
        Action::Shell { .. } | Action::Read { .. } | Action::Search { .. } => None,
    });
    let files = paths
        .filter(|path| path.as_os_str().len() <= LONGEST_PATH)
        .map(|path| places.tool_path(path));
    let files: BTreeSet<_> = files
        .flat_map(|file| [target_of(&file), itself(&file)])
        .collect();
    files.into_iter().collect()
}

/// What a write to this path reaches, which a link may name before it exists.
pub fn target_of(file: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(itself(&link.parent()?.join(link.read_link().ok()?)));
    let hops = std::iter::successors(Some(resolve(file)), next);
    hops.take(MOST_LINKS).last().unwrap_or_default()
}

/// Handing a folder to a program that guard cannot read, as in `create-vite .`, names nothing in it.
fn operands(run: &Invocation) -> impl Iterator<Item = (PathBuf, bool)> {
    let words = run
        .args
        .iter()
        .chain(run.redirects.iter().map(|redirect| &redirect.target));
    let texts = words
        .map(|word| &word.text)
        .filter(|text| !text.starts_with('-') && (1..=LONGEST_PATH).contains(&text.len()));
    let dir = run.dir.as_ref().filter(|_| !run.is_remote());
    let files = texts
        .filter_map(move |text| Some(typed(dir?, text)))
        .filter(|file| file.parent().is_none_or(Path::is_dir));
    let is_known = !run.is_opaque();
    files.map(move |file| {
        (
            itself(&file),
            is_known && run.dir.as_ref() != Some(&itself(&file)),
        )
    })
}

/// What `mv` may bring in from where no look reaches, so that an undo can put it back.
fn moved(runs: &[Invocation]) -> impl Iterator<Item = PathBuf> {
    let moves = runs.iter().filter(|run| run.program == "mv");
    moves.take(MOST_MOVED).flat_map(|run| {
        let mut queue = Vec::from_iter(operands(run).take(MOST_MOVED).map(|(path, _)| path));
        queue.pop();
        let (mut found, mut size) = (Vec::new(), 0);
        while let Some(path) = queue.pop() {
            let Ok(Some(stat)) = Stat::of(&path) else {
                continue;
            };
            let names = stat.is_folder().then(|| disk::list(&path).ok()).flatten();
            queue.extend(names.iter().flatten().map(|name| path.join(name)));
            size += stat.size;
            found.push(path);
            if found.len() + queue.len() > MOST_MOVED || size > LARGEST_MOVE {
                return Vec::new();
            }
        }
        found
    })
}

/// The project, each repository that a step runs in, and each of its own worktrees that one names.
fn roots(runs: &[Invocation], named: &[(PathBuf, bool)], places: &Places) -> Vec<PathBuf> {
    let writers = runs
        .iter()
        .filter(|run| !run.is_remote() && !run.only_reads());
    let dirs: BTreeSet<_> = writers
        .filter_map(|run| run.dir.as_deref())
        .filter(|dir| **dir != places.cwd)
        .collect();
    let mut others: BTreeSet<_> = dirs
        .into_iter()
        .filter_map(|dir| Some(resolve(worktree_of(dir)?)))
        .collect();
    let repository = |root: &Path| common_dir_of(root).map(|(folder, _)| folder);
    let named: BTreeSet<_> = named
        .iter()
        .filter_map(|(path, _)| worktree_of(path))
        .filter(|root| **root != places.project)
        .collect();
    let own = named
        .into_iter()
        .filter(|root| repository(root).is_some_and(|it| Some(it) == repository(&places.project)));
    others.extend(own.map(Path::to_owned));
    others.remove(&places.project);
    [places.project.clone()].into_iter().chain(others).collect()
}

/// The databases that a call names, with their passwords, which its snapshot does not have.
pub fn named_databases(tool: &Tool, context: Context) -> Vec<Database> {
    let Some(judged) =
        rules::judge_tool(tool, &context.config.policy, context.places, context.repos).or_log()
    else {
        return Vec::new();
    };
    let at_stake = judged
        .findings
        .into_iter()
        .flat_map(|it| it.stakes)
        .filter_map(|stake| match stake {
            Stake::Database(database) => Some(*database),
            _ => None,
        });
    at_stake.chain(judged.database_writes.servers).collect()
}
