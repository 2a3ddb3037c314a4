//! An object as lines of YAML, each with its author, and the difference between two such objects.

use kadmit_analysis::story::Story;
use kadmit_api::{
    schema::FieldType,
    view::{metadata, metadata_mut},
};
use kadmit_scenario::print;
use serde::Serialize;
use serde_json::Value;
use similar::{Algorithm, DiffTag};

/// One line of YAML.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LineView {
    text: String,
    /// Who wrote its value.
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<String>,
    /// Whether that is a plugin, a webhook or a policy.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_mutated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<Operation>,
}

/// What a diff does with a line.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
enum Operation {
    Added,
    Removed,
}

/// The lines of an object or a patch, without the record of field ownership.
pub(super) fn of_value(value: &Value) -> Vec<LineView> {
    let mut value = value.clone();
    if !metadata(&value).managed_fields().is_empty() {
        metadata_mut(&mut value).managed_fields().clear();
    }
    let lines = print::lines(&value, FieldType::Any).into_iter();
    lines.map(|line| LineView { text: line.text, by: None, is_mutated: false, operation: None }).collect()
}

/// The lines of a story's object as it stands, with their authors. A request without an object has none.
pub(super) fn of_story(story: &Story) -> Vec<LineView> {
    let mut lines = Vec::new();
    if story.object.is_null() {
        return lines;
    }
    for line in print::lines(&story.object, FieldType::Any) {
        let author = story.blame.at(&line.path.0);
        let is_mutated = author.mutator().is_some();
        lines.push(LineView { text: line.text, by: Some(author.to_string()), is_mutated, operation: None });
    }
    lines
}

/// The lines of `after`, with those that `before` lacks marked, and those that only `before` has among them.
pub(super) fn diff(before: &[LineView], after: &[LineView]) -> Vec<LineView> {
    let old_texts: Vec<&str> = before.iter().map(|line| line.text.as_str()).collect();
    let new_texts: Vec<&str> = after.iter().map(|line| line.text.as_str()).collect();

    let mut lines = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Patience, &old_texts, &new_texts) {
        let old = &before[operation.old_range()];
        let new = &after[operation.new_range()];
        if operation.tag() == DiffTag::Equal {
            lines.extend_from_slice(new);
            continue;
        }
        lines.extend(old.iter().map(|line| LineView { operation: Some(Operation::Removed), ..line.clone() }));
        lines.extend(new.iter().map(|line| LineView { operation: Some(Operation::Added), ..line.clone() }));
    }
    lines
}
