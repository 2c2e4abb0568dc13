//! Carries out the decision on a tool call: the snapshot, the answer and the log.

use std::io::Write;

use anyhow::Result;

use super::{Context, Outcome, Permit, Save, Trace, memory, wording};
use crate::call::{Answer, Call, Tool, Verdict};
use crate::journal::{Event, Record};
use crate::snapshot::{self, Kind, Occasion, Request, Saved};

struct Act<'a> {
    trace: &'a Trace,
    tool: &'a Tool,
    call: &'a Call,
    context: Context<'a>,
}

pub fn on(trace: &Trace, tool: &Tool, call: &Call, context: Context) -> Answer {
    let act = Act {
        trace,
        tool,
        call,
        context,
    };
    // An override must be known for a twin's before its snapshot, so that both get the same one.
    let sight = || memory::sight(tool, call, context.places);
    let sighting = trace.decision.permit.as_ref().map(|_| sight());
    let made_up_id = sighting.as_ref().map(|sighting| sighting.id.as_str());
    let (answer, snapshot) = act.answer(made_up_id.or(call.call_id.as_deref()));

    let event = match answer.verdict {
        Verdict::Deny(_) => Event::Deny,
        Verdict::Ask(_) => Event::Ask,
        Verdict::NoOpinion if sighting.is_some() => Event::Override,
        Verdict::NoOpinion => return answer,
    };
    if sighting.unwrap_or_else(sight).is_first {
        act.log(event, snapshot);
    }
    answer
}

impl Act<'_> {
    /// The answer, and the id of the snapshot that was taken for it.
    fn answer(&self, call_id: Option<&str>) -> (Answer, Option<String>) {
        let decision = &self.trace.decision;
        match decision.outcome {
            Outcome::Deny(refusal) => {
                let text = wording::denial(self.trace, self.tool, refusal, self.context);
                return (self.deny(text), None);
            }
            Outcome::Ask if !self.call.can_ask => return (self.ask(None), None),
            Outcome::Ask | Outcome::Run => {}
        }
        let save = decision.save.as_ref();
        if self.tool.shell().is_some() && save.is_none_or(|save| save.kind != Kind::Override) {
            let setting = self.context.config.setting(self.context.places);
            let occasion = match self.trace.has_unknown_target {
                true => Occasion::UnknownTarget,
                false => Occasion::ShellCall,
            };
            snapshot::checkpoint(occasion, setting);
        }
        let saved = save.map(|save| self.take(save, call_id));
        let answer = match &saved {
            Some(Err(_)) => self.ask(saved.as_ref()),
            _ if decision.outcome == Outcome::Ask => self.ask(saved.as_ref()),
            Some(Ok(saved)) => self.run(saved),
            None => Answer::default(),
        };
        (answer, saved.and_then(|saved| saved.ok()?.id))
    }

    fn take(&self, save: &Save, call_id: Option<&str>) -> Result<Saved> {
        let permit = self.trace.decision.permit.as_ref();
        let request = Request {
            kind: save.kind,
            required: &save.required,
            optional: &save.optional,
            command: &self.command(),
            reason: &permit.map(Permit::reason).unwrap_or_default(),
            call_id,
        };
        match snapshot::take(request, self.context.config.setting(self.context.places)) {
            Err(error) if save.may_fail() => Ok(Saved {
                unsaved: vec![format!("what this call changes ({error:#})")],
                ..Saved::default()
            }),
            taken => taken,
        }
    }

    fn run(&self, saved: &Saved) -> Answer {
        let note = match self.trace.decision.permit {
            Some(_) => Some(wording::saved(saved, self.trace)),
            None => wording::unsaved(saved),
        };
        Answer {
            verdict: Verdict::NoOpinion,
            to_agent: note.clone(),
            to_person: note,
        }
    }

    fn ask(&self, saved: Option<&Result<Saved>>) -> Answer {
        let question = wording::Question {
            trace: self.trace,
            tool: self.tool,
            saved,
        };
        if !self.call.can_ask {
            return self.deny(question.as_denial());
        }
        let taken = saved.and_then(|saved| saved.as_ref().ok());
        let taken =
            taken.filter(|saved| saved.id.is_some() && self.trace.decision.permit.is_some());
        Answer {
            verdict: Verdict::Ask(question.for_person()),
            to_agent: taken.map(|saved| wording::saved(saved, self.trace)),
            to_person: None,
        }
    }

    fn deny(&self, text: String) -> Answer {
        Answer {
            verdict: Verdict::Deny(text),
            to_agent: None,
            to_person: Some(wording::blocked_line(self.trace)),
        }
    }

    /// The shell command, or another tool's name and target.
    fn command(&self) -> String {
        let target = self.trace.hits.first().map(|hit| hit.subject.as_str());
        match (self.tool.shell(), target) {
            (Some((command, _)), _) => command.to_owned(),
            (None, Some(target)) if target != self.tool.name => {
                format!("{} {target}", self.tool.name)
            }
            (None, _) => self.tool.name.clone(),
        }
    }

    fn log(&self, event: Event, snapshot: Option<String>) {
        let reason = self.trace.decision.permit.as_ref().map(Permit::reason);
        let command = self.command();
        if let Some(reason) = reason.as_ref().filter(|_| event != Event::Deny) {
            let line = wording::override_line(&command, reason);
            let _ = writeln!(std::io::stderr(), "{line}");
        }
        let mut rules = Vec::new();
        for hit in self.trace.causes() {
            if !rules.iter().any(|id| id == hit.id) {
                rules.push(hit.id.to_owned());
            }
        }
        let record = Record {
            rules,
            command: Some(command),
            reason,
            snapshot,
            ..Record::new(event, self.context.places)
        };
        record.write(self.context.places);
    }
}
