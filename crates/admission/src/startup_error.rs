//! Why a server does not start.

use std::fmt;

/// kube-apiserver's refusal to start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StartupError {
    /// What was written wrongly.
    pub cause: StartupCause,
    /// kube-apiserver's own words, wherever it has any.
    pub message: String,
    /// What kadmit can add to them.
    pub hints: Vec<String>,
}

/// The part of a server's description that keeps it from starting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartupCause {
    /// One of its flags, or several that contradict each other.
    Flags,
    /// The `AdmissionConfiguration` as a whole.
    AdmissionConfiguration,
    /// The configuration of the plugin of this name.
    Plugin(String),
    /// The chain's constraint at this index.
    Constraint(usize),
}

impl StartupError {
    /// An error without hints.
    pub fn new(cause: StartupCause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), hints: Vec::new() }
    }

    /// An error in the flags.
    pub fn in_flags(message: impl Into<String>) -> Self {
        Self::new(StartupCause::Flags, message)
    }

    /// Adds hints.
    #[must_use]
    pub fn with_hints(mut self, hints: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hints.extend(hints.into_iter().map(Into::into));
        self
    }
}

impl fmt::Display for StartupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for StartupError {}
