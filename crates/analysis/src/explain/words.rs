//! A change as a sentence.

use crate::story::Edit;
use kadmit_admission::{Entry, Reason, Stage};
use kadmit_api::{decode::Step, schema::FieldType, view::read};
use kadmit_scenario::print;
use serde_json::Value;

const VALUE_WIDTH: usize = 100;

/// "container `proxy` was added by AUTHOR", or "FIELD was set to VALUE by AUTHOR".
pub(super) fn sentence(edit: &Edit, author: &str) -> String {
    let field = &edit.field;
    let Some(after) = &edit.change.after else {
        return format!("{field} was removed by {author}");
    };
    if let Some(before) = &edit.change.before {
        return format!("{field} was changed from {} to {} by {author}", brief(before), brief(after));
    }
    if let Some(noun) = noun_of_list(edit) {
        let items = after.as_array().map_or(std::slice::from_ref(after), Vec::as_slice);
        let names: Vec<String> = items.iter().map(|item| format!("`{}`", read::<&str>(item, "name"))).collect();
        return match names.as_slice() {
            [name] => format!("{noun} {name} was added by {author}"),
            _ => format!("{noun}s {} were added by {author}", names.join(", ")),
        };
    }
    if let Some(Step::Index(_)) = edit.change.path.0.last() {
        let (list, _) = field.rsplit_once('[').unwrap_or_default();
        return format!("{} was added to {list} by {author}", brief(after));
    }
    format!("{field} was set to {} by {author}", brief(after))
}

/// A mutator with its round and the object that it followed: "LimitRanger in round two (LimitRange `defaults`)".
pub(super) fn author(name: &str, entry: &Entry) -> String {
    let round = if entry.round == 2 { " in round two" } else { "" };
    // A webhook's source is its configuration, which its name says well enough.
    let source = entry.reasons.iter().find_map(|reason| match reason {
        Reason::Source(source) if entry.stage != Stage::Webhook => Some(source),
        _ => None,
    });
    match source {
        Some(source) => format!("{name}{round} ({source})"),
        None => format!("{name}{round}"),
    }
}

/// What people call the items of the list that an edit adds, or adds to.
fn noun_of_list(edit: &Edit) -> Option<&'static str> {
    let ([.., Step::Key(list)] | [.., Step::Key(list), Step::Index(_)]) = edit.change.path.0.as_slice() else {
        return None;
    };
    match list.as_str() {
        "containers" => Some("container"),
        "initContainers" => Some("init container"),
        "ephemeralContainers" => Some("ephemeral container"),
        "volumes" => Some("volume"),
        _ => None,
    }
}

/// A value on one short line. No text is cut, since a part of a Secret's value would not be recognised and hidden.
pub(super) fn brief(value: &Value) -> String {
    let text = print::flow(value, FieldType::Any);
    match value {
        _ if text.len() <= VALUE_WIDTH => text,
        Value::String(text) => format!("a text of {} characters", text.chars().count()),
        Value::Array(items) => format!("[{}]", first_parts(items.iter().map(brief))),
        Value::Object(entries) => {
            format!("{{{}}}", first_parts(entries.iter().map(|(key, value)| format!("{key}: {}", brief(value)))))
        }
        _ => text,
    }
}

fn first_parts(mut parts: impl Iterator<Item = String>) -> String {
    let mut text = parts.next().unwrap_or_default();
    for part in parts {
        if text.len() + part.len() > VALUE_WIDTH {
            return text + ", ...";
        }
        text = format!("{text}, {part}");
    }
    text
}
