//! PATCH with a JSON, merge or strategic patch.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/patch.go`.

use super::{
    body::Undecodable,
    scope::{Answer, RequestScope},
    update::IfMissing,
};
use crate::{PatchType, limits::too_large};
use kadmit_admission::{Cluster, Stage, Verdict};
use kadmit_api::{
    Kind, Status,
    decode::{DecodeError, DecodeErrorKind},
    field::Errors,
    go,
    schema::FieldType,
};
use kadmit_patch::{JsonPatchError, StrategicPatchError};
use serde_json::Value;

const OPERATIONS_LIMIT: usize = 10_000;

impl RequestScope<'_> {
    pub(super) fn patch(&self, patch_type: PatchType, patch: &Value) -> Answer {
        if patch_type == PatchType::Strategic && self.served.definition().is_some() {
            let accepted = "application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml";
            let message =
                format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
            return Err(Status::new(415, "UnsupportedMediaType", message));
        }
        self.journal.patch_body(patch);
        self.guaranteed_update(IfMissing::Fail, &|request, old| {
            request.object = old.cloned();
            request.changing(Stage::Patch, "patch", |request| match request.object_mut() {
                Some(object) => self.apply_patch(patch_type, object, patch),
                None => Ok(()),
            })?;

            // The server quotes a strategic patch itself, and of any other what it made of the object.
            if patch_type == PatchType::Strategic {
                self.decode(request, |why| match why {
                    Undecodable::Value(error) => self.invalid_patch(&go::plain(patch), unconvertible(error)),
                    why => self.invalid_patch(&go::plain(patch), why),
                })?;
            } else {
                let patched = request.object.clone().unwrap_or_default();
                self.decode(request, |why| self.invalid_patch(&go::json(&patched), why))?;
            }
            self.record_ownership(request, old)?;
            self.check_name(request)
        })
    }

    fn apply_patch(&self, patch_type: PatchType, object: &mut Value, patch: &Value) -> Verdict {
        if patch_type == PatchType::Json {
            return self.apply_json_patch(object, patch);
        }
        if !patch.is_object() {
            return Err(Status::bad_request("error decoding patch: it is not a JSON object"));
        }
        if patch_type == PatchType::Strategic
            && let Some(schema) = self.served.resource.schema
        {
            return kadmit_patch::strategic(object, patch, schema, self.server.release()).map_err(
                |error| match error {
                    StrategicPatchError::MalformedDirective(_) => Status::bad_request(error.to_string()),
                    StrategicPatchError::Failed(why) => Status::bare(why),
                },
            );
        }
        kadmit_patch::merge(object, patch);
        Ok(())
    }

    fn apply_json_patch(&self, object: &mut Value, patch: &Value) -> Verdict {
        let count = patch.as_array().map_or(0, Vec::len);
        if count > OPERATIONS_LIMIT {
            let why = format!("The allowed maximum operations in a JSON patch is {OPERATIONS_LIMIT}, got {count}");
            return Err(too_large(why));
        }
        match kadmit_patch::json(object, patch) {
            Ok(()) => Ok(()),
            Err(JsonPatchError::Undecodable(why)) => {
                let why = why.message("[]handlers.jsonPatchOp", "handlers.jsonPatchOp");
                Err(Status::bad_request(format!("error decoding patch: {why}")))
            }
            Err(JsonPatchError::TestFailed(why) | JsonPatchError::Failed(why)) => {
                self.journal.because(why);
                let message = "the server rejected our request due to an error in our request";
                Err(Status::new(422, "Invalid", message).about("", ""))
            }
        }
    }

    fn invalid_patch(&self, shown: &str, why: impl ToString) -> Status {
        let mut errors = Errors::default();
        errors.invalid("patch", shown, why.to_string());
        Status::invalid(&Kind { group: "", version: "", name: "" }, "", &errors, self.server.features())
    }
}

/// The result of a strategic patch or an apply is converted without JSON in between, and the converter has its own
/// words.
pub(super) fn unconvertible(error: DecodeError) -> String {
    let found = match &error.kind {
        _ if error.is_fatal() => return error.out_of_context().to_string(),
        DecodeErrorKind::NotBase64(_) => return format!("error decoding from json: {error}"),
        DecodeErrorKind::WrongType(Value::Bool(_)) => "bool",
        DecodeErrorKind::WrongType(Value::Number(number)) if number.is_i64() => "int64",
        DecodeErrorKind::WrongType(Value::Number(_)) | DecodeErrorKind::WrongNumber(_) => "float64",
        DecodeErrorKind::WrongType(Value::String(_)) => "string",
        DecodeErrorKind::WrongType(Value::Array(_)) => "slice",
        DecodeErrorKind::WrongType(_) => "map",
        _ => return error.to_string(),
    };
    match (error.wanted, found) {
        (FieldType::List(_), _) => format!("cannot restore slice from {found}"),
        (FieldType::Map(_), _) => format!("cannot restore map from {found}"),
        (FieldType::Struct(_), _) => format!("cannot restore struct from: {found}"),
        (_, "slice" | "map" | "bool") | (FieldType::Bool | FieldType::Int32 | FieldType::Int64, "string") => {
            format!("unrecognized type: {}", error.go_type)
        }
        _ => format!("cannot convert {found} to {}", error.go_type),
    }
}
