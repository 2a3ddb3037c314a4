//! Searching, cutting and joining text. Positions count code points.
//!
//! Upstream: `github.com/google/cel-go/ext/strings.go`, `staging/src/k8s.io/apiserver/pkg/cel/library/regex.go`.

use super::{Arguments, Cost, Function, cost, global, member, operators::unsupported, printf};
use crate::{Error, EvalResult, Pattern, Val, eval::WEIGHT_LIMIT};
use kadmit_api::{Change, Release};

const TEST: &str = "string string bool";
const SEARCH: &str = "string string int; string string int int";
const SCAN: Cost = Cost::Library(cost::scan);
const REBUILD: Cost = Cost::Library(cost::rebuild);
/// A search that starts past the end finds nothing, and is no longer an error. Case: `versions/v1-31-older-checks`.
const LENIENT_OFFSETS: Change = Change::since(Release::V1_32);
/// Nor is a search backwards through an empty string. Case: `versions/v1-31-older-checks`.
const LENIENT_WHEN_EMPTY: Change = Change::since(Release::V1_34);

pub(super) const FUNCTIONS: &[Function] = &[
    member("startsWith", TEST, |it| test(it, |text, part| text.starts_with(part))).costing(Cost::Standard(cost::scan)),
    member("endsWith", TEST, |it| test(it, |text, part| text.ends_with(part))).costing(Cost::Standard(cost::scan)),
    member("contains", TEST, |it| test(it, |text, part| text.contains(part)))
        .costing(Cost::Standard(|values| cost::scan(values) * cost::scan(&values[1..]))),
    member("matches", TEST, matches).or_global().costing(Cost::Standard(cost::search)),
    member("find", "string string string", |it| {
        with_pattern(it, "Illegal regex: ", |text, pattern| Val::text(pattern.find_all(text).next().unwrap_or("")))
    })
    .costing(Cost::Library(cost::search)),
    member("findAll", "string string [string]; string string int [string]", |it| {
        let most = limit(it.last_int(2)?);
        with_pattern(it, "Illegal regex: ", |text, pattern| Val::list(pattern.find_all(text).take(most).map(Val::text)))
    })
    .costing(Cost::Library(cost::search)),
    member("charAt", "string int string", |it| {
        let rest = &it.str(0)?[byte_at(it.str(0)?, it.int(1)?)?..];
        Ok(Val::text(&rest[..rest.ceil_char_boundary(1)]))
    }),
    member("indexOf", SEARCH, |it| index_of(it, false)).costing(Cost::Library(cost::traversal)),
    member("lastIndexOf", SEARCH, |it| index_of(it, true)).costing(Cost::Library(cost::traversal)),
    member("lowerAscii", "string string", |it| Ok(Val::text(it.str(0)?.to_ascii_lowercase()))).costing(SCAN),
    member("upperAscii", "string string", |it| Ok(Val::text(it.str(0)?.to_ascii_uppercase()))).costing(SCAN),
    member("trim", "string string", |it| Ok(Val::text(it.str(0)?.trim()))).costing(SCAN),
    member("substring", "string int string; string int int string", substring).costing(SCAN),
    member("replace", "string string string string; string string string int string", replace).costing(REBUILD),
    member("split", "string string [string]; string string int [string]", split).costing(REBUILD),
    member("join", "[string] string; [string] string string", join).costing(Cost::Library(|values| {
        let between = values.get(1).map_or(0, cost::size);
        let total: u64 = values[0].items().iter().map(|item| cost::size(item) + between).sum();
        total.saturating_sub(between).div_ceil(5)
    })),
];

pub(super) const FORMATTING: &[Function] = &[
    member("format", "string [dyn] string", |it| printf::format(it.str(0)?, it.list(1)?).map(Val::text))
        .costing(Cost::Standard(cost::scan)),
    global("strings.quote", "string string", |it| Ok(Val::text(quote(it.str(0)?)))).costing(Cost::Standard(cost::scan)),
];

pub(super) const FOR_PATCHES: &[Function] = &[global("jsonpatch.escapeKey", "string string", |it| {
    Ok(Val::text(it.str(0)?.replace('~', "~0").replace('/', "~1")))
})
.costing(SCAN)];

fn test<'a>(arguments: Arguments<'_, 'a>, holds: fn(&str, &str) -> bool) -> EvalResult<'a> {
    let texts = arguments.values[0].as_str().zip(arguments.values[1].as_str());
    texts.map(|(text, part)| holds(text, part).into()).ok_or_else(Error::no_overload)
}

fn matches<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    with_pattern(arguments, "", |text, pattern| pattern.is_match(text).into())
        .map_err(|error| if error == Error::Mismatch { unsupported("matches", &arguments.values[0]) } else { error })
}

fn with_pattern<'a>(
    arguments: Arguments<'_, 'a>,
    prefix: &str,
    run: impl Fn(&str, &Pattern) -> Val<'a>,
) -> EvalResult<'a> {
    if let Val::Pattern(pattern) = arguments.values[1] {
        return Ok(run(arguments.str(0).map_err(|_| Error::no_overload())?, pattern));
    }
    let text = arguments.str(0)?;
    let pattern = Pattern::recent(arguments.str(1)?).map_err(|why| format!("{prefix}{why}"))?;
    Ok(run(text, &pattern))
}

/// A negative limit is none.
fn limit(given: Option<i64>) -> usize {
    given.and_then(|most| most.try_into().ok()).unwrap_or(usize::MAX)
}

fn byte_at(text: &str, position: i64) -> Result<usize, Error> {
    let mut boundaries = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    let found = usize::try_from(position).ok().and_then(|position| boundaries.nth(position));
    found.ok_or_else(|| format!("index out of range: {position}").into())
}

fn index_of<'a>(arguments: Arguments<'_, 'a>, backwards: bool) -> EvalResult<'a> {
    let text = arguments.str(0)?;
    let part = arguments.str(1)?;
    let from = arguments.last_int(2)?;
    let length = text.chars().count() as i64;
    if part.is_empty() {
        return Ok(Val::Int(from.unwrap_or(if backwards { length } else { 0 })));
    }
    let from = match from.unwrap_or(if backwards { length - 1 } else { 0 }) {
        -1 if from.is_none() && LENIENT_WHEN_EMPTY.is_in(arguments.release) => return Ok(Val::Int(-1)),
        from if from >= length && LENIENT_OFFSETS.is_in(arguments.release) => return Ok(Val::Int(-1)),
        from if from >= length => return Err(format!("index out of range: {from}").into()),
        from => byte_at(text, from)?,
    };
    let found = if backwards {
        text[..text.floor_char_boundary(from + part.len())].rfind(part)
    } else {
        text[from..].find(part).map(|at| from + at)
    };
    Ok(found.map_or(Val::Int(-1), |at| Val::count(text[..at].chars().count())))
}

fn substring<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    let text = arguments.str(0)?;
    let start = arguments.int(1)?;
    match arguments.last_int(2)? {
        Some(end) if start > end => Err(format!("invalid substring range. start: {start}, end: {end}").into()),
        Some(end) => Ok(Val::text(&text[byte_at(text, start)?..byte_at(text, end)?])),
        None => Ok(Val::text(&text[byte_at(text, start)?..])),
    }
}

fn replace<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    let text = arguments.str(0)?;
    let old = arguments.str(1)?;
    let new = arguments.str(2)?;
    let most = limit(arguments.last_int(3)?);
    if text.matches(old).take(most).count().saturating_mul(new.len()) > WEIGHT_LIMIT {
        return Err(Error::CostLimit);
    }
    Ok(Val::text(text.replacen(old, new, most)))
}

fn split<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    let text = arguments.str(0)?;
    let separator = arguments.str(1)?;
    let most = limit(arguments.last_int(2)?);
    if !separator.is_empty() {
        return Ok(Val::list(text.splitn(most, separator).map(Val::text)));
    }
    let letters = text.char_indices().take(most).enumerate();
    Ok(Val::list(letters.map(|(count, (at, letter))| {
        Val::text(if count + 1 == most { &text[at..] } else { &text[at..at + letter.len_utf8()] })
    })))
}

fn join<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    let items: Vec<Val> = arguments.list(0)?.iter().collect();
    let separator = if arguments.values.len() > 1 { arguments.str(1)? } else { "" };
    match items.iter().position(|item| item.as_str().is_none()) {
        Some(0) => Err(Error::Mismatch),
        Some(at) => Err(format!("join: invalid input: {}", items[at]).into()),
        None if items.len().saturating_mul(separator.len()) > WEIGHT_LIMIT => Err(Error::CostLimit),
        None => Ok(Val::text(items.iter().filter_map(Val::as_str).collect::<Vec<_>>().join(separator))),
    }
}

fn quote(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        '\x07'..='\r' => format!("\\{}", char::from(b"abtnvfr"[letter as usize - 7])),
        _ => letter.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
