//! Every policy and binding is evaluated even after one has refused, for its warnings and annotations.

use kadmit_admission::{Journal, Skip, Verdict};
use kadmit_api::{RefusalKind, Status};

/// The refusals so far. Only the author of the first is blamed.
pub(crate) struct Refusals<'a> {
    journal: &'a Journal,
    /// The plugin, if these are its own and so may be kept for the end of a request that goes on past refusals.
    plugin: Option<&'a str>,
    found: Vec<Status>,
}

impl<'a> Refusals<'a> {
    pub(crate) fn new(journal: &'a Journal, plugin: Option<&'a str>) -> Self {
        Self { journal, plugin, found: Vec::new() }
    }

    /// Evaluates a policy or a binding, and keeps its refusal.
    pub(crate) fn run(&mut self, evaluate: impl FnOnce() -> Verdict) {
        let verdict = if !self.found.is_empty() {
            self.journal.unblamed(evaluate)
        } else if self.plugin.is_some() {
            self.journal.decide(self.plugin, evaluate())
        } else {
            evaluate()
        };
        if let Err(status) = verdict {
            self.found.push(status);
        }
    }

    /// The first.
    pub(crate) fn first(self) -> Verdict {
        self.note_others();
        self.found.into_iter().next().map_or(Ok(()), Err)
    }

    /// The first, with the causes of all.
    pub(crate) fn merged(self) -> Verdict {
        self.note_others();
        merge_causes(self.found)
    }

    fn note_others(&self) {
        let Some((first, others)) = self.found.split_first() else { return };
        for other in others.iter().filter(|other| *other != first) {
            self.journal.note(format!("policies run in no fixed order, so a real server may answer instead: {other}"));
        }
    }
}

/// An internal error stands alone.
pub(crate) fn merge_causes(found: Vec<Status>) -> Verdict {
    let Some(first) = found.first() else { return Ok(()) };
    if let Some(internal) = found.iter().find(|status| status.code == 500) {
        return Err(internal.clone());
    }
    let mut merged = first.clone();
    merged.details.get_or_insert_default().causes =
        found.into_iter().flat_map(|it| it.details).flat_map(|it| it.causes).collect();
    Err(merged)
}

/// What `failurePolicy` makes of an error.
pub(crate) fn unless_ignored(
    fails_open: bool,
    why: &str,
    journal: &Journal,
    refuse: impl FnOnce() -> Verdict,
) -> Verdict {
    if !fails_open {
        return refuse().map_err(|status| status.with_kind(RefusalKind::EvaluationError));
    }
    journal.skip(Skip::ErrorIgnored(why.to_owned()));
    Ok(())
}

/// Why a policy or a binding cannot be evaluated at all.
pub(crate) struct ConfigurationError {
    pub(crate) message: String,
    pub(crate) kind: RefusalKind,
}

impl ConfigurationError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), kind: RefusalKind::EvaluationError }
    }

    /// Says whether it is the `policy` or the `binding` that is misconfigured.
    pub(crate) fn of(self, what: &str) -> Self {
        Self { message: format!("failed to configure {what}: {}", self.message), ..self }
    }

    /// Makes a refusal say that this is behind it.
    pub(crate) fn behind(&self, verdict: Verdict) -> Verdict {
        verdict.map_err(|status| status.with_kind(self.kind.clone()))
    }
}
