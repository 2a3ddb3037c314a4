//! Amounts of a resource, such as `250m` or `1Gi`.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/api/resource`.

use std::{cmp::Ordering, fmt, iter::Sum, ops, str::FromStr};

const NANOS: i128 = 1_000_000_000;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An amount, exact to a billionth, that remembers how it likes to be printed. Amounts beyond 10^29 saturate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    format: Format,
}

/// The family of suffixes that a quantity prints with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// `k`, `M`, `m`.
    #[default]
    Decimal,
    /// `Ki`, `Mi`.
    Binary,
    /// `e3`.
    Exponent,
}

/// Why text is not a quantity. It prints in the server's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuantityError {
    /// It does not have the form of one.
    Form,
    /// Its suffix is made of valid letters, and means nothing.
    Suffix,
}

impl Quantity {
    /// A whole number.
    pub fn new(value: i64, format: Format) -> Self {
        Self::from_nanos(i128::from(value) * NANOS, format)
    }

    /// That many billionths.
    pub fn from_nanos(nanos: i128, format: Format) -> Self {
        Self { nanos: nanos.max(-i128::MAX), format }
    }

    /// The amount in billionths.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// How it prints.
    pub fn format(self) -> Format {
        self.format
    }

    /// The amount in thousandths, rounded away from zero.
    pub fn millis(self) -> i128 {
        divide_up(self.nanos, 1_000_000)
    }

    /// The whole amount, rounded away from zero.
    pub fn value(self) -> i128 {
        divide_up(self.nanos, NANOS)
    }

    /// The amount rounded to thousandths, as resource lists are by default.
    pub fn rounded_to_millis(self) -> Self {
        Self::from_nanos(self.millis().saturating_mul(1_000_000), self.format)
    }

    /// Whether it is nothing.
    pub fn is_zero(self) -> bool {
        self.nanos == 0
    }

    /// Whether it is less than nothing.
    pub fn is_negative(self) -> bool {
        self.nanos < 0
    }

    /// What the server prints for `text`, or none where it repeats the text. It repeats whatever looks canonical at a
    /// glance, so `1.100` stays and `1.10` becomes `1100m`.
    pub fn reprint(text: &str) -> Result<Option<String>, QuantityError> {
        let written = QuantityText::read(text)?;
        if written.looks_canonical() {
            return Ok(None);
        }
        Ok(Some(written.quantity().to_string()))
    }
}

/// The parts of a quantity's text.
struct QuantityText<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    format: Format,
    /// Of 1024 for a binary suffix, and otherwise of ten.
    power: i64,
}

impl<'a> QuantityText<'a> {
    fn read(text: &'a str) -> Result<Self, QuantityError> {
        let digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        let (format, power) = if text.is_empty() {
            return Err(QuantityError::Form);
        } else if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
            (Format::Decimal, 3 * index as i64 - 9)
        } else if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
            (Format::Binary, index as i64)
        } else {
            let after_letters = suffix.trim_start_matches(|letter| "eEinumkKMGTP".contains(letter));
            let (_, leftover) = digits(after_letters.strip_prefix(['+', '-']).unwrap_or(after_letters));
            if !leftover.is_empty() {
                return Err(QuantityError::Form);
            }
            let power = suffix.strip_prefix(['e', 'E']).and_then(|power| power.parse::<i32>().ok());
            (Format::Exponent, power.ok_or(QuantityError::Suffix)?.into())
        };
        Ok(Self { negative: text.starts_with('-'), whole: whole.trim_start_matches('0'), fraction, format, power })
    }

    fn looks_canonical(&self) -> bool {
        let digits = (self.whole.len() + self.fraction.len()) as i64;
        if self.format == Format::Binary {
            let small = self.fraction.is_empty() && digits + 3 * self.power <= 14;
            return small && self.whole.parse::<u64>().is_ok_and(|whole| whole % 8 != 0);
        }
        let scale = self.power - self.fraction.len() as i64;
        let round =
            self.whole.bytes().chain(self.fraction.bytes()).rev().take_while(|digit| *digit == b'0').count() >= 3;
        digits <= 18 && scale >= -9 && scale % 3 == 0 && !round && !self.whole.is_empty()
    }

    fn quantity(&self) -> Quantity {
        let binary = self.format == Format::Binary;
        // A binary suffix multiplies before rounding, so it needs more places than a billionth.
        let spare = if binary { 9 } else { 0 };
        let places = self.whole.len() as i64 + 9 + spare + if binary { 0 } else { self.power };
        let mut amount = 0_i128;
        let mut inexact = false;
        let mut seen = 0;
        for digit in self.whole.bytes().chain(self.fraction.bytes()) {
            if seen < places {
                amount = amount.saturating_mul(10).saturating_add((digit - b'0').into());
            } else {
                inexact |= digit != b'0';
            }
            seen += 1;
        }

        let padding = 10_i128.saturating_pow((places - seen).clamp(0, 40) as u32);
        let mut nanos = amount.saturating_mul(padding).saturating_add(inexact.into());
        if binary {
            nanos = divide_up(nanos.saturating_mul(1 << (10 * self.power)), NANOS).min(i128::from(i64::MAX) * NANOS);
        }
        let format = if binary && (1..NANOS).contains(&nanos) { Format::Decimal } else { self.format };
        Quantity { nanos: if self.negative { -nanos } else { nanos }, format }
    }
}

fn divide_up(amount: i128, unit: i128) -> i128 {
    amount / unit + (amount % unit).signum()
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        match everyday(text) {
            Some(quantity) => Ok(quantity),
            None => Ok(QuantityText::read(text)?.quantity()),
        }
    }
}

/// Nearly every amount is a small whole number with a common suffix, which needs no rounding and cannot overflow.
fn everyday(text: &str) -> Option<Quantity> {
    let (whole, suffix) = text.as_bytes().split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let (unit, format) = match suffix {
        _ if !(1..=9).contains(&whole.len()) => return None,
        b"m" => (NANOS / 1000, Format::Decimal),
        b"" => (NANOS, Format::Decimal),
        b"k" => (NANOS * 1000, Format::Decimal),
        b"M" => (NANOS * 1_000_000, Format::Decimal),
        b"Ki" => (NANOS << 10, Format::Binary),
        b"Mi" => (NANOS << 20, Format::Binary),
        b"Gi" => (NANOS << 30, Format::Binary),
        _ => return None,
    };
    let whole = whole.iter().fold(0, |amount, digit| amount * 10 + u32::from(digit - b'0'));
    Some(Quantity { nanos: i128::from(whole) * unit, format })
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        if self.format == Format::Binary && self.nanos % NANOS == 0 && self.nanos.abs() >= 1024 * NANOS {
            let whole = self.nanos / NANOS;
            let power = (whole.trailing_zeros() as usize / 10).min(BINARY.len() - 1);
            return write!(f, "{}{}", whole >> (10 * power), BINARY[power]);
        }
        let mut amount = self.nanos;
        let mut step = 0;
        while amount % 1000 == 0 {
            amount /= 1000;
            step += 1;
        }
        match 3 * step as i32 - 9 {
            power if power != 0 && self.format == Format::Exponent => write!(f, "{amount}e{power}"),
            _ => write!(f, "{amount}{}", DECIMAL.get(step).unwrap_or(&"")),
        }
    }
}

impl fmt::Display for QuantityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Form => "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'",
            Self::Suffix => "unable to parse quantity's suffix",
        })
    }
}

impl From<Quantity> for serde_json::Value {
    fn from(quantity: Quantity) -> Self {
        quantity.to_string().into()
    }
}

impl ops::Add for Quantity {
    type Output = Self;

    /// The sum prints like its first term, unless that is zero.
    fn add(self, other: Self) -> Self {
        Self::from_nanos(
            self.nanos.saturating_add(other.nanos),
            if self.is_zero() { other.format } else { self.format },
        )
    }
}

impl ops::Neg for Quantity {
    type Output = Self;

    fn neg(self) -> Self {
        Self { nanos: -self.nanos, ..self }
    }
}

impl ops::Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), ops::Add::add)
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    #[test]
    fn prints_as_the_server_does() {
        for line in include_str!("../../../fixtures/probes/quantities.tsv").lines() {
            let (written, printed) = line.split_once('\t').unwrap();
            assert_eq!(Quantity::reprint(written).unwrap().as_deref().unwrap_or(written), printed, "{written}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn round_trips(text in "-?[0-9]{1,6}(\\.[0-9]{0,12})?(n|u|m|k|M|G|T|Ki|Mi|Gi|Ti|e-?[0-9])?") {
            let quantity: Quantity = text.parse().unwrap();
            let again: Quantity = quantity.to_string().parse().unwrap();
            prop_assert_eq!(quantity, again);
        }

        #[test]
        fn an_everyday_amount_reads_as_any_other(text in "[0-9]{1,9}(m|k|M|Ki|Mi|Gi)?") {
            let parts = |quantity: Quantity| (quantity.nanos, quantity.format);
            prop_assert_eq!(everyday(&text).map(parts), Some(parts(QuantityText::read(&text).unwrap().quantity())));
        }
    }
}
