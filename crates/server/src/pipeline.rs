//! The way of a request through the server: routing and authorization here, and then a module for each verb.

mod apply;
mod body;
mod create;
mod delete;
mod ownership;
mod patch;
mod update;

pub(crate) use body::check_patched_size;

use crate::{
    ApiRequest, Catalog, Response, Served, Server, actions,
    api_request::{Address, Verb},
    cluster::ForRegistry,
    controllers, retired,
    storage::{Raced, Write},
};
use kadmit_admission::{Cluster, Internals, Journal, Operation, Request, Stage, Verdict};
use kadmit_api::{
    Access, Kind, Object, Status,
    decode::Empties,
    go,
    view::{Stored, metadata},
    views::core_v1::Namespace,
};
use kadmit_registry::Context;
use serde_json::{Value, json};
use std::sync::Arc;

/// The HTTP code and the body of a success, or the refusal.
pub(crate) type Answer = Result<(u16, Object), Status>;

/// One request, with everything that its stages need.
pub(crate) struct Exchange<'a> {
    pub(crate) server: &'a Server,
    pub(crate) catalog: &'a Catalog,
    /// The resource or subresource that was asked for.
    pub(crate) served: &'a Served,
    /// The resource itself.
    pub(crate) parent: &'a Served,
    /// The request, less its body. Its namespace is empty for a cluster-scoped resource.
    pub(crate) sent: &'a ApiRequest,
    pub(crate) journal: &'a Journal,
    /// The fields of its `CreateOptions` or `UpdateOptions`.
    options: Value,
}

pub(crate) fn handle(server: &Server, mut sent: ApiRequest) -> Response {
    let _span =
        tracing::debug_span!("request", verb = sent.verb.name(), to = ?sent.address, name = sent.name).entered();
    let journal = Journal::new(sent.traced, sent.past_refusals);
    let catalog = server.catalog();
    // This does nothing unless a crate in the user's build has turned on `serde_json`'s `preserve_order`.
    sent.body.sort_all_objects();
    let body = sent.body.take();
    let Some(parent) = catalog.find(&sent.api_version, &sent.address) else {
        return unserved(server, &catalog, &sent, journal);
    };
    if !parent.resource.namespaced {
        sent.namespace.clear();
    } else if sent.namespace.is_empty() {
        sent.namespace.push_str("default");
    }
    let served =
        if sent.subresource.is_empty() { Some(parent) } else { catalog.beside(&parent.resource, &sent.subresource) };
    let exchange = Exchange {
        server,
        catalog: &catalog,
        served: served.unwrap_or(parent),
        parent,
        sent: &sent,
        journal: &journal,
        options: options(&sent),
    };
    let (verb, name) =
        if sent.in_collection { ("deletecollection", "") } else { (sent.verb.name(), exchange.name_in_url()) };
    let answer = exchange.authorize(verb, name).and_then(|()| match served {
        Some(_) => exchange.run(body),
        None if parent.definition().is_some() => {
            journal.warn(parent.resource.deprecation);
            Err(Status::not_found(parent.resource.qualified, &sent.name))
        }
        None => Err(no_such_resource()),
    });
    controllers::take_notes().into_iter().for_each(|note| journal.note(note));
    let answer = journal.verdict().and(answer);
    tracing::debug!(code = answer.as_ref().map_or_else(|status| status.code, |(code, _)| *code), "answered");
    match answer {
        Ok((code, body)) => Response::new(code, parent.strategy().as_shown(body), journal.finish(None)),
        Err(status) => {
            retired::refusal(&status, server.features().release()).into_iter().for_each(|hint| journal.note(hint));
            Response::new(status.code, Arc::new(status.to_json()), journal.finish(Some(&status)))
        }
    }
}

/// A group that the server has built in answers with a `Status`, and any other in plain text.
fn unserved(server: &Server, catalog: &Catalog, sent: &ApiRequest, journal: Journal) -> Response {
    let (Address::Kind(kind) | Address::Resource(kind)) = &sent.address;
    let misnamed = || {
        let mut all = catalog.versions().iter().flat_map(|it| &it.served).map(|it| &it.resource);
        let meant = all.find(|it| it.subresource.is_empty() && it.kind.name.eq_ignore_ascii_case(kind))?;
        Some(format!(
            "the server has no {kind} in {}, but has {} in {}",
            sent.api_version,
            meant.kind.name,
            meant.api_version()
        ))
    };
    if let Some(hint) = retired::api(&sent.api_version, kind, server.features().release()).or_else(misnamed) {
        journal.note(hint);
    }
    let status = no_such_resource();
    let known = catalog.has_built_in_group(Kind::split(&sent.api_version).0);
    let body = if known { status.to_json() } else { "404 page not found\n".into() };
    let _ = journal.stage(Stage::Decoding, "routing", || {
        journal.because(format_args!("the server does not serve {kind} in {}", sent.api_version));
        Verdict::Err(status.clone())
    });
    Response::new(404, Arc::new(body), journal.finish(Some(&status)))
}

fn no_such_resource() -> Status {
    Status::new(404, "NotFound", "the server could not find the requested resource").about("", "")
}

fn options(sent: &ApiRequest) -> Value {
    let options = [
        ("dryRun", sent.dry_run.then(|| json!(["All"]))),
        ("fieldManager", sent.field_manager.as_deref().map(Value::from)),
        ("fieldValidation", sent.field_validation.map(|directive| json!(directive))),
    ];
    options.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

impl<'a> Exchange<'a> {
    fn run(&self, body: Value) -> Answer {
        let resource = &self.served.resource;
        self.warn_of_deprecation();
        let needs_name = self.sent.verb != Verb::Create || !resource.subresource.is_empty();
        if !resource.verbs.contains(&self.sent.verb.name()) {
            let message = "the server does not allow this method on the requested resource";
            return Err(Status::new(405, "MethodNotAllowed", message).about("", ""));
        } else if needs_name && self.sent.name.is_empty() {
            return Err(Status::bad_request("name must be provided"));
        }
        body::check_size(&body)?;
        match self.sent.verb {
            Verb::Create => self.create(body),
            Verb::Update => self.update(body),
            Verb::Patch(patch_type) => self.patch(patch_type, &body),
            Verb::Apply => self.apply(&body),
            Verb::Delete => self.delete(body),
            Verb::Get => self.get(),
            Verb::Connect => actions::connect(self, body),
        }
    }

    fn warn_of_deprecation(&self) {
        let warning = self.served.resource.deprecation;
        if warning.is_empty() {
            return;
        }
        self.journal.warn(warning);
        if self.sent.verb != Verb::Get {
            self.journal.annotate("k8s.io/deprecated", "true");
            if let Some((release, _)) =
                warning.split_once("unavailable in v").and_then(|(_, rest)| rest.split_once('+'))
            {
                self.journal.annotate("k8s.io/removed-release", release);
            }
        }
    }

    fn name_in_url(&self) -> &str {
        if self.sent.verb == Verb::Create && self.sent.subresource.is_empty() { "" } else { &self.sent.name }
    }

    /// Refuses a user who may not do that to the request's resource.
    pub(crate) fn authorize(&self, verb: &str, name: &str) -> Verdict {
        let resource = &self.parent.resource;
        let namespace = if resource.qualified == Namespace::RESOURCE { name } else { &self.sent.namespace };
        let group = resource.group;
        let subresource = self.sent.subresource.as_str();
        let access = Access { verb, group, resource: resource.name, subresource, namespace, name, ..Access::default() };
        self.journal.stage(Stage::Authorization, "authorization", || {
            let reason = self.journal.is_traced().then(|| self.server.authorize(&self.sent.user, &access).reason);
            reason.into_iter().filter(|reason| !reason.is_empty()).for_each(|reason| self.journal.because(reason));
            self.server.permit(&self.sent.user, &access)
        })
    }

    /// The stored object that the URL names, in the version of the URL.
    pub(crate) fn stored(&self) -> Option<Object> {
        let object = self.server.get(self.parent.resource.qualified, &self.sent.namespace, &self.sent.name)?;
        Some(self.parent.convert(&object, self.server.features()))
    }

    /// As [`Self::stored`], for a request that needs it.
    pub(crate) fn existing(&self) -> Result<Object, Status> {
        self.journal.stage(Stage::Storage, "lookup", || self.stored().ok_or_else(|| self.not_found()))
    }

    fn not_found(&self) -> Status {
        Status::not_found(self.parent.resource.qualified, &self.sent.name)
    }

    fn is_scale(&self) -> bool {
        self.served.resource.subresource == "scale"
    }

    fn get(&self) -> Answer {
        let shown = self.as_served(&self.existing()?)?;
        match self.parent.strategy().missing_replicas(&shown).filter(|_| self.is_scale()) {
            Some(path) => Err(Status::internal(format!("the spec replicas field \"{path}\" does not exist"))),
            None => Ok((200, shown)),
        }
    }

    /// What the endpoint shows of a stored object.
    fn as_served(&self, object: &Object) -> Result<Object, Status> {
        if self.is_scale() { self.parent.strategy().scale(object).map(Arc::new) } else { Ok(object.clone()) }
    }

    /// The request that plugins see, before it has any object.
    pub(crate) fn admission(&self, operation: Operation) -> Request<'_> {
        let mut request = Request::new(operation, &self.served.resource, &self.sent.user, self.journal);
        request.name.clone_from(&self.sent.name);
        let is_namespace = self.parent.resource.qualified == Namespace::RESOURCE;
        request.namespace.clone_from(if is_namespace { &self.sent.name } else { &self.sent.namespace });
        request.dry_run = self.sent.dry_run;
        request.equivalents = self.catalog.equivalents(self.served);
        request.options = &self.options;
        request
    }

    /// Lends a kind what it may know of this request.
    pub(crate) fn with_context<T>(&self, served: &Served, empties: &Empties, run: impl FnOnce(&Context) -> T) -> T {
        run(&Context {
            features: self.server.features(),
            resource: &served.resource,
            user: &self.sent.user,
            now: self.server.now(),
            dry_run: self.sent.dry_run,
            settings: &self.server.fixed.settings,
            objects: &ForRegistry(self.server),
            note: &|note| self.journal.note(note),
            warn: &|warning| self.journal.warn(warning),
            empties,
        })
    }

    /// The kind's own validation, with its warnings.
    pub(crate) fn validate(&self, served: &Served, object: &Value, empties: &Empties, old: Option<&Value>) -> Verdict {
        let verdict = self.journal.stage(Stage::Validation, "validation", || {
            let warnings = self.with_context(served, empties, |context| {
                kadmit_registry::validate(served.strategy(), object, old, context)
            })?;
            warnings.into_iter().for_each(|warning| self.journal.warn(warning));
            Ok(())
        });
        self.journal.decide(None, verdict)
    }

    /// The validating chain. It returns the stamp of the quotas that it saw.
    pub(crate) fn judge(&self, request: &Request) -> Result<u64, Status> {
        let stamp = self.server.stamp(controllers::QUOTAS);
        self.server.chain.validate(request, self.server)?;
        self.journal.verdict().map(|()| stamp)
    }

    /// As [`Self::judge`], for an object that is to be stored. One that has to shrink is validated again.
    fn validate_for_storage(&self, request: &mut Request) -> Result<u64, Status> {
        let stamp = self.judge(request)?;
        if self.drop_managed_fields_to_fit(request) { self.judge(request) } else { Ok(stamp) }
    }

    /// Stores the request's object, unless this is a dry run or nothing has changed.
    fn store(&self, request: &mut Request, before: Option<&Object>, stamp: u64) -> Result<Verdict, Raced> {
        let resource = &self.parent.resource;
        let Some(mut object) = request.object.take() else { return Ok(Ok(())) };
        self.parent.strategy().as_stored(Arc::make_mut(&mut object), resource, self.server.features());
        let outcome = if self.sent.dry_run {
            self.journal.because("a dry run stores nothing");
            let taken = before.is_none()
                && self
                    .server
                    .store
                    .revision_of(resource.qualified, &self.sent.namespace, metadata(&object).name())
                    .is_some();
            if taken { Err(Raced) } else { Ok(Ok(())) }
        } else if before == Some(&object) {
            self.journal.because("nothing has changed, so nothing is written");
            Ok(Ok(()))
        } else if let Err(status) = body::check_stored_size(&object) {
            Ok(Err(status))
        } else {
            request.object = Some(object);
            return self.server.write(self.parent, before, Write::Admitted { request, stamp });
        };
        request.object = Some(object);
        outcome
    }
}

impl Server {
    /// Refuses a user who may not do that, in the server's words.
    pub fn permit(&self, user: &kadmit_api::User, access: &Access) -> Verdict {
        let decision = self.authorize(user, access);
        if decision.allowed {
            return Ok(());
        }
        let Access { verb, group, resource, subresource, namespace, name, path, .. } = *access;
        let target = if subresource.is_empty() { resource.to_owned() } else { format!("{resource}/{subresource}") };
        let what = match (path, namespace) {
            ("", "") => {
                format!("resource {} in API group {} at the cluster scope", go::quote(&target), go::quote(group))
            }
            ("", _) => format!(
                "resource {} in API group {} in the namespace {}",
                go::quote(&target),
                go::quote(group),
                go::quote(namespace)
            ),
            _ => format!("path {}", go::quote(path)),
        };
        let reason = if decision.reason.is_empty() { String::new() } else { format!(": {}", decision.reason) };
        let qualified = if group.is_empty() { resource.to_owned() } else { format!("{resource}.{group}") };
        Err(Status::forbidden(
            &qualified,
            name,
            format_args!("User {} cannot {verb} {what}{reason}", go::quote(&user.username)),
        ))
    }
}
