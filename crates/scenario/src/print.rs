//! Values as YAML for people: fields in the order of the API's own types, and scalars that read back as they were.

use crate::read::yaml::scalar;
use kadmit_api::{
    BuiltIn, Kind, Release,
    decode::{Location, Step},
    schema::FieldType,
};
use serde_json::{Map, Value};
use std::{borrow::Cow, fmt::Write};

/// The keys that lead a map which has no schema, such as a scenario or a step; the rest follow by name.
const LEADING: [&str; 14] = [
    "apiVersion",
    "kind",
    "metadata",
    "name",
    "description",
    "server",
    "stubs",
    "given",
    "steps",
    "allowed",
    "code",
    "deniedBy",
    "mutatedBy",
    "op",
];
const TRAILING: [&str; 2] = ["object", "expect"];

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
    print(value, FieldType::Any, 0, true, &mut |_, line| _ = writeln!(text, "{line}"));
    text
}

/// The lines of that document, for a value of a known shape or of [`FieldType::Any`].
pub fn lines(value: &Value, shape: FieldType) -> Vec<Line> {
    compact(value, shape, 0)
}

/// Those lines, with each list or map that fits into `width` on one line.
pub fn compact(value: &Value, shape: FieldType, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    // Reports put signs and authors before each line, and a Secret's value is recognized only in one piece.
    let has_blocks = value["kind"].as_str().is_some_and(|kind| !kind.eq_ignore_ascii_case("Secret"));
    print(value, shape, width, has_blocks, &mut |path, text| {
        lines.push(Line { path: Location(path.to_vec()), text: text.to_owned() })
    });
    lines
}

/// A value on one line.
pub fn flow(value: &Value, shape: FieldType) -> String {
    let text =
        |text: &str| if text.contains([',', '[', ']', '{', '}', '?']) { quoted(text) } else { inline(text).into() };
    match value {
        Value::Array(items) => {
            format!("[{}]", kadmit_api::go::join(items.iter().map(|item| flow(item, item_of(shape))), ", "))
        }
        Value::Object(entries) => {
            let entries =
                ordered(entries, shape).map(|(key, value, shape)| format!("{}: {}", text(key), flow(value, shape)));
            format!("{{{}}}", kadmit_api::go::join(entries, ", "))
        }
        Value::String(own) => text(own),
        scalar => scalar.to_string(),
    }
}

/// The shape of the value at a place in an object.
pub fn shape_at(object: &Value, path: &[Step]) -> FieldType {
    let own = object.as_object().and_then(own_shape).unwrap_or(FieldType::Any);
    path.iter().fold(own, |shape, step| match step {
        Step::Key(key) => entry_of(shape, key).1,
        Step::Index(_) => item_of(shape),
    })
}

fn print(value: &Value, shape: FieldType, width: usize, has_blocks: bool, emit: &mut dyn FnMut(&[Step], &str)) {
    Printer { path: Vec::new(), line: String::new(), width, has_blocks, emit }.value(value, shape, 0);
}

struct Printer<'a> {
    path: Vec<Step>,
    /// The line so far, which may hold the dashes of the lists that begin on it.
    line: String,
    width: usize,
    /// Whether text of several lines is written as a block, and not in quotes.
    has_blocks: bool,
    emit: &'a mut dyn FnMut(&[Step], &str),
}

impl Printer<'_> {
    fn value(&mut self, value: &Value, shape: FieldType, indent: usize) {
        match value {
            Value::Object(entries) if !entries.is_empty() => {
                for (key, value, shape) in ordered(entries, shape) {
                    self.path.push(Step::Key(key.to_owned()));
                    self.put(indent, &format!("{}:", inline(key)));
                    match value {
                        _ if self.fits(" ", value, shape) => {}
                        Value::Object(entries) if !entries.is_empty() => self.end().value(value, shape, indent + 2),
                        Value::Array(items) if !items.is_empty() => self.end().value(value, shape, indent),
                        _ => self.put(0, " ").value(value, shape, indent + 2),
                    }
                    self.path.pop();
                }
            }
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.path.push(Step::Index(index));
                    if !self.put(indent, "- ").fits("", item, item_of(shape)) {
                        self.value(item, item_of(shape), indent + 2);
                    }
                    self.path.pop();
                }
            }
            Value::String(text) if self.has_blocks && is_block(text) => {
                self.put(0, if text.ends_with('\n') { "|" } else { "|-" }).end();
                text.lines().for_each(|line| _ = self.put(if line.is_empty() { 0 } else { indent.max(2) }, line).end());
            }
            Value::String(text) => _ = self.put(0, &inline(text)).end(),
            other => _ = self.put(0, &other.to_string()).end(),
        }
    }

    /// Ends the line with a whole list or map, if there is room for it.
    fn fits(&mut self, gap: &str, value: &Value, shape: FieldType) -> bool {
        let text =
            (self.width > 0 && (value.is_array() || value.is_object())).then(|| gap.to_owned() + &flow(value, shape));
        text.filter(|text| self.line.len() + text.len() <= self.width)
            .map(|text| _ = self.put(0, &text).end())
            .is_some()
    }

    fn put(&mut self, indent: usize, text: &str) -> &mut Self {
        self.line.extend(std::iter::repeat_n(' ', indent.saturating_sub(self.line.len())));
        self.line.push_str(text);
        self
    }

    fn end(&mut self) -> &mut Self {
        (self.emit)(&self.path, &self.line);
        self.line.clear();
        self
    }
}

fn ordered(entries: &Map<String, Value>, shape: FieldType) -> impl Iterator<Item = (&str, &Value, FieldType)> {
    let shape = if matches!(shape, FieldType::Any) { own_shape(entries).unwrap_or(shape) } else { shape };
    let mut all: Vec<_> = entries.iter().map(|(key, value)| (entry_of(shape, key), key.as_str(), value)).collect();
    all.sort_by_key(|((rank, _), ..)| *rank);
    all.into_iter().map(|((_, shape), key, value)| (key, value, shape))
}

/// The rank and the shape of an entry.
fn entry_of(shape: FieldType, key: &str) -> (usize, FieldType) {
    let last = usize::from(u16::MAX);
    match shape {
        FieldType::Map(item) => (0, *item),
        FieldType::Struct(_) if key == "apiVersion" => (0, FieldType::String),
        FieldType::Struct(schema) => {
            let field = Release::all().rev().find_map(|release| schema.field(key, release));
            field.map_or((last, FieldType::Any), |field| (usize::from(field.order) + 1, field.shape))
        }
        _ => {
            let place = |keys: &[&str]| keys.iter().position(|it| *it == key);
            (place(&LEADING).unwrap_or_else(|| last + place(&TRAILING).map_or(0, |place| place + 1)), FieldType::Any)
        }
    }
}

fn item_of(shape: FieldType) -> FieldType {
    if let FieldType::List(item) = shape { *item } else { FieldType::Any }
}

fn own_shape(object: &Map<String, Value>) -> Option<FieldType> {
    let (group, version) = Kind::split(object.get("apiVersion")?.as_str()?);
    let name = object.get("kind")?.as_str()?;
    let mut resources = Release::all().rev().flat_map(BuiltIn::of).map(|row| &row.resource);
    resources
        .find(|it| (it.kind.name, it.kind.group, it.kind.version) == (name, group, version))?
        .schema
        .map(FieldType::Struct)
}

fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn is_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| line.chars().all(is_printable) && !line.ends_with(' '))
}

fn inline(text: &str) -> Cow<'_, str> {
    let is_plain = text.starts_with(|first: char| first.is_alphanumeric() || "/_".contains(first))
        && text.chars().all(is_printable)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        // Other readers of YAML take `1:30` for a number, and `2026-01-01` for a date.
        && !text.trim_end_matches('Z').chars().all(|it| it.is_ascii_digit() || ":-T".contains(it))
        && scalar::typed(text).is_none();
    if is_plain { text.into() } else { quoted(text).into() }
}

fn quoted(text: &str) -> String {
    let escape = |it: char| if is_printable(it) { it.to_string() } else { format!("\\u{:04x}", u32::from(it)) };
    Value::from(text).to_string().chars().map(escape).collect()
}
