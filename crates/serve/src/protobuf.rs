//! Turns a protobuf body into the JSON that says the same, by the field numbers in the schema table.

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

/// Reads an object of that struct from Kubernetes' envelope.
pub fn decode(bytes: &[u8], schema: &'static Struct, release: Release) -> Result<Value, String> {
    let unmarked = "provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]";
    let envelope = Message::read(bytes.strip_prefix(MAGIC).ok_or(unmarked)?)?;
    let mut object = Decoder { release, depth: 0 }.structure(&Message::read(envelope.bytes(2)?)?, schema)?;
    let kind = Message::read(envelope.bytes(1)?)?;
    (object["apiVersion"], object["kind"]) = (text(kind.bytes(1)?), text(kind.bytes(2)?));
    Ok(object)
}

#[derive(Clone, Copy)]
struct Decoder {
    release: Release,
    depth: usize,
}

impl Decoder {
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
            let has_number = |field: &&Field| {
                field
                    .protobuf
                    .strip_prefix(within)
                    .and_then(<[u16]>::first)
                    .is_some_and(|own| u64::from(*own) == number)
            };
            let Some(field) = schema.fields(self.release).find(has_number) else { continue };
            if field.protobuf.len() > within.len() + 1 {
                self.fill(object, &wire.message()?, schema, &field.protobuf[..=within.len()])?;
            } else {
                self.add(object.entry(field.name).or_insert(Value::Null), wire, field.shape, field)?;
            }
        }
        Ok(())
    }

    /// Adds one occurrence of a field to what was read of it before.
    fn add(self, slot: &mut Value, wire: Wire, shape: FieldType, field: &Field) -> Result<(), String> {
        match shape {
            FieldType::List(item) => {
                let mut items = if let Value::Array(items) = slot.take() { items } else { Vec::new() };
                let is_packed =
                    matches!((item, wire), (FieldType::Int32 | FieldType::Int64 | FieldType::Bool, Wire::Bytes(_)));
                for wire in if is_packed { wire.unpack()? } else { vec![wire] } {
                    items.push(self.value(wire, *item, field)?);
                }
                *slot = items.into();
            }
            FieldType::Map(item) => {
                let entry = wire.message()?;
                let value = self.value(entry.last(2).unwrap_or(Wire::Bytes(&[])), *item, field)?;
                slot[&*String::from_utf8_lossy(entry.bytes(1)?)] = value;
            }
            _ => *slot = self.value(wire, shape, field)?,
        }
        Ok(())
    }

    fn value(self, wire: Wire, shape: FieldType, field: &Field) -> Result<Value, String> {
        Ok(match shape {
            FieldType::String => text(wire.bytes()?),
            FieldType::Bytes => BASE64_STANDARD.encode(wire.bytes()?).into(),
            FieldType::Bool => (wire.number()? != 0).into(),
            FieldType::Int32 => (wire.number()? as i32).into(),
            FieldType::Int64 => wire.number()?.cast_signed().into(),
            FieldType::Float => f64::from_bits(wire.number()?).into(),
            FieldType::Quantity => Some(text(wire.message()?.bytes(1)?)).filter(|it| it != "").unwrap_or("0".into()),
            FieldType::IntOrString => {
                let either = wire.message()?;
                if either.number(1)? == 0 { (either.number(2)? as i32).into() } else { text(either.bytes(3)?) }
            }
            FieldType::Time | FieldType::MicroTime if wire.bytes()?.is_empty() => Value::Null,
            FieldType::Time => Time::from_unix(wire.message()?.number(1)?.cast_signed()).into(),
            FieldType::MicroTime => {
                let stamp = wire.message()?;
                let fraction = Duration::from_nanos(stamp.number(2)? % 1_000_000_000);
                (Time::from_unix(stamp.number(1)?.cast_signed()) + fraction).with_microseconds().into()
            }
            FieldType::Struct(schema) => self.structure(&wire.message()?, schema)?,
            // A list or a map that is an item of another is wrapped in a message.
            FieldType::List(_) | FieldType::Map(_) => self.gather(&wire.message()?, 1, shape, field)?,
            FieldType::Any => self.untyped(&wire.message()?, field)?,
        })
    }

    fn gather(self, message: &Message, number: u64, shape: FieldType, field: &Field) -> Result<Value, String> {
        let mut slot = Value::Null;
        message.all(number).try_for_each(|wire| self.add(&mut slot, wire, shape, field)).map(|()| slot)
    }

    /// Raw JSON, or one of the unions in a CustomResourceDefinition's schema.
    fn untyped(self, message: &Message, field: &Field) -> Result<Value, String> {
        let schema = |wire: Wire| {
            let own = Struct::named("apiextensions/v1.JSONSchemaProps").expect("the table has it");
            self.structure(&wire.message()?, own)
        };
        match field.go_type {
            "v1.JSONSchemaPropsOrArray" => message.last(1).map_or_else(|| message.all(2).map(schema).collect(), schema),
            "v1.JSONSchemaPropsOrBool" => message.last(2).map_or_else(|| Ok((message.number(1)? != 0).into()), schema),
            "v1.JSONSchemaDependencies" => message
                .last(1)
                .map_or_else(|| self.gather(message, 2, FieldType::List(&FieldType::String), field), schema),
            _ if message.bytes(1)?.is_empty() => Ok(Value::Null),
            _ => kadmit_api::go_json::parse(message.bytes(1)?),
        }
    }
}

fn text(bytes: &[u8]) -> Value {
    String::from_utf8_lossy(bytes).into()
}
