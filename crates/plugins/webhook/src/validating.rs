//! Calls every validating webhook at once, and reports the refusal that comes first.

use crate::{
    answer::{Ending, Outcome},
    configuration,
    webhook::{Selected, Webhook, Webhooks},
};
use kadmit_admission::{About, Cluster, Phase, Plugin, Reason, Registration, Request, Skip, Stage, Verdict};
use kadmit_api::{Object, go, view::Stored, views::admissionregistration_v1::ValidatingWebhookConfiguration};
use std::sync::Arc;

/// The ValidatingAdmissionWebhook plugin.
pub const VALIDATING: Registration = Registration {
    name: "ValidatingAdmissionWebhook",
    about: About {
        purpose: "Calls all the validating webhooks that match, at the same time.",
        reads: "ValidatingWebhookConfigurations, and the labels of the request's namespace.",
        changes: "",
        refuses: "What a webhook denies, and a failed call under `failurePolicy: Fail`. Of several refusals, the quickest is reported.",
    },
    start: |setup| {
        configuration::check(setup)?;
        Ok(Arc::new(Dispatcher(Webhooks::new(ValidatingWebhookConfiguration::RESOURCE))))
    },
};

struct Dispatcher(Webhooks);

impl Plugin for Dispatcher {
    fn name(&self) -> &str {
        VALIDATING.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Validating]
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let configurations = self.0.for_request(request, cluster);
        let mut selected: Vec<(&Webhook, Object)> = Vec::new();
        for webhook in configurations.iter().flat_map(|webhooks| webhooks.iter()) {
            match webhook.select(request, cluster) {
                Ok(Selected::As(matched)) => selected.push((webhook, webhook.review(request, matched, cluster))),
                Ok(Selected::No(why)) => request.journal.skipped(Stage::Webhook, &webhook.name, why),
                Err(status) => return request.judging(Stage::Webhook, &webhook.name, || Err(status)),
            }
        }
        if selected.is_empty() {
            return Ok(());
        }
        let replies =
            cluster.webhooks().send(&selected.iter().map(|(webhook, review)| webhook.call(review)).collect::<Vec<_>>());
        let read = |((webhook, review), reply)| {
            (webhook, Webhook::read(webhook, reply, review, Phase::Validating, request, cluster))
        };
        let mut endings: Vec<(usize, (&Webhook, Ending))> =
            selected.into_iter().zip(replies).map(read).enumerate().collect();
        endings.sort_by_key(|(_, (_, ending))| ending.after);

        let mut first = Ok(());
        for (index, (webhook, ending)) in endings {
            let conclude = || {
                request.judging(Stage::Webhook, &webhook.name, || conclude(webhook, index, &ending.outcome, request))
            };
            if first.is_ok() {
                first = request.journal.decide(Some(VALIDATING.name), conclude());
                continue;
            }
            request.journal.unblamed(|| {
                if let Err(status) = conclude() {
                    let name = go::quote(&webhook.name);
                    request.journal.note(format!(
                        "webhook {name} refused too, and a real server reports whichever answers first: {status}"
                    ));
                }
            });
        }
        first
    }
}

/// `index` counts the webhooks that were called, unlike a mutating webhook's, which counts them all.
fn conclude(webhook: &Webhook, index: usize, outcome: &Outcome, request: &Request) -> Verdict {
    if !matches!(outcome, Outcome::NotEvaluated) {
        request.journal.reason(|| Reason::Source(webhook.configuration.clone()));
    }
    match outcome {
        Outcome::Answered(answer) => webhook.heed(answer, request),
        Outcome::Failed(why) => {
            webhook.fail(why, format!("failed-open.validating.webhook.admission.k8s.io/round_0_index_{index}"), request)
        }
        Outcome::NotEvaluated => {
            request.journal.skip(Skip::NotEvaluated);
            Ok(())
        }
    }
}
