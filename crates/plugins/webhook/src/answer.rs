//! What a webhook's reply means.

use crate::webhook::Webhook;
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Cluster, Phase, Reply, Request, Verdict};
use kadmit_api::{
    Kind, Object, Status, View, decode,
    go::quote,
    names,
    schema::Struct,
    views::admission_v1::{AdmissionResponse, AdmissionReview},
};
use serde::Deserialize;
use serde_json::Value;
use std::time::Duration;

const TYPE_META: &str =
    r#"struct { APIVersion string "json:\"apiVersion,omitempty\""; Kind string "json:\"kind,omitempty\"" }"#;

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
                let answer =
                    parse(code, &content_type, &body, cluster).map_err(|why| format!("failed to call webhook: {why}"));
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
        Err(status)
    }

    /// Lets `failurePolicy` decide about a failed call. `annotation` is the key that marks an ignored one.
    pub(crate) fn fail(&self, why: &str, annotation: String, request: &Request) -> Verdict {
        if !self.fails_open {
            request.because("the call failed, and failurePolicy is Fail");
            return Err(Status::internal(format_args!("failed calling webhook {}: {why}", quote(&self.name))));
        }
        request.because(format_args!("the call failed, and failurePolicy is Ignore: {why}"));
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
        let (own, asked) = (AdmissionReview::of(&self.0), AdmissionReview::of(review));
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

fn parse(code: u16, content_type: &str, body: &[u8], cluster: &dyn Cluster) -> Result<Answer, String> {
    let parsed = kadmit_api::go_json::from_slice(body);
    if let Some(status) = parsed.as_ref().ok().filter(|it| it["kind"] == "Status" && it["status"] == "Failure") {
        return Err(status["message"].as_str().unwrap_or_default().to_owned());
    } else if !(200..=206).contains(&code) {
        let is_text = content_type.is_empty() || content_type.starts_with("text/");
        return Err(http_error(
            code,
            if is_text { String::from_utf8_lossy(&body[..body.len().min(2048)]) } else { "unknown".into() }.trim(),
        ));
    } else if body.is_empty() {
        return Err(format!("0-length response with status code: {code} and content type: {content_type}"));
    }
    // The server tries YAML after JSON, and to YAML most other text is one string.
    let found = match parsed {
        Ok(mut review @ Value::Object(_)) => {
            let schema = Struct::named("admission/v1.AdmissionReview").expect("the table has it");
            let findings = decode::decode(&mut review, schema, cluster.features().release());
            return findings.faults.first().map_or(Ok(Answer(review)), |fault| Err(fault.to_string()));
        }
        Ok(Value::Null) => return Ok(Answer(Value::Null)),
        Ok(Value::Array(_)) => "array",
        Ok(Value::Number(_)) => "number",
        Ok(Value::Bool(_)) => "bool",
        Err(error) if body.trim_ascii_start().starts_with(b"{") => {
            let why = if error.is_eof() { "unexpected end of JSON input".to_owned() } else { error.to_string() };
            return Err(format!("couldn't get version/kind; json parse error: {why}"));
        }
        _ => "string",
    };
    Err(format!(
        "couldn't get version/kind; json parse error: json: cannot unmarshal {found} into Go value of type {TYPE_META}"
    ))
}

fn http_error(code: u16, text: &str) -> String {
    match code {
        400 => "the server rejected our request for an unknown reason".to_owned(),
        401 => "the server has asked for the client to provide credentials".to_owned(),
        403 | 415 => text.to_owned(),
        404 => "the server could not find the requested resource".to_owned(),
        405 => "the server does not allow this method on the requested resource".to_owned(),
        406 if text.is_empty() || text == "unknown" => {
            "the server was unable to respond with a content type that the client supports".to_owned()
        }
        406 => text.to_owned(),
        409 => "the server reported a conflict".to_owned(),
        422 => "the server rejected our request due to an error in our request".to_owned(),
        429 => "the server has received too many requests and has asked us to try again later".to_owned(),
        503 => "the server is currently unable to handle the request".to_owned(),
        504 => {
            "the server was unable to return a response in the time allotted, but may still be processing the request"
                .to_owned()
        }
        500.. => format!("an error on the server ({}) has prevented the request from succeeding", quote(text)),
        _ => format!("the server responded with the status code {code} but did not return more information"),
    }
}
