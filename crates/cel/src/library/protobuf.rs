//! The literals of protobuf's well-known types, such as `google.protobuf.Duration{seconds: 5}`.
//! Each makes a plain value.

use super::Timestamp;
use crate::{
    Error, EvalResult, Type, Val, types,
    value::{List, Map},
};

const PACKAGE: &str = "google.protobuf.";
const SECOND: i128 = 1_000_000_000;
const TIME: &[(&str, &str)] = &[("seconds", "int"), ("nanos", "int")];
const ANY_JSON: &[(&str, &str)] = &[
    ("null_value", "int"),
    ("number_value", "double"),
    ("string_value", "string"),
    ("bool_value", "bool"),
    ("struct_value", "{string:dyn}"),
    ("list_value", "[dyn]"),
];

/// Types are written as in signatures.
pub(crate) struct Message {
    name: &'static str,
    fields: &'static [(&'static str, &'static str)],
    makes: &'static str,
}

static MESSAGES: &[Message] = &[
    Message { name: "Duration", fields: TIME, makes: "Duration" },
    Message { name: "Timestamp", fields: TIME, makes: "Timestamp" },
    Message { name: "BoolValue", fields: &[("value", "bool")], makes: "bool" },
    Message { name: "BytesValue", fields: &[("value", "bytes")], makes: "bytes" },
    Message { name: "DoubleValue", fields: &[("value", "double")], makes: "double" },
    Message { name: "FloatValue", fields: &[("value", "double")], makes: "double" },
    Message { name: "Int32Value", fields: &[("value", "int")], makes: "int" },
    Message { name: "Int64Value", fields: &[("value", "int")], makes: "int" },
    Message { name: "StringValue", fields: &[("value", "string")], makes: "string" },
    Message { name: "UInt32Value", fields: &[("value", "uint")], makes: "uint" },
    Message { name: "UInt64Value", fields: &[("value", "uint")], makes: "uint" },
    Message { name: "Value", fields: ANY_JSON, makes: "dyn" },
    Message { name: "ListValue", fields: &[("values", "[dyn]")], makes: "[dyn]" },
    Message { name: "Struct", fields: &[("fields", "{string:dyn}")], makes: "{string:dyn}" },
    Message { name: "Any", fields: &[("type_url", "string"), ("value", "bytes")], makes: "Any" },
    Message { name: "Empty", fields: &[], makes: "Empty" },
];

pub(crate) fn find(name: &str) -> Option<&'static Message> {
    let name = name.strip_prefix(PACKAGE)?;
    MESSAGES.iter().find(|message| message.name == name)
}

impl Message {
    /// The type of the literal.
    pub(crate) fn result(&self) -> Type {
        let made = Type::read(self.makes, 0);
        if let [("value", _)] = self.fields { Type::Generic(types::WRAPPER, [made].into()) } else { made }
    }

    pub(crate) fn field(&self, name: &str) -> Option<Type> {
        self.fields.iter().find(|(field, _)| *field == name).map(|(_, of)| Type::read(of, 0))
    }

    pub(crate) fn build<'a>(&self, written: &Map<'a>) -> EvalResult<'a> {
        for (field, value) in written.iter() {
            if let Err(why) = self.check_field(&field.to_string(), &value) {
                let field = format!("{PACKAGE}{}.{field}", self.name);
                return Err(format!("field type conversion error for {field} value type: {why}").into());
            }
        }
        let count = |field| if let Some(Val::Int(count)) = written.field(field) { i128::from(count) } else { 0 };
        let nanos = count("seconds") * SECOND + count("nanos");
        let last = written.iter().last();
        Ok(match (self.name, last) {
            ("Duration", _) => Val::Duration(nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64),
            ("Timestamp", _) => Val::Timestamp(Timestamp::from_nanos(nanos)),
            ("Any", _) => return Err("unsupported conversion to ref.Val: (*dynamicpb.Message)".into()),
            ("Empty", _) => Val::Map(Map::new(Some(types::EMPTY), Vec::new())),
            ("FloatValue", Some((_, Val::Double(number)))) => Val::Double(f64::from(number as f32)),
            ("Value", Some((field, _))) if field.as_str() == Some("null_value") => Val::Null,
            ("Value" | "ListValue" | "Struct", Some((_, value))) => as_in_json(value)?,
            (_, Some((_, value))) => value,
            (_, None) => zero(self.makes),
        })
    }

    fn check_field(&self, field: &str, value: &Val) -> Result<(), String> {
        let wanted = self.field(field).unwrap_or(Type::Dyn);
        let is_narrow = field == "nanos" || self.name.contains("32");
        match value {
            _ if value.type_name() != wanted.name() => {
                let bits = if is_narrow { "32" } else { "64" };
                let bits = if matches!(wanted, Type::Int | Type::Uint) { bits } else { "" };
                Err(format!("unsupported native conversion from {} to '{wanted}{bits}'", value.type_name()))
            }
            Val::Int(number) if is_narrow && i32::try_from(*number).is_err() => Err("integer overflow".into()),
            Val::Uint(number) if is_narrow && u32::try_from(*number).is_err() => {
                Err("unsigned integer overflow".into())
            }
            _ => Ok(()),
        }
    }
}

fn zero<'a>(of: &str) -> Val<'a> {
    match of {
        "bool" => false.into(),
        "bytes" => Val::Bytes([].into()),
        "double" => Val::Double(0.0),
        "int" => Val::Int(0),
        "uint" => Val::Uint(0),
        "string" => "".into(),
        "[dyn]" => Val::list([]),
        "{string:dyn}" => Val::Map(Map::new(None, Vec::new())),
        _ => Val::Null,
    }
}

/// The value after a trip through protobuf's JSON, in which every number is a double.
fn as_in_json(value: Val<'_>) -> EvalResult<'_> {
    if value.is_larger_than(crate::eval::WEIGHT_LIMIT / size_of::<Val>()) {
        return Err(Error::CostLimit);
    }
    Ok(from_json(&value.to_json()?))
}

fn from_json<'a>(json: &serde_json::Value) -> Val<'a> {
    use serde_json::Value;
    match json {
        Value::Null => Val::Null,
        Value::Bool(on) => (*on).into(),
        Value::Number(number) => Val::Double(number.as_f64().unwrap_or_default()),
        Value::String(text) => Val::text(text),
        Value::Array(items) => Val::List(List::new(items.iter().map(from_json).collect())),
        Value::Object(entries) => {
            Val::Map(Map::new(None, entries.iter().map(|(key, value)| (Val::text(key), from_json(value))).collect()))
        }
    }
}
