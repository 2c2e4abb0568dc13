//! Which files a command or a file tool changes, and how.

use std::path::{Path, PathBuf};

use super::command::Command;
use super::files::copy;
use super::find::Search;
use super::options::Value;
use super::target::{self, Reach, Target};
use crate::call::Action;
use crate::shell::{Origin, RedirectKind, Word};
use crate::stake::Stake;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum How {
    /// Adds to it or changes its metadata. No content is lost.
    Alter,
    EditInPlace,
    Overwrite,
    Delete,
    DeleteTree,
    /// Moves it, to here if that is known.
    MoveTo(Target),
}

#[derive(Debug, Clone)]
pub struct Change {
    pub how: How,
    pub target: Target,
    /// The argument that names it.
    pub word: Word,
}

impl Change {
    pub fn stake(&self) -> Option<Stake> {
        let replaces = matches!(self.how, How::Overwrite | How::EditInPlace);
        match self.target.clone() {
            Target::Path(path) if replaces => Some(Stake::Content(path)),
            target => target.into_stake(),
        }
    }

    pub fn deletes(&self) -> bool {
        matches!(self.how, How::Delete | How::DeleteTree)
    }
}

pub fn of(command: &Command) -> Vec<Change> {
    let mut changes = match command.action {
        Some(action) => of_action(command, action),
        None => of_program(command),
    };
    for redirect in &command.run.redirects {
        let how = match redirect.kind {
            RedirectKind::Read => continue,
            RedirectKind::Overwrite => How::Overwrite,
            RedirectKind::Append => How::Alter,
        };
        changes.push(Change {
            how,
            target: command.redirect_target(&redirect.target),
            word: redirect.target.clone(),
        });
    }
    let earlier = command.scene.earlier.borrow();
    let moved = earlier.arrivals.reached_by(command, &changes);
    changes.extend(moved);
    changes
}

fn of_action(command: &Command, action: &Action) -> Vec<Change> {
    let (how, reach, path) = match action {
        Action::Write { path, .. } => (How::Overwrite, Reach::Content, path),
        Action::Edit { path, .. } => (How::Alter, Reach::Content, path),
        Action::Delete { path } => (How::Delete, Reach::Entry, path),
        _ => return Vec::new(),
    };
    command.change(how, reach, [&expanded(&command.tool_path(path))])
}

fn of_program(command: &Command) -> Vec<Change> {
    use {How::*, Reach::*};
    let operands = command.operands().iter().copied();
    let option = |name| command.options.value(name).map(Value::to_word);
    let output = |name| option(name).filter(|word| word.text != "-");
    match command.name {
        "rm" if command.has("recursive") => command.change(DeleteTree, Tree, operands),
        "rimraf" => command.change(DeleteTree, Tree, operands),
        "rm" | "unlink" => command.change(Delete, Entry, operands),
        "find" if Search::parse(command.args).deletes() => {
            command.change(Delete, Entry, [&command.found()])
        }
        "cp" | "mv" | "install" | "ln" | "rsync" | "git mv" => copy::changes(command),
        "tee" | "sponge" if command.has("append") => command.change(Alter, Content, operands),
        "tee" | "sponge" | "truncate" | "shred" => command.change(Overwrite, Content, operands),
        "dd" => command.change(Overwrite, Content, &dd_output(command)),
        "sort" | "curl" => command.change(Overwrite, Content, &output("output")),
        "wget" => command.change(Overwrite, Content, &output("output-document")),
        "sed" | "perl" | "ruby" | "awk" | "jq" if edits_in_place(command) => {
            // These write a new file and rename it over the name, link or not.
            let follows = command.has("follow-symlinks");
            let files = command.file_operands().iter().copied();
            command.change(EditInPlace, if follows { Content } else { Entry }, files)
        }
        "touch" | "vi" | "vim" | "nvim" | "nano" | "ed" | "ex" | "patch" => {
            command.change(Alter, Content, operands)
        }
        "git worktree" if command.verb() == "move" => match command.operands() {
            [_, from, to] => {
                let to = target::locate(to, command.dir.as_deref(), Entry, command.run.remote);
                command.change(MoveTo(to), Tree, [*from])
            }
            _ => Vec::new(),
        },
        "git rm" if !command.options.has_any(&["cached", "dry-run"]) => {
            command.change(Alter, Entry, operands)
        }
        "git checkout" | "git restore" if !command.has("staged") || command.has("worktree") => {
            command.change(Alter, Entry, operands)
        }
        _ => Vec::new(),
    }
}

fn edits_in_place(command: &Command) -> bool {
    let mut libraries = command.options.values("library");
    command.has("in-place") || libraries.any(|library| library.text == "inplace")
}

pub fn dd_output(command: &Command) -> Option<Word> {
    command.args.iter().rev().find_map(|word| {
        let text = word.text.strip_prefix("of=")?;
        let mut output = Value { word, text }.to_word();
        // bash expands `~` after the `=` of any argument that looks like an assignment.
        if let Some(rest) = text.strip_prefix("~/") {
            output.text = command.scene.places.home.join(rest).display().to_string();
        }
        Some(output)
    })
}

/// A word for a path that nobody wrote out.
fn expanded(path: &Path) -> Word {
    Word {
        text: path.to_string_lossy().into_owned(),
        raw: path.to_str().is_none().then(|| path.into()),
        origin: Origin::Expanded,
    }
}

impl Command<'_> {
    pub fn change<'w>(
        &self,
        how: How,
        reach: Reach,
        words: impl IntoIterator<Item = &'w Word>,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        for word in words {
            changes.extend(self.targets(word, reach).into_iter().map(|target| Change {
                how: how.clone(),
                target,
                word: word.clone(),
            }));
        }
        changes
    }

    /// The changes that lose something if the file is there: those outside scratch space.
    pub fn losses(&self, is_wanted: impl Fn(&Change) -> bool) -> impl Iterator<Item = &Change> {
        let changes = self.changes.iter().filter(move |change| is_wanted(change));
        changes.filter(|change| !self.scene.is_scratch(&change.target))
    }

    /// A path as a file tool or a mention gives it, made absolute.
    pub fn tool_path(&self, path: &Path) -> PathBuf {
        let places = self.scene.places;
        match path.strip_prefix("~") {
            Ok(rest) => places.home.join(rest),
            Err(_) => places.cwd.join(path),
        }
    }

    /// For `find` itself, a word that stands for what it selects.
    pub fn found(&self) -> Word {
        let find = crate::shell::Find {
            args: self.args.to_vec(),
            dir: self.dir.clone(),
        };
        Word {
            origin: Origin::Found(find.into()),
            ..target::word("{}")
        }
    }
}
