//! Reads a request's body as its kind.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/rest.go`.

use super::scope::RequestScope;
use crate::{FieldValidation, PatchType, api_request::Verb};
use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::{
    Gate, Kind, RefusalKind, Status,
    decode::{DecodeError, Findings, Location},
    go,
    view::{self, metadata, metadata_mut},
};
use serde_json::Value;

/// Why JSON is not an object of its kind.
pub(super) enum Undecodable {
    Value(DecodeError),
    Strict(String),
}

impl std::fmt::Display for Undecodable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Value(error) => error.fmt(f),
            Self::Strict(fields) => write!(f, "strict decoding error: {fields}"),
        }
    }
}

impl RequestScope<'_> {
    /// Decodes and defaults the whole object that a create or an update was sent.
    pub(super) fn read_body(&self, request: &mut Request) -> Verdict {
        let Kind { name, version, .. } = self.served.resource.kind;
        self.decode(request, |why| {
            Status::bad_request(format!("{name} in version \"{version}\" cannot be handled as a {name}: {why}"))
        })
    }

    /// Decodes and defaults the request's object. Each verb has its own words for one that is undecodable.
    pub(super) fn decode(&self, request: &mut Request, refusal: impl FnOnce(Undecodable) -> Status) -> Verdict {
        let resource = &self.served.resource;
        let strategy = self.served.strategy();
        request.changing(Stage::Decoding, "decoding", |request| {
            let Some((object, empties)) = request.object_and_empties() else { return Ok(()) };
            self.check_kind(object)?;
            let mut findings = strategy.decode(object, resource, self.server.features());
            *empties = std::mem::take(&mut findings.empties);
            // These two are converted without JSON in between, which lets a number that is too large wrap around.
            if matches!(self.sent.verb, Verb::Apply | Verb::Patch(PatchType::Strategic)) && resource.schema.is_some() {
                findings.errors.retain(|error| !error.wrap_around(object));
            }
            self.report(findings, refusal)?;
            self.ensure_namespace(object)
        })?;
        request.changing(Stage::Defaulting, "defaulting", |request| {
            if let Some((object, empties)) = request.object_and_empties() {
                strategy.default(object, empties, resource, self.server.features());
            }
            Ok(())
        })
    }

    /// Refuses the first value that did not decode, or else deals with unknown fields as `fieldValidation` asks.
    fn report(&self, findings: Findings, refusal: impl FnOnce(Undecodable) -> Status) -> Verdict {
        let Findings { errors, mut unknown, .. } = findings;
        if let Some(error) = errors.into_iter().min_by_key(|error| (!error.is_fatal(), self.position(&error.at))) {
            let field = error.at.clone();
            return Err(undecodable(refusal(Undecodable::Value(error)), vec![field]));
        }
        if unknown.is_empty() || !self.server.features().on(Gate::ServerSideFieldValidation) {
            return Ok(());
        }

        unknown.sort_by_cached_key(|at| self.position(at));
        let complaints = unknown.iter().map(|at| format!("unknown field {}", go::quote(&at.to_string())));
        match self.sent.field_validation.unwrap_or_default() {
            FieldValidation::Ignore => {}
            FieldValidation::Warn => {
                for complaint in complaints {
                    self.journal.warn(complaint);
                }
            }
            FieldValidation::Strict => {
                let status = refusal(Undecodable::Strict(go::join(complaints, ", ")));
                return Err(undecodable(status, unknown));
            }
        }
        Ok(())
    }

    /// Where a field was in the text that was sent. A custom resource is pruned after it is read, in sorted order.
    fn position(&self, at: &Location) -> usize {
        match &self.sent.order {
            Some(order) if self.served.resource.schema.is_some() => order(at),
            _ => 0,
        }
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
        }
        if !name.is_empty() && name != kind.name {
            let wanted = kind.name;
            return Err(Status::bad_request(format!(
                "{name} in version \"{}\" cannot be handled as a {wanted}: it is of another kind",
                kind.version
            )));
        }
        object["apiVersion"] = expected.into();
        object["kind"] = kind.name.into();
        Ok(())
    }

    /// Gives the object the namespace in the URL, unless it names another.
    pub(super) fn ensure_namespace(&self, object: &mut Value) -> Verdict {
        let in_object = metadata(object).namespace();
        let in_url = self.sent.namespace.as_str();
        if in_object == in_url {
            return Ok(());
        }
        if !in_object.is_empty() && !in_url.is_empty() {
            let why = "the namespace of the provided object does not match the namespace sent on the request";
            return Err(Status::bad_request(why));
        }
        metadata_mut(object).namespace().set(in_url);
        Ok(())
    }

    pub(super) fn check_name(&self, request: &Request) -> Verdict {
        let own = metadata(request.view()).name();
        let wanted = &self.sent.name;
        if own == wanted {
            return Ok(());
        }
        if own.is_empty() {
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
