//! Keeps a Secret's values out of what is shown.

use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Change, Entry, Trace};
use kadmit_api::{Status, decode::Step};
use kadmit_server::Response;
use serde_json::Value;
use std::sync::Arc;

const HIDDEN: &str = "<hidden>";
/// Shorter text is in most messages by chance.
const SHORTEST_QUOTE: usize = 4;
const PLACES: [&[&str]; 3] =
    [&["data"], &["stringData"], &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"]];

/// Hides certain Secrets in responses, even where a webhook or a policy has quoted them. The default hides nothing.
#[derive(Default)]
pub struct Concealer(Option<Vec<String>>);

impl Concealer {
    /// For those of the objects that are Secrets.
    pub fn of<'a>(objects: impl Iterator<Item = &'a Value>) -> Self {
        let secrets: Vec<&Value> = objects.filter(|object| is_secret(object)).collect();
        let written = secrets.iter().flat_map(|secret| ["data", "stringData"].map(|key| secret[key].as_object()));
        let mut spellings = Vec::new();
        for value in written.flatten().flat_map(|entries| entries.values()) {
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            let decoded = BASE64_STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            spellings.push(BASE64_STANDARD.encode(&text));
            spellings
                .extend(decoded.iter().chain([&text]).flat_map(|it| it.lines()).map(|line| line.trim().to_owned()));
        }
        spellings.retain(|spelling| spelling.len() >= SHORTEST_QUOTE);
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        Self((!secrets.is_empty()).then_some(spellings))
    }

    /// Hides them in the answer to a request about one of them.
    pub fn conceal(&self, response: &mut Response) {
        if self.0.is_none() {
            return;
        }
        response.webhook_calls.clear();
        response.warnings.iter_mut().chain(response.audit_annotations.values_mut()).for_each(|text| self.strike(text));
        // A built-in plugin never quotes a value, and a common word that happens to be one would garble its message.
        let may_quote = |by: &[String]| by.len() != 1 || by[0].starts_with(char::is_lowercase);
        response.refusals.iter_mut().filter(|it| may_quote(&it.by)).for_each(|it| self.strike_status(&mut it.status));
        match response.status() {
            Some(status) => response.body = Arc::new(status.to_json()),
            None => conceal_object(Arc::make_mut(&mut response.body)),
        }
        if let Some(trace) = &mut response.trace {
            conceal_trace(trace);
            trace.entries.iter_mut().for_each(|entry| self.strike_entry(entry));
        }
    }

    fn strike_entry(&self, entry: &mut Entry) {
        for reason in &mut entry.reasons {
            let mut text = reason.to_string();
            self.strike(&mut text);
            if text != reason.to_string() {
                *reason = kadmit_admission::Reason::Remark(text);
            }
        }
        entry.warnings.iter_mut().for_each(|text| self.strike(text));
        entry.refusal.iter_mut().for_each(|status| self.strike_status(status));
        entry.children.iter_mut().for_each(|child| self.strike_entry(child));
    }

    fn strike_status(&self, status: &mut Status) {
        self.strike(&mut status.message);
        status.details.iter_mut().flat_map(|it| &mut it.causes).for_each(|cause| self.strike(&mut cause.message));
    }

    fn strike(&self, text: &mut String) {
        self.0.iter().flatten().for_each(|spelling| *text = text.replace(spelling, HIDDEN));
    }
}

/// Hides the values of an object, if it is a Secret.
pub(crate) fn conceal_object(object: &mut Value) {
    if is_secret(object) {
        conceal_at(&[], object);
    }
}

/// Hides the values in a trace, if it is about a Secret.
pub fn conceal_trace(trace: &mut Trace) {
    if let Some(input) = trace.input.as_mut().filter(|input| is_secret(input)) {
        conceal_at(&[], Arc::make_mut(input));
        trace.entries.iter_mut().for_each(conceal_entry);
    }
}

/// Hides the values in the changes to an object, if it is a Secret.
pub(crate) fn conceal_changes(object: &Value, changes: &mut [Change]) {
    if is_secret(object) {
        changes.iter_mut().for_each(conceal_change);
    }
}

fn conceal_change(change: &mut Change) {
    change.before.iter_mut().chain(&mut change.after).for_each(|value| conceal_at(&change.path.0, value));
}

fn is_secret(object: &Value) -> bool {
    object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

fn conceal_entry(entry: &mut Entry) {
    entry.changes.iter_mut().for_each(conceal_change);
    entry.children.iter_mut().for_each(conceal_entry);
}

/// `value` stands at `path` in a Secret.
fn conceal_at(path: &[Step], value: &mut Value) {
    let is_on_the_way =
        |place: &&&[&str]| path.iter().zip(**place).all(|(step, key)| matches!(step, Step::Key(own) if own == key));
    for place in PLACES.iter().filter(is_on_the_way) {
        match place.iter().skip(path.len()).try_fold(&mut *value, |value, key| value.get_mut(key)) {
            Some(Value::Object(entries)) => entries.values_mut().for_each(|value| *value = HIDDEN.into()),
            Some(other) => *other = HIDDEN.into(),
            None => {}
        }
    }
}
