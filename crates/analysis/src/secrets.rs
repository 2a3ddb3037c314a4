//! Keeps a Secret's values out of what is shown.

use kadmit_admission::{Change, Entry, Trace};
use kadmit_api::decode::Step;
use serde_json::Value;
use std::sync::Arc;

const HIDDEN: &str = "<hidden>";
const PLACES: [&[&str]; 3] =
    [&["data"], &["stringData"], &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"]];

/// Hides the values of an object, if it is a Secret.
pub fn conceal_object(object: &mut Value) {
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
pub fn conceal_changes(object: &Value, changes: &mut [Change]) {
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
