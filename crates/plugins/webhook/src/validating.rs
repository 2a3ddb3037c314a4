//! Calls every validating webhook at once, and reports the refusal that comes first.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/validating`.

use crate::{
    answer::CallResult,
    configuration,
    webhook::{Webhook, Webhooks},
};
use kadmit_admission::{
    About, Call, Cluster, Match, Phase, Plugin, Reason, Registration, Reply, Request, Skip, Stage, Verdict,
};
use kadmit_api::{Object, go, view::Stored, views::admissionregistration_v1::ValidatingWebhookConfiguration};
use std::{sync::Arc, time::Duration};

/// The ValidatingAdmissionWebhook plugin.
pub const VALIDATING: Registration = Registration {
    name: "ValidatingAdmissionWebhook",
    about: About {
        purpose: "Calls all the validating webhooks that match, at the same time.",
        reads: "ValidatingWebhookConfigurations, and the labels of the request's namespace.",
        changes: "",
        refuses: "What a webhook denies, and a failed call under `failurePolicy: Fail`. Of several refusals, the \
                  quickest is reported.",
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
        let mut reviews = Vec::new();
        for webhook in configurations.iter().flat_map(|webhooks| webhooks.iter()) {
            match webhook.select(request, cluster) {
                Ok(Match::As(matched)) => reviews.push((webhook, webhook.review(request, matched, cluster)?)),
                Ok(Match::No(why)) => request.journal.skipped(Stage::Webhook, &webhook.name, why),
                Err(status) => {
                    return request.checking(Stage::Webhook, &webhook.name, || {
                        webhook.trace_failed_conditions(request, cluster);
                        Err(status)
                    });
                }
            }
        }
        if reviews.is_empty() {
            return Ok(());
        }

        let mut verdict = Ok(());
        for call in call_all(&reviews, request, cluster) {
            if verdict.is_ok() {
                verdict = request.journal.decide(Some(VALIDATING.name), call.conclude(request));
            } else if let Err(status) = request.journal.unblamed(|| call.conclude(request)) {
                let name = go::quote(&call.webhook.name);
                request.note(format!(
                    "webhook {name} refused too, and a real server reports whichever answers first: {status}"
                ));
            }
        }
        verdict
    }
}

struct FinishedCall<'a> {
    webhook: &'a Webhook,
    /// It counts the webhooks that were called, unlike a mutating webhook's, which counts them all.
    index: usize,
    took: Duration,
    result: CallResult,
}

/// Sends each webhook its review, and returns the calls in the order in which they end.
fn call_all<'a>(reviews: &[(&'a Webhook, Object)], request: &Request, cluster: &dyn Cluster) -> Vec<FinishedCall<'a>> {
    let calls: Vec<Call> = reviews.iter().map(|(webhook, review)| webhook.call(review)).collect();
    let replies = cluster.webhooks().send(&calls);

    let mut finished = Vec::new();
    for ((webhook, review), reply) in reviews.iter().zip(replies) {
        let took = match reply {
            Reply::Answered { after, .. } => after.min(webhook.timeout),
            _ => Duration::ZERO,
        };
        let result = webhook.read(reply, review, Phase::Validating, request, cluster);
        finished.push(FinishedCall { webhook, index: finished.len(), took, result });
    }
    finished.sort_by_key(|call| call.took);
    finished
}

impl FinishedCall<'_> {
    fn conclude(&self, request: &Request) -> Verdict {
        let Self { webhook, index, result, .. } = self;
        let name_configuration = || request.journal.reason(|| Reason::Source(webhook.configuration.clone()));
        request.checking(Stage::Webhook, &webhook.name, || match result {
            CallResult::Answered(answer) => {
                name_configuration();
                webhook.apply_answer(answer, request)
            }
            CallResult::Failed(why) => {
                name_configuration();
                let annotation = format!("failed-open.validating.webhook.admission.k8s.io/round_0_index_{index}");
                webhook.fail(why, annotation, request)
            }
            CallResult::NotEvaluated => {
                request.journal.skip(Skip::NotEvaluated);
                Ok(())
            }
        })
    }
}
