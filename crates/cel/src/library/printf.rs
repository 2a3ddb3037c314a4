//! `'%s of %d'.format([a, b])`.
//!
//! Upstream: `github.com/google/cel-go/ext/formatting.go`.

use crate::{Error, Type, Val, eval::WEIGHT_LIMIT, types, value::List};
use kadmit_api::go;

const NUMBERS: &[&str] = &["int", "uint"];
const REALS: &[&str] = &["double"];
const PRINTABLE: &[&str] = &[
    "string",
    "bool",
    "bytes",
    "int",
    "uint",
    "double",
    "null_type",
    types::MAP,
    types::LIST,
    types::TYPE,
    types::DURATION,
    types::TIMESTAMP,
];
const MAX_PRECISION: usize = 1_000;

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const UNFINISHED: &str = "unexpected end of string";

enum Piece<'a> {
    Text(&'a str),
    /// A verb, with its precision.
    Clause(char, usize),
    /// A `%` at the very end.
    Unfinished,
    /// Why a clause cannot be read, which is noticed only if there is an argument for it.
    Malformed(String),
}

pub(super) fn format(layout: &str, arguments: &List) -> Result<String, Error> {
    let mut text = String::new();
    let mut used = 0;
    for piece in pieces(layout) {
        match (piece, arguments.get(used)) {
            (Piece::Text(plain), _) => text += plain,
            (Piece::Unfinished, _) => return Err(UNFINISHED.into()),
            (Piece::Malformed(why), Some(_)) => return Err(why.into()),
            (_, None) => return Err(format!("index {used} out of range").into()),
            (Piece::Clause(verb, precision), Some(value)) => {
                suits(verb, value.type_name())?;
                print(verb, precision.min(MAX_PRECISION), &value, &mut text)?;
                used += 1;
            }
        }
    }
    Ok(text)
}

/// Finds the first mistake in a literal call, with the argument that it is about, if any.
pub(crate) fn check(layout: &str, types: &[Type]) -> Result<(), (Option<usize>, String)> {
    let mut used = 0;
    for piece in pieces(layout) {
        match (piece, types.get(used)) {
            (Piece::Text(_), _) => {}
            (Piece::Unfinished, _) => return Err((None, UNFINISHED.to_owned())),
            (Piece::Malformed(why), Some(_)) => return Err((None, why)),
            (_, None) => return Err((None, format!("index {used} out of range"))),
            (Piece::Clause(..), Some(Type::Dyn)) => used += 1,
            (Piece::Clause(verb, _), Some(of)) => {
                suits(verb, of.name()).map_err(|why| (Some(used), why))?;
                used += 1;
            }
        }
    }
    let surplus = || format!("too many arguments supplied to string.format (expected {used}, got {})", types.len());
    if used == types.len() { Ok(()) } else { Err((None, surplus())) }
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = match rest.strip_prefix('%') {
            None if rest.is_empty() => return None,
            None => {
                let length = rest.find('%').unwrap_or(rest.len());
                (Piece::Text(&rest[..length]), length)
            }
            Some("") => (Piece::Unfinished, 1),
            Some(after) if after.starts_with('%') => (Piece::Text("%"), 2),
            Some(after) => {
                let digits = after.strip_prefix('.').and_then(|it| it.split(|it: char| !it.is_ascii_digit()).next());
                let skipped = digits.map_or(0, |digits| 1 + digits.len());
                let piece = clause(digits, after[skipped..].chars().next())
                    .unwrap_or_else(|why| Piece::Malformed(format!("could not parse formatting clause: {why}")));
                (piece, 2 + skipped)
            }
        };
        rest = rest.get(length..).unwrap_or_default();
        Some(piece)
    })
}

fn clause<'a>(digits: Option<&str>, verb: Option<char>) -> Result<Piece<'a>, String> {
    let verb = verb.ok_or("error while parsing precision: could not find end of precision specifier")?;
    let digits = digits.unwrap_or("6");
    let Ok(precision) = digits.parse() else {
        let why = format!("strconv.Atoi: parsing {}: invalid syntax", go::quote(digits));
        return Err(format!("error while parsing precision: error while converting precision to integer: {why}"));
    };
    if !"sdfebxXo".contains(verb) {
        return Err(format!("unrecognized formatting clause \"{verb}\""));
    }
    Ok(Piece::Clause(verb, precision))
}

fn suits(verb: char, type_name: &str) -> Result<(), String> {
    let (allowed, rule): (&[&str], _) = match verb {
        'd' => (NUMBERS, "decimal clause can only be used on integers"),
        'o' => (NUMBERS, "octal clause can only be used on integers"),
        'f' => (REALS, "fixed-point clause can only be used on doubles"),
        'e' => (REALS, "scientific clause can only be used on doubles"),
        'b' => (&["int", "uint", "bool"], "only integers and bools can be formatted as binary"),
        'x' | 'X' => {
            (&["int", "uint", "string", "bytes"], "only integers, byte buffers, and strings can be formatted as hex")
        }
        _ => (
            PRINTABLE,
            "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, \
             and timestamps",
        ),
    };
    if allowed.contains(&type_name) {
        Ok(())
    } else {
        Err(format!("error during formatting: {rule}, was given {type_name}"))
    }
}

fn print(verb: char, precision: usize, value: &Val, text: &mut String) -> Result<(), Error> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let whole = |sign: &str, number: u64| match verb {
        'b' => format!("{sign}{number:b}"),
        'o' => format!("{sign}{number:o}"),
        _ => format!("{sign}{number:x}"),
    };
    let printed = match (verb, value) {
        (_, Val::List(_) | Val::Map(_)) => return nested(value, text),
        ('s' | 'd', _) => value.to_string(),
        ('f', Val::Double(number)) if number.is_finite() => grouped(*number, precision),
        ('e', Val::Double(number)) if number.is_finite() => scientific(*number),
        (_, Val::Bool(on)) => whole("", (*on).into()),
        (_, Val::Int(number)) => whole(if *number < 0 { "-" } else { "" }, number.unsigned_abs()),
        (_, Val::Uint(number)) => whole("", *number),
        (_, Val::Str(text)) => hex(text.as_bytes()),
        (_, Val::Bytes(bytes)) => hex(bytes),
        _ => value.to_string().replace("+Inf", "∞").replace("Inf", "∞"),
    };
    *text += &if verb == 'X' { printed.to_uppercase() } else { printed };
    Ok(())
}

/// The server prints for an American reader.
fn grouped(number: f64, precision: usize) -> String {
    let mut text = format!("{number:.precision$}");
    let start = usize::from(number.is_sign_negative());
    let end = text.find('.').unwrap_or(text.len());
    for at in (start + 1..end).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// The server always gives six places, whatever precision is asked for.
fn scientific(number: f64) -> String {
    let plain = format!("{number:.6e}");
    let (digits, power) = plain.split_once('e').unwrap_or_default();
    let raised = |digit: char| SUPERSCRIPTS.chars().nth(digit.to_digit(10)? as usize);
    let places: String = format!("{:0>2}", power.trim_start_matches('-')).chars().filter_map(raised).collect();
    format!("{digits}×10{}{places}", if power.starts_with('-') { "⁻" } else { "" })
}

fn nested(value: &Val, text: &mut String) -> Result<(), Error> {
    if text.len() > WEIGHT_LIMIT {
        return Err(Error::CostLimit);
    }
    match value {
        Val::List(list) => {
            text.push('[');
            for (index, item) in list.iter().enumerate() {
                *text += if index > 0 { ", " } else { "" };
                nested(&item, text)?;
            }
            text.push(']');
        }
        Val::Map(map) => {
            let printed = |key: Val| key.as_str().map_or_else(|| key.to_string(), go::quote);
            let mut entries: Vec<_> = map.iter().map(|(key, value)| (printed(key), value)).collect();
            entries.sort_by(|(one, _), (other, _)| one.cmp(other));
            text.push('{');
            for (index, (key, value)) in entries.iter().enumerate() {
                *text += &format!("{}{key}:", if index > 0 { ", " } else { "" });
                nested(value, text)?;
            }
            text.push('}');
        }
        Val::Str(plain) => *text += &go::quote(plain),
        Val::Bytes(_) => *text += &format!("b{}", go::quote(&value.to_string())),
        Val::Double(number) => *text += &format!("{number:.6}"),
        Val::Duration(_) => *text += &format!("duration(\"{value}\")"),
        Val::Timestamp(_) => *text += &format!("timestamp(\"{value}\")"),
        _ if PRINTABLE.contains(&value.type_name()) => *text += &value.to_string(),
        _ => return Err(format!("error during formatting: no formatting function for {}", value.type_name()).into()),
    }
    Ok(())
}
