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
    /// The gates that must be on if this one is.
    needs: &'static [&'static str],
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
    min_compatibility: u32,
}

impl Features {
    /// The release's defaults.
    pub fn new(release: Release) -> Self {
        Self {
            release,
            on: GATES.iter().map(|gate| gate.default_in(release)).collect(),
            min_compatibility: release.minor() - 1,
        }
    }

    /// Whether the feature is on. One that is yet to come is off, and one whose gate was removed as done is on.
    pub fn on(&self, gate: Gate) -> bool {
        self.on[gate as usize]
    }

    /// Whether the release has that gate, and it is off. The fields behind a gate that is yet to come do not exist.
    pub fn has_off(&self, gate: Gate) -> bool {
        !self.on(gate) && GATES[gate as usize].spec_in(self.release).is_some()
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

    /// The minor number of the oldest release that must be able to read what this server stores. It is the one before,
    /// unless `--min-compatibility-version` says otherwise.
    pub fn min_compatibility(&self) -> u32 {
        self.min_compatibility
    }

    /// Sets that number.
    pub fn set_min_compatibility(&mut self, minor: u32) {
        self.min_compatibility = minor;
    }

    /// Each gate that is on although it needs some that are off, with those.
    pub fn unmet_dependencies(&self) -> Vec<(&'static str, Vec<&'static str>)> {
        let is_off = |name: &&str| GATES.iter().zip(&self.on).any(|(gate, on)| gate.name == *name && !on);
        let mut unmet = Vec::new();
        for (gate, on) in GATES.iter().zip(&self.on) {
            if *on
                && let Some(spec) = gate.spec_in(self.release)
                && spec.needs.iter().any(is_off)
            {
                unmet.push((gate.name, spec.needs.iter().copied().filter(is_off).collect()));
            }
        }
        unmet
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
        for earlier in Release::all().rev().skip_while(|other| *other != release) {
            if let Some(last) = self.spec_in(earlier) {
                // The gate was removed. One that was last seen in 1.24 had four releases in which to graduate.
                return last.on || earlier == Release::V1_24 && last.stage != Maturity::Deprecated;
            }
        }
        false
    }
}
