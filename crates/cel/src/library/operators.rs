//! Arithmetic, comparison, `in` and `size`.
//!
//! Upstream: `github.com/google/cel-go/common/stdlib`.

use super::{Arguments, Cost, Function, Opaque, cost, global, member};
use crate::{Error, EvalResult, Val};
use std::cmp::Ordering;

const ORDERED: &str = "bool bool bool; int int bool; uint uint bool; double double bool; string string bool; \
    bytes bytes bool; Timestamp Timestamp bool; Duration Duration bool; int uint bool; int double bool; uint int bool; \
    uint double bool; double int bool; double uint bool";
const NUMBERS: &str = "int int int; uint uint uint; double double double";
const SUMS: &str = "int int int; uint uint uint; double double double; string string string; bytes bytes bytes; \
    [A] [A] [A]; Duration Duration Duration; Duration Timestamp Timestamp; Timestamp Duration Timestamp";
const DIFFERENCES: &str = "int int int; uint uint uint; double double double; Duration Duration Duration; \
    Timestamp Duration Timestamp; Timestamp Timestamp Duration";
const COMPARISON: Cost = Cost::Standard(cost::comparison);

pub(super) const FUNCTIONS: &[Function] = &[
    global("_==_", "A A bool", equal).costing(COMPARISON),
    global("_!=_", "A A bool", |it| Ok((it.values[0] != it.values[1]).into())).costing(COMPARISON),
    global("_<_", ORDERED, |it| compare(it, "_<_", Ordering::is_lt)).costing(COMPARISON),
    global("_<=_", ORDERED, |it| compare(it, "_<=_", Ordering::is_le)).costing(COMPARISON),
    global("_>_", ORDERED, |it| compare(it, "_>_", Ordering::is_gt)).costing(COMPARISON),
    global("_>=_", ORDERED, |it| compare(it, "_>=_", Ordering::is_ge)).costing(COMPARISON),
    global("_+_", SUMS, |it| add(&it.values[0], &it.values[1])).costing(Cost::Standard(|values| match values[0] {
        Val::Str(_) | Val::Bytes(_) => values.iter().map(cost::size).sum::<u64>().div_ceil(10),
        _ => 1,
    })),
    global("_-_", DIFFERENCES, subtract),
    global("_*_", NUMBERS, |it| arithmetic(it.values, "_*_", i128::checked_mul, |a, b| a * b)),
    global("_/_", NUMBERS, |it| match it.values {
        [Val::Int(_), Val::Int(0)] | [Val::Uint(_), Val::Uint(0)] => Err("division by zero".into()),
        values => arithmetic(values, "_/_", i128::checked_div, |a, b| a / b),
    }),
    global("_%_", "int int int; uint uint uint", |it| match it.values {
        [Val::Int(_), Val::Int(0)] | [Val::Uint(_), Val::Uint(0)] => Err("modulus by zero".into()),
        [Val::Double(_), _] => Err(unsupported("_%_", &it.values[0])),
        values => arithmetic(values, "_%_", i128::checked_rem, |a, b| a % b),
    }),
    global("-_", "int int; double double", |it| match it.values[0] {
        Val::Int(number) => signed(Some(-i128::from(number))).map(Val::Int),
        Val::Double(number) => Ok(Val::Double(-number)),
        _ => Err(Error::no_overload()),
    }),
    global("!_", "bool bool", |it| match it.values[0] {
        Val::Bool(on) => Ok((!on).into()),
        _ => Err(Error::no_overload()),
    }),
    global("@in", "A [A] bool; A {A:B} bool", |it| match it.values {
        [wanted, Val::List(list)] => Ok(list.contains(wanted).into()),
        [wanted, Val::Map(map)] => Ok(map.get(wanted).is_some().into()),
        _ => Err(Error::no_overload()),
    })
    .costing(Cost::Standard(|values| if let Val::List(list) = &values[1] { list.len() as u64 } else { 1 })),
    member("size", "string int; bytes int; [A] int; {A:B} int", |it| {
        it.values[0].size().map(Val::count).ok_or_else(|| unsupported("size", &it.values[0]))
    })
    .or_global(),
    global("_?_:_", "bool A A A", by_the_evaluator),
    global("_[_]", "[A] int A; {A:B} A B; ?[A] int ?A; ?{A:B} A ?B", by_the_evaluator),
    global("_[?_]", "[A] int ?A; {A:B} A ?B; ?[A] int ?A; ?{A:B} A ?B", by_the_evaluator),
];

/// For what is checked as a call, and runs as a node of its own.
pub(super) fn by_the_evaluator<'a>(_: Arguments<'_, 'a>) -> EvalResult<'a> {
    Err(Error::Mismatch)
}

/// The error for a first operand that lacks the operation. It names the function, except for values that have methods.
pub(super) fn unsupported(function: &str, operand: &Val) -> Error {
    match operand {
        Val::Str(_) | Val::Duration(_) | Val::Timestamp(_) => Error::no_overload(),
        _ => format!("no such overload: {function}").into(),
    }
}

fn equal<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    match arguments.values {
        [Val::Opaque(own), other] if !matches!(other, Val::Null) && own.type_name() != other.type_name() => {
            Err(Error::no_overload())
        }
        [Val::Opaque(_), Val::Opaque(other)] if matches!(**other, Opaque::Quantity(it) if it.is_sum) => {
            Err(Error::no_overload())
        }
        values => Ok((values[0] == values[1]).into()),
    }
}

pub(super) fn is_ordered(value: &Val) -> bool {
    value.as_double().is_some() || value.order(value).is_some()
}

fn compare<'a>(arguments: Arguments<'_, 'a>, name: &str, holds: fn(Ordering) -> bool) -> EvalResult<'a> {
    let left = &arguments.values[0];
    let right = &arguments.values[1];
    match left.order(right) {
        Some(order) => Ok(holds(order).into()),
        None if left.as_double().and(right.as_double()).is_some() => Err("NaN values cannot be ordered".into()),
        None if is_ordered(left) => Err(Error::no_overload()),
        None => Err(unsupported(name, left)),
    }
}

pub(super) fn add<'a>(left: &Val<'a>, right: &Val<'a>) -> EvalResult<'a> {
    match (left, right) {
        (Val::Str(a), Val::Str(b)) => Ok(Val::text([&**a, &**b].concat())),
        (Val::Bytes(a), Val::Bytes(b)) => Ok(Val::Bytes([&a[..], &b[..]].concat().into())),
        (Val::List(a), Val::List(b)) => Ok(Val::List(a.join(b))),
        (Val::Duration(a), Val::Duration(b)) => signed(Some(i128::from(*a) + i128::from(*b))).map(Val::Duration),
        (Val::Timestamp(time), Val::Duration(nanos)) | (Val::Duration(nanos), Val::Timestamp(time)) => {
            time.plus((*nanos).into())
        }
        (Val::List(_) | Val::Bytes(_), _) => Err(Error::no_overload()),
        _ => arithmetic(&[left.clone(), right.clone()], "_+_", i128::checked_add, |a, b| a + b),
    }
}

fn subtract<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    match arguments.values {
        [Val::Duration(a), Val::Duration(b)] => signed(Some(i128::from(*a) - i128::from(*b))).map(Val::Duration),
        [Val::Timestamp(a), Val::Timestamp(b)] => signed(Some(a.nanos() - b.nanos())).map(Val::Duration),
        [Val::Timestamp(time), Val::Duration(nanos)] => time.plus(-i128::from(*nanos)),
        values => arithmetic(values, "_-_", i128::checked_sub, |a, b| a - b),
    }
}

fn arithmetic<'a>(
    values: &[Val<'a>],
    name: &str,
    whole: fn(i128, i128) -> Option<i128>,
    real: fn(f64, f64) -> f64,
) -> EvalResult<'a> {
    match values {
        [Val::Int(a), Val::Int(b)] => signed(whole((*a).into(), (*b).into())).map(Val::Int),
        [Val::Uint(a), Val::Uint(b)] => unsigned(whole((*a).into(), (*b).into())).map(Val::Uint),
        [Val::Double(a), Val::Double(b)] => Ok(Val::Double(real(*a, *b))),
        _ if values[0].as_double().is_some() => Err(Error::no_overload()),
        _ => Err(unsupported(name, &values[0])),
    }
}

pub(super) fn signed(number: Option<i128>) -> Result<i64, Error> {
    number.and_then(|number| number.try_into().ok()).ok_or_else(|| "integer overflow".into())
}

pub(super) fn unsigned(number: Option<i128>) -> Result<u64, Error> {
    number.and_then(|number| number.try_into().ok()).ok_or_else(|| "unsigned integer overflow".into())
}
