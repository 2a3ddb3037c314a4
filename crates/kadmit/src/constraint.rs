//! Moves a plugin in the chain.

use serde::{Deserialize, Serialize};

/// Where a plugin is to run.
///
/// ```
/// use kadmit::{Constraint, Phase, Server};
///
/// let server = Server::builder().constraint(Constraint::new("Priority").after("MutatingAdmissionWebhook")).start()?;
/// assert_eq!(server.chain(Phase::Mutating).last(), Some(&"Priority"));
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Constraint {
    /// The plugin that moves.
    pub plugin: String,
    /// The plugins that it runs before.
    #[serde(default)]
    pub before: Vec<String>,
    /// The plugins that it runs after.
    #[serde(default)]
    pub after: Vec<String>,
}

impl Constraint {
    /// A constraint on that plugin, which says nothing yet.
    pub fn new(plugin: impl Into<String>) -> Self {
        Self { plugin: plugin.into(), ..Self::default() }
    }

    /// Runs it before that plugin.
    pub fn before(mut self, other: impl Into<String>) -> Self {
        self.before.push(other.into());
        self
    }

    /// Runs it after that plugin.
    pub fn after(mut self, other: impl Into<String>) -> Self {
        self.after.push(other.into());
        self
    }

    pub(crate) fn into_inner(self) -> kadmit_admission::Constraint {
        kadmit_admission::Constraint { plugin: self.plugin, before: self.before, after: self.after }
    }
}
