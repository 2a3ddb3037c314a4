//! Decodes the values that hold no fields.

use super::FaultKind;
use crate::{Quantity, Time, schema::Shape};
use base64::{
    DecodeError, Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use serde_json::{Map, Value};

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

/// What null decodes to.
pub(super) fn zero(shape: Shape) -> Value {
    match shape {
        Shape::String => "".into(),
        Shape::Quantity => "0".into(),
        Shape::Bool => false.into(),
        Shape::Int32 | Shape::Int64 | Shape::Float | Shape::IntOrString => 0.into(),
        Shape::Struct(_) => Map::new().into(),
        Shape::Bytes | Shape::Time | Shape::MicroTime | Shape::Any | Shape::List(_) | Shape::Map(_) => Value::Null,
    }
}

pub(super) fn decode(value: &mut Value, shape: Shape) -> Result<(), FaultKind> {
    match (shape, &mut *value) {
        (Shape::Any, _)
        | (Shape::String | Shape::IntOrString, Value::String(_))
        | (Shape::Bool, Value::Bool(_))
        | (Shape::Float, Value::Number(_)) => {}
        (Shape::Int32 | Shape::Int64 | Shape::IntOrString, Value::Number(number)) => {
            let fits = |whole: i64| matches!(shape, Shape::Int64) || i32::try_from(whole).is_ok();
            if !number.as_i64().is_some_and(fits) {
                return Err(FaultKind::WrongNumber(number.clone()));
            }
        }
        (Shape::Quantity, Value::String(text)) if text.trim() == text => {
            if let Some(canonical) = Quantity::reprint(text).map_err(unreadable)? {
                *text = canonical;
            }
        }
        (Shape::Quantity, other) => {
            *value = other.as_str().map_or_else(|| other.to_string(), |text| text.trim().to_owned()).into();
            return decode(value, shape);
        }
        (Shape::Time, Value::String(text)) => {
            let time = text.parse::<Time>().map_err(unreadable)?;
            *value = if time.is_zero() { Value::Null } else { time.into() };
        }
        (Shape::MicroTime, Value::String(text)) => {
            let time = Time::parse_with_microseconds(text).map_err(unreadable)?;
            *value = if time.is_zero() { Value::Null } else { time.with_microseconds().into() };
        }
        (Shape::Bytes, Value::String(text)) => *text = BASE64.encode(base64(text)?),
        (_, other) => return Err(FaultKind::WrongType(other.take())),
    }
    Ok(())
}

/// Go passes over line ends, and reports the first byte that cannot be where it is.
fn base64(text: &str) -> Result<Vec<u8>, FaultKind> {
    let is_line_end = |byte: &u8| matches!(byte, b'\r' | b'\n');
    let packed: Vec<u8> = text.bytes().filter(|byte| !is_line_end(byte)).collect();
    BASE64.decode(&packed).map_err(|error| {
        let foreign = packed.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"+/=".contains(byte));
        let at = match error {
            DecodeError::InvalidByte(at, _) => foreign.map_or(at, |foreign| foreign.min(at)),
            _ if packed.ends_with(b"=") => packed.len(),
            _ => foreign.unwrap_or(packed.len() - packed.len() % 4),
        };
        let unpacked = text.bytes().enumerate().filter(|(_, byte)| !is_line_end(byte)).nth(at);
        FaultKind::NotBase64(unpacked.map_or(text.len(), |(at, _)| at))
    })
}

fn unreadable(why: impl ToString) -> FaultKind {
    FaultKind::Unreadable(why.to_string())
}
