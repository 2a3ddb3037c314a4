//! The columns that `kubectl get` prints.

mod autoscaler;
mod cells;
mod kinds;
mod pod;

use crate::json_path::{self, first, text};
use kadmit_server::Served;
use serde_json::{Value, json};

/// A resource's columns.
pub(crate) struct Table<'a>(Vec<Column<'a>>);

#[derive(Clone, Copy)]
struct Column<'a> {
    name: &'a str,
    /// Above zero, it is shown only by `-o wide`.
    priority: u64,
    cell: Cell<'a>,
}

/// How a cell is made from the object, most often from the values at a path.
#[derive(Clone, Copy)]
enum Cell<'a> {
    /// The values joined by commas, or the second text if there is none.
    Text(&'a str, &'a str),
    Number(&'a str),
    Switch(&'a str),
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
    Own(fn(&Value) -> String),
    /// A custom resource's, with its type.
    Custom(&'a str, &'a str),
}

const NAME: Column = column("Name", Cell::Text("metadata.name", ""));
const AGE: Column = column("Age", Cell::Since("metadata.creationTimestamp", "<unknown>"));

const fn column<'a>(name: &'a str, cell: Cell<'a>) -> Column<'a> {
    Column { name, priority: 0, cell }
}

const fn wide<'a>(name: &'a str, cell: Cell<'a>) -> Column<'a> {
    Column { name, priority: 1, cell }
}

impl<'a> Table<'a> {
    /// The columns of a resource, or of its `scale`.
    pub(crate) fn of(served: &'a Served, is_scale: bool) -> Self {
        let resource = &served.resource;
        let Some(definition) = served.definition().filter(|_| !is_scale) else {
            return Self(kinds::columns(if is_scale { "scale" } else { resource.qualified }).to_vec());
        };
        let path = format!("spec.versions[?(@.name=={})].additionalPrinterColumns[*]", resource.version);
        let read = |own: &'a Value| {
            let [name, path, kind] = ["name", "jsonPath", "type"].map(|key| own[key].as_str().unwrap_or_default());
            Column { name, priority: own["priority"].as_u64().unwrap_or_default(), cell: Cell::Custom(path, kind) }
        };
        let own: Vec<Column> = json_path::all(definition, &path).into_iter().map(read).collect();
        Self(if own.is_empty() { vec![NAME, AGE] } else { [vec![NAME], own].concat() })
    }

    pub(crate) fn definitions(&self) -> Value {
        let define = |Column { name, priority, cell }: &Column| {
            let kind = match cell {
                Cell::Number(_) | Cell::Count(_) => "integer",
                Cell::Switch(_) => "boolean",
                Cell::Custom(_, kind) => kind,
                _ => "string",
            };
            let format = if matches!(cell, Cell::Text("metadata.name", _)) { "name" } else { "" };
            json!({"name": name, "type": kind, "format": format, "description": "", "priority": priority})
        };
        self.0.iter().map(define).collect()
    }

    pub(crate) fn cells(&self, object: &Value) -> Value {
        self.0.iter().map(|column| column.cell.of(object)).collect()
    }
}

impl Cell<'_> {
    fn of(self, object: &Value) -> Value {
        let size = |value: &Value| value.as_array().map(Vec::len).or(value.as_object().map(|it| it.len())).unwrap_or(0);
        match self {
            Self::Text(path, otherwise) => cells::joined(cells::texts(object, path), ",", otherwise).into(),
            Self::Number(path) => cells::number(object, path).into(),
            Self::Switch(path) => (first(object, path) == true).into(),
            Self::Count(paths) => paths.iter().map(|path| size(first(object, path))).sum::<usize>().into(),
            Self::Ratio(part, all) => format!("{}/{}", cells::number(object, part), cells::number(object, all)).into(),
            Self::Since(path, otherwise) => cells::since(first(object, path)).unwrap_or(otherwise.to_owned()).into(),
            Self::Labels(path) => cells::selector(&json!({"matchLabels": first(object, path)})).into(),
            Self::Selector(path) => cells::selector(first(object, path)).into(),
            Self::Own(make) => make(object).into(),
            Self::Custom(path, kind) => match (kind, first(object, path)) {
                ("date", time @ Value::String(_)) => cells::since(time).unwrap_or("<invalid>".to_owned()).into(),
                ("string", value) if !value.is_null() => text(value).into(),
                ("integer" | "number", value @ Value::Number(_)) | ("boolean", value @ Value::Bool(_)) => value.clone(),
                _ => Value::Null,
            },
        }
    }
}
