//! What is switched on in one server: its release and its feature gates.

use crate::{Release, Releases};

include!(concat!(env!("OUT_DIR"), "/gates.rs"));

#[derive(Clone, Copy, PartialEq)]
enum Maturity {
    Alpha,
    Beta,
    Ga,
    Deprecated,
}

/// A gate, with a row for each span of releases in which it stays the same.
struct GateSpec {
    name: &'static str,
    specs: &'static [VersionedSpec],
}

struct VersionedSpec {
    stage: Maturity,
    on: bool,
    releases: Releases,
}

/// A change of behaviour that upstream made without a gate. Declare it as a named constant beside the code that asks.
#[derive(Clone, Copy, Debug)]
pub struct Change(Release);

impl Change {
    /// A change that this release was the first, of those modelled, to have.
    pub const fn since(release: Release) -> Self {
        Self(release)
    }

    /// Whether that release has it.
    pub fn is_in(self, release: Release) -> bool {
        release >= self.0
    }
}

/// Why a gate cannot be set.
#[derive(Debug, PartialEq, Eq)]
pub enum GateError {
    /// This release has no such gate.
    Unknown,
    /// The feature has graduated, and is locked to this value.
    Locked(bool),
}

/// A release, with the state of every feature gate.
#[derive(Clone, Debug)]
pub struct Features {
    release: Release,
    on: Vec<bool>,
}

impl Features {
    /// The release's defaults.
    pub fn new(release: Release) -> Self {
        Self { release, on: GATES.iter().map(|gate| gate.default_in(release)).collect() }
    }

    /// Whether the feature is on. One that is yet to come is off, and one whose gate was removed as done is on.
    pub fn on(&self, gate: Gate) -> bool {
        self.on[gate as usize]
    }

    /// Whether the gate of that name is on; none if the release has no such gate.
    pub fn by_name(&self, name: &str) -> Option<bool> {
        let index = GATES.iter().position(|gate| gate.name == name)?;
        GATES[index].spec_in(self.release)?;
        Some(self.on[index])
    }

    /// Whether the release has that change.
    pub fn has(&self, change: Change) -> bool {
        change.is_in(self.release)
    }

    /// The release, for looking rows up in tables. Behaviour asks [`Self::on`] or [`Self::has`].
    pub fn release(&self) -> Release {
        self.release
    }

    /// Sets one gate as `--feature-gates` does. Set `AllAlpha` and `AllBeta` first, since single gates override them.
    pub fn set(&mut self, name: &str, on: bool) -> Result<(), GateError> {
        let index = GATES.iter().position(|gate| gate.name == name).ok_or(GateError::Unknown)?;
        let spec = GATES[index].spec_in(self.release).ok_or(GateError::Unknown)?;
        if spec.stage == Maturity::Ga && spec.on != on {
            return Err(GateError::Locked(spec.on));
        }
        self.on[index] = on;
        if matches!(name, "AllAlpha" | "AllBeta") {
            for (state, gate) in self.on.iter_mut().zip(GATES) {
                if gate.spec_in(self.release).is_some_and(|other| other.stage == spec.stage) {
                    *state = on;
                }
            }
        }
        Ok(())
    }
}

impl Default for Features {
    fn default() -> Self {
        Self::new(Release::default())
    }
}

impl GateSpec {
    fn spec_in(&self, release: Release) -> Option<&VersionedSpec> {
        self.specs.iter().find(|spec| spec.releases.contains(release))
    }

    fn default_in(&self, release: Release) -> bool {
        if let Some(current) = self.spec_in(release) {
            return current.on;
        }
        let mut earlier_releases = Release::all().rev().skip_while(|other| *other != release);
        match earlier_releases.find_map(|earlier| self.spec_in(earlier)) {
            // The gate was removed, either with its feature or because the feature is here to stay.
            Some(last) => last.on || last.stage != Maturity::Deprecated,
            None => false,
        }
    }
}
