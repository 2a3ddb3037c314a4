//! The objects of a resource that a request selects: to list, to delete or to watch.

use crate::{
    api::Api,
    call::Call,
    object,
    presentation::Presentation,
    reply::{self, JSON, Reply},
    route::Route,
    selectors::{FieldSelector, LabelSelector},
    sent::{Sent, Verb},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use kadmit_admission::Internals;
use kadmit_api::{Access, Object, Status, field::Errors, go, view::metadata};
use kadmit_server::Served;
use kadmit_store::{Key, Stored};
use serde_json::json;
use std::{collections::BTreeMap, sync::Arc};

const PAGE_TOO_OLD: &str = "The provided continue parameter is too old to display a consistent list result. You can start a new list without the continue parameter.";

pub(crate) struct Collection {
    pub(crate) served: Arc<Served>,
    pub(crate) presentation: Presentation,
    /// Empty for all.
    namespace: String,
    labels: LabelSelector,
    fields: FieldSelector,
}

impl Collection {
    /// Authorizes the request, and reads its selectors.
    pub(crate) fn open(
        api: &Api,
        call: &Call,
        route: &Route,
        served: &Arc<Served>,
        verb: &str,
    ) -> Result<Self, Status> {
        let fields = FieldSelector::parse(call.parameter("fieldSelector").unwrap_or_default());
        let fields = fields.map(|fields| fields.and_name(route.name));
        // A role that names objects allows a list or a watch of one of them.
        let name = fields.as_ref().ok().and_then(FieldSelector::name).filter(|_| verb != "deletecollection");
        let field_selector = call.parameter("fieldSelector").unwrap_or_default();
        api.server
            .permit(&call.user, &Access { name: name.unwrap_or_default(), field_selector, ..route.access(verb) })?;
        if !served.resource.verbs.contains(&verb) {
            return Err(reply::no_such_method());
        }
        let labels = LabelSelector::parse(call.parameter("labelSelector").unwrap_or_default());
        Ok(Self {
            served: served.clone(),
            presentation: Presentation::negotiate(call)?,
            namespace: route.namespace.to_owned(),
            labels: labels.map_err(Status::bad_request)?,
            fields: fields.and_then(|fields| fields.of(served)).map_err(Status::bad_request)?,
        })
    }

    pub(crate) fn list(&self, api: &Api, call: &Call) -> Result<Reply, Status> {
        let limit = call.integer("limit")?.and_then(|it| it.try_into().ok()).filter(|it| *it > 0).unwrap_or(usize::MAX);
        let (revision, last) = start_of_page(api, call)?;
        let too_old = |status| if last.is_some() { Status::new(410, "Expired", PAGE_TOO_OLD) } else { status };
        let mut objects = self.objects_at(api, revision).map_err(too_old)?;
        objects.retain(|key, _| last.as_ref().is_none_or(|last| key > last));

        let mut rest = objects.iter();
        let mut page = self.presentation.list(&self.served);
        let mut last = None;
        let selected = rest.by_ref().filter_map(|(key, stored)| Some((key, self.select(api, key, stored)?)));
        for (key, object) in selected.take(limit) {
            page.push(object);
            last = Some(key);
        }
        let mut metadata = json!({"resourceVersion": revision.to_string()});
        if let Some(last) = last.filter(|_| rest.len() > 0) {
            metadata["continue"] = BASE64.encode(json!([revision, last]).to_string()).into();
            if self.labels.is_empty() && self.fields.is_empty() {
                metadata["remainingItemCount"] = rest.len().into();
            }
        }
        Ok(reply::whole(200, JSON, page.finish(metadata)))
    }

    /// Each object goes through the chain by itself, and the first refusal ends it.
    pub(crate) fn delete(&self, api: &Api, call: &Call, route: &Route) -> Result<Reply, Status> {
        let pattern = object::translate(api, call, route, &self.served, Verb::DeleteAmong)?;
        let revision = api.server.store().revision();
        let mut deleted = self.presentation.list(&self.served);
        let mut warnings = Vec::new();
        for object in self.objects_at(api, revision)?.iter().filter_map(|(key, stored)| self.select(api, key, stored)) {
            let response = api.send(Sent { name: metadata(&object).name().to_owned(), ..pattern.clone() });
            for warning in &response.warnings {
                if !warnings.contains(warning) {
                    warnings.push(warning.clone());
                }
            }
            if !response.is_allowed() && response.code != 404 {
                return Ok(reply::with_warnings(reply::json(response.code, &response.body), warnings));
            }
            deleted.push(object);
        }
        let list = deleted.finish(json!({"resourceVersion": revision.to_string()}));
        Ok(reply::with_warnings(reply::whole(200, JSON, list), warnings))
    }

    /// Those of the namespace, before any selector.
    pub(crate) fn objects_at(&self, api: &Api, revision: u64) -> Result<BTreeMap<Key, Stored>, Status> {
        let resource = kadmit_api::storage_key(self.served.resource.qualified);
        api.history.objects_at(api.server.store(), resource, &self.namespace, revision)
    }

    /// The object in the version that was asked for, if it is selected.
    pub(crate) fn select(&self, api: &Api, (namespace, name): &Key, stored: &Stored) -> Option<Object> {
        let is_elsewhere = !self.namespace.is_empty() && **namespace != *self.namespace;
        if is_elsewhere || self.fields.name().is_some_and(|wanted| wanted != &**name) {
            return None;
        }
        let object = self.served.convert(&stored.object(), api.server.features());
        (self.labels.matches(&object) && self.fields.matches(&object)).then_some(object)
    }
}

/// The revision that a list shows, and the last key of the page before.
fn start_of_page(api: &Api, call: &Call) -> Result<(u64, Option<Key>), Status> {
    let asked = revision(call)?;
    let matching = call.parameter("resourceVersionMatch");
    let mut errors = Errors::default();
    let at = "resourceVersionMatch";
    match matching {
        Some(_) if call.parameter("resourceVersion").is_none() => {
            errors.forbidden(at, "resourceVersionMatch is forbidden unless resourceVersion is provided");
        }
        Some("Exact") if asked.is_none() => {
            errors.forbidden(at, "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"");
        }
        Some("Exact" | "NotOlderThan") | None => {}
        Some(other) => errors.not_supported(at, other, &["Exact", "NotOlderThan", ""]),
    }
    if call.switch("sendInitialEvents").is_some() {
        errors.forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list");
    }
    reply::check_options("ListOptions", &errors, api.server.features())?;
    let Some(token) = call.parameter("continue") else {
        let current = current_revision(api, asked)?;
        return Ok((asked.filter(|_| matching == Some("Exact")).unwrap_or(current), None));
    };
    if asked.is_some() {
        return Err(Status::bad_request("specifying resource version is not allowed when using continue"));
    }
    let read = BASE64.decode(token).ok().and_then(|json| serde_json::from_slice(&json).ok());
    read.ok_or_else(|| Status::bad_request("invalid continue token: continue key is not valid"))
}

/// The `resourceVersion` of a request; none if any will do.
pub(crate) fn revision(call: &Call) -> Result<Option<u64>, Status> {
    let Some(text) = call.parameter("resourceVersion") else { return Ok(None) };
    text.parse().map(|revision| Some(revision).filter(|it| *it > 0)).map_err(|_| {
        let text = go::quote(text);
        Status::bare(format!(
            "resourceVersion: Invalid value: {text}: strconv.ParseUint: parsing {text}: invalid syntax"
        ))
    })
}

/// The store's revision, unless it is older than the client will take.
pub(crate) fn current_revision(api: &Api, at_least: Option<u64>) -> Result<u64, Status> {
    let current = api.server.store().revision();
    let Some(asked) = at_least.filter(|asked| *asked > current) else { return Ok(current) };
    let message = format!("Timeout: Too large resource version: {asked}, current: {current}");
    Err(Status::new(504, "Timeout", message).with_cause("ResourceVersionTooLarge", "Too large resource version", ""))
}
