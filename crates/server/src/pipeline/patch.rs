//! PATCH with a JSON, merge or strategic patch.

use super::{
    Answer, Exchange,
    body::{Undecodable, too_large},
};
use crate::PatchType;
use kadmit_admission::{Internals, Stage, Verdict};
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

impl Exchange<'_> {
    pub(super) fn patch(&self, patch_type: PatchType, patch: &Value) -> Answer {
        if patch_type == PatchType::Strategic && self.served.definition().is_some() {
            let accepted = "application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml";
            let message =
                format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
            return Err(Status::new(415, "UnsupportedMediaType", message));
        }
        self.until_stored(false, |request, old| {
            request.object = old.cloned();
            request.changing(Stage::Patch, "patch", |request| {
                request.object_mut().map_or(Ok(()), |it| self.edit(patch_type, it, patch))
            })?;
            let patched = request.object.clone().filter(|_| patch_type != PatchType::Strategic);
            self.decode(request, |why| match (&patched, why) {
                (Some(patched), why) => self.invalid_patch(&go::json(patched), why),
                (None, Undecodable::Value(fault)) => self.invalid_patch(&go::plain(patch), unconvertible(fault)),
                (None, why) => self.invalid_patch(&go::plain(patch), why),
            })?;
            self.record_update(request, old)?;
            self.check_name(request)
        })
    }

    fn edit(&self, patch_type: PatchType, object: &mut Value, patch: &Value) -> Verdict {
        let count = patch.as_array().map_or(0, Vec::len);
        match (patch_type, self.served.resource.schema) {
            (PatchType::Json, _) if count > OPERATIONS_LIMIT => Err(too_large(format_args!(
                "The allowed maximum operations in a JSON patch is {OPERATIONS_LIMIT}, got {count}"
            ))),
            (PatchType::Json, _) => kadmit_patch::json(object, patch).map_err(|error| match error {
                JsonPatchError::Undecodable(why) => {
                    let own = why.message("[]handlers.jsonPatchOp", "handlers.jsonPatchOp");
                    Status::bad_request(format!("error decoding patch: {own}"))
                }
                JsonPatchError::TestFailed(why) | JsonPatchError::Failed(why) => {
                    self.journal.because(why);
                    Status::new(422, "Invalid", "the server rejected our request due to an error in our request")
                        .about("", "")
                }
            }),
            _ if !patch.is_object() => Err(Status::bad_request("error decoding patch: it is not a JSON object")),
            (PatchType::Strategic, Some(schema)) => {
                kadmit_patch::strategic(object, patch, schema, self.server.features().release()).map_err(|error| {
                    match error {
                        StrategicPatchError::MalformedDirective(_) => Status::bad_request(error.to_string()),
                        StrategicPatchError::Failed(why) => Status::bare(why),
                    }
                })
            }
            _ => {
                kadmit_patch::merge(object, patch);
                Ok(())
            }
        }
    }

    fn invalid_patch(&self, shown: &str, why: impl ToString) -> Status {
        let mut errors = Errors::default();
        errors.invalid("patch", shown, why.to_string());
        Status::invalid(&Kind { group: "", version: "", name: "" }, "", &errors, self.server.features())
    }
}

/// The result of a strategic patch or an apply is converted without JSON in between, and the converter has its own words.
pub(super) fn unconvertible(fault: DecodeError) -> String {
    let found = match &fault.kind {
        _ if fault.is_fatal() => return fault.out_of_context().to_string(),
        DecodeErrorKind::NotBase64(_) => return format!("error decoding from json: {fault}"),
        DecodeErrorKind::WrongType(Value::Bool(_)) => "bool",
        DecodeErrorKind::WrongType(Value::Number(number)) if number.is_i64() => "int64",
        DecodeErrorKind::WrongType(Value::Number(_)) | DecodeErrorKind::WrongNumber(_) => "float64",
        DecodeErrorKind::WrongType(Value::String(_)) => "string",
        DecodeErrorKind::WrongType(Value::Array(_)) => "slice",
        DecodeErrorKind::WrongType(_) => "map",
        _ => return fault.to_string(),
    };
    match (fault.wanted, found) {
        (FieldType::List(_), _) => format!("cannot restore slice from {found}"),
        (FieldType::Map(_), _) => format!("cannot restore map from {found}"),
        (FieldType::Struct(_), _) => format!("cannot restore struct from: {found}"),
        (_, "slice" | "map" | "bool") | (FieldType::Bool | FieldType::Int32 | FieldType::Int64, "string") => {
            format!("unrecognized type: {}", fault.go_type)
        }
        _ => format!("cannot convert {found} to {}", fault.go_type),
    }
}
