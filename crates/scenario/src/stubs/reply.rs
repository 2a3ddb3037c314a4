//! Turns a written reply into what a webhook would send.

use crate::{
    format::{HttpCode, StubReply},
    partial::{EmptyMap, entries_match},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Call, Reply};
use kadmit_api::view::read;
use serde_json::{Value, json};

/// What a webhook is asked about: an AdmissionReview's `request`, or an ImageReview's `spec`.
pub fn review_request(review: &Value) -> &Value {
    review.get("request").unwrap_or(&review["spec"])
}

impl StubReply {
    /// The HTTP answer to a call.
    pub fn answer(&self, call: &Call) -> Reply {
        let uid: &str = read(review_request(call.review), "uid");
        let body = match &self.raw {
            Some(raw) => raw.clone(),
            None => self.review(call.review, uid).to_string(),
        };
        Reply::Answered {
            code: self.http_status.map_or(200, |HttpCode(code)| code),
            content_type: "application/json".to_owned(),
            body: body.replace("${uid}", uid).into_bytes(),
            after: self.delay_seconds.unwrap_or_default().0,
        }
    }

    pub(crate) fn applies_to(&self, request: &Value) -> bool {
        let holds = |condition| entries_match(condition, request, EmptyMap::AnyMapOrNone);
        self.when.as_ref().is_none_or(holds) && !self.unless.as_ref().is_some_and(holds)
    }

    /// The review that a well-made webhook sends back.
    fn review(&self, asked: &Value, uid: &str) -> Value {
        let mut review = json!({"apiVersion": asked["apiVersion"], "kind": asked["kind"]});
        if asked["kind"] == "ImageReview" {
            review["status"] = self.image_review_status();
        } else {
            review["response"] = self.admission_response(uid);
        }
        review
    }

    fn image_review_status(&self) -> Value {
        let message = self.status.as_ref().and_then(|status| status.get("message"));
        json!({
            "allowed": self.allowed.unwrap_or(true),
            "reason": message.and_then(Value::as_str).unwrap_or_default(),
            "auditAnnotations": self.audit_annotations,
        })
    }

    fn admission_response(&self, uid: &str) -> Value {
        let mut response = json!({"uid": uid, "allowed": self.allowed.unwrap_or(true)});
        if let Some(status) = &self.status {
            response["status"] = json!(status);
        }
        if let Some(warnings) = &self.warnings {
            response["warnings"] = json!(warnings);
        }
        if let Some(annotations) = &self.audit_annotations {
            response["auditAnnotations"] = json!(annotations);
        }
        if let Some(patch) = &self.patch {
            response["patchType"] = "JSONPatch".into();
            response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
        }
        response
    }
}
