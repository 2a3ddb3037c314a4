//! What a list or a watch asks for besides its selectors: the version to read at, and the page.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/apis/meta/internalversion/validation`.

use crate::{api::Api, http_request::HttpRequest, respond};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use kadmit_admission::Cluster;
use kadmit_api::{Status, field::Errors, go};
use kadmit_store::Key;
use serde_json::json;

const MATCH: &str = "resourceVersionMatch";

/// One page of a list.
pub(crate) struct ListPage {
    /// The moment that it shows.
    pub(crate) revision: u64,
    /// The last key of the page before.
    pub(crate) after: Option<Key>,
    pub(crate) limit: usize,
}

impl ListPage {
    pub(crate) fn asked_by(api: &Api, http: &HttpRequest) -> Result<Self, Status> {
        let limit = match http.integer("limit")? {
            // The real server answers this from its cache, all at once.
            _ if http.parameter("resourceVersion") == Some("0") && http.parameter("continue").is_none() => usize::MAX,
            Some(limit @ 1..) => usize::try_from(limit).unwrap_or(usize::MAX),
            _ => usize::MAX,
        };
        respond::check_options("ListOptions", &list_errors(http), api.server.features())?;
        let asked = asked_revision(http)
            .map_err(|status| Status::bad_request(format!("invalid resource version: {}", status.message)))?;

        let Some(token) = http.parameter("continue") else {
            let current = current_revision(api, asked)?;
            // So it was before there was a way to say so.
            let implies_exact = http.parameter(MATCH).is_none() && limit != usize::MAX;
            let is_exact = implies_exact || http.parameter(MATCH) == Some("Exact");
            let revision = if is_exact { asked.unwrap_or(current) } else { current };
            return Ok(Self { revision, after: None, limit });
        };
        if asked.is_some() {
            return Err(Status::bad_request("specifying resource version is not allowed when using continue"));
        }
        let json = BASE64.decode(token).unwrap_or_default();
        let Ok((revision, after)) = serde_json::from_slice(&json) else {
            return Err(Status::bad_request("invalid continue token: continue key is not valid"));
        };
        Ok(Self { revision, after, limit })
    }

    /// The `continue` with which a client asks for the next page, if this one ends at that key.
    pub(crate) fn continue_token(&self, last: &Key) -> String {
        BASE64.encode(json!([self.revision, last]).to_string())
    }
}

fn list_errors(http: &HttpRequest) -> Errors {
    let mut errors = Errors::default();
    if let Some(wanted) = http.parameter(MATCH) {
        let version = http.parameter("resourceVersion");
        if version.is_none() {
            errors.forbidden(MATCH, "resourceVersionMatch is forbidden unless resourceVersion is provided");
        }
        forbid_continue(http, &mut errors);
        if !matches!(wanted, "Exact" | "NotOlderThan") {
            errors.not_supported(MATCH, wanted, &["Exact", "NotOlderThan", ""]);
        }
        if wanted == "Exact" && version == Some("0") {
            errors.forbidden(MATCH, "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"");
        }
    }
    if http.boolean("sendInitialEvents").is_some() {
        errors.forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list");
    }
    errors
}

fn forbid_continue(http: &HttpRequest, errors: &mut Errors) {
    if http.parameter("continue").is_some() {
        errors.forbidden(MATCH, "resourceVersionMatch is forbidden when continue is provided");
    }
}

pub(crate) fn check_watch(api: &Api, http: &HttpRequest) -> Result<(), Status> {
    let mut errors = Errors::default();
    let has_initial_events = http.boolean("sendInitialEvents").is_some();
    if has_initial_events && http.parameter(MATCH) != Some("NotOlderThan") {
        errors.forbidden(MATCH, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan");
    }
    if let Some(wanted) = http.parameter(MATCH) {
        if !has_initial_events {
            errors.forbidden(MATCH, "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
        }
        if wanted != "NotOlderThan" {
            errors.not_supported(MATCH, wanted, &["NotOlderThan"]);
        }
        forbid_continue(http, &mut errors);
    }
    respond::check_options("ListOptions", &errors, api.server.features())
}

/// The `resourceVersion` of a request; none if any will do.
pub(crate) fn asked_revision(http: &HttpRequest) -> Result<Option<u64>, Status> {
    let Some(text) = http.parameter("resourceVersion") else { return Ok(None) };
    match text.parse() {
        Ok(0) => Ok(None),
        Ok(revision) => Ok(Some(revision)),
        Err(_) => {
            let text = go::quote(text);
            let why = format!("strconv.ParseUint: parsing {text}: invalid syntax");
            Err(Status::bare(format!("resourceVersion: Invalid value: {text}: {why}")))
        }
    }
}

/// The store's revision, unless it is older than the client will take.
pub(crate) fn current_revision(api: &Api, at_least: Option<u64>) -> Result<u64, Status> {
    let current = api.server.store().revision();
    let asked = at_least.unwrap_or_default();
    if asked <= current {
        return Ok(current);
    }
    let message = format!("Timeout: Too large resource version: {asked}, current: {current}");
    let mut status = Status::new(504, "Timeout", message);
    status.details.get_or_insert_default().retry_after_seconds = Some(1);
    Err(status.with_cause("ResourceVersionTooLarge", "Too large resource version", ""))
}
