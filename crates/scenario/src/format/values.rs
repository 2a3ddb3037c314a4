//! The values of the format that are more than a string, a boolean, a list or a map.
//!
//! An error of any of them says only what is wanted, such as "a number from 0 to 9". The deserializer adds the rest.

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{
        Error, MapAccess, SeqAccess, Unexpected, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
use serde_json::{Map, Value};
use std::{fmt, marker::PhantomData, time::Duration};

const TEN_YEARS: u32 = 315_360_000;
const HIGHEST_CODE: u16 = 999;
const MOST_PODS: u64 = 1 << 31;

/// A time in seconds.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "f64", extend("minimum" = 0, "maximum" = TEN_YEARS))]
pub struct Seconds(pub Duration);

/// An HTTP status code.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "u16", extend("maximum" = HIGHEST_CODE))]
pub struct HttpCode(pub u16);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "u32", extend("maximum" = MOST_PODS))]
pub(crate) struct PodCount(pub(crate) usize);

/// A Kubernetes version, which YAML takes for a number unless it is in quotes.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a string or a number")]
#[schemars(description = "")]
pub(crate) enum Version {
    String(String),
    Number(f64),
}

/// A string, as the short form of a list or a map. Serde's untagged enums would not say where inside that a mistake is.
#[derive(JsonSchema)]
#[schemars(untagged, description = "")]
pub(crate) enum StringOr<T> {
    String(String),
    Other(T),
}

/// A map whose entries are not looked at.
#[derive(JsonSchema)]
#[schemars(with = "Map<String, Value>", description = "")]
pub(crate) struct UnreadMap;

/// For a key whose null is sent to the server, to see what the server makes of it.
pub(super) fn keep_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl TryFrom<Value> for Seconds {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value.as_f64() {
            Some(seconds) if (0.0..=f64::from(TEN_YEARS)).contains(&seconds) => {
                Ok(Self(Duration::from_secs_f64(seconds)))
            }
            _ => Err(format!("a number from 0 to {TEN_YEARS}")),
        }
    }
}

impl TryFrom<Value> for HttpCode {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        whole_number(&value, HIGHEST_CODE.into()).map(Self)
    }
}

impl TryFrom<Value> for PodCount {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        whole_number(&value, MOST_PODS).map(Self)
    }
}

fn whole_number<T: TryFrom<u64>>(value: &Value, most: u64) -> Result<T, String> {
    if let Some(number) = value.as_u64()
        && number <= most
        && let Ok(number) = number.try_into()
    {
        return Ok(number);
    }
    Err(format!("a whole number from 0 to {most}"))
}

/// What a [`StringOr`] holds if it is no string.
pub(crate) trait LongForm {
    /// Whether it is a list, and not a map.
    const IS_LIST: bool;
}

impl LongForm for Vec<String> {
    const IS_LIST: bool = true;
}

impl<'de, T: Deserialize<'de> + LongForm> Deserialize<'de> for StringOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_string(StringOrVisitor(PhantomData))
    }
}

struct StringOrVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + LongForm> Visitor<'de> for StringOrVisitor<T> {
    type Value = StringOr<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if T::IS_LIST { "a string or a list" } else { "a string or a map" })
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(StringOr::String(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        if !T::IS_LIST {
            return Err(Error::invalid_type(Unexpected::Seq, &self));
        }
        T::deserialize(SeqAccessDeserializer::new(items)).map(StringOr::Other)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        if T::IS_LIST {
            return Err(Error::invalid_type(Unexpected::Map, &self));
        }
        T::deserialize(MapAccessDeserializer::new(entries)).map(StringOr::Other)
    }
}

impl<'de> Deserialize<'de> for UnreadMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self)
    }
}

impl<'de> Visitor<'de> for UnreadMap {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, _entries: A) -> Result<Self, A::Error> {
        Ok(Self)
    }
}
