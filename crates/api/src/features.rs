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

struct Phase {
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
        Self { release, on: GATES.iter().map(|(_, phases)| default(phases, release)).collect() }
    }

    /// Whether the feature is on. One that is yet to come is off, and one whose gate was removed as done is on.
    pub fn on(&self, gate: Gate) -> bool {
        self.on[gate as usize]
    }

    /// Whether the gate of that name is on; none if the release has no such gate.
    pub fn by_name(&self, name: &str) -> Option<bool> {
        let index = GATES.iter().position(|gate| gate.0 == name)?;
        phase(GATES[index].1, self.release)?;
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
        let index = GATES.iter().position(|gate| gate.0 == name).ok_or(GateError::Unknown)?;
        let phase = phase(GATES[index].1, self.release).ok_or(GateError::Unknown)?;
        if phase.stage == Maturity::Ga && phase.on != on {
            return Err(GateError::Locked(phase.on));
        }
        self.on[index] = on;
        if matches!(name, "AllAlpha" | "AllBeta") {
            for (state, (_, phases)) in self.on.iter_mut().zip(GATES) {
                if self::phase(phases, self.release).is_some_and(|other| other.stage == phase.stage) {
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

fn phase(phases: &[Phase], release: Release) -> Option<&Phase> {
    phases.iter().find(|phase| phase.releases.contains(release))
}

fn default(phases: &[Phase], release: Release) -> bool {
    if let Some(current) = phase(phases, release) {
        return current.on;
    }
    let last = Release::all().rev().filter(|earlier| *earlier < release).find_map(|earlier| phase(phases, earlier));
    last.is_some_and(|last| last.on || last.stage != Maturity::Deprecated)
}
