//! `quantity('1Gi')` and its methods.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/library/quantity.go`.

use super::{Arguments, Cost, Function, Opaque, cost, global, member};
use crate::{Error, EvalResult, Val};
use kadmit_api::{Format, Quantity};
use std::cmp::Ordering;

const TEST: &str = "Quantity Quantity bool";
const SUM: &str = "Quantity Quantity Quantity; Quantity int Quantity";

pub(super) const FUNCTIONS: &[Function] = &[
    global("quantity", "string Quantity", |it| Ok(Opaque::Quantity(Amount::parse(it.str(0)?)?).into()))
        .costing(Cost::Library(cost::scan)),
    global("isQuantity", "string bool", |it| Ok(Amount::parse(it.str(0)?).is_ok().into()))
        .costing(Cost::Library(cost::scan)),
    global("sign", "Quantity int", |it| Ok(Val::Int(amount(it, 0)?.nanos.signum() as i64))),
    member("isGreaterThan", TEST, |it| Ok(order(it)?.is_gt().into())),
    member("isLessThan", TEST, |it| Ok(order(it)?.is_lt().into())),
    member("compareTo", "Quantity Quantity int", |it| Ok(Val::Int(order(it)? as i64))),
    member("isInteger", "Quantity bool", |it| Ok(amount(it, 0)?.whole().is_some().into())),
    member("asInteger", "Quantity int", |it| {
        amount(it, 0)?.whole().map(Val::Int).ok_or_else(|| "cannot convert value to integer".into())
    }),
    member("asApproximateFloat", "Quantity double", |it| Ok(Val::Double(amount(it, 0)?.approximate()))),
    member("add", SUM, |it| sum(it, 1)),
    member("sub", SUM, |it| sum(it, -1)),
];

/// A quantity that remembers how the server holds it, since only one held as a whole number is an integer to
/// `isInteger`: `1000m` and `1.5Gi` are not.
#[derive(Clone, Copy)]
pub struct Amount {
    nanos: i128,
    /// The power of ten of its last digit; none for one that is held as a big decimal.
    scale: Option<i32>,
    /// The result of `add` or `sub` is of another Go type, which nothing can be equal to, though it can equal others.
    pub(super) is_sum: bool,
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos && !other.is_sum
    }
}

impl Amount {
    fn parse(text: &str) -> Result<Self, String> {
        let quantity = text.parse::<Quantity>().map_err(|error| error.to_string())?;
        let unsigned = text.trim_start_matches(['+', '-']);
        let (number, suffix) = unsigned.split_at(unsigned.find(char::is_alphabetic).unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let places = fraction.len() as i32;
        let digits = (whole.trim_start_matches('0').len().max(1) + fraction.len()) as i32;
        let step = suffix.replace('K', "k").chars().next().and_then(|letter| "num kMGTPE".find(letter));
        let power = step.map_or(0, |step| 3 * step as i32 - 9);
        let scale = match quantity.format() {
            Format::Binary if places == 0 && digits + power <= 14 => Some(0),
            Format::Binary => None,
            Format::Decimal => Some(power - places),
            Format::Exponent => suffix[1..].parse::<i32>().ok().map(|power| power.saturating_sub(places)),
        };
        Ok(Self { nanos: quantity.nanos(), scale: scale.filter(|scale| digits <= 18 && *scale >= -9), is_sum: false })
    }

    fn whole(self) -> Option<i64> {
        if self.scale? < 0 { None } else { (self.nanos / 1_000_000_000).try_into().ok() }
    }

    fn approximate(self) -> f64 {
        let scale = self.scale.unwrap_or(-9).min(22);
        let digits = (self.nanos / 10_i128.pow((9 + scale) as u32)) as f64;
        let power = 10_f64.powi(scale.abs());
        digits * if scale < 0 { 1.0 / power } else { power }
    }
}

fn amount(arguments: Arguments, at: usize) -> Result<Amount, Error> {
    if let Opaque::Quantity(amount) = arguments.opaque(at)? { Ok(*amount) } else { Err(Error::Mismatch) }
}

fn order(arguments: Arguments) -> Result<Ordering, Error> {
    Ok(amount(arguments, 0)?.nanos.cmp(&amount(arguments, 1)?.nanos))
}

fn sum<'a>(arguments: Arguments<'_, 'a>, sign: i128) -> EvalResult<'a> {
    let own = amount(arguments, 0)?;
    let other = match arguments.int(1) {
        Ok(number) => Amount { nanos: i128::from(number) * 1_000_000_000, scale: Some(0), is_sum: false },
        Err(_) => amount(arguments, 1)?,
    };
    let scale = own.scale.zip(other.scale).map(|(a, b)| match (own.nanos, other.nanos) {
        (_, 0) => a,
        (0, _) => b,
        _ => a.min(b),
    });
    let nanos = own.nanos.saturating_add(other.nanos.saturating_mul(sign));
    Ok(Opaque::Quantity(Amount { nanos, scale, is_sum: true }).into())
}
