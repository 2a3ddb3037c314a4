//! Where a Secret keeps its values.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

/// All other keys of a Secret hold values, so that a misspelt `stringData` gives nothing away.
const PUBLIC_KEYS: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];

/// Parts of the names of annotations in which kubectl, kapp, Rancher and OpenShift keep a copy, compressed or not.
const COPY_NAMES: [&str; 3] = ["applied", "original", "token-secret.value"];
/// What a copy in JSON or YAML holds, whatever its annotation is called.
const COPY_SIGNS: [&str; 4] = ["\"data\"", "\"stringData\"", "data:", "stringData:"];
/// A shorter annotation is a name or a date.
const SHORTEST_COPY: usize = 32;

/// The form in which a Secret holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueForm {
    /// Under `data`.
    Base64,
    /// Under `stringData`.
    Plain,
    /// An annotation with a copy of the whole Secret.
    Copy,
}

pub(crate) fn is_secret(object: &Value) -> bool {
    object["kind"].as_str().is_some_and(is_secret_kind)
}

pub(crate) fn is_secret_kind(kind: &str) -> bool {
    kind.eq_ignore_ascii_case("Secret")
}

/// Whether this key of a Secret holds values. One that begins with `$` is a directive of a strategic patch.
pub(crate) fn holds_values(key: &str) -> bool {
    !PUBLIC_KEYS.contains(&key) && !key.starts_with('$')
}

pub(crate) fn is_copy(annotation: &str, text: &str) -> bool {
    let is_named_so = COPY_NAMES.iter().any(|name| annotation.contains(name));
    text.len() >= SHORTEST_COPY && (is_named_so || COPY_SIGNS.iter().any(|sign| text.contains(sign)))
}

/// Visits each value, with its key, in the part of a Secret that stands at `path`. The whole may be a JSON patch.
pub(crate) fn visit_each(path: &[&str], part: &mut Value, visit: &mut dyn FnMut(ValueForm, &str, &mut Value)) {
    match (path, part) {
        ([], Value::Array(operations)) => {
            for operation in operations {
                let steps = pointer_steps(operation["path"].as_str().unwrap_or_default());
                let steps: Vec<&str> = steps.iter().map(String::as_str).collect();
                if let Some(value) = operation.get_mut("value") {
                    visit_each(&steps, value, visit);
                }
            }
        }
        ([] | [_] | ["metadata", "annotations"], Value::Object(entries)) => {
            for (key, value) in entries {
                if !key.starts_with('$') {
                    visit_each(&[path, &[key.as_str()]].concat(), value, visit);
                }
            }
        }
        (["metadata", "annotations", name], value) if is_copy(name, value.as_str().unwrap_or_default()) => {
            visit(ValueForm::Copy, name, value);
        }
        ([top, inner @ ..], value) if holds_values(top) => {
            let form = if top.eq_ignore_ascii_case("data") { ValueForm::Base64 } else { ValueForm::Plain };
            visit(form, inner.first().unwrap_or(top), value);
        }
        _ => {}
    }
}

fn pointer_steps(pointer: &str) -> Vec<String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect()
}

/// The bytes of base64 text. Like the server, it skips line ends.
pub(crate) fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()
}
