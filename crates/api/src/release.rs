//! The Kubernetes releases that kadmit models.

use std::{fmt, str::FromStr};

/// A minor release of Kubernetes. The default is what a scenario that names none has always meant; anything else takes
/// [`Release::NEWEST`].
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Release {
    V1_24,
    V1_29,
    V1_30,
    V1_31,
    V1_32,
    V1_33,
    #[default]
    V1_34,
    V1_35,
    V1_36,
    V1_37,
}

/// Each release's minor and patch numbers, in the enum's order.
const NUMBERS: &[(Release, u32, u32)] = &[
    (Release::V1_24, 24, 3),
    (Release::V1_29, 29, 4),
    (Release::V1_30, 30, 3),
    (Release::V1_31, 31, 4),
    (Release::V1_32, 32, 3),
    (Release::V1_33, 33, 4),
    (Release::V1_34, 34, 3),
    (Release::V1_35, 35, 12),
    (Release::V1_36, 36, 8),
    (Release::V1_37, 37, 3),
];

impl Release {
    /// The newest release that was recorded.
    pub const NEWEST: Self = Self::V1_37;

    /// Every release, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        NUMBERS.iter().map(|row| row.0)
    }

    /// The 34 of 1.34.
    pub fn minor(self) -> u32 {
        NUMBERS[self as usize].1
    }

    /// The patch release that kadmit was compared with, such as `v1.34.3`.
    pub fn git_version(self) -> String {
        format!("v{self}.{}", NUMBERS[self as usize].2)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor())
    }
}

impl FromStr for Release {
    type Err = String;

    /// Reads `1.34`, `v1.34.1` or `v1.34.1-eks-1`.
    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.trim().trim_start_matches('v').strip_prefix("1.").and_then(|rest| rest.split('.').next());
        if let Some(release) = Self::all().find(|release| digits == Some(&release.minor().to_string())) {
            return Ok(release);
        }

        let known = crate::go::join(Self::all(), ", ");
        let mut message = format!("kadmit has no Kubernetes release {text:?}; it has {known}");
        if let Some(minor) = digits.and_then(|digits| digits.parse::<u32>().ok())
            && let Some(nearest) = Self::all().min_by_key(|release| release.minor().abs_diff(minor))
        {
            message += &format!(". The nearest is {nearest}");
        }
        Err(message)
    }
}

/// A set of releases: the last column of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Releases(u32);

impl Releases {
    /// Every release.
    pub const ALL: Self = Self(u32::MAX);

    /// That release and the later ones.
    pub const fn since(first: Release) -> Self {
        Self(u32::MAX << first as u32)
    }

    /// That release and the earlier ones.
    pub const fn until(last: Release) -> Self {
        Self((2 << last as u32) - 1)
    }

    /// Those of this set that are listed.
    pub const fn only(self, listed: &[Release]) -> Self {
        let mut mask = 0;
        let mut index = 0;
        while index < listed.len() {
            mask |= 1 << listed[index] as u32;
            index += 1;
        }
        Self(self.0 & mask)
    }

    /// Whether the release is in the set.
    pub const fn contains(self, release: Release) -> bool {
        self.0 >> release as u32 & 1 == 1
    }
}
