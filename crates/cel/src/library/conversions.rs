//! The functions that are named after types.
//!
//! Upstream: `github.com/google/cel-go/common/stdlib`.

use super::{
    Arguments, Function, Timestamp, formats, global,
    operators::{signed, unsigned},
};
use crate::{Error, EvalResult, Val, types};

const PRINTABLE: &str = "string string; bool string; int string; uint string; double string; bytes string; \
    Timestamp string; Duration string";

pub(super) const FUNCTIONS: &[Function] = &[
    global("dyn", "A dyn", |it| Ok(it.values[0].clone())),
    global("type", "A #A", |it| Ok(Val::Type(it.values[0].type_name()))),
    global("int", "int int; uint int; double int; string int; Timestamp int; Duration int", |it| match it.values[0] {
        Val::Int(number) | Val::Duration(number) => Ok(Val::Int(number)),
        Val::Uint(number) => signed(Some(number.into())).map(Val::Int),
        Val::Double(number) if number > i64::MIN as f64 => signed(Some(number as i128)).map(Val::Int),
        Val::Double(_) => Err("integer overflow".into()),
        Val::Timestamp(time) => signed(Some(time.nanos().div_euclid(1_000_000_000))).map(Val::Int),
        _ => parse(it, "int", |text| text.parse().ok().map(Val::Int)),
    }),
    global("uint", "uint uint; int uint; double uint; string uint", |it| match it.values[0] {
        Val::Uint(number) => Ok(Val::Uint(number)),
        Val::Int(number) => unsigned(Some(number.into())).map(Val::Uint),
        Val::Double(number) if number >= 0.0 => unsigned(Some(number as i128)).map(Val::Uint),
        Val::Double(_) => Err("unsigned integer overflow".into()),
        _ => parse(it, "uint", |text| if text.starts_with('+') { None } else { text.parse().ok().map(Val::Uint) }),
    }),
    global("double", "double double; int double; uint double; string double", |it| match it.values[0].as_double() {
        Some(number) => Ok(Val::Double(number)),
        None => parse(it, "double", |text| text.parse().ok().map(Val::Double)),
    }),
    global("bool", "bool bool; string bool", |it| match it.values[0] {
        Val::Bool(on) => Ok(on.into()),
        _ => parse(it, "bool", |text| match text {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true.into()),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false.into()),
            _ => None,
        }),
    }),
    global("bytes", "bytes bytes; string bytes", |it| match &it.values[0] {
        Val::Bytes(bytes) => Ok(Val::Bytes(bytes.clone())),
        _ => Ok(Val::Bytes(it.str(0)?.as_bytes().into())),
    }),
    global("string", PRINTABLE, |it| match &it.values[0] {
        text @ Val::Str(_) => Ok(text.clone()),
        Val::Bytes(bytes) if str::from_utf8(bytes).is_err() => {
            Err("invalid UTF-8 in bytes, cannot convert to string".into())
        }
        scalar if super::operators::is_ordered(scalar) => Ok(Val::text(scalar.to_string())),
        _ => Err(Error::Mismatch),
    }),
    global("duration", "Duration Duration; string Duration", |it| match it.values[0] {
        Val::Duration(nanos) => Ok(Val::Duration(nanos)),
        _ => parse(it, types::DURATION, |text| formats::go_duration(text).map(Val::Duration)),
    }),
    global("timestamp", "Timestamp Timestamp; string Timestamp; int Timestamp", |it| match it.values[0] {
        Val::Timestamp(time) => Ok(Val::Timestamp(time)),
        Val::Int(seconds) => Timestamp::default().plus(i128::from(seconds) * 1_000_000_000),
        _ => parse(it, types::TIMESTAMP, |text| Timestamp::parse(text).map(Val::Timestamp)),
    }),
];

fn parse<'a>(arguments: Arguments<'_, 'a>, to: &str, read: fn(&str) -> Option<Val<'a>>) -> EvalResult<'a> {
    read(arguments.str(0)?).ok_or_else(|| format!("type conversion error from 'string' to '{to}'").into())
}
