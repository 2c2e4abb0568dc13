//! A note that the host would drop waits on disk for the next event that can carry it.
//! Losing one is no reason to fail a call.

use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::Moment::{self, AfterTool, BeforeTool, Prompt, Stop};
use crate::decide::journal;
use crate::model::call::{Answer, Call, Event, Verdict};
use crate::model::places::Places;
use crate::platform::OrLog;

/// The moments at which a host passes a note on.
#[derive(Debug, Clone, Copy)]
pub struct Hearing {
    pub agent: &'static [Moment],
    pub person: &'static [Moment],
}

impl Hearing {
    pub const USUAL: Self = Self {
        agent: &[Prompt, BeforeTool, AfterTool],
        person: &[Prompt, BeforeTool, AfterTool, Stop],
    };
    /// The model gets no note from before a call.
    pub const AFTER_A_CALL: Self = Self {
        agent: &[Prompt, AfterTool],
        ..Self::USUAL
    };
}

pub fn relay(answer: &mut Answer, call: &Call, moment: Moment, hearing: Hearing) {
    if matches!(call.event, Event::Other) {
        return;
    }
    // A blocked prompt carries no note.
    let is_blocked = moment == Prompt && answer.verdict != Verdict::NoOpinion;
    for (reader, note, heard_at) in [
        ("agent", &mut answer.to_agent, hearing.agent),
        ("person", &mut answer.to_person, hearing.person),
    ] {
        if !heard_at.contains(&moment) {
            if let Some(note) = note {
                hold(call, reader, note).or_log();
            }
        } else if !is_blocked
            && follows_a_silence(moment, heard_at)
            && let Ok(held) = take(call, reader)
        {
            let mut notes: Vec<&str> = Vec::new();
            for next in held.split_terminator('\0').chain(note.as_deref()) {
                if !notes.contains(&next) {
                    notes.push(next);
                }
            }
            *note = Some(notes.join("\n")).filter(|it| !it.is_empty());
        }
    }
}

/// Spares the other events a look at the disk.
fn follows_a_silence(moment: Moment, heard_at: &[Moment]) -> bool {
    match moment {
        AfterTool => !heard_at.contains(&BeforeTool),
        Stop => !heard_at.contains(&AfterTool),
        _ => moment == Prompt,
    }
}

/// There, a note that nobody came for is pruned along with the old conversations.
fn file(call: &Call, reader: &str) -> Result<PathBuf> {
    let conversation = blake3::hash(call.conversation.as_bytes()).to_hex();
    let name = format!("{}-for-{reader}", &conversation[..16]);
    Ok(Places::of(&call.cwd)?.vault.join("sessions").join(name))
}

fn hold(call: &Call, reader: &str, note: &str) -> Result<()> {
    let mut file = journal::open_private(&file(call, reader)?)?;
    file.seek(SeekFrom::End(0))?;
    Ok(file.write_all(format!("{note}\0").as_bytes())?)
}

/// Of two hook entries, the one that removes the file delivers it.
fn take(call: &Call, reader: &str) -> Result<String> {
    let file = file(call, reader)?;
    let held = fs::read_to_string(&file)?;
    fs::remove_file(file)?;
    Ok(held)
}
