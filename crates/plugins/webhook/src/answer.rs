//! What a webhook's reply means.

use crate::{decoding, webhook::Webhook};
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Cluster, Phase, Reason, Reply, Request, Verdict};
use kadmit_api::{
    Kind, Object, RefusalKind, Status, View,
    decode::Location,
    go::quote,
    names,
    views::{
        admission_v1::{AdmissionResponse, AdmissionReview},
        core_v1::Pod,
    },
};
use serde::Deserialize;
use serde_json::Value;
use std::time::Duration;

/// How a call ended, and when.
pub(crate) struct Ending {
    pub(crate) after: Duration,
    pub(crate) outcome: Outcome,
}

pub(crate) enum Outcome {
    /// With a well-formed review.
    Answered(Answer),
    /// Badly, so that `failurePolicy` decides.
    Failed(String),
    /// Without being made.
    NotEvaluated,
}

pub(crate) struct Answer(Value);

impl Webhook {
    /// Reads a reply as the server's HTTP client would, and notes that the call was made.
    pub(crate) fn read(
        &self,
        reply: Reply,
        review: Object,
        phase: Phase,
        request: &Request,
        cluster: &dyn Cluster,
    ) -> Ending {
        if !matches!(reply, Reply::Unreachable | Reply::NotEvaluated) {
            request.journal.called(&self.name, phase, review.clone());
        }
        let transport =
            |why: &str| Outcome::Failed(format!("failed to call webhook: Post {}: {why}", quote(&self.url())));
        let (after, outcome) = match reply {
            Reply::Answered { after, .. } if after >= self.timeout => {
                (self.timeout, transport("context deadline exceeded"))
            }
            Reply::Answered { body, after, .. } if body.len() > Reply::LIMIT => (after, transport(&Reply::too_large())),
            Reply::Answered { code, content_type, body, after } => {
                let version = Kind::split(self.review_version).1;
                let release = cluster.features().release();
                let decoded = decoding::failure(code, &content_type, &body)
                    .map_or_else(|| decoding::review(&body, version, release, request.journal), Err);
                let answer = decoded.map(Answer).map_err(|why| format!("failed to call webhook: {why}"));
                let checked = answer.and_then(|answer| match answer.check(&review, phase) {
                    Ok(()) => Ok(answer),
                    Err(why) => Err(format!("received invalid webhook response: {why}")),
                });
                (after, checked.map_or_else(Outcome::Failed, Outcome::Answered))
            }
            Reply::Failed(why) => (Duration::ZERO, transport(&why)),
            Reply::Unreachable => {
                request.journal.note(format!(
                    "webhook {} has no stub and no live server, so it counts as unreachable",
                    quote(&self.name)
                ));
                let service = self.client_config["service"]["name"].as_str();
                (
                    Duration::ZERO,
                    transport(
                        &service.map_or("connection refused".to_owned(), |name| {
                            format!("service {} not found", quote(name))
                        }),
                    ),
                )
            }
            Reply::NotEvaluated => {
                request.journal.not_evaluated(&self.name);
                (Duration::ZERO, Outcome::NotEvaluated)
            }
        };
        Ending { after, outcome }
    }

    /// Passes on an answer's warnings and annotations, and refuses the request if it does.
    pub(crate) fn heed(&self, answer: &Answer, request: &Request) -> Verdict {
        let response = answer.response();
        for (key, value) in response.audit_annotations().iter() {
            let key = format!("{}/{key}", self.name);
            if names::qualified_name(&key).is_empty() {
                request.annotate(key, value);
            }
        }
        response.warnings().iter().for_each(|warning| request.warn(warning));
        if response.allowed() {
            return Ok(());
        }
        let mut status = Status::deserialize(response.status().json()).unwrap_or_default();
        let explanation = [&status.message, &status.reason].into_iter().find(|text| !text.is_empty());
        let ending = explanation.map_or(" without explanation".to_owned(), |text| format!(": {text}"));
        status.message = format!("admission webhook {} denied the request{ending}", quote(&self.name));
        status.code = status.code.max(400);
        let causes = status.details.iter().flat_map(|details| &details.causes);
        status.grounds.fields = causes.map(|cause| Location::parse(&cause.field)).collect();
        Err(self.refusal(status, RefusalKind::WebhookDenied))
    }

    /// Lets `failurePolicy` decide about a failed call. `annotation` is the key that marks an ignored one.
    pub(crate) fn fail(&self, why: &str, annotation: String, request: &Request) -> Verdict {
        if !self.fails_open {
            request.journal.reason(|| Reason::CallFailed);
            if request.creating::<Pod>().is_some() && self.client_config["service"]["namespace"] == *request.namespace {
                request.because(
                    "its Service is in this pod's namespace, so it keeps out the pods that would bring it back",
                );
            }
            let status = Status::internal(format_args!("failed calling webhook {}: {why}", quote(&self.name)));
            return Err(self.refusal(status, RefusalKind::CallFailed));
        }
        request.journal.reason(|| Reason::CallFailureIgnored(why.to_owned()));
        request.annotate(annotation, &self.name);
        Ok(())
    }

    fn url(&self) -> String {
        let service = &self.client_config["service"];
        let text = |key: &str| service[key].as_str().unwrap_or_default();
        let of_service = || {
            let path = service["path"].as_str().unwrap_or("/");
            format!("https://{}.{}.svc:{}{path}", text("name"), text("namespace"), service["port"])
        };
        format!(
            "{}?timeout={}s",
            self.client_config["url"].as_str().map_or_else(of_service, String::from),
            self.timeout.as_secs()
        )
    }
}

impl Answer {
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
                "expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got {group}/{version}, Kind={}",
                own.kind()
            ));
        }
        Err(match (phase, !response.patch().is_empty(), response.patch_type()) {
            (Phase::Mutating, true, None) => "webhook returned response.patch but not response.patchType",
            (Phase::Mutating, false, Some(_)) => "webhook returned response.patchType but not response.patch",
            (Phase::Mutating, true, Some("")) => "webhook returned invalid response.patchType of \"\"",
            (Phase::Validating, true, _) => "validating webhook may not return response.patch",
            (Phase::Validating, false, Some(_)) => "validating webhook may not return response.patchType",
            _ => return Ok(()),
        }
        .to_owned())
    }
}
