//! What a snapshot holds, in a few words.

use std::path::Path;

use gix::bstr::{BStr, ByteSlice};

use crate::git::refs::Target;
use crate::model::text::{and_list, count, path_from, printable, some_of};

use super::{Entry, Part, WholeStake, is_in_git_folder};

/// All that was saved: "4 files and 2 stashes".
pub fn of_all(parts: &[Part]) -> String {
    words(parts, true)
}

/// What a restore brings back.
pub fn of_stake(parts: &[Part]) -> String {
    words(parts, false)
}

/// Puts the roots that are not files ahead of a summary of the rest.
pub fn with_others(rest: &str, names: impl Iterator<Item = String>) -> String {
    let mut items: Vec<_> = names.map(|name| printable(&name)).collect();
    if items.is_empty() || !matches!(rest, "" | "nothing") {
        items.push(rest.to_owned());
    }
    if rest.contains(" and ") {
        items.join(", ")
    } else {
        and_list(&items)
    }
}

/// The files that git does not hold come first.
pub fn names_at_stake(parts: &[Part], project: &Path) -> String {
    let entries = parts
        .iter()
        .flat_map(|part| part.files.iter().map(move |entry| (part, entry)));
    let mut files: Vec<_> = entries
        .filter(|(part, entry)| part.is_at_stake(entry) && entry.value.is_file_or_link())
        .collect();
    files.sort_by_key(|(_, entry)| (entry.clean.is_some(), is_in_git_folder(&entry.path)));
    let names = || {
        files
            .iter()
            .map(|(part, entry)| path_from(project, &part.locate(&entry.path)))
    };
    let summary = of_stake(parts);
    match summary.strip_prefix(&count(files.len(), "file")) {
        Some(rest) => format!(
            "{} ({}){rest}",
            count(files.len(), "file"),
            some_of(names())
        ),
        None => summary,
    }
}

fn words(parts: &[Part], is_all: bool) -> String {
    let entries = |is_of_type: fn(&Entry) -> bool| {
        let counted = parts.iter().flat_map(|part| {
            let is_counted = move |entry: &&Entry| {
                is_of_type(entry)
                    && ((is_all && entry.clean.is_none() && !entry.ignored)
                        || part.is_at_stake(entry))
            };
            let entries = part.files.iter().filter(is_counted);
            entries.map(|entry| part.root.join(&entry.path).into_os_string())
        });
        counted.collect::<foldhash::HashSet<_>>().len()
    };
    // In a repository, groups hold only ignored files.
    let plain = parts.iter().filter(|part| is_all && part.git.is_none());
    let grouped = plain.flat_map(|part| &part.groups).map(|it| it.file_count);
    let files = entries(|entry| entry.value.is_file_or_link()) + grouped.sum::<usize>();
    let with_stash = parts
        .iter()
        .filter(|part| is_all || part.stakes.has(WholeStake::Stash));
    let stashes = with_stash
        .flat_map(|part| &part.git)
        .map(|state| state.stash.len())
        .sum();
    let mut items: Vec<_> = [(files, "file"), (stashes, "stash")]
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(number, noun))
        .collect();
    if files == 0 {
        let staged = parts.iter().map(|part| part.stakes.index.len()).sum();
        let others = [
            (staged, "staged change"),
            (entries(|entry| entry.value.is_folder()), "folder"),
            (entries(|_| true), "deletion"),
        ];
        items.extend(
            others
                .into_iter()
                .find(|(number, _)| *number > 0)
                .map(|(number, noun)| count(number, noun)),
        );
    }
    items.extend(parts.iter().flat_map(of_git));
    match items.is_empty() {
        true if is_all && parts.iter().any(|part| part.git.is_some()) => {
            "HEAD and the refs".to_owned()
        }
        true => "nothing".to_owned(),
        false => and_list(&items),
    }
}

fn of_git(part: &Part) -> Vec<String> {
    let (Some(state), stakes) = (&part.git, &part.stakes) else {
        return Vec::new();
    };
    if stakes.has(WholeStake::History) {
        return vec!["all history".to_owned()];
    }
    let refs = Vec::from_iter(
        stakes
            .refs
            .iter()
            .filter(|name| state.refs.contains_key(*name)),
    );
    let mut items = match refs[..] {
        [] if stakes.has(WholeStake::Head) => vec![format!("HEAD at {}", target_name(&state.head))],
        [] | [_] | [_, _] => refs.iter().map(|name| ref_name(name.as_bstr())).collect(),
        _ => vec![count(refs.len(), "ref")],
    };
    if stakes.has(WholeStake::InProgress) {
        items.push("the operation under way".to_owned());
    }
    if stakes.has(WholeStake::Unreachable) {
        items.push("reflogs with their commits".to_owned());
    }
    if !stakes.remote.is_empty() {
        items.push(count(stakes.remote.len(), "remote tip"));
    }
    items
}

/// "branch main", "tag v1", or the full name.
pub fn ref_name(name: &BStr) -> String {
    let name = printable(&name.to_str_lossy());
    let kinds = [("refs/heads/", "branch"), ("refs/tags/", "tag")];
    let short = kinds
        .iter()
        .find_map(|(prefix, kind)| Some(format!("{kind} {}", name.strip_prefix(prefix)?)));
    short.unwrap_or(name)
}

pub fn target_name(target: &Target) -> String {
    match target {
        Target::Object(id) => id.to_hex_with_len(7).to_string(),
        Target::Symbolic(name) => printable(
            &name
                .strip_prefix(b"refs/heads/")
                .unwrap_or(name)
                .to_str_lossy(),
        ),
    }
}
