//! What Go's decoder says of JSON that is held inside a field.

use serde::{Deserialize, de::Error};
use serde_json::Value;

/// The server allows 10,000 levels, which no stack of ours would survive.
pub const NESTING_LIMIT: usize = 512;
/// The paths of all the values in a document may take this many bytes, and [`PATH_GROWTH`] more for each of its own.
const PATH_ALLOWANCE: usize = 64 << 20;
const PATH_GROWTH: usize = 100;
/// What a step of a path takes in memory besides its key.
const STEP_BYTES: usize = 32;

/// Refuses a value of `size` bytes that has very many values under a very long path. Warnings, errors and traces name
/// each value by its whole path, so those would grow with the square of the size.
pub fn check_path_bytes(value: &Value, size: usize) -> Result<(), &'static str> {
    if path_bytes(value, 0) > PATH_ALLOWANCE.saturating_add(size.saturating_mul(PATH_GROWTH)) {
        return Err("has so many values under such long keys that their paths pass kadmit's limit");
    }
    Ok(())
}

fn path_bytes(value: &Value, own_path: usize) -> usize {
    let mut total = own_path;
    match value {
        Value::Array(items) => {
            for item in items {
                total = total.saturating_add(path_bytes(item, own_path + STEP_BYTES));
            }
        }
        Value::Object(entries) => {
            for (key, entry) in entries {
                total = total.saturating_add(path_bytes(entry, own_path + STEP_BYTES + key.len()));
            }
        }
        _ => {}
    }
    total
}

/// Why the bytes do not decode into that Go map or struct.
pub fn object_error(bytes: &[u8], go_type: &str) -> Option<String> {
    match parse(bytes) {
        Ok(Value::Object(_) | Value::Null) => None,
        Ok(other) => Some(mismatch(&other, "value", go_type)),
        Err(why) => Some(why),
    }
}

/// The JSON, or why Go would not parse it.
pub fn parse(bytes: &[u8]) -> Result<Value, String> {
    let parsed = from_slice(String::from_utf8_lossy(bytes).as_bytes());
    parsed.map_err(|error| if error.is_data() { error.to_string() } else { syntax_error(bytes, &error) })
}

/// As `serde_json::from_slice`, which stops at 128 levels, but with kadmit's own limit.
pub fn from_slice(bytes: &[u8]) -> serde_json::Result<Value> {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut rest = bytes.iter();
    while let Some(byte) = rest.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => {
                rest.next();
            }
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > NESTING_LIMIT {
            return Err(Error::custom(format_args!(
                "it is nested more than {NESTING_LIMIT} levels deep, which is kadmit's limit"
            )));
        }
    }

    let mut parser = serde_json::Deserializer::from_slice(bytes);
    parser.disable_recursion_limit();
    let value = Value::deserialize(&mut parser)?;
    parser.end()?;
    Ok(value)
}

/// The complaint about JSON of the wrong type for a `target`: a `value`, or a `struct field Toleration.key`.
pub fn mismatch(found: &Value, target: &str, go_type: &str) -> String {
    let found = match found {
        Value::Array(_) => "array",
        Value::Object(_) => "object",
        Value::Number(_) => "number",
        Value::Bool(_) => "bool",
        Value::String(_) | Value::Null => "string",
    };
    format!("json: cannot unmarshal {found} into Go {target} of type {go_type}")
}

fn syntax_error(bytes: &[u8], error: &serde_json::Error) -> String {
    const BEFORE_KEY: &str = "looking for beginning of object key string";
    const BEFORE_VALUE: &str = "looking for beginning of value";
    /// How `serde_json` begins a complaint, and where Go then says that it is.
    const PLACES: &[(&str, &str)] = &[
        ("key must be", BEFORE_KEY),
        ("expected `:`", "after object key"),
        ("expected `,` or `}`", "after object key:value pair"),
        ("expected `,` or `]`", "after array element"),
        ("trailing characters", "after top-level value"),
        ("invalid escape", "in string escape code"),
        ("invalid number", "in numeric literal"),
        ("control character", "in string literal"),
    ];
    let line_start: usize =
        bytes.split(|byte| *byte == b'\n').take(error.line().saturating_sub(1)).map(|it| it.len() + 1).sum();
    let at = (line_start + error.column()).saturating_sub(1);
    if error.is_eof() || at >= bytes.len() {
        return "unexpected end of JSON input".to_owned();
    }

    let byte = bytes[at];
    let message = error.to_string();
    let place = match PLACES.iter().find(|(start, _)| message.starts_with(start)) {
        Some((_, place)) => (*place).to_owned(),
        None if message.starts_with("trailing comma") && byte == b'}' => BEFORE_KEY.to_owned(),
        None if message.starts_with("expected ident") => literal_place(&bytes[..at]).unwrap_or(BEFORE_VALUE.to_owned()),
        None => BEFORE_VALUE.to_owned(),
    };
    let shown = if byte == b'"' { "\"".to_owned() } else { char::from(byte).escape_debug().to_string() };
    format!("invalid character '{shown}' {place}")
}

fn literal_place(before: &[u8]) -> Option<String> {
    let begun = before.rsplit(|byte| !byte.is_ascii_lowercase()).next()?;
    let word = ["true", "false", "null"].into_iter().find(|word| word.as_bytes().starts_with(begun))?;
    Some(format!("in literal {word} (expecting '{}')", word.get(begun.len()..=begun.len())?))
}
