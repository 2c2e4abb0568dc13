//! What the command line of npm, pnpm, yarn, bun or turbo says of where a script runs.

use std::path::PathBuf;

use super::filters::Filter;
use super::packages::Package;
use super::workspaces::{self, Top};
use crate::model::word::{Word, texts};
use crate::programs::listed;
use crate::programs::options::Options;
use crate::shell::eval::{State, Walker};
use crate::shell::glob;

const NPM: &str = "C|prefix|dir= w|workspace|filter= workspaces|all include-workspace-root \
    ignore-scripts loglevel= h|v|version|help|dry-run";
const PNPM: &str = "C|prefix|dir= F|filter= filter-prod= r|recursive|parallel|all w|workspace-root \
    include-workspace-root ignore-scripts env-file= h|v|version|help|dry-run \
    loglevel|reporter|workspace-concurrency|resume-from|test-pattern|changed-files-ignore-pattern=";
const YARN: &str = "cwd|dir= T|top-level|workspace-root ignore-scripts h|v|version|help|dry-run";
const YARN_FOREACH: &str = "include= exclude= from= R|recursive j|jobs= since? n|h|help|dry-run";
const BUN: &str = "cwd|dir= F|filter= workspaces|all parallel|sequential|several ignore-scripts \
    env-file= elide-lines|shell|preload|r= h|v|version|help|dry-run";
const TURBO: &str = "F|filter= dry|dry-run? graph?";

/// These win over a script of the same name. For yarn, they are those that both 1 and 4 have.
const OWN_COMMANDS: [(&str, &str); 3] = [
    (
        "pnpm",
        "add install i ci remove rm uninstall update up upgrade link unlink list ls why info view \
         init create publish pack version config audit outdated cache store patch prune import env \
         bin root exec dlx set dedupe fetch login logout help docs",
    ),
    (
        "yarn",
        "add install remove link unlink why info init create pack version config cache bin exec help",
    ),
    (
        "bun",
        "add install i ci remove rm uninstall update up upgrade link unlink list why info init create \
         publish config audit outdated patch prune exec dedupe deploy login logout help test build",
    ),
];
/// Commands of some manager or version, which a script of the same name can replace.
const REPLACEABLE_COMMANDS: &str = "rebuild setup global";

pub fn is_own_command(manager: &str, name: &str) -> bool {
    let mut rows = OWN_COMMANDS.iter();
    rows.any(|(each, commands)| *each == manager && listed(commands, name))
}

pub struct CommandLine<'a> {
    manager: &'a str,
    /// One set for each place between the subcommands.
    options: Vec<Options<'a>>,
    /// The name after `yarn workspace`.
    workspace: Option<&'a str>,
    /// `yarn workspaces run`, `pnpm recursive` or turbo, which leave out the monorepo's top.
    is_for_members: bool,
    /// `yarn workspaces foreach`, which includes the monorepo's top.
    is_for_each: bool,
    pub says_run: bool,
    /// From the script's name on. For npm, from the subcommand on.
    pub words: Vec<Word>,
}

impl<'a> CommandLine<'a> {
    pub fn read(manager: &'a str, args: &'a [Word]) -> Self {
        let mut line = Self {
            manager,
            options: Vec::new(),
            workspace: None,
            is_for_members: manager == "turbo",
            is_for_each: false,
            says_run: false,
            words: Vec::new(),
        };
        match manager {
            "npm" => line.read_anywhere(NPM, args),
            "turbo" => line.read_anywhere(TURBO, args),
            "pnpm" => line.read_leading(PNPM, args),
            "yarn" => line.read_leading(YARN, args),
            _ => line.read_leading(BUN, args),
        }
        line
    }

    fn read_anywhere(&mut self, syntax: &'static str, args: &'a [Word]) {
        let options = Options::parse(syntax, args);
        self.words = options.operands.iter().copied().cloned().collect();
        self.options.push(options);
    }

    /// All that follows the script's name is handed on to it.
    fn read_leading(&mut self, mut syntax: &'static str, mut rest: &'a [Word]) {
        loop {
            let options = Options::leading(syntax, rest);
            rest = options.rest;
            self.options.push(options);
            let taken = match (self.manager, &texts(&rest[..rest.len().min(2)])[..]) {
                _ if self.says_run => break,
                (_, ["run" | "run-script", ..]) => {
                    self.says_run = true;
                    1
                }
                ("yarn", ["workspace", name]) => {
                    self.workspace = Some(name);
                    2
                }
                ("yarn", ["workspaces", "foreach"]) => {
                    self.is_for_each = true;
                    syntax = YARN_FOREACH;
                    2
                }
                ("yarn", ["workspaces", "run"]) | ("pnpm", ["recursive" | "multi" | "m", _]) => {
                    self.is_for_members = true;
                    1
                }
                _ => break,
            };
            rest = &rest[taken..];
        }
        self.words = rest.to_vec();
    }

    pub fn has(&self, name: &str) -> bool {
        self.options.iter().any(|it| it.has(name))
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &'a str> {
        let values = self.options.iter().flat_map(move |it| it.values(name));
        values.map(|it| it.text)
    }

    /// Whether `yarn NAME` and the like may run a program, where no script has that name.
    pub fn may_name_program(&self, name: &str) -> bool {
        let is_command = listed(REPLACEABLE_COMMANDS, name)
            || OWN_COMMANDS.iter().any(|(_, it)| listed(it, name));
        !name.contains(['.', '/']) && (self.says_run || !is_command)
    }

    /// Whether it picks packages of a monorepo, in place of the nearest one.
    pub fn selects_packages(&self) -> bool {
        self.is_for_members
            || self.is_for_each
            || self.workspace.is_some()
            || ["all", "filter", "filter-prod"]
                .iter()
                .any(|it| self.has(it))
    }

    /// The packages that it runs in.
    pub fn packages(&self, walker: &mut Walker, state: &State) -> Vec<Package> {
        let nearest = Package::nearest(walker, state);
        if !self.selects_packages() {
            let is_at_top = self.has("workspace-root");
            let top = is_at_top.then(|| workspaces::top(walker, state)).flatten();
            return Vec::from_iter(top.or(nearest));
        }
        let filters = match self.manager {
            "npm" => self.npm_filters(state),
            "yarn" => self.yarn_filters(nearest),
            _ => self.pnpm_filters(state),
        };
        let can_match_top = match self.manager {
            "pnpm" => filters.iter().any(|it| !it.excludes),
            "yarn" => !self.is_for_members,
            _ => false,
        };
        let top = if self.has("include-workspace-root") || self.has("workspace-root") {
            Top::Always
        } else if can_match_top {
            Top::IfChosen
        } else {
            Top::Never
        };
        workspaces::members(walker, &filters, top, state)
    }

    /// Each is a package's name, its folder, or the folder above it.
    fn npm_filters(&self, state: &State) -> Vec<Filter> {
        let mut filters = Vec::new();
        for text in self.values("filter") {
            filters.push(Filter::named(text));
            if let Some(folder) = state.path(text) {
                filters.extend([folder.join("*"), folder].map(Filter::at));
            }
        }
        filters
    }

    fn pnpm_filters(&self, state: &State) -> Vec<Filter> {
        let parse = |text| Filter::parse(text, state);
        let for_production = self.values("filter-prod").map(parse);
        let mut filters: Vec<_> = self.values("filter").map(parse).collect();
        filters.extend(for_production.map(Filter::only_for_production));
        for filter in &mut filters {
            filter.scope_is_optional = self.manager != "bun";
        }
        // Only pnpm lets a later filter bring back what an earlier one excluded.
        if self.manager != "pnpm" {
            filters.sort_by_key(|it| it.excludes);
        }
        filters
    }

    /// Each glob is for a package's name, or for its folder from the top.
    fn yarn_filters(&self, nearest: Option<Package>) -> Vec<Filter> {
        let filters_of = |option| {
            let globs = self.values(option).flat_map(glob::alternatives);
            globs.flat_map(|it| [Filter::named(&it), Filter::at(PathBuf::from(it))])
        };
        let mut filters = Vec::from_iter(self.workspace.map(Filter::named));
        filters.extend(filters_of("include"));
        if filters.is_empty() && self.has("recursive") {
            let here = if self.has("from") { None } else { nearest };
            let starts = filters_of("from").chain(here.map(|it| Filter::at(it.folder)));
            filters.extend(starts.map(Filter::with_dependencies));
        }
        for mut filter in filters_of("exclude") {
            filter.excludes = true;
            filters.push(filter);
        }
        filters
    }
}
