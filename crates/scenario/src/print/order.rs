//! The order in which people expect the keys of a map: that of the API's own types, where there is one.

use kadmit_api::{BuiltIn, Kind, Release, decode::Step, schema::FieldType};
use serde_json::{Map, Value};

/// The keys that lead a map which has no schema, such as a scenario or a step.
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

/// One entry of a map.
pub(super) struct Field<'a> {
    pub(super) key: &'a str,
    pub(super) value: &'a Value,
    pub(super) field_type: FieldType,
}

/// Where a key stands among the others of its map.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Leading(usize),
    ByName,
    Trailing(usize),
}

pub(super) fn ordered(entries: &Map<String, Value>, mut map_type: FieldType) -> Vec<Field<'_>> {
    if matches!(map_type, FieldType::Any) {
        map_type = type_of_object(entries).unwrap_or(FieldType::Any);
    }
    let mut ranked = Vec::new();
    for (key, value) in entries {
        let (rank, field_type) = rank_and_type(map_type, key);
        ranked.push((rank, Field { key, value, field_type }));
    }
    ranked.sort_by(|(one, _), (other, _)| one.cmp(other));
    ranked.into_iter().map(|(_, field)| field).collect()
}

/// The type of the value at a place in an object.
pub fn shape_at(object: &Value, path: &[Step]) -> FieldType {
    let mut field_type = object.as_object().and_then(type_of_object).unwrap_or(FieldType::Any);
    for step in path {
        match step {
            Step::Key(key) => (_, field_type) = rank_and_type(field_type, key),
            Step::Index(_) => field_type = item_type(field_type),
        }
    }
    field_type
}

pub(super) fn item_type(list_type: FieldType) -> FieldType {
    match list_type {
        FieldType::List(item) => *item,
        _ => FieldType::Any,
    }
}

fn rank_and_type(map_type: FieldType, key: &str) -> (Rank, FieldType) {
    match map_type {
        FieldType::Map(item) => (Rank::ByName, *item),
        FieldType::Struct(_) if key == "apiVersion" => (Rank::Leading(0), FieldType::String),
        FieldType::Struct(schema) => match Release::all().rev().find_map(|release| schema.field(key, release)) {
            Some(field) => (Rank::Leading(usize::from(field.order) + 1), field.shape),
            None => (Rank::ByName, FieldType::Any),
        },
        _ => (rank_without_schema(key), FieldType::Any),
    }
}

fn rank_without_schema(key: &str) -> Rank {
    if let Some(position) = LEADING.iter().position(|leading| *leading == key) {
        return Rank::Leading(position);
    }
    match TRAILING.iter().position(|trailing| *trailing == key) {
        Some(position) => Rank::Trailing(position),
        None => Rank::ByName,
    }
}

/// The built-in type that an object's `apiVersion` and `kind` name, in the newest release that has it.
fn type_of_object(object: &Map<String, Value>) -> Option<FieldType> {
    let (group, version) = Kind::split(object.get("apiVersion")?.as_str()?);
    let name = object.get("kind")?.as_str()?;
    for built_in in Release::all().rev().flat_map(BuiltIn::of) {
        let kind = built_in.resource.kind;
        if kind.name == name && kind.group == group && kind.version == version {
            return built_in.resource.schema.map(FieldType::Struct);
        }
    }
    None
}
