//! The functions that make one list out of another, and `lists.range`.
//!
//! Upstream: `github.com/google/cel-go/ext/lists.go`.

use super::{Arguments, Cost, Function, cost::size, global, member, operators::is_ordered};
use crate::{EvalResult, Val, value::List};
use kadmit_api::{Change, Release};
use std::cmp::Ordering;

/// `lists.range` refuses a size that is negative or too large. Case: `versions/v1-37-includes`.
const RANGES_ARE_BOUNDED: Change = Change::since(Release::V1_37);
const LONGEST_RANGE: i64 = 1_000_000;
/// For the call, and for the list that it makes.
const BASE_COST: u64 = 11;

/// What the macro `sortBy` calls, with a list and the key of each item.
pub(crate) const SORT_BY_KEYS: &str = "@sortByAssociatedKeys";

const SORTED: &str = "[int] [int]; [uint] [uint]; [double] [double]; [bool] [bool]; [Duration] [Duration]; \
    [Timestamp] [Timestamp]; [string] [string]; [bytes] [bytes]";
const SORTED_BY_KEYS: &str = "[A] [int] [A]; [A] [uint] [A]; [A] [double] [A]; [A] [bool] [A]; [A] [Duration] [A]; \
    [A] [Timestamp] [A]; [A] [string] [A]; [A] [bytes] [A]";

pub(super) const FUNCTIONS: &[Function] = &[
    member("slice", "[A] int int [A]", slice).costing(Cost::Standard(slice_cost)),
    member("flatten", "[[A]] [A]; [dyn] int [dyn]", flatten).costing(Cost::Standard(flatten_cost)),
    member("reverse", "[A] [A]", |it| Ok(Val::list(it.list(0)?.iter().rev())))
        .costing(Cost::Standard(|values| BASE_COST + size(&values[0]))),
    member("distinct", "[A] [A]", distinct).costing(Cost::Standard(|values| cost_of_all_pairs(&values[0]))),
    member("sort", SORTED, |it| sort(it.list(0)?, it.list(0)?))
        .costing(Cost::Standard(|values| cost_of_all_pairs(&values[0]))),
    member(SORT_BY_KEYS, SORTED_BY_KEYS, |it| sort(it.list(0)?, it.list(1)?))
        .costing(Cost::Standard(|values| cost_of_all_pairs(&values[1]))),
    global("lists.range", "int [int]", range).costing(Cost::Standard(range_cost)),
];

fn slice<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    let list = arguments.list(0)?;
    let start = arguments.int(1)?;
    let end = arguments.int(2)?;
    let length = list.iter().len();
    let why = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start > end => "start index must be less than or equal to end index".to_owned(),
        (Ok(_), Ok(end)) if end > length => format!("list is length {length}"),
        (Ok(start), Ok(end)) => return Ok(Val::list(list.iter().take(end).skip(start))),
        _ => "negative indexes not supported".to_owned(),
    };
    Err(format!("cannot slice({start}, {end}), {why}").into())
}

fn flatten<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    let depth = arguments.last_int(1)?.unwrap_or(1);
    if depth < 0 {
        return Err("level must be non-negative".into());
    }
    let mut items = Vec::new();
    flatten_into(&mut items, arguments.list(0)?, depth);
    Ok(Val::list(items))
}

fn flatten_into<'a>(items: &mut Vec<Val<'a>>, list: &List<'a>, depth: i64) {
    for item in list.iter() {
        match item {
            Val::List(inner) if depth > 0 => flatten_into(items, &inner, depth - 1),
            other => items.push(other),
        }
    }
}

fn distinct<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    let mut items = Vec::new();
    for item in arguments.list(0)?.iter() {
        if !items.contains(&item) {
            items.push(item);
        }
    }
    Ok(Val::list(items))
}

fn sort<'a>(list: &List<'a>, keys: &List<'a>) -> EvalResult<'a> {
    if let Some(first) = keys.get(0) {
        if !is_ordered(&first) {
            return Err("list elements must be comparable".into());
        }
        if keys.iter().any(|key| key.type_name() != first.type_name()) {
            return Err("list elements must have the same type".into());
        }
    }
    let mut pairs: Vec<(Val, Val)> = keys.iter().zip(list.iter()).collect();
    pairs.sort_by(|(left, _), (right, _)| total_order(left, right));
    Ok(Val::list(pairs.into_iter().map(|(_, item)| item)))
}

/// Rust's sort needs an order even for NaN.
fn total_order(left: &Val, right: &Val) -> Ordering {
    match (left, right) {
        (Val::Double(left), Val::Double(right)) => left.total_cmp(right),
        _ => left.order(right).unwrap_or(Ordering::Equal),
    }
}

fn range<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    let size = arguments.int(0)?;
    let is_bounded = RANGES_ARE_BOUNDED.is_in(arguments.release);
    if size < 0 && is_bounded {
        return Err(format!("lists.range: size must be non-negative, got {size}").into());
    }
    if size > LONGEST_RANGE && is_bounded {
        return Err(format!("lists.range: size {size} exceeds maximum allowed ({LONGEST_RANGE})").into());
    }
    if size > LONGEST_RANGE {
        return Err(crate::Error::CostLimit);
    }
    Ok(Val::list((0..size).map(Val::Int)))
}

fn count(value: &Val) -> u64 {
    if let Val::Int(number) = value { u64::try_from(*number).unwrap_or_default() } else { 0 }
}

fn slice_cost(values: &[Val]) -> u64 {
    let end = count(&values[2]);
    BASE_COST + if end > size(&values[0]) { 1 } else { end.saturating_sub(count(&values[1])) }
}

fn flatten_cost(values: &[Val]) -> u64 {
    size(&values[0]).saturating_mul(values.get(1).map_or(1, count)).saturating_add(BASE_COST)
}

/// A range that is too long is left for [`range`] to refuse.
fn range_cost(values: &[Val]) -> u64 {
    let size = count(&values[0]);
    BASE_COST + if size > LONGEST_RANGE.unsigned_abs() { 1 } else { size }
}

fn cost_of_all_pairs(value: &Val) -> u64 {
    let pairs = size(value) * size(value);
    let holds_texts = matches!(value, Val::List(list) if matches!(list.get(0), Some(Val::Str(_) | Val::Bytes(_))));
    BASE_COST + 2 * pairs + if holds_texts { pairs / 10 } else { 0 }
}
