//! Reads RFC 3339 as Go's `time.Parse` does, with its complaints. Case: `gaps/times`.

use crate::go::quote;
use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};
use std::ops::RangeInclusive;

/// What may follow the second.
#[derive(Clone, Copy)]
pub(super) enum Fraction {
    /// Any number of digits, or none.
    Any,
    /// Exactly six digits.
    Microseconds,
}

pub(super) fn rfc3339(text: &str, fraction: Fraction) -> Result<Timestamp, String> {
    let mut reader = TimeParser { text, rest: text, fraction };
    let year = reader.number("2006", 4..=4)?;
    reader.literal("-")?;
    let month = reader.number("01", 2..=2)?;
    reader.in_range("month", month, 1..=12)?;
    reader.literal("-")?;
    let day = reader.number("02", 2..=2)?;
    reader.literal("T")?;
    let hour = reader.number("15", 1..=2)?;
    reader.in_range("hour", hour, 0..=23)?;
    reader.literal(":")?;
    let minute = reader.number("04", 2..=2)?;
    reader.in_range("minute", minute, 0..=59)?;
    reader.literal(":")?;
    let second = reader.number("05", 2..=2)?;
    reader.in_range("second", second, 0..=59)?;
    let nanoseconds = reader.nanoseconds()?;
    let offset = reader.offset()?;
    if !reader.rest.is_empty() {
        return Err(reader.complaint(&format!("extra text: {}", quote(reader.rest))));
    }

    let local = DateTime::new(year as i16, month as i8, day as i8, hour as i8, minute as i8, second as i8, nanoseconds)
        .map_err(|_| reader.complaint("day out of range"))?;
    // The last hours of the year 9999 lie past the latest moment that can be held.
    let utc = local.checked_sub(offset).and_then(|utc| Offset::UTC.to_timestamp(utc));
    Ok(utc.unwrap_or(Timestamp::MAX))
}

struct TimeParser<'a> {
    text: &'a str,
    rest: &'a str,
    fraction: Fraction,
}

impl TimeParser<'_> {
    /// `part` is how Go's layout writes what is wanted.
    fn number(&mut self, part: &str, digits: RangeInclusive<usize>) -> Result<i32, String> {
        let length = leading_digits(self.rest).len().min(*digits.end());
        if !digits.contains(&length) {
            return Err(self.cannot_parse(part));
        }
        let (number, rest) = self.rest.split_at(length);
        self.rest = rest;
        Ok(number.parse().unwrap_or_default())
    }

    fn literal(&mut self, part: &str) -> Result<(), String> {
        self.rest = self.rest.strip_prefix(part).ok_or_else(|| self.cannot_parse(part))?;
        Ok(())
    }

    fn nanoseconds(&mut self) -> Result<i32, String> {
        let written = self.rest.strip_prefix(['.', ',']).map_or("", leading_digits);
        let digits = match self.fraction {
            Fraction::Any => written,
            Fraction::Microseconds => written.get(..6).ok_or_else(|| self.cannot_parse(".000000"))?,
        };
        if !digits.is_empty() {
            self.rest = &self.rest[1 + digits.len()..];
        }
        Ok(format!("{digits:0<9.9}").parse().unwrap_or_default())
    }

    fn offset(&mut self) -> Result<SignedDuration, String> {
        if let Some(rest) = self.rest.strip_prefix('Z') {
            self.rest = rest;
            return Ok(SignedDuration::ZERO);
        }
        let two_digits = |from: usize| leading_digits(self.rest.get(from..)?).get(..2)?.parse::<i32>().ok();
        let is_punctuated = matches!(self.rest.as_bytes(), [b'+' | b'-', _, _, b':', ..]);
        if !is_punctuated {
            return Err(self.cannot_parse("Z07:00"));
        }
        let (Some(hours), Some(minutes)) = (two_digits("+".len()), two_digits("+07:".len())) else {
            return Err(self.cannot_parse("Z07:00"));
        };
        self.in_range("time zone offset minute", minutes, 0..=60)?;
        self.in_range("time zone offset hour", hours, 0..=24)?;
        let sign = if self.rest.starts_with('-') { -1 } else { 1 };
        self.rest = &self.rest["+07:00".len()..];
        Ok(SignedDuration::from_mins(i64::from(sign * (hours * 60 + minutes))))
    }

    fn in_range(&self, what: &str, number: i32, range: RangeInclusive<i32>) -> Result<(), String> {
        if range.contains(&number) { Ok(()) } else { Err(self.complaint(&format!("{what} out of range"))) }
    }

    fn complaint(&self, why: &str) -> String {
        format!("parsing time {}: {why}", quote(self.text))
    }

    fn cannot_parse(&self, part: &str) -> String {
        let layout = match self.fraction {
            Fraction::Any => "2006-01-02T15:04:05Z07:00",
            Fraction::Microseconds => "2006-01-02T15:04:05.000000Z07:00",
        };
        format!("parsing time {} as \"{layout}\": cannot parse {} as \"{part}\"", quote(self.text), quote(self.rest))
    }
}

fn leading_digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

#[cfg(test)]
mod tests {
    use super::{Fraction, rfc3339};

    /// Recordings hide the value of a time.
    #[test]
    fn a_time_keeps_its_moment() {
        for (written, utc) in [
            ("2025-03-01T1:00:00Z", "2025-03-01T01:00:00Z"),
            ("2025-03-01T10:00:00,5+02:30", "2025-03-01T07:30:00.5Z"),
            ("2025-03-01T23:00:00.1234567891-01:00", "2025-03-02T00:00:00.123456789Z"),
        ] {
            assert_eq!(rfc3339(written, Fraction::Any).unwrap().to_string(), utc);
        }
    }
}
