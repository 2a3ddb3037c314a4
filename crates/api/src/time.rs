//! Moments, as objects hold them.

mod parse;

use std::{fmt, ops::Add, str::FromStr, time::Duration};

/// A moment, which prints to the second in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(jiff::Timestamp);

impl Time {
    /// That many seconds after the Unix epoch, or the nearest moment that can be printed.
    pub fn from_unix(seconds: i64) -> Self {
        let nearest = if seconds < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        Self(jiff::Timestamp::from_second(seconds).unwrap_or(nearest))
    }

    /// The machine's own time.
    pub fn now() -> Self {
        Self(jiff::Timestamp::now())
    }

    /// Whole seconds since the Unix epoch.
    pub fn unix(self) -> i64 {
        self.0.as_second()
    }

    /// That many seconds later, or earlier if negative.
    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self::from_unix(self.unix().saturating_add(seconds))
    }

    /// How long after `earlier` this is; zero if it is not.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.duration_since(earlier.0).try_into().unwrap_or_default()
    }

    /// Reads a `MicroTime`, or gives Go's complaint.
    pub(crate) fn parse_with_microseconds(text: &str) -> Result<Self, String> {
        parse::rfc3339(text, parse::Fraction::Microseconds).map(Self)
    }

    /// Whether this is Go's zero time, the start of the year 1, which the server prints as null.
    pub(crate) fn is_zero(self) -> bool {
        self == Self::from_unix(-62_135_596_800)
    }

    /// The text of a `MicroTime`.
    pub fn with_microseconds(self) -> String {
        format!("{:.6}", self.0)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.checked_add(duration).unwrap_or(jiff::Timestamp::MAX))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}", self.0)
    }
}

impl From<Time> for serde_json::Value {
    fn from(time: Time) -> Self {
        time.to_string().into()
    }
}

impl FromStr for Time {
    /// Go's words.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse::rfc3339(text, parse::Fraction::Any).map(Self)
    }
}
