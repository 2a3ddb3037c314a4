//! The server's answer, and all that came with it.

use kadmit_admission::{Journal, Record, Refusal, Stage, Trace, Verdict, WebhookCall};
use kadmit_api::{Object, Status};
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

const ALL_WARNINGS_LIMIT: usize = 4096;
const CUT_WARNING_LIMIT: usize = 256;

/// What kube-apiserver would answer, and why.
#[derive(Clone, Debug)]
pub struct Response {
    /// The HTTP status code.
    pub code: u16,
    /// The object or a `Status`; a string where the server answers in plain text.
    pub body: Arc<Value>,
    /// The `Warning` headers.
    pub warnings: Vec<String>,
    /// The annotations of the request's audit event.
    pub audit_annotations: BTreeMap<String, String>,
    /// The reviews that webhooks were sent.
    pub webhook_calls: Vec<WebhookCall>,
    /// The refusal, if there was one, and then any that were found by going on past it.
    pub refusals: Vec<Refusal>,
    /// What kadmit did not model on the way.
    pub notes: Vec<String>,
    /// The webhooks that matched and were skipped, for want of anything to stand in for them.
    pub not_evaluated: Vec<String>,
    /// Every stage, unless the request was handled without a trace.
    pub trace: Option<Trace>,
}

impl Response {
    pub(crate) fn new(code: u16, body: Object, record: Record) -> Self {
        let Record { warnings, audit_annotations, notes, webhook_calls, not_evaluated, refusals, trace } = record;
        Self {
            code,
            body,
            warnings: as_headers(warnings),
            audit_annotations,
            webhook_calls,
            refusals,
            notes,
            not_evaluated,
            trace,
        }
    }

    /// What stands for an answer where a client had nothing to send, since the object is as it should be.
    pub fn allowed(object: Object) -> Self {
        Self::new(200, object, Record::default())
    }

    /// What stands for an answer where a client itself refuses.
    pub fn refused_by(name: &str, status: Status) -> Self {
        let journal = Journal::new(false, false);
        let _ = journal.stage(Stage::Authorization, name, || Verdict::Err(status.clone()));
        Self::new(status.code, Arc::new(status.to_json()), journal.finish(Some(&status)))
    }

    /// Whether the request succeeded.
    pub fn is_allowed(&self) -> bool {
        self.code < 300
    }

    /// The refusal.
    pub fn status(&self) -> Option<&Status> {
        self.refusals.first().map(|refusal| &refusal.status)
    }

    /// The refusal's message; empty if there is none.
    pub fn message(&self) -> &str {
        self.status().map_or("", |status| &status.message)
    }

    /// Who refused, from the outside in: a stage or a plugin, then its webhook, or its policy and binding.
    pub fn denied_by(&self) -> &[String] {
        self.refusals.first().map_or(&[], |refusal| &refusal.by)
    }

    /// The body, or the refusal.
    pub fn into_result(self) -> Result<Arc<Value>, Status> {
        match self.refusals.into_iter().next() {
            Some(refusal) => Err(refusal.status),
            None => Ok(self.body),
        }
    }
}

/// A header cannot hold a control character. Once the warnings grow too long, each is cut, and in the end they are
/// dropped.
fn as_headers(mut warnings: Vec<String>) -> Vec<String> {
    warnings.retain(|warning| !warning.contains(char::is_control));
    let length = |warning: &String| warning.chars().count();
    if warnings.iter().map(length).sum::<usize>() <= ALL_WARNINGS_LIMIT {
        return warnings;
    }

    let mut headers = Vec::new();
    let mut uncut_total = 0;
    let mut cut_total = 0;
    for warning in &warnings {
        if uncut_total > ALL_WARNINGS_LIMIT && cut_total >= ALL_WARNINGS_LIMIT {
            break;
        }
        uncut_total += length(warning);
        cut_total += length(warning).min(CUT_WARNING_LIMIT);
        headers.push(warning.chars().take(CUT_WARNING_LIMIT).collect());
    }
    headers
}
