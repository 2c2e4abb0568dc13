//! The text that `pwsh`, `powershell` or `cmd` was asked to run.

use base64::Engine;

use super::Flavor;
use crate::model::word::{UNKNOWN, Word, is_hole, joined};

/// PowerShell's own options that take a value, without their `-`.
const VALUED: &str = "executionpolicy ep windowstyle workingdirectory wd inputformat if outputformat \
    of configurationname settingsfile psconsolefile version";

#[derive(Default)]
pub struct Launch<'a> {
    /// None when it reads its input.
    pub text: Option<String>,
    pub folder: Option<&'a str>,
}

pub fn read(flavor: Flavor, args: &[Word]) -> Launch<'_> {
    match flavor {
        Flavor::PowerShell => powershell(args),
        Flavor::Cmd => Launch {
            text: cmd(args),
            folder: None,
        },
    }
}

fn powershell(mut args: &[Word]) -> Launch<'_> {
    let mut launch = Launch::default();
    while let [first, rest @ ..] = args
        && first.text.starts_with(['-', '/'])
    {
        // Any start of a name will do.
        let name = first.text.trim_start_matches(['-', '/']).to_lowercase();
        let is = |names: &str| names.split(' ').any(|it| it.starts_with(&name));
        let value = rest.first().map(|word| word.text.as_str());
        args = rest;
        if name.is_empty() || is("command file") {
            break;
        } else if is("encodedcommand ec") {
            launch.text = value.and_then(decoded);
            return launch;
        } else if is(VALUED) && name != "i" && name != "s" {
            launch.folder = value
                .filter(|_| name != "w" && is("workingdirectory wd"))
                .or(launch.folder);
            args = rest.get(1..).unwrap_or_default();
        }
    }
    launch.text = Some(joined(args)).filter(|text| !matches!(text.as_str(), "" | "-"));
    launch
}

fn decoded(text: &str) -> Option<String> {
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(text)
        .ok()?;
    let units: Vec<_> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|it| u16::from_le_bytes(*it))
        .collect();
    Some(String::from_utf16_lossy(&units).replace(is_hole, &UNKNOWN.to_string()))
}

/// The caller quotes each argument with a space, and cmd takes the quotes off a leading one that
/// is no program's path.
fn cmd(args: &[Word]) -> Option<String> {
    let introduces =
        |word: &Word| matches!(&*word.text.to_lowercase(), "/c" | "//c" | "/k" | "//k");
    let start = args.iter().position(introduces).map(|at| at + 1);
    let (first, rest) =
        args[start.or(args.iter().position(|it| it.text.contains(' ')))?..].split_first()?;
    let quoted = |word: &Word| {
        if word.text.contains(' ') {
            format!("\"{}\"", word.text)
        } else {
            word.text.clone()
        }
    };
    let is_path = [".exe", ".bat", ".cmd"]
        .iter()
        .any(|it| first.text.ends_with(it));
    let first = if is_path && !rest.is_empty() {
        quoted(first)
    } else {
        first.text.clone()
    };
    Some(Vec::from_iter([first].into_iter().chain(rest.iter().map(quoted))).join(" "))
}
