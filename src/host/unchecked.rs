//! Output that guard could not check for secrets. It is withheld, or else the person is told.

use std::panic::catch_unwind;

use anyhow::{Error, Result, bail};

use super::payload::Fields;
use super::{Protocol, output};
use crate::config::{self, Config};
use crate::model::call::{Answer, Call, Event};
use crate::model::places::Places;
use crate::model::text::{add_line, shortened};

/// The most text that one result may have.
const OUTPUT_LIMIT: usize = 16 << 20;

/// Takes a result that is over the limit out of the call, so that the other checks still run.
pub fn limit_output(call: &mut Call) -> Result<()> {
    let lists = match &mut call.event {
        Event::AfterTool {
            output, unmaskable, ..
        } => vec![output, unmaskable],
        Event::Output(output) => vec![output],
        _ => return Ok(()),
    };
    let size: usize = lists.iter().flat_map(|it| it.iter()).map(String::len).sum();
    if size > OUTPUT_LIMIT {
        lists.into_iter().for_each(Vec::clear);
        bail!("it is over the limit of {} MB", OUTPUT_LIMIT >> 20);
    }
    Ok(())
}

/// Whether the person wants masking. It counts as wanted if the config cannot be read.
pub fn is_masking_on(call: Option<&Call>) -> bool {
    let by_config = || {
        let places = Places::of(&call?.cwd).ok()?.keeping_launch_project();
        Some(Config::load(&places, crate::rules::lookup).mask_secrets)
    };
    config::disabling_variable().is_none() && catch_unwind(by_config).ok().flatten().unwrap_or(true)
}

pub fn withhold(answer: &mut Answer, host: &dyn Protocol, payload: Fields<'_>, error: &Error) {
    let cause = shortened(&format!("{error:#}"), 500);
    let withheld =
        format!("guard withheld this output, since it could not check it for secrets: {cause}");
    let advice = "The call ran. To see its output, ask for a smaller part.";
    let result = (host.tools().output)(payload);
    answer.output = output::withheld(result, &format!("{withheld}. {advice}"));
    let notice = if answer.output.is_some() {
        withheld
    } else {
        format!("guard did not check this output for secrets, and cannot withhold it: {cause}")
    };
    add_line(&mut answer.to_person, &notice);
}
