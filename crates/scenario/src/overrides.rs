//! What the command line says about the server.

use crate::{
    format::{self, ChainEntry},
    read::{Place, Problem, only_document},
    state::State,
};
use kadmit_admission::{Constraint, WebhookTransport};
use kadmit_api::Release;
use kadmit_secrets::Secrets;
use std::{path::Path, sync::Arc};

/// What the command line says about the server. It wins over a scenario.
#[derive(Clone, Default)]
pub struct Overrides {
    /// The Kubernetes release.
    pub release: Option<Release>,
    /// kube-apiserver's flags, in layers of which each wins over those before it.
    pub flags: Vec<Vec<String>>,
    /// The chain's constraints, in place of the scenario's.
    pub constraints: Option<Vec<Constraint>>,
    /// Where those were written.
    pub constraints_place: Option<Place>,
    /// Stored objects, besides those of the scenario's own `state`.
    pub state: Option<Arc<State>>,
    /// The way to live webhooks.
    pub live: Option<Arc<dyn WebhookTransport>>,
    /// Whether a webhook without a stub or a live server is left out, with a note, and not taken to be down.
    pub skips_unanswered_webhooks: bool,
    /// Who is told of the values of Secrets.
    pub secrets: Secrets,
}

impl Overrides {
    /// These, with `later` winning wherever it says anything.
    #[must_use]
    pub fn overridden_by(&self, later: &Self) -> Self {
        Self {
            release: later.release.or(self.release),
            flags: [self.flags.clone(), later.flags.clone()].concat(),
            constraints: later.constraints.clone().or_else(|| self.constraints.clone()),
            constraints_place: later.constraints_place.clone().or_else(|| self.constraints_place.clone()),
            state: later.state.clone().or_else(|| self.state.clone()),
            live: later.live.clone().or_else(|| self.live.clone()),
            skips_unanswered_webhooks: self.skips_unanswered_webhooks || later.skips_unanswered_webhooks,
            secrets: self.secrets.clone(),
        }
    }

    /// These, on top of the release and the flags that a state names, if it is a dump.
    #[must_use]
    pub fn on_top_of(&self, state: &State) -> Self {
        let Some(description) = state.description() else { return self.clone() };
        let mut flags = description.flags.clone();
        let release = description.release().unwrap_or_else(|nearest| {
            // The nearest release would refuse to start with gates, plugins and APIs that it does not have.
            flags.retain(|flag| flag.starts_with("--authorization-mode="));
            nearest
        });
        let secrets = self.secrets.clone();
        Self { release: Some(release), flags: vec![flags], secrets, ..Self::default() }.overridden_by(self)
    }
}

/// Reads the file of `--chain`: a list of constraints, by itself or under the key `chain`.
pub fn read_constraints(path: &Path) -> Result<(Vec<Constraint>, Place), Problem> {
    let mut node = only_document(path)?;
    if node.value.get("chain").is_some() {
        node = node.take("chain");
    }
    Ok((constraints(format::parse(&node)?), node.place))
}

pub(crate) fn constraints(chain: Vec<ChainEntry>) -> Vec<Constraint> {
    let mut constraints = Vec::new();
    for entry in chain {
        let mut constraint = Constraint::new(entry.plugin);
        constraint.before = entry.before.unwrap_or_default();
        constraint.after = entry.after.unwrap_or_default();
        constraints.push(constraint);
    }
    constraints
}
