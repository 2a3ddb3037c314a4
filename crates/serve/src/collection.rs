//! The objects of a resource that a request selects: to list, to delete or to watch.

use crate::{
    api::Api,
    field_selector::FieldSelector,
    http_request::HttpRequest,
    list_options::ListPage,
    object,
    presentation::Presentation,
    request_info::RequestInfo,
    respond::{self, HttpResponse, JSON},
};
use kadmit_admission::Journal;
use kadmit_api::{Access, Object, Status, label_selector::LabelQuery, view::metadata};
use kadmit_server::{Served, Verb};
use kadmit_store::{Key, Stored};
use serde_json::{Value, json};
use std::{collections::BTreeMap, sync::Arc};

const LIST_TOO_OLD: &str = "The resourceVersion for the provided list is too old.";
const PAGE_TOO_OLD: &str = "The provided continue parameter is too old to display a consistent list result. \
    You can start a new list without the continue parameter.";

pub(crate) struct Collection {
    pub(crate) served: Arc<Served>,
    pub(crate) presentation: Presentation,
    /// Empty for all.
    namespace: String,
    labels: LabelQuery,
    fields: FieldSelector,
}

impl Collection {
    /// Authorizes the request, and reads its selectors.
    pub(crate) fn open(
        api: &Api,
        http: &HttpRequest,
        info: &RequestInfo,
        served: &Arc<Served>,
        verb: &str,
    ) -> Result<Self, Status> {
        let field_selector = http.parameter("fieldSelector").unwrap_or_default();
        let fields = FieldSelector::parse(field_selector).map(|fields| fields.and_name(info.name));
        // A role that names objects allows a list or a watch of one of them.
        let name = match &fields {
            Ok(fields) if verb != "deletecollection" => fields.name().unwrap_or_default(),
            _ => "",
        };
        api.server.permit(&http.user, &Access { name, field_selector, ..info.access(verb) })?;
        if !served.resource.verbs.contains(&verb) {
            return Err(respond::no_such_method());
        }

        let label_selector = http.parameter("labelSelector").unwrap_or_default();
        Ok(Self {
            served: served.clone(),
            presentation: Presentation::negotiate(http)?,
            namespace: info.namespace.to_owned(),
            labels: LabelQuery::parse(label_selector).map_err(Status::bad_request)?,
            fields: fields.and_then(|fields| fields.for_resource(served)).map_err(Status::bad_request)?,
        })
    }

    pub(crate) fn list(&self, api: &Api, http: &HttpRequest) -> Result<HttpResponse, Status> {
        let mut list = self.presentation.list(&self.served);
        let metadata = self.read_page(api, http, |object| list.push(object))?;
        Ok(respond::whole(200, JSON, list.finish(metadata)))
    }

    /// Each object of one page goes through the chain by itself, and the first refusal ends it.
    pub(crate) fn delete(&self, api: &Api, http: &HttpRequest, info: &RequestInfo) -> Result<HttpResponse, Status> {
        let unnamed = object::api_request(api, http, info, &self.served, Verb::Delete)?.in_collection(true);
        let mut list = self.presentation.list(&self.served);
        let mut names = Vec::new();
        let list_metadata = self.read_page(api, http, |object| {
            names.push(metadata(&object).name().to_owned());
            list.push(object);
        })?;

        let mut warnings = Vec::new();
        for name in names {
            let response = api.send(unnamed.clone().named(info.namespace, &name), &self.served);
            for warning in &response.warnings {
                if !warnings.contains(warning) {
                    warnings.push(warning.clone());
                }
            }
            if !response.is_allowed() && response.code != 404 {
                return Ok(respond::with_warnings(respond::json(response.code, &response.body), warnings));
            }
        }
        Ok(respond::with_warnings(respond::whole(200, JSON, list.finish(list_metadata)), warnings))
    }

    /// Hands over each object of the page that the request asks for, and returns the list's metadata.
    fn read_page(&self, api: &Api, http: &HttpRequest, mut take: impl FnMut(Object)) -> Result<Value, Status> {
        let page = ListPage::asked_by(api, http)?;
        let too_old = if page.after.is_some() { PAGE_TOO_OLD } else { LIST_TOO_OLD };
        let mut objects = self.objects_at(api, page.revision).map_err(|_| Status::new(410, "Expired", too_old))?;
        if let Some(after) = &page.after {
            objects.retain(|key, _| key > after);
        }

        let mut metadata = json!({"resourceVersion": page.revision.to_string()});
        let mut room = page.limit;
        let mut remaining = objects.len();
        for (key, stored) in &objects {
            remaining -= 1;
            if let Some(object) = self.select(api, key, stored)? {
                take(object);
                room -= 1;
            }
            if room == 0 && remaining > 0 {
                metadata["continue"] = page.continue_token(key).into();
                if !self.has_selectors() {
                    metadata["remainingItemCount"] = remaining.into();
                }
                break;
            }
        }
        Ok(metadata)
    }

    pub(crate) fn has_selectors(&self) -> bool {
        !self.labels.is_empty() || !self.fields.is_empty()
    }

    /// Those of the namespace, before any selector.
    pub(crate) fn objects_at(&self, api: &Api, revision: u64) -> Result<BTreeMap<Key, Stored>, Status> {
        let resource = kadmit_api::storage_key(self.served.resource.qualified);
        api.watch_cache.objects_at(api.server.store(), resource, &self.namespace, revision)
    }

    /// The object in the version that was asked for, if it is selected. This may wait for a conversion webhook.
    pub(crate) fn select(&self, api: &Api, (namespace, name): &Key, stored: &Stored) -> Result<Option<Object>, Status> {
        let is_elsewhere = !self.namespace.is_empty() && **namespace != *self.namespace;
        if is_elsewhere || self.fields.name().is_some_and(|wanted| wanted != &**name) {
            return Ok(None);
        }
        let object = api.server.read_as(&self.served, &stored.object(), &Journal::default()).map_err(Status::bare)?;
        let is_selected = self.labels.matches(&object) && self.fields.matches(&object);
        Ok(if is_selected { Some(object) } else { None })
    }
}
