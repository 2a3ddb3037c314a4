//! Collects all that a request gives rise to besides its answer: warnings, annotations, notes, calls and the trace.

use crate::{Phase, Reason, Skip, Stage, Trace, Verdict, trace::Recorder};
use kadmit_api::{Object, RefusalKind, Status};
use kadmit_cel::Evidence;
use serde::Serialize;
use serde_json::Value;
use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    fmt,
};

/// The running record of one request.
#[derive(Default)]
pub struct Journal {
    record: RefCell<Record>,
    recorder: Option<RefCell<Recorder>>,
    past_refusals: bool,
    /// The stages that a refusal has left so far, innermost first.
    blamed: RefCell<Vec<String>>,
    /// The warnings so far, to find repeats.
    warned: RefCell<BTreeSet<String>>,
}

/// What a [`Journal`] holds at the end.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Warnings for the client, without repeats.
    pub warnings: Vec<String>,
    /// Annotations for the audit log.
    pub audit_annotations: BTreeMap<String, String>,
    /// What kadmit did not model.
    pub notes: Vec<String>,
    /// The reviews that were sent.
    pub webhook_calls: Vec<WebhookCall>,
    /// The webhooks that matched and were skipped, for want of anything to stand in for them.
    pub not_evaluated: Vec<String>,
    /// The refusal that ended the request, and any that were waiting behind it.
    pub refusals: Vec<Refusal>,
    /// The trace, if one was wanted.
    pub trace: Option<Trace>,
}

/// A review that a webhook was sent.
#[derive(Clone, Debug, Serialize)]
pub struct WebhookCall {
    /// The webhook's name.
    pub webhook: String,
    /// The phase that called it.
    pub phase: Phase,
    /// The AdmissionReview.
    pub review: Object,
}

/// A refusal and its author.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Refusal {
    /// Who refused, from the outside in: a stage or plugin, then a webhook, or a policy and its binding.
    pub by: Vec<String>,
    /// What the server says.
    pub status: Status,
}

impl Refusal {
    /// Whether a policy refused because it could not be evaluated, and not because a validation is false.
    pub fn is_evaluation_error(&self) -> bool {
        self.status.grounds.kind == RefusalKind::EvaluationError
    }
}

impl Journal {
    /// A journal that keeps a trace or not, and that ends the request at its first refusal or goes on past it.
    pub fn new(traced: bool, past_refusals: bool) -> Self {
        let recorder = if traced { Some(RefCell::default()) } else { None };
        Self { recorder, past_refusals, ..Self::default() }
    }

    /// Whether a trace is wanted, for work that only a trace needs.
    pub fn is_traced(&self) -> bool {
        self.recorder.is_some()
    }

    /// Sends the client a warning.
    pub fn warn(&self, warning: impl Into<String>) {
        let warning = warning.into();
        if warning.is_empty() {
            return;
        }
        self.trace(|recorder| recorder.warn(&warning));
        let is_new = self.warned.borrow_mut().insert(warning.clone());
        if is_new {
            self.record.borrow_mut().warnings.push(warning);
        }
    }

    /// Adds an audit annotation. The first value for a key stays.
    pub fn annotate(&self, key: impl Into<String>, value: impl Into<String>) {
        self.record.borrow_mut().audit_annotations.entry(key.into()).or_insert_with(|| value.into());
    }

    /// Says that something was not modelled.
    pub fn note(&self, note: impl Into<String>) {
        push_new(&mut self.record.borrow_mut().notes, note.into());
    }

    /// Notes that a webhook was sent a review.
    pub fn called(&self, webhook: &str, phase: Phase, review: Object) {
        self.record.borrow_mut().webhook_calls.push(WebhookCall { webhook: webhook.to_owned(), phase, review });
    }

    /// Gives the current entry of the trace the review that its webhook is to be sent.
    pub fn review(&self, review: &Object) {
        self.trace(|recorder| recorder.set_review(review));
    }

    /// Notes that a webhook matched and was skipped.
    pub fn not_evaluated(&self, webhook: &str) {
        push_new(&mut self.record.borrow_mut().not_evaluated, webhook.to_owned());
    }

    /// Gives the current entry of the trace a reason, which is made only if a trace is wanted.
    pub fn reason(&self, reason: impl FnOnce() -> Reason) {
        self.trace(|recorder| recorder.add_reason(reason()));
    }

    /// Says what the current entry's failed expression rested on, which is looked for only if a trace is wanted.
    pub fn evidence(&self, find: impl FnOnce() -> Vec<Evidence>) {
        if self.is_traced() {
            let evidence = find();
            self.trace(|recorder| recorder.add_evidence(evidence));
        }
    }

    /// Gives the current entry of the trace a reason that is only for people to read.
    pub fn because(&self, remark: impl fmt::Display) {
        self.reason(|| Reason::Remark(remark.to_string()));
    }

    /// Marks the current entry of the trace as skipped.
    pub fn skip(&self, why: Skip) {
        self.trace(|recorder| recorder.skip(why));
    }

    /// Adds an entry for something that did not run.
    pub fn skipped(&self, stage: Stage, name: &str, why: Skip) {
        self.open(stage, name, None);
        self.skip(why);
        self.trace(|recorder| recorder.close(None, None));
    }

    /// Keeps the body of a patch or an apply for the trace.
    pub fn patch_body(&self, body: &Value) {
        self.trace(|recorder| recorder.trace.patch = Some(Object::new(body.clone())));
    }

    /// Keeps the stored object that the request found for the trace.
    pub fn old_object(&self, old: &Object) {
        self.trace(|recorder| recorder.trace.old_object = Some(old.clone()));
    }

    /// Runs a stage that changes nothing, as an entry of the trace.
    pub fn stage<T>(&self, stage: Stage, name: &str, run: impl FnOnce() -> Result<T, Status>) -> Result<T, Status> {
        self.open(stage, name, None);
        let result = run();
        self.close(stage, name, result.as_ref().err(), None);
        result
    }

    /// Begins an entry. `object` is the object as it stands, if it may have changed.
    pub fn open(&self, stage: Stage, name: &str, object: Option<&Object>) {
        self.trace(|recorder| recorder.open(stage, name, object));
    }

    /// Ends the entry that was opened last.
    pub fn close(&self, stage: Stage, name: &str, refusal: Option<&Status>, object: Option<&Object>) {
        self.trace(|recorder| recorder.close(refusal, object));
        if refusal.is_some() && stage.has_author() {
            self.blamed.borrow_mut().push(name.to_owned());
        }
    }

    /// Runs `run` without blaming anyone for a refusal in it, because another refusal has been chosen already.
    pub fn unblamed(&self, run: impl FnOnce() -> Verdict) -> Verdict {
        let blamed = self.blamed.take();
        let verdict = run();
        self.blamed.replace(blamed);
        verdict
    }

    /// Passes a verdict on or, when going on past refusals, keeps it for the end. `within` names the enclosing plugin.
    pub fn decide(&self, within: Option<&str>, verdict: Verdict) -> Verdict {
        match verdict {
            Err(status) if self.past_refusals => {
                self.blamed.borrow_mut().extend(within.map(String::from));
                self.refused(status);
                Ok(())
            }
            verdict => verdict,
        }
    }

    /// The first of the refusals that were kept for the end.
    pub fn verdict(&self) -> Verdict {
        match self.record.borrow().refusals.first() {
            Some(first) => Err(first.status.clone()),
            None => Ok(()),
        }
    }

    /// Ends the journal of a request that had this refusal, or none.
    pub fn finish(self, refusal: Option<&Status>) -> Record {
        if let Some(status) = refusal {
            self.refused(status.clone());
        }
        Record { trace: self.recorder.map(|recorder| recorder.into_inner().finish()), ..self.record.into_inner() }
    }

    pub(crate) fn second_round_because(&self, why: impl fmt::Display) {
        self.trace(|recorder| recorder.trace.second_round = Some(why.to_string()));
    }

    pub(crate) fn set_round(&self, round: u8) {
        self.trace(|recorder| recorder.is_second_round = round == 2);
    }

    fn refused(&self, status: Status) {
        let by = self.blamed.take().into_iter().rev().collect();
        let refusals = &mut self.record.borrow_mut().refusals;
        if refusals.iter().all(|earlier| earlier.status != status) {
            refusals.push(Refusal { by, status });
        }
    }

    fn trace(&self, write: impl FnOnce(&mut Recorder)) {
        if let Some(recorder) = &self.recorder {
            write(&mut recorder.borrow_mut());
        }
    }
}

fn push_new(texts: &mut Vec<String>, text: String) {
    if !texts.contains(&text) {
        texts.push(text);
    }
}
