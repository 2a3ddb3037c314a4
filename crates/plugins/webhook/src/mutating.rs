//! Calls mutating webhooks one after another, each on what the last left, and some again in a second round.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/mutating`.

use crate::{
    configuration, conversion,
    patch::{Effect, MutatingCall},
    webhook::{Webhook, Webhooks},
};
use kadmit_admission::{About, Cluster, Match, Phase, Plugin, Reason, Registration, Request, Skip, Stage, Verdict};
use kadmit_api::{Object, view::Stored, views::admissionregistration_v1::MutatingWebhookConfiguration};
use std::{collections::BTreeSet, sync::Arc};

/// The MutatingAdmissionWebhook plugin.
pub const MUTATING: Registration = Registration {
    name: "MutatingAdmissionWebhook",
    about: About {
        purpose: "Calls the mutating webhooks that match, one at a time: configurations sorted by name, and \
                  webhooks as listed.",
        reads: "MutatingWebhookConfigurations, and the labels of the request's namespace.",
        changes: "Whatever a webhook patches. Any change starts a second round of the whole mutating chain.",
        refuses: "What a webhook denies, a patch that does not apply, and a failed call under `failurePolicy: Fail`.",
    },
    start: |setup| {
        configuration::check(setup)?;
        Ok(Arc::new(Dispatcher(Webhooks::new(MutatingWebhookConfiguration::RESOURCE))))
    },
};

struct Dispatcher(Webhooks);

/// What is kept from the first round for the second. A webhook is known by its place in the order.
#[derive(Default)]
struct Reinvocation {
    /// `IfNeeded` webhooks that have seen the object as it now stands.
    up_to_date: BTreeSet<usize>,
    /// Those that were called before a change.
    outdated: BTreeSet<usize>,
    last_output: Option<Object>,
    /// Whether a webhook of this round has changed the object.
    was_patched: bool,
}

impl Reinvocation {
    fn object_changed(&mut self) {
        self.outdated.append(&mut self.up_to_date);
    }

    /// Why a webhook is not called in the second round, if it is not.
    fn skip(&self, webhook: &Webhook, index: usize) -> Option<Skip> {
        if self.outdated.contains(&index) {
            None
        } else if !webhook.reinvokes {
            Some(Skip::NeverReinvoked)
        } else if self.up_to_date.contains(&index) {
            Some(Skip::Unchanged)
        } else {
            Some(Skip::NotInFirstRound)
        }
    }
}

impl Plugin for Dispatcher {
    fn name(&self) -> &str {
        MUTATING.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        let configurations = self.0.for_request(request, cluster);
        if configurations.is_empty() {
            return Ok(());
        }
        let mut reinvocation: Reinvocation = std::mem::take(request.memory());
        if let Some(last_output) = reinvocation.last_output.take()
            && Some(last_output) != request.object
        {
            request.because("a plugin has changed the object since the last webhook saw it");
            reinvocation.object_changed();
        }

        for (index, webhook) in configurations.iter().flat_map(|webhooks| webhooks.iter()).enumerate() {
            if !request.is_turn_of(&webhook.name) {
                continue;
            }
            let verdict = request.changing(Stage::Webhook, &webhook.name, |request| {
                call_if_due(webhook, index, &mut reinvocation, request, cluster)
            });
            request.journal.decide(Some(MUTATING.name), verdict)?;
        }

        if std::mem::take(&mut reinvocation.was_patched) {
            conversion::settle(request, cluster)?;
        }
        if !reinvocation.up_to_date.is_empty() {
            reinvocation.last_output = request.object.clone();
        }
        *request.memory() = reinvocation;
        Ok(())
    }
}

fn call_if_due(
    webhook: &Webhook,
    index: usize,
    reinvocation: &mut Reinvocation,
    request: &mut Request,
    cluster: &dyn Cluster,
) -> Verdict {
    let selection = webhook.select(request, cluster).inspect_err(|_| webhook.trace_failed_conditions(request, cluster));
    let matched = match selection? {
        Match::As(matched) => matched,
        Match::No(why) => {
            request.journal.skip(why);
            return Ok(());
        }
    };
    if request.is_reinvocation()
        && let Some(why) = reinvocation.skip(webhook, index)
    {
        request.journal.skip(why);
        return Ok(());
    }

    request.journal.reason(|| Reason::Source(webhook.configuration.clone()));
    let effect = MutatingCall { webhook, matched, index }.run(request, cluster);
    if effect == Ok(Effect::Changed) {
        reinvocation.was_patched = true;
        reinvocation.object_changed();
        request.reinvoke(format_args!("webhook {} patched the object", webhook.name));
    }
    if webhook.reinvokes {
        reinvocation.up_to_date.insert(index);
    }
    effect.map(drop)
}
