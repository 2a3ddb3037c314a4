//! Turns a written reply into what a webhook would send.

use crate::{
    format::{HttpCode, StubReply},
    partial::{EmptyMap, entries_match},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Call, Reply};
use kadmit_api::view::{self, List, read};
use kadmit_patch::JsonPatchError;
use serde_json::{Value, json};

/// What a webhook is asked about: the `request` of an AdmissionReview or a ConversionReview, or an ImageReview's
/// `spec`.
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
        match view::kind(asked) {
            "ImageReview" => review["status"] = self.image_review_status(),
            "ConversionReview" => review["response"] = self.conversion_response(review_request(asked), uid),
            _ => review["response"] = self.admission_response(uid),
        }
        review
    }

    fn conversion_response(&self, request: &Value, uid: &str) -> Value {
        let failure = |message: &str| json!({"uid": uid, "result": {"status": "Failure", "message": message}});
        if self.allowed == Some(false) {
            return failure(self.message());
        }
        let mut objects = read::<List<&Value>>(request, "objects").items().to_vec();
        for object in &mut objects {
            object["apiVersion"] = read::<&str>(request, "desiredAPIVersion").into();
            match self.convert(object) {
                Ok(()) => {}
                Err(JsonPatchError::Undecodable(_)) => return failure("the stub's patch is no list of operations"),
                Err(JsonPatchError::Failed(why) | JsonPatchError::TestFailed(why)) => {
                    return failure(&format!("the stub's patch does not apply: {why}"));
                }
            }
        }
        json!({"uid": uid, "result": {"status": "Success"}, "convertedObjects": objects})
    }

    /// The server also converts parts of objects, so an operation on a field that is absent is skipped.
    fn convert(&self, object: &mut Value) -> Result<(), JsonPatchError> {
        let Some(patch) = &self.patch else { return Ok(()) };
        let Some(operations) = patch.as_array() else { return kadmit_patch::json(object, patch) };
        for operation in operations {
            let needed = match read(operation, "op") {
                "move" | "copy" => read(operation, "from"),
                "remove" | "replace" => read(operation, "path"),
                _ => "",
            };
            if object.pointer(needed).is_some() {
                kadmit_patch::json(object, &json!([operation]))?;
            }
        }
        Ok(())
    }

    fn message(&self) -> &str {
        self.status.as_ref().and_then(|status| status.get("message")?.as_str()).unwrap_or_default()
    }

    fn image_review_status(&self) -> Value {
        json!({
            "allowed": self.allowed.unwrap_or(true),
            "reason": self.message(),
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
