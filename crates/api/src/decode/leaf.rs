//! Decodes the values that hold no fields.

use super::DecodeErrorKind;
use crate::{Quantity, Time, schema::FieldType};
use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use serde_json::{Map, Value};

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

/// What null decodes to.
pub(super) fn zero(shape: FieldType) -> Value {
    match shape {
        FieldType::String => "".into(),
        FieldType::Quantity => "0".into(),
        FieldType::Bool => false.into(),
        FieldType::Int32 | FieldType::Int64 | FieldType::Float | FieldType::IntOrString => 0.into(),
        FieldType::Struct(_) => Map::new().into(),
        FieldType::Bytes
        | FieldType::Time
        | FieldType::MicroTime
        | FieldType::Any
        | FieldType::List(_)
        | FieldType::Map(_) => Value::Null,
    }
}

pub(super) fn decode(value: &mut Value, shape: FieldType) -> Result<(), DecodeErrorKind> {
    match (shape, &mut *value) {
        (FieldType::Any, _)
        | (FieldType::String | FieldType::IntOrString, Value::String(_))
        | (FieldType::Bool, Value::Bool(_))
        | (FieldType::Float, Value::Number(_)) => {}
        (FieldType::Int32 | FieldType::Int64 | FieldType::IntOrString, Value::Number(number)) => {
            let fits = |whole: i64| matches!(shape, FieldType::Int64) || i32::try_from(whole).is_ok();
            if !number.as_i64().is_some_and(fits) {
                return Err(DecodeErrorKind::WrongNumber(number.clone()));
            }
        }
        (FieldType::Quantity, Value::String(text)) if text.trim() == text => {
            if let Some(canonical) = Quantity::reprint(text).map_err(unreadable)? {
                *text = canonical;
            }
        }
        (FieldType::Quantity, other) => {
            let text = match other.as_str() {
                Some(text) => text.trim().to_owned(),
                None => other.to_string(),
            };
            *value = text.into();
            return decode(value, shape);
        }
        (FieldType::Time, Value::String(text)) => {
            let time = text.parse::<Time>().map_err(unreadable)?;
            *value = if time.is_zero() { Value::Null } else { time.into() };
        }
        (FieldType::MicroTime, Value::String(text)) => {
            let time = Time::parse_with_microseconds(text).map_err(unreadable)?;
            *value = if time.is_zero() { Value::Null } else { time.with_microseconds().into() };
        }
        (FieldType::Bytes, Value::String(text)) => *text = BASE64.encode(base64(text)?),
        (_, other) => return Err(DecodeErrorKind::WrongType(other.take())),
    }
    Ok(())
}

/// Go skips line ends, and reports the first byte that cannot be where it is.
fn base64(text: &str) -> Result<Vec<u8>, DecodeErrorKind> {
    let is_line_end = |byte: &u8| matches!(byte, b'\r' | b'\n');
    let packed: Vec<u8> = text.bytes().filter(|byte| !is_line_end(byte)).collect();
    BASE64.decode(&packed).map_err(|error| {
        let foreign = packed.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"+/=".contains(byte));
        let at = match error {
            base64::DecodeError::InvalidByte(at, _) => foreign.map_or(at, |foreign| foreign.min(at)),
            _ if packed.ends_with(b"=") => packed.len(),
            _ => foreign.unwrap_or(packed.len() - packed.len() % 4),
        };
        let unpacked = text.bytes().enumerate().filter(|(_, byte)| !is_line_end(byte)).nth(at);
        DecodeErrorKind::NotBase64(unpacked.map_or(text.len(), |(at, _)| at))
    })
}

fn unreadable(why: impl ToString) -> DecodeErrorKind {
    DecodeErrorKind::Unreadable(why.to_string())
}
