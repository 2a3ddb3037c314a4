//! One webhook of a configuration: whether a request is for it, and the review that it is sent.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/generic/webhook.go`.

use kadmit_admission::is_static;
use kadmit_admission::{
    Call, Cluster, Compiled, Match, Matcher, Request, Skip,
    expressions::{Compiler, Conditions, VersionedRequest},
};
use kadmit_api::{
    Gate, Object, ObjectRef, RefusalKind, Resource, Status, View,
    view::{self, List},
    views::admissionregistration_v1::MutatingWebhook,
};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

/// No stored webhook is asked about these, so that a broken one can always be repaired.
const EXEMPT: [&str; 6] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
];

/// The webhooks of one phase: configurations by name, and within each as listed.
pub(crate) struct Webhooks(Compiled<Vec<Webhook>>);

impl Webhooks {
    pub(crate) fn new(resource: &'static str) -> Self {
        Self(Compiled::new(resource))
    }

    /// The configurations to consider for a request.
    pub(crate) fn for_request(&self, request: &Request, cluster: &dyn Cluster) -> Arc<[Arc<Vec<Webhook>>]> {
        let features = cluster.features();
        if request.is_review() && features.on(Gate::ExcludeAdmissionWebhookVirtualResources) {
            request.because("webhooks are never called for reviews");
            return Arc::default();
        }
        let all = self.0.all(cluster, |configuration| {
            let written = view::read::<List<&Value>>(configuration, "webhooks");
            written.iter().map(|webhook| Webhook::new(configuration, webhook, cluster)).collect()
        });
        let kind = &request.resource.kind;
        if kind.group != "admissionregistration.k8s.io" || !EXEMPT.contains(&kind.name) {
            return all;
        }

        let is_from_file = |webhook: &Webhook| is_static(&webhook.configuration.name, features);
        let from_files: Arc<[_]> = all.iter().filter(|webhooks| webhooks.iter().any(is_from_file)).cloned().collect();
        if from_files.is_empty() {
            request.because("webhooks are never called for webhook configurations, policies or bindings");
        }
        from_files
    }
}

pub(crate) struct Webhook {
    pub(crate) name: String,
    pub(crate) configuration: ObjectRef,
    pub(crate) fails_open: bool,
    pub(crate) reinvokes: bool,
    pub(crate) timeout: Duration,
    /// The first version of AdmissionReview that both sides know.
    pub(crate) review_version: &'static str,
    pub(crate) client_config: Value,
    matcher: Matcher,
    conditions: Conditions,
}

impl Webhook {
    fn new(configuration: &Value, written: &Value, cluster: &dyn Cluster) -> Self {
        let webhook = MutatingWebhook::of(written);
        let version = webhook.admission_review_versions().iter().find(|version| matches!(*version, "v1" | "v1beta1"));
        Self {
            name: webhook.name().to_owned(),
            configuration: ObjectRef::of(configuration),
            fails_open: webhook.failure_policy() == Some("Ignore"),
            reinvokes: webhook.reinvocation_policy() == Some("IfNeeded"),
            timeout: Duration::from_secs(webhook.timeout_seconds().unwrap_or(10).unsigned_abs()),
            review_version: if version == Some("v1beta1") { "admission.k8s.io/v1beta1" } else { "admission.k8s.io/v1" },
            client_config: webhook.client_config().json().clone(),
            matcher: Matcher::of_webhook(written),
            conditions: Conditions::new(webhook.match_conditions(), &Compiler::for_webhook(cluster.features())),
        }
    }

    /// Whether it is to be called: its rules, its selectors, and then its match conditions.
    pub(crate) fn select<'a>(&self, request: &Request<'a>, cluster: &dyn Cluster) -> Result<Match<'a>, Status> {
        let matched = match self.matcher.matches(request, cluster)? {
            Match::As(matched) if self.conditions.is_empty() => return Ok(Match::As(matched)),
            Match::As(matched) => matched,
            Match::No(why) => return Ok(Match::No(why)),
        };
        let versioned = VersionedRequest::new(request, matched, cluster).map_err(Status::internal)?;
        match self.conditions.first_unmet(&versioned, None) {
            Ok(None) => Ok(Match::As(matched)),
            Ok(Some(name)) => Ok(Match::No(Skip::MatchCondition(name.to_owned()))),
            Err(why) if self.fails_open => Ok(Match::No(Skip::MatchConditionError(why))),
            Err(why) => {
                let status = Status::forbidden(request.resource(), &request.name, why);
                Err(self.refusal(status, RefusalKind::EvaluationError))
            }
        }
    }

    /// Tells the trace what the match conditions that made [`Self::select`] fail have read.
    pub(crate) fn trace_failed_conditions(&self, request: &Request, cluster: &dyn Cluster) {
        request.journal.evidence(|| {
            let Ok(Match::As(matched)) = self.matcher.matches(request, cluster) else { return Vec::new() };
            match VersionedRequest::new(request, matched, cluster) {
                Ok(versioned) => self.conditions.evidence_of_errors(&versioned, None),
                Err(_) => Vec::new(),
            }
        });
    }

    /// Gives a refusal of this webhook's its grounds.
    pub(crate) fn refusal(&self, status: Status, kind: RefusalKind) -> Status {
        status.with_kind(kind).with_source(self.configuration.clone())
    }

    /// The AdmissionReview of the request as it now stands.
    pub(crate) fn review(
        &self,
        request: &Request,
        matched: &Resource,
        cluster: &dyn Cluster,
    ) -> Result<Object, Status> {
        let shown = |object: &Option<Object>| match object {
            Some(object) => in_version(object, request, matched, cluster).map(Arc::unwrap_or_clone),
            None => Ok(Value::Null),
        };
        let mut body = request.to_json(matched);
        body["uid"] = cluster.new_uid().into();
        body["oldObject"] = shown(&request.old)?;
        body["object"] = shown(&request.object)?;
        let mut review = json!({"apiVersion": self.review_version, "kind": "AdmissionReview"});
        review["request"] = body;
        Ok(Arc::new(review))
    }

    pub(crate) fn call<'a>(&'a self, review: &'a Value) -> Call<'a> {
        Call { webhook: &self.name, client_config: &self.client_config, timeout: self.timeout, review }
    }
}

/// One of the request's objects, in the version that a webhook asked for.
pub(crate) fn in_version(
    object: &Object,
    request: &Request,
    matched: &Resource,
    cluster: &dyn Cluster,
) -> Result<Object, Status> {
    if matched.kind == request.resource.kind {
        return Ok(object.clone());
    }
    cluster.convert(object, matched, request.journal).map_err(Status::internal)
}
