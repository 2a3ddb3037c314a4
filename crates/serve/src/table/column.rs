//! One column of a table, and how its cells are made.

use super::cells;
use crate::json_path::{first, text};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    pub(super) name: &'a str,
    /// Above zero, it is shown only by `-o wide`.
    pub(super) priority: i64,
    pub(super) cell: Cell<'a>,
}

/// How a cell is made from the object, most often from the values at a path.
#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    /// The values joined by commas, or the second text if there is none.
    Text(&'a str, &'a str),
    Number(&'a str),
    Boolean(&'a str),
    /// How many items or entries there are.
    Count(&'a [&'a str]),
    /// Such as `1/3`.
    Ratio(&'a str, &'a str),
    /// The time since then, or the second text.
    Since(&'a str, &'a str),
    /// A map of labels.
    Labels(&'a str),
    /// A label selector.
    Selector(&'a str),
    /// What a function makes of the object.
    Computed(fn(&Value) -> String),
    /// A custom resource's `additionalPrinterColumns`.
    Custom {
        path: &'a str,
        column_type: &'a str,
    },
}

pub(super) const NAME: Column = column("Name", Cell::Text("metadata.name", ""));
pub(super) const AGE: Column = column("Age", Cell::Since("metadata.creationTimestamp", "<unknown>"));

pub(super) const fn column<'a>(name: &'a str, cell: Cell<'a>) -> Column<'a> {
    Column { name, priority: 0, cell }
}

pub(super) const fn wide<'a>(name: &'a str, cell: Cell<'a>) -> Column<'a> {
    Column { name, priority: 1, cell }
}

impl Column<'_> {
    pub(super) fn definition(&self) -> Value {
        let column_type = match self.cell {
            Cell::Number(_) | Cell::Count(_) => "integer",
            Cell::Boolean(_) => "boolean",
            Cell::Custom { column_type, .. } => column_type,
            _ => "string",
        };
        let format = if matches!(self.cell, Cell::Text("metadata.name", _)) { "name" } else { "" };
        json!({"name": self.name, "type": column_type, "format": format, "description": "", "priority": self.priority})
    }

    pub(super) fn cell_of(&self, object: &Value) -> Value {
        match self.cell {
            Cell::Text(path, otherwise) => cells::joined(cells::texts(object, path), ",", otherwise).into(),
            Cell::Number(path) => cells::number(object, path).into(),
            Cell::Boolean(path) => (first(object, path) == true).into(),
            Cell::Count(paths) => paths.iter().map(|path| length(first(object, path))).sum::<usize>().into(),
            Cell::Ratio(part, all) => format!("{}/{}", cells::number(object, part), cells::number(object, all)).into(),
            Cell::Since(path, otherwise) => cells::since(first(object, path)).unwrap_or(otherwise.to_owned()).into(),
            Cell::Labels(path) => cells::selector(&json!({"matchLabels": first(object, path)})).into(),
            Cell::Selector(path) => cells::selector(first(object, path)).into(),
            Cell::Computed(compute) => compute(object).into(),
            Cell::Custom { path, column_type } => custom_cell(first(object, path), column_type),
        }
    }
}

fn length(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.len(),
        Value::Object(entries) => entries.len(),
        _ => 0,
    }
}

/// Null for a value of another type than its column's.
fn custom_cell(value: &Value, column_type: &str) -> Value {
    match (column_type, value) {
        (_, Value::Null) => Value::Null,
        ("date", Value::String(_)) => cells::since(value).unwrap_or("<invalid>".to_owned()).into(),
        ("string", _) => text(value).into(),
        ("integer" | "number", Value::Number(_)) | ("boolean", Value::Bool(_)) => value.clone(),
        _ => Value::Null,
    }
}
