//! Values as YAML for people: fields in the order of the API's own types, and scalars that read back as they were.

mod order;
mod scalars;

pub use order::shape_at;

use kadmit_api::{
    decode::{Location, Step},
    go,
    schema::FieldType,
    view,
};
use order::{Field, item_type, ordered};
use serde_json::{Map, Value};

/// One line of YAML.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// The value that it begins or continues.
    pub path: Location,
    /// Its text.
    pub text: String,
}

/// A value as one YAML document.
pub fn yaml(value: &Value) -> String {
    let mut text = String::new();
    let mut add_line = |_: &[Step], line: &str| {
        text.push_str(line);
        text.push('\n');
    };
    Printer::new(&mut add_line).value(value, FieldType::Any, 0);
    text
}

/// The lines of that document, for a value of a known type or of [`FieldType::Any`].
pub fn lines(value: &Value, field_type: FieldType) -> Vec<Line> {
    compact(value, field_type, 0)
}

/// Those lines, with each list or map that fits into `width` on one line.
pub fn compact(value: &Value, field_type: FieldType, width: usize) -> Vec<Line> {
    // Reports put signs and authors before each line, and a Secret's value is recognized only in one piece.
    let kind: &str = view::read(value, "kind");
    let has_blocks = !kind.is_empty() && !kind.eq_ignore_ascii_case("Secret");

    let mut lines = Vec::new();
    let mut add_line = |path: &[Step], text: &str| {
        lines.push(Line { path: Location(path.to_vec()), text: text.to_owned() });
    };
    Printer { width, has_blocks, ..Printer::new(&mut add_line) }.value(value, field_type, 0);
    lines
}

/// A value on one line.
pub fn flow(value: &Value, field_type: FieldType) -> String {
    match value {
        Value::Array(items) => {
            let items = items.iter().map(|item| flow(item, item_type(field_type)));
            format!("[{}]", go::join(items, ", "))
        }
        Value::Object(entries) => {
            let fields = ordered(entries, field_type).into_iter();
            let fields =
                fields.map(|field| format!("{}: {}", scalars::in_flow(field.key), flow(field.value, field.field_type)));
            format!("{{{}}}", go::join(fields, ", "))
        }
        Value::String(text) => scalars::in_flow(text).into_owned(),
        scalar => scalar.to_string(),
    }
}

struct Printer<'a> {
    path: Vec<Step>,
    /// The line so far, which may hold the dashes of the lists that begin on it.
    line: String,
    /// A list or a map that ends within this many columns stays on its line.
    width: usize,
    /// Whether text of several lines is written as a block, and not in quotes.
    has_blocks: bool,
    add_line: &'a mut dyn FnMut(&[Step], &str),
}

impl<'a> Printer<'a> {
    fn new(add_line: &'a mut dyn FnMut(&[Step], &str)) -> Self {
        Self { path: Vec::new(), line: String::new(), width: 0, has_blocks: true, add_line }
    }

    fn value(&mut self, value: &Value, field_type: FieldType, indent: usize) {
        match value {
            Value::Object(entries) if !entries.is_empty() => self.map(entries, field_type, indent),
            Value::Array(items) if !items.is_empty() => self.list(items, item_type(field_type), indent),
            Value::String(text) if self.has_blocks && scalars::can_be_block(text) => self.block(text, indent),
            Value::String(text) => self.end_line_with(&scalars::on_one_line(text)),
            other => self.end_line_with(&other.to_string()),
        }
    }

    fn map(&mut self, entries: &Map<String, Value>, field_type: FieldType, indent: usize) {
        for field in ordered(entries, field_type) {
            self.path.push(Step::Key(field.key.to_owned()));
            self.field(&field, indent);
            self.path.pop();
        }
    }

    fn field(&mut self, &Field { key, value, field_type }: &Field, indent: usize) {
        self.indent_to(indent);
        self.line.push_str(&scalars::on_one_line(key));
        self.line.push(':');
        if let Some(text) = self.rest_of_line(" ", value, field_type) {
            self.end_line_with(&text);
            return;
        }
        match value {
            Value::Object(entries) if !entries.is_empty() => {
                self.end_line_with("");
                self.map(entries, field_type, indent + 2);
            }
            // As in kubectl's output, the dashes of a list stand under its key.
            Value::Array(items) if !items.is_empty() => {
                self.end_line_with("");
                self.list(items, item_type(field_type), indent);
            }
            _ => {
                self.line.push(' ');
                self.value(value, field_type, indent + 2);
            }
        }
    }

    fn list(&mut self, items: &[Value], item_type: FieldType, indent: usize) {
        for (index, item) in items.iter().enumerate() {
            self.path.push(Step::Index(index));
            self.indent_to(indent);
            self.line.push_str("- ");
            match self.rest_of_line("", item, item_type) {
                Some(text) => self.end_line_with(&text),
                None => self.value(item, item_type, indent + 2),
            }
            self.path.pop();
        }
    }

    fn block(&mut self, text: &str, indent: usize) {
        self.end_line_with(if text.ends_with('\n') { "|" } else { "|-" });
        for line in text.lines() {
            if !line.is_empty() {
                self.indent_to(indent.max(2));
            }
            self.end_line_with(line);
        }
    }

    /// A whole list or map, if this line has room for it.
    fn rest_of_line(&self, gap: &str, value: &Value, field_type: FieldType) -> Option<String> {
        if self.width == 0 || !(value.is_array() || value.is_object()) {
            return None;
        }
        let text = format!("{gap}{}", flow(value, field_type));
        if self.line.len() + text.len() <= self.width { Some(text) } else { None }
    }

    fn indent_to(&mut self, column: usize) {
        while self.line.len() < column {
            self.line.push(' ');
        }
    }

    fn end_line_with(&mut self, text: &str) {
        self.line.push_str(text);
        (self.add_line)(&self.path, &self.line);
        self.line.clear();
    }
}
