//! Reads a request's body as its kind, within the server's limits.

use super::Exchange;
use crate::{FieldValidation, PatchType, api_request::Verb};
use kadmit_admission::{Internals, Request, Stage, Verdict};
use kadmit_api::{
    Gate, Kind, RefusalKind, Status,
    decode::{DecodeError, Location},
    go,
    go_json::{self, NESTING_LIMIT},
    view::{self, metadata, metadata_mut},
};
use serde_json::Value;

const BODY_LIMIT: usize = 3_145_728;
/// etcd's default limit on one request.
const STORED_LIMIT: usize = 1_572_864;
/// The server lets webhooks and policies grow an object without bound, only to find that it cannot be stored.
const PATCHED_LIMIT: usize = 8 << 20;

/// Why JSON is not an object of its kind.
pub(super) enum Undecodable {
    Value(DecodeError),
    Strict(String),
}

impl std::fmt::Display for Undecodable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Value(fault) => fault.fmt(f),
            Self::Strict(fields) => write!(f, "strict decoding error: {fields}"),
        }
    }
}

impl Exchange<'_> {
    /// Decodes and defaults the whole object that a create or an update was sent.
    pub(crate) fn read_body(&self, request: &mut Request) -> Verdict {
        let Kind { name, version, .. } = self.served.resource.kind;
        self.decode(request, |why| {
            Status::bad_request(format!("{name} in version \"{version}\" cannot be handled as a {name}: {why}"))
        })
    }

    pub(super) fn decode(&self, request: &mut Request, refusal: impl FnOnce(Undecodable) -> Status) -> Verdict {
        let resource = &self.served.resource;
        let strategy = self.served.strategy();
        let features = self.server.features();
        request.changing(Stage::Decoding, "decoding", |request| {
            let Some((object, empties)) = request.object_and_empties() else { return Ok(()) };
            self.check_kind(object)?;
            let mut findings = strategy.decode(object, resource, features);
            *empties = findings.empties;
            if matches!(self.sent.verb, Verb::Apply | Verb::Patch(PatchType::Strategic)) && resource.schema.is_some() {
                findings.errors.retain(|fault| !fault.wrap_around(object));
            }
            // A custom resource is pruned after it is read, in sorted order.
            let position = |at: &Location| {
                self.sent.order.as_ref().filter(|_| resource.schema.is_some()).map_or(0, |order| order(at))
            };
            if let Some(fault) =
                findings.errors.into_iter().min_by_key(|fault| (!fault.is_fatal(), position(&fault.at)))
            {
                let field = fault.at.clone();
                return Err(undecodable(refusal(Undecodable::Value(fault)), vec![field]));
            }
            findings.unknown.sort_by_cached_key(position);
            let unknown = findings.unknown.iter().map(|at| format!("unknown field {}", go::quote(&at.to_string())));
            match self.sent.field_validation.unwrap_or_default() {
                _ if !features.on(Gate::ServerSideFieldValidation) => {}
                FieldValidation::Strict if !findings.unknown.is_empty() => {
                    let status = refusal(Undecodable::Strict(go::join(unknown, ", ")));
                    return Err(undecodable(status, findings.unknown));
                }
                FieldValidation::Warn => unknown.for_each(|warning| self.journal.warn(warning)),
                _ => {}
            }
            self.settle_namespace(object)
        })?;
        request.changing(Stage::Defaulting, "defaulting", |request| {
            if let Some((object, empties)) = request.object_and_empties() {
                strategy.default(object, empties, resource, features);
            }
            Ok(())
        })
    }

    /// A body that does not say what it is takes the endpoint's kind.
    fn check_kind(&self, object: &mut Value) -> Verdict {
        let kind = &self.served.resource.kind;
        if !object.is_object() {
            return Err(Status::bad_request(format!(
                "the object provided is unrecognized (must be of type {}): it is not a JSON object",
                kind.name
            )));
        }
        let version = view::read::<&str>(object, "apiVersion");
        let name = view::read::<&str>(object, "kind");
        if (Kind::split(version), name) == ((kind.group, kind.version), kind.name) {
            return Ok(());
        }
        let expected = kind.api_version();
        // The Eviction of policy/v1beta1 is still accepted.
        if !version.is_empty() && version != expected && kind.name != "Eviction" {
            return Err(Status::bad_request(format!(
                "the API version in the data ({version}) does not match the expected API version ({expected})"
            )));
        } else if !name.is_empty() && name != kind.name {
            let wanted = kind.name;
            return Err(Status::bad_request(format!(
                "{name} in version \"{}\" cannot be handled as a {wanted}: it is of another kind",
                kind.version
            )));
        }
        (object["apiVersion"], object["kind"]) = (expected.into(), kind.name.into());
        Ok(())
    }

    /// Gives the object the namespace in the URL, unless it names another.
    pub(super) fn settle_namespace(&self, object: &mut Value) -> Verdict {
        match (metadata(object).namespace(), self.sent.namespace.as_str()) {
            (own, wanted) if own == wanted => {}
            ("", wanted) | (_, wanted @ "") => metadata_mut(object).namespace().set(wanted),
            _ => {
                return Err(Status::bad_request(
                    "the namespace of the provided object does not match the namespace sent on the request",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn check_name(&self, request: &Request) -> Verdict {
        let own = metadata(request.view()).name();
        let wanted = &self.sent.name;
        if own == wanted {
            return Ok(());
        } else if own.is_empty() {
            return Err(Status::bad_request(format!(
                "the name of the object ({wanted} based on URL) was undeterminable: name must be provided"
            )));
        }
        Err(Status::bad_request(format!(
            "the name of the object ({own}) does not match the name on the URL ({wanted})"
        )))
    }
}

fn undecodable(mut status: Status, fields: Vec<Location>) -> Status {
    status.grounds.fields = fields;
    status.with_kind(RefusalKind::Undecodable)
}

pub(super) fn check_size(body: &Value) -> Verdict {
    match printed_size(body, 0) {
        None => Err(Status::bad_request(format!(
            "the body is nested more than {NESTING_LIMIT} levels deep, which is kadmit's limit"
        ))),
        Some(size) if size > BODY_LIMIT => Err(too_large(format_args!("limit is {BODY_LIMIT}"))),
        Some(size) => {
            go_json::check_path_bytes(body, size).map_err(|why| Status::bad_request(format!("the body {why}")))
        }
    }
}

pub(crate) fn check_patched_size(object: &Value) -> Result<(), String> {
    match printed_size(object, 0) {
        None => Err(format!("the object is nested more than {NESTING_LIMIT} levels deep, which is kadmit's limit")),
        Some(size) if size > PATCHED_LIMIT => {
            Err(format!("the object is larger than {} MiB, which is kadmit's limit", PATCHED_LIMIT >> 20))
        }
        Some(size) => go_json::check_path_bytes(object, size).map_err(|why| format!("the object {why}")),
    }
}

/// JSON is a little longer than the protobuf that etcd holds, so an object just under the limit may be refused here.
pub(super) fn check_stored_size(object: &Value) -> Verdict {
    let binary = ["binaryData", "data"].into_iter().filter(|key| *key == "binaryData" || object["kind"] == "Secret");
    let saved = binary.filter_map(|key| printed_size(object.get(key)?, 0)).sum::<usize>() / 4;
    let fits = printed_size(object, 0).is_some_and(|size| size - saved <= STORED_LIMIT);
    if fits { Ok(()) } else { Err(Status::bare("etcdserver: request is too large")) }
}

pub(super) fn too_large(why: impl std::fmt::Display) -> Status {
    Status::new(413, "RequestEntityTooLarge", format!("Request entity too large: {why}"))
}

/// About how many bytes of JSON the value takes; none if it is nested too deeply.
fn printed_size(value: &Value, depth: usize) -> Option<usize> {
    match value {
        Value::Array(_) | Value::Object(_) if depth >= NESTING_LIMIT => None,
        Value::Array(items) => items.iter().try_fold(2, |size, item| Some(size + 1 + printed_size(item, depth + 1)?)),
        Value::Object(entries) => {
            entries.iter().try_fold(2, |size, (key, it)| Some(size + key.len() + 4 + printed_size(it, depth + 1)?))
        }
        Value::String(text) => Some(text.len() + 2),
        _ => Some(4),
    }
}
