//! Functions over lists, over lists as sets, and over optionals.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/library/lists.go`.

use super::{
    Arguments, Cost, Function, cost, global, member,
    operators::{add, by_the_evaluator, is_ordered},
};
use crate::{Error, EvalResult, Val, value::List};
use std::cmp::Ordering;

const EXTREME: &str = "[int] int; [uint] uint; [double] double; [bool] bool; [Duration] Duration; \
    [Timestamp] Timestamp; [string] string; [bytes] bytes";
const SORTABLE: &str = "[int] bool; [uint] bool; [double] bool; [bool] bool; [Duration] bool; [Timestamp] bool; \
    [string] bool; [bytes] bool";
const TRAVERSAL: Cost = Cost::Library(cost::traversal);
const PAIRS: Cost = Cost::Standard(|values| 1 + cost::size(&values[0]) * cost::size(&values[1]));

pub(super) const FUNCTIONS: &[Function] = &[
    member("min", EXTREME, |it| extreme(it, "min", Ordering::Greater)).costing(TRAVERSAL),
    member("max", EXTREME, |it| extreme(it, "max", Ordering::Less)).costing(TRAVERSAL),
    member("isSorted", SORTABLE, |it| {
        Ok(ordered(it)?.iter().is_sorted_by(|a, b| a.order(b) != Some(Ordering::Greater)).into())
    })
    .costing(TRAVERSAL),
    member("sum", "[int] int; [uint] uint; [double] double; [Duration] Duration", |it| {
        let mut items = it.list(0)?.iter();
        match items.next().unwrap_or(Val::Int(0)) {
            first @ (Val::Int(_) | Val::Uint(_) | Val::Double(_) | Val::Duration(_)) => {
                items.try_fold(first, |sum, item| add(&sum, &item))
            }
            _ => Err(Error::Mismatch),
        }
    })
    .costing(TRAVERSAL),
    member("indexOf", "[A] A int", |it| Ok(position(it.list(0)?.iter().position(|item| item == it.values[1]))))
        .costing(TRAVERSAL),
    member("lastIndexOf", "[A] A int", |it| Ok(position(it.list(0)?.iter().rposition(|item| item == it.values[1]))))
        .costing(TRAVERSAL),
];

pub(super) const INCLUDES: &[Function] = &[member("includes", "dyn dyn bool", |it| match &it.values[0] {
    Val::List(list) => Ok(list.contains(&it.values[1]).into()),
    single => Ok((*single == it.values[1]).into()),
})
.costing(TRAVERSAL)];

pub(super) const SETS: &[Function] = &[
    global("sets.contains", "[A] [A] bool", |it| Ok(covers(it.list(0)?, it.list(1)?).into())).costing(PAIRS),
    global("sets.equivalent", "[A] [A] bool", |it| {
        Ok((covers(it.list(0)?, it.list(1)?) && covers(it.list(1)?, it.list(0)?)).into())
    })
    .costing(Cost::Standard(|values| 1 + 2 * cost::size(&values[0]) * cost::size(&values[1]))),
    global("sets.intersects", "[A] [A] bool", |it| {
        let other = it.list(1)?;
        Ok(it.list(0)?.iter().any(|item| other.contains(&item)).into())
    })
    .costing(PAIRS),
];

pub(super) const OPTIONALS: &[Function] = &[
    global("optional.of", "A ?A", |it| Ok(Val::optional(Some(it.values[0].clone())))),
    global("optional.ofNonZeroValue", "A ?A", |it| {
        let value = &it.values[0];
        Ok(Val::optional(if is_not_zero(value) { Some(value.clone()) } else { None }))
    }),
    global("optional.none", "?A", |_| Ok(Val::Optional(None))),
    member("hasValue", "?A bool", |it| Ok(held(&it.values[0])?.is_some().into())),
    member("value", "?A A", |it| held(&it.values[0])?.ok_or_else(|| "optional.none() dereference".into())),
    member("or", "?A ?A ?A", by_the_evaluator),
    member("orValue", "?A A A", by_the_evaluator),
];

pub(super) const OPTIONAL_ITEMS: &[Function] = &[
    member("first", "[A] ?A", |it| Ok(Val::optional(it.list(0)?.iter().next()))),
    member("last", "[A] ?A", |it| Ok(Val::optional(it.list(0)?.iter().next_back()))),
    global("optional.unwrap", "[?A] [A]", unwrap),
    member("unwrapOpt", "[?A] [A]", unwrap),
];

/// The server picks a signature by the first item alone.
fn ordered<'v, 'a>(arguments: Arguments<'v, 'a>) -> Result<&'v List<'a>, Error> {
    let list = arguments.list(0)?;
    if list.get(0).is_none_or(|first| is_ordered(&first)) { Ok(list) } else { Err(Error::Mismatch) }
}

fn extreme<'a>(arguments: Arguments<'_, 'a>, name: &str, beaten: Ordering) -> EvalResult<'a> {
    let best =
        ordered(arguments)?.iter().reduce(|best, item| if best.order(&item) == Some(beaten) { item } else { best });
    best.ok_or_else(|| format!("{name} called on empty list").into())
}

fn position<'a>(found: Option<usize>) -> Val<'a> {
    found.map_or(Val::Int(-1), Val::count)
}

fn covers<'a>(all: &List<'a>, some: &List<'a>) -> bool {
    some.iter().all(|item| all.contains(&item))
}

fn held<'a>(value: &Val<'a>) -> Result<Option<Val<'a>>, Error> {
    if let Val::Optional(held) = value { Ok(held.as_deref().cloned()) } else { Err(Error::Mismatch) }
}

fn unwrap<'a>(arguments: Arguments<'_, 'a>) -> EvalResult<'a> {
    let items = arguments.list(0)?.iter().filter_map(|item| held(&item).transpose());
    items.collect::<Result<Vec<_>, _>>().map(Val::list)
}

fn is_not_zero(value: &Val) -> bool {
    !matches!(value, Val::Null | Val::Bool(false) | Val::Duration(0))
        && value.size() != Some(0)
        && value.as_double() != Some(0.0)
}
