//! Turns a protobuf body into the JSON that says the same, by the field numbers in the schema table.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/runtime/serializer/protobuf`.

mod wire;

use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_api::{
    Release, Time,
    schema::{Field, FieldType, Struct},
};
use serde_json::{Map, Value};
use std::time::Duration;
use wire::{Message, Wire};

const MAGIC: &[u8] = b"k8s\0";
/// Only a CustomResourceDefinition's schema can hold itself. A level of it is at most two of JSON.
const NESTING_LIMIT: usize = 256;

/// The field numbers of the messages that are not in the schema table.
mod number {
    pub(super) const ENVELOPE_TYPE: u64 = 1;
    pub(super) const ENVELOPE_OBJECT: u64 = 2;
    pub(super) const TYPE_API_VERSION: u64 = 1;
    pub(super) const TYPE_KIND: u64 = 2;
    pub(super) const ENTRY_KEY: u64 = 1;
    pub(super) const ENTRY_VALUE: u64 = 2;
    pub(super) const TIME_SECONDS: u64 = 1;
    pub(super) const TIME_NANOSECONDS: u64 = 2;
    pub(super) const INT_OR_STRING_IS_STRING: u64 = 1;
    pub(super) const INT_OR_STRING_INT: u64 = 2;
    pub(super) const INT_OR_STRING_STRING: u64 = 3;
    /// Of a message that only wraps a quantity, a list, a map or raw JSON.
    pub(super) const WRAPPED: u64 = 1;
    /// The two choices of a union in a CustomResourceDefinition's schema.
    pub(super) const FIRST_CHOICE: u64 = 1;
    pub(super) const SECOND_CHOICE: u64 = 2;
}

/// Reads an object of that struct from Kubernetes' envelope.
pub fn decode(bytes: &[u8], schema: &'static Struct, release: Release) -> Result<Value, String> {
    let Some(bytes) = bytes.strip_prefix(MAGIC) else {
        return Err("provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]".to_owned());
    };
    let envelope = Message::read(bytes)?;
    let message = Message::read(envelope.bytes(number::ENVELOPE_OBJECT)?)?;
    let mut object = MessageDecoder { release, depth: 0 }.structure(&message, schema)?;

    let type_meta = Message::read(envelope.bytes(number::ENVELOPE_TYPE)?)?;
    object["apiVersion"] = text(type_meta.bytes(number::TYPE_API_VERSION)?);
    object["kind"] = text(type_meta.bytes(number::TYPE_KIND)?);
    Ok(object)
}

#[derive(Clone, Copy)]
struct MessageDecoder {
    release: Release,
    depth: usize,
}

impl MessageDecoder {
    fn structure(self, message: &Message, schema: &'static Struct) -> Result<Value, String> {
        if self.depth >= NESTING_LIMIT {
            return Err(format!("the body is nested more than {NESTING_LIMIT} messages deep, which is kadmit's limit"));
        }
        let mut object = Map::new();
        Self { depth: self.depth + 1, ..self }.fill(&mut object, message, schema, &[])?;
        Ok(Value::Object(object))
    }

    /// An embedded struct is a message of its own on the wire, at `within`, but its fields join those of the outer one.
    fn fill(
        self,
        object: &mut Map<String, Value>,
        message: &Message,
        schema: &'static Struct,
        within: &[u16],
    ) -> Result<(), String> {
        for &(number, wire) in message.fields() {
            let Some(field) = schema.fields(self.release).find(|field| has_number(field, within, number)) else {
                continue;
            };
            if field.protobuf.len() > within.len() + 1 {
                self.fill(object, &wire.message()?, schema, &field.protobuf[..=within.len()])?;
            } else {
                self.add(object.entry(field.name).or_insert(Value::Null), wire, field.shape, field)?;
            }
        }
        Ok(())
    }

    /// Adds one occurrence of a field to what was read of it before.
    fn add(self, slot: &mut Value, wire: Wire, field_type: FieldType, field: &Field) -> Result<(), String> {
        match field_type {
            FieldType::List(item) => {
                let mut items = match slot.take() {
                    Value::Array(items) => items,
                    _ => Vec::new(),
                };
                let can_be_packed = matches!(item, FieldType::Int32 | FieldType::Int64 | FieldType::Bool);
                let wires = if can_be_packed && matches!(wire, Wire::Bytes(_)) { wire.unpack()? } else { vec![wire] };
                for wire in wires {
                    items.push(self.value(wire, *item, field)?);
                }
                *slot = items.into();
            }
            FieldType::Map(item) => {
                let entry = wire.message()?;
                let value = self.value(entry.last(number::ENTRY_VALUE).unwrap_or(Wire::Bytes(&[])), *item, field)?;
                slot[&*String::from_utf8_lossy(entry.bytes(number::ENTRY_KEY)?)] = value;
            }
            _ => *slot = self.value(wire, field_type, field)?,
        }
        Ok(())
    }

    fn value(self, wire: Wire, field_type: FieldType, field: &Field) -> Result<Value, String> {
        Ok(match field_type {
            FieldType::String => text(wire.bytes()?),
            FieldType::Bytes => BASE64_STANDARD.encode(wire.bytes()?).into(),
            FieldType::Bool => (wire.number()? != 0).into(),
            FieldType::Int32 => (wire.number()? as i32).into(),
            FieldType::Int64 => wire.number()?.cast_signed().into(),
            FieldType::Float => f64::from_bits(wire.number()?).into(),
            FieldType::Quantity => match wire.message()?.bytes(number::WRAPPED)? {
                [] => "0".into(),
                written => text(written),
            },
            FieldType::IntOrString => int_or_string(&wire.message()?)?,
            FieldType::Time | FieldType::MicroTime if wire.bytes()?.is_empty() => Value::Null,
            FieldType::Time => whole_seconds(&wire.message()?)?.into(),
            FieldType::MicroTime => {
                let time = wire.message()?;
                let fraction = Duration::from_nanos(time.number(number::TIME_NANOSECONDS)? % 1_000_000_000);
                (whole_seconds(&time)? + fraction).with_microseconds().into()
            }
            FieldType::Struct(schema) => self.structure(&wire.message()?, schema)?,
            // A list or a map that is an item of another is wrapped in a message.
            FieldType::List(_) | FieldType::Map(_) => {
                self.repeated(&wire.message()?, number::WRAPPED, field_type, field)?
            }
            FieldType::Any => self.untyped(&wire.message()?, field)?,
        })
    }

    /// The list or map that all occurrences of a field make.
    fn repeated(self, message: &Message, number: u64, field_type: FieldType, field: &Field) -> Result<Value, String> {
        let mut slot = Value::Null;
        for wire in message.all(number) {
            self.add(&mut slot, wire, field_type, field)?;
        }
        Ok(slot)
    }

    /// Raw JSON, or one of the unions in a CustomResourceDefinition's schema.
    fn untyped(self, message: &Message, field: &Field) -> Result<Value, String> {
        match field.go_type {
            "v1.JSONSchemaPropsOrArray" => match message.last(number::FIRST_CHOICE) {
                Some(wire) => self.json_schema(wire),
                None => message.all(number::SECOND_CHOICE).map(|wire| self.json_schema(wire)).collect(),
            },
            "v1.JSONSchemaPropsOrBool" => match message.last(number::SECOND_CHOICE) {
                Some(wire) => self.json_schema(wire),
                None => Ok((message.number(number::FIRST_CHOICE)? != 0).into()),
            },
            "v1.JSONSchemaDependencies" => match message.last(number::FIRST_CHOICE) {
                Some(wire) => self.json_schema(wire),
                None => self.repeated(message, number::SECOND_CHOICE, FieldType::List(&FieldType::String), field),
            },
            _ => match message.bytes(number::WRAPPED)? {
                [] => Ok(Value::Null),
                json => kadmit_api::go_json::parse(json),
            },
        }
    }

    fn json_schema(self, wire: Wire) -> Result<Value, String> {
        let schema = Struct::named("apiextensions/v1.JSONSchemaProps").expect("the table has it");
        self.structure(&wire.message()?, schema)
    }
}

/// Whether the field, or the embedded struct that holds it, has that number in the message at `within`.
fn has_number(field: &Field, within: &[u16], number: u64) -> bool {
    matches!(field.protobuf.strip_prefix(within), Some([own, ..]) if u64::from(*own) == number)
}

fn int_or_string(message: &Message) -> Result<Value, String> {
    if message.number(number::INT_OR_STRING_IS_STRING)? == 0 {
        return Ok((message.number(number::INT_OR_STRING_INT)? as i32).into());
    }
    Ok(text(message.bytes(number::INT_OR_STRING_STRING)?))
}

fn whole_seconds(time: &Message) -> Result<Time, String> {
    Ok(Time::from_unix(time.number(number::TIME_SECONDS)?.cast_signed()))
}

fn text(bytes: &[u8]) -> Value {
    String::from_utf8_lossy(bytes).into()
}
