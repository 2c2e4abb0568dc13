//! `kubectl delete`, which takes its kinds as operands or from a manifest.

use std::io::Read;
use std::path::PathBuf;

use crate::model::text_file;
use crate::programs::options::Options;
use crate::programs::{hosted, is_in};
use crate::rules::command::Command;
use crate::rules::forms;
use crate::rules::input::{self, Input};

/// Deleting one of these takes data with it, or all that is inside it.
const KINDS: &str = "ns namespace namespaces project projects pv persistentvolume \
    persistentvolumes pvc persistentvolumeclaim persistentvolumeclaims crd crds \
    customresourcedefinition customresourcedefinitions cluster clusters no node nodes \
    volumesnapshot volumesnapshots";
const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const MAX_MANIFESTS: usize = 200;

pub fn deletes(command: &Command) -> bool {
    let is_client = |name: &str| matches!(name, "kubectl" | "oc" | "kubecolor").then_some(());
    let Some((tool, ())) = forms::find(command, is_client) else {
        return false;
    };
    if !tool.matches(&["delete"]) {
        return false;
    }
    // `minikube kubectl -- delete` has its own `--`.
    let args = &tool.args[usize::from(tool.args[0].text == "--")..];
    if forms::has_flag(args, "--dry-run") {
        return false;
    }
    let options = Options::parse(hosted::KUBECTL, args);
    let is_kind_unknown = (options.operands.get(1))
        .is_some_and(|word| !word.is_known() && !word.text.starts_with(char::is_alphabetic));
    let operands = options.operands.iter().map(|word| word.text.as_str());
    let operands = operands.skip_while(|text| *text != "delete").skip(1);
    let mut kinds = operands.enumerate().flat_map(|(at, text)| {
        let kinds = match text.split_once('/') {
            Some((kind, _)) => kind,
            None if at == 0 => text,
            None => "",
        };
        kinds.split(',')
    });
    forms::has_flag(args, "--all")
        || kinds.any(holds_data)
        || (is_kind_unknown && gets_data(command))
        || options.values("filename").any(|file| match file.text {
            "-" => input::stdin(command).is_some_and(lists_data),
            _ => manifests(command, file.text, options.has("recursive")).any(lists_data),
        })
}

/// `kind` may have its group after it: `clusters.postgresql.cnpg.io`.
fn holds_data(kind: &str) -> bool {
    is_in(KINDS, kind.split('.').next().unwrap_or(kind))
}

/// Whether the call lists such a kind, as in `kubectl get pvc -o name | xargs kubectl delete`.
fn gets_data(command: &Command) -> bool {
    let words = command.call.text.split_whitespace();
    let mut pairs = words.clone().zip(words.skip(1));
    pairs.any(|(verb, kinds)| verb == "get" && kinds.split(',').any(holds_data))
}

fn manifests<'a>(
    command: &'a Command,
    names: &str,
    is_recursive: bool,
) -> impl Iterator<Item = Input<'a>> {
    let named = names.split(',').filter_map(|it| input::path(command, it));
    let mut paths: Vec<PathBuf> = named.collect();
    let (named, mut at) = (paths.len(), 0);
    while at < paths.len() && (is_recursive || at < named) {
        let inside = paths[at].read_dir().into_iter().flatten().flatten();
        let room = MAX_MANIFESTS.saturating_sub(paths.len());
        paths.extend(inside.take(room).map(|it| it.path()));
        at += 1;
    }
    paths
        .into_iter()
        .filter_map(|path| input::file(command, &path))
}

fn lists_data(manifest: Input) -> bool {
    let mut bytes = Vec::new();
    let _ = manifest.take(MAX_MANIFEST_BYTES).read_to_end(&mut bytes);
    let text = text_file::decode(&bytes);
    // An indented `kind` is a reference to another object or a claim's template, unless it is in a `List`.
    let is_list = text.lines().any(|line| line.trim_end() == "kind: List");
    let in_yaml = text.lines().filter_map(|line| {
        let line = if is_list {
            line.trim_start_matches([' ', '-'])
        } else {
            line
        };
        line.strip_prefix("kind:")
    });
    let in_json = text.split("\"kind\":").skip(1);
    in_yaml.chain(in_json).any(|rest| {
        let kind = rest
            .split(|c: char| !c.is_alphanumeric())
            .find(|it| !it.is_empty());
        kind.is_some_and(holds_data)
    })
}
