//! Carries out the decision on a tool call: the snapshot, the answer and the log.

use std::io::Write;

use super::wording::Shortfall;
use super::{Context, Outcome, Permit, Trace, memory, watching, wording};
use crate::decide::journal::{Event, Record};
use crate::model::call::{Action, Answer, Call, Tool, Verdict};
use crate::snapshot::watch::{self, Before};
use crate::snapshot::{Kind, Request, Saved};

struct Act<'a> {
    trace: &'a Trace,
    tool: &'a Tool,
    call: &'a Call,
    context: Context<'a>,
}

pub fn on(trace: &Trace, tool: &Tool, call: &Call, context: Context) -> Answer {
    for hit in &trace.hits {
        log::info!("rule {} fired as {:?}", hit.label(), hit.class);
    }
    let act = Act {
        trace,
        tool,
        call,
        context,
    };
    // Two hook entries may see one override. It gets an id before its snapshot, so that they share that.
    let sight = || memory::sight(tool, call, context.places);
    let sighting = trace.decision.permit.as_ref().map(|_| sight());
    let made_up_id = sighting.as_ref().map(|sighting| sighting.id.as_str());
    let (answer, snapshot) = act.answer(made_up_id.or(call.dedup_key().as_deref()));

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
        let key = self.call.pair_key().unwrap_or_default();
        let Some(watched) = watching::plan(self.trace, self.tool, self.call, &key, self.context)
        else {
            if decision.outcome == Outcome::Ask {
                return (self.ask(None), None);
            }
            return (Answer::default(), None);
        };
        let command = self.command();
        let reason = self.reason();
        let save = decision.save.as_ref();
        let request = Request {
            kind: save.map_or(Kind::Checkpoint, |save| save.kind),
            required: save.map_or(&[], |save| &save.required),
            optional: save.map_or(&[], |save| &save.optional),
            unless_covered: save.map_or(&[], |save| &save.unless_covered),
            command: &command,
            reason: &reason.unwrap_or_default(),
            call_id,
        };
        let Before {
            saved,
            shortfall,
            news,
        } = watch::before_call(request, watched, self.context.save_context());
        let id = saved.id.clone();
        let mut answer = match (shortfall, save) {
            (Some(cause), _) => self.ask(Some(&Err(Shortfall {
                cause,
                rest: id.clone(),
            }))),
            _ if decision.outcome == Outcome::Ask => self.ask(save.map(|_| Ok(saved)).as_ref()),
            (None, Some(_)) => self.run(&saved),
            (None, None) => Answer::default(),
        };
        super::news::tell(news, &mut answer, self.call, self.context);
        (answer, id)
    }

    fn run(&self, saved: &Saved) -> Answer {
        let (to_agent, to_person) = match &self.trace.decision.permit {
            Some(permit) => (
                Some(wording::saved(saved, self.trace)),
                Some(wording::overridden(
                    &self.command(),
                    permit,
                    saved,
                    self.trace,
                )),
            ),
            None => (wording::unsaved(saved), wording::unsaved(saved)),
        };
        Answer {
            verdict: Verdict::NoOpinion,
            to_agent,
            to_person,
            output: None,
        }
    }

    fn ask(&self, saved: Option<&Result<Saved, Shortfall>>) -> Answer {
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
            ..Answer::default()
        }
    }

    fn deny(&self, text: String) -> Answer {
        Answer {
            verdict: Verdict::Deny(text),
            to_person: Some(wording::blocked_line(self.trace, self.context)),
            ..Answer::default()
        }
    }

    fn reason(&self) -> Option<String> {
        let reason = self.trace.decision.permit.as_ref().map(Permit::reason);
        reason.map(|it| self.context.masker().redact(&it))
    }

    /// The shell command, or another tool's name and target, as it may be stored.
    fn command(&self) -> String {
        let written = self.tool.actions.iter().find_map(|action| match action {
            Action::Write { path, .. } | Action::Edit { path, .. } | Action::Delete { path } => {
                path.to_str()
            }
            _ => None,
        });
        let target = self
            .trace
            .hits
            .first()
            .map(|hit| hit.subject.as_str())
            .or(written);
        let command = match (self.tool.shell(), target) {
            (Some((command, _)), _) => command.to_owned(),
            (None, Some(target)) if target != self.tool.name => {
                format!("{} {target}", self.tool.name)
            }
            (None, _) => self.tool.name.clone(),
        };
        self.context.masker().redact(&command)
    }

    fn log(&self, event: Event, snapshot: Option<String>) {
        let reason = self.reason();
        let command = self.command();
        if event != Event::Deny
            && let Some(reason) = &reason
        {
            let line = wording::override_line(&command, reason);
            let _ = writeln!(std::io::stderr(), "{line}");
        }
        let mut rules = Vec::new();
        for hit in self.trace.causes() {
            if !rules.iter().any(|id| id == hit.id) {
                rules.push(hit.id.to_owned());
            }
        }
        if event == Event::Deny
            && let Some(rule) = rules.first()
        {
            watch::note_denial(&self.call.conversation, rule, &command, self.context.places);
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
