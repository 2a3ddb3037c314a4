//! What a webhook's reply means.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/request/admissionreview.go`.

use crate::{decoding, webhook::Webhook};
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Cluster, Phase, Reason, Reply, Request, Verdict, webhook_url};
use kadmit_api::{
    Kind, Object, RefusalKind, Status, View,
    decode::Location,
    go::quote,
    names,
    views::{
        admission_v1::{AdmissionResponse, AdmissionReview},
        admissionregistration_v1::{ServiceReference, WebhookClientConfig},
        core_v1::Pod,
    },
};
use serde::Deserialize;
use serde_json::Value;

/// How a call ended.
pub(crate) enum CallResult {
    /// With a well-formed review.
    Answered(WebhookAnswer),
    /// Badly, so that `failurePolicy` decides.
    Failed(String),
    /// Without being made.
    NotEvaluated,
}

pub(crate) struct WebhookAnswer(Value);

impl Webhook {
    /// Reads a reply as the server's HTTP client would, and notes that the call was made.
    pub(crate) fn read(
        &self,
        reply: Reply,
        review: &Object,
        phase: Phase,
        request: &Request,
        cluster: &dyn Cluster,
    ) -> CallResult {
        request.journal.review(review);
        if reply.was_called() {
            request.journal.called(&self.name, phase, review.clone());
        }
        match reply {
            Reply::Answered { after, .. } if after >= self.timeout => self.call_failed("context deadline exceeded"),
            Reply::Answered { body, .. } if body.len() > Reply::LIMIT => self.call_failed(&Reply::too_large()),
            Reply::Answered { code, content_type, body, .. } => {
                let (_, version) = Kind::split(self.review_version);
                let decoded = decoding::check_status(code, &content_type, &body)
                    .and_then(|()| decoding::review(&body, version, cluster.features().release(), request.journal));
                let answer = match decoded {
                    Ok(decoded) => WebhookAnswer(decoded),
                    Err(why) => return CallResult::Failed(format!("failed to call webhook: {why}")),
                };
                match answer.check(review, phase) {
                    Ok(()) => CallResult::Answered(answer),
                    Err(why) => CallResult::Failed(format!("received invalid webhook response: {why}")),
                }
            }
            Reply::Failed(why) => self.call_failed(&why),
            Reply::Unreachable => {
                let name = quote(&self.name);
                request.note(format!("webhook {name} has no stub and no live server, so it counts as unreachable"));
                match self.service().present() {
                    Some(service) => self.call_failed(&format!("service {} not found", quote(service.name()))),
                    None => self.call_failed("connection refused"),
                }
            }
            Reply::NotEvaluated => {
                request.journal.not_evaluated(&self.name);
                CallResult::NotEvaluated
            }
        }
    }

    /// Passes on an answer's warnings and annotations, and refuses the request if it does.
    pub(crate) fn apply_answer(&self, answer: &WebhookAnswer, request: &Request) -> Verdict {
        let response = answer.response();
        for (key, value) in response.audit_annotations().iter() {
            let key = format!("{}/{key}", self.name);
            if names::qualified_name(&key).is_empty() {
                request.annotate(key, value);
            }
        }
        for warning in response.warnings() {
            request.warn(warning);
        }
        if response.allowed() {
            return Ok(());
        }

        let mut status = Status::deserialize(response.status().json()).unwrap_or_default();
        let denied = format!("admission webhook {} denied the request", quote(&self.name));
        status.message = match (status.message.as_str(), status.reason.as_str()) {
            ("", "") => format!("{denied} without explanation"),
            ("", reason) => format!("{denied}: {reason}"),
            (message, _) => format!("{denied}: {message}"),
        };
        status.code = status.code.max(400);
        let causes = status.details.iter().flat_map(|details| &details.causes);
        status.grounds.fields = causes.map(|cause| Location::parse(&cause.field)).collect();
        Err(self.refusal(status, RefusalKind::WebhookDenied))
    }

    /// Lets `failurePolicy` decide about a failed call. `annotation` is the key that marks an ignored one.
    pub(crate) fn fail(&self, why: &str, annotation: String, request: &Request) -> Verdict {
        if self.fails_open {
            request.journal.reason(|| Reason::CallFailureIgnored(why.to_owned()));
            request.annotate(annotation, &self.name);
            return Ok(());
        }
        request.journal.reason(|| Reason::CallFailed);
        if request.creates::<Pod>() && self.service().namespace() == request.namespace {
            request.because(
                "its Service is in this pod's namespace, so it keeps out the pods that would \
                bring it back",
            );
        }
        let status = Status::internal(format_args!("failed calling webhook {}: {why}", quote(&self.name)));
        Err(self.refusal(status, RefusalKind::CallFailed))
    }

    fn call_failed(&self, why: &str) -> CallResult {
        let url = webhook_url(WebhookClientConfig::of(&self.client_config), self.timeout);
        CallResult::Failed(format!("failed to call webhook: Post {}: {why}", quote(&url)))
    }

    fn service(&self) -> ServiceReference<'_> {
        WebhookClientConfig::of(&self.client_config).service()
    }
}

impl WebhookAnswer {
    /// The patch's type and bytes, if it has any.
    pub(crate) fn patch(&self) -> Option<(&str, Vec<u8>)> {
        let bytes = BASE64_STANDARD.decode(self.response().patch()).ok().filter(|bytes| !bytes.is_empty())?;
        Some((self.response().patch_type().unwrap_or("JSONPatch"), bytes))
    }

    fn response(&self) -> AdmissionResponse<'_> {
        AdmissionReview::of(&self.0).response()
    }

    /// Only an answer to a v1 review is held to more than having a response.
    fn check(&self, review: &Value, phase: Phase) -> Result<(), String> {
        let own = AdmissionReview::of(&self.0);
        let asked = AdmissionReview::of(review);
        let response = own.response().present().ok_or("webhook response was absent")?;
        if asked.api_version() != "admission.k8s.io/v1" {
            return Ok(());
        }
        if response.uid() != asked.request().uid() {
            return Err(format!(
                "expected response.uid={}, got {}",
                quote(asked.request().uid()),
                quote(response.uid())
            ));
        }
        if (own.api_version(), own.kind()) != (asked.api_version(), asked.kind()) {
            let (group, version) = Kind::split(own.api_version());
            return Err(format!(
                "expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got \
                 {group}/{version}, Kind={}",
                own.kind()
            ));
        }

        let has_patch = !response.patch().is_empty();
        let complaint = match (phase, response.patch_type()) {
            (Phase::Mutating, None) if has_patch => "webhook returned response.patch but not response.patchType",
            (Phase::Mutating, Some(_)) if !has_patch => "webhook returned response.patchType but not response.patch",
            (Phase::Mutating, Some("")) => "webhook returned invalid response.patchType of \"\"",
            (Phase::Validating, _) if has_patch => "validating webhook may not return response.patch",
            (Phase::Validating, Some(_)) => "validating webhook may not return response.patchType",
            _ => return Ok(()),
        };
        Err(complaint.to_owned())
    }
}
