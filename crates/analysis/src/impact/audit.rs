//! Replays the writes of an audit log, each as its own user and as a dry run. It keeps only the last few objects, so a
//! log may have any length.

use super::{
    ImpactBuilder, compare,
    probe::{Probe, ProbeKind},
    subjects::top_owner,
};
use crate::unknown::UnknownCause;
use kadmit_admission::Cluster;
use kadmit_api::{
    Object, Resource, User,
    view::{metadata, metadata_mut},
};
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, FieldValidation, PatchType};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

/// A patch or a delete needs the object, which the state lacks if it came and went.
const OBJECTS_REMEMBERED: usize = 5_000;
const CONNECTIONS: [&str; 3] = ["exec", "attach", "portforward"];

/// The parts of an `audit.k8s.io/v1` Event that a replay needs. Bodies stay text until then.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event<'a> {
    kind: String,
    stage: String,
    verb: String,
    #[serde(rename = "requestURI")]
    request_uri: String,
    user: EventUser,
    impersonated_user: Option<EventUser>,
    object_ref: Option<EventObject>,
    response_status: EventStatus,
    #[serde(borrow)]
    request_object: Option<&'a RawValue>,
    #[serde(borrow)]
    response_object: Option<&'a RawValue>,
    /// Those of an EventList, which a webhook backend receives.
    #[serde(borrow)]
    items: Vec<Event<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EventUser {
    username: String,
    uid: String,
    groups: Vec<String>,
    extra: BTreeMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EventObject {
    api_group: String,
    api_version: String,
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EventStatus {
    code: u16,
}

/// A resource, a namespace and a name.
type Key = (&'static str, String, String);

/// One event, ready to be sent again.
struct LoggedWrite {
    /// The object that it is about, as far as that is known.
    subject: Object,
    probe: Probe,
}

/// One log on its way through.
#[derive(Default)]
pub struct AuditReplay {
    recent: HashMap<Key, Object>,
    oldest_first: VecDeque<Key>,
    writes: usize,
    without_body: BTreeMap<&'static str, usize>,
    not_repeatable: BTreeMap<&'static str, usize>,
    deleted_collections: BTreeSet<&'static str>,
}

impl AuditReplay {
    /// Replays one line of the log, if it is a write that was admitted. The error says why the line is no event.
    pub fn add_line(&mut self, line: &str, impact: &mut ImpactBuilder) -> Result<(), String> {
        // serde's words could quote a Secret's value.
        let event: Event = serde_json::from_str(line).map_err(|_| "this line is not the JSON of an audit event")?;
        if event.kind != "EventList" && event.verb.is_empty() {
            return Err("this line is JSON, but no audit event: it has no `verb`".to_owned());
        }
        for event in event.items.iter().chain([&event]) {
            self.add_event(event, impact);
        }
        Ok(())
    }

    /// Tells the report what could not be replayed.
    pub fn finish(self, impact: &mut ImpactBuilder) {
        if self.writes == 0 {
            impact.add_unknown(UnknownCause::EmptyAuditLog);
        }
        for (resource, count) in self.without_body {
            impact.add_unknown(UnknownCause::LoggedWithoutBody { resource: resource.to_owned(), count });
        }
        for resource in self.deleted_collections {
            impact.add_unknown(UnknownCause::LoggedCollectionDelete(resource.to_owned()));
        }
        for (resource, count) in self.not_repeatable {
            impact.add_unknown(UnknownCause::LoggedNotRepeatable { resource: resource.to_owned(), count });
        }
    }

    fn add_event(&mut self, event: &Event, impact: &mut ImpactBuilder) {
        let Some(about) = &event.object_ref else { return };
        let is_write = matches!(event.verb.as_str(), "create" | "update" | "patch" | "delete" | "deletecollection");
        let was_admitted = event.stage == "ResponseComplete" && event.response_status.code < 300;
        if !was_admitted || !(is_write || CONNECTIONS.contains(&about.subresource.as_str())) {
            return;
        }
        self.writes += 1;
        let servers = impact.study.simulations.map(|simulation| &simulation.server);
        let Some(resource) =
            servers.from.catalog().resource(&about.group_version(), &about.resource, "").map(|it| it.resource)
        else {
            return;
        };
        if !impact.study.reach.has_writes_to(resource.qualified) {
            return;
        }
        if event.verb == "deletecollection" {
            if impact.study.reach.has_rule_on_deleting(resource.qualified) {
                self.deleted_collections.insert(resource.qualified);
            }
            return;
        }

        let key = (resource.qualified, about.namespace_of(&resource).to_owned(), about.name.clone());
        let stored = servers.from.get(key.0, &key.1, &key.2);
        let Some(write) = self.logged_write(event, about, &resource, stored.clone()) else {
            *self.without_body.entry(resource.qualified).or_default() += 1;
            return;
        };
        let mut owner = top_owner(servers.from, &write.subject);
        if resource.namespaced && owner.namespace.is_empty() && metadata(&write.subject).namespace().is_empty() {
            owner.namespace.clone_from(&about.namespace);
        }
        let Some(mut examined) = compare::examine(servers, write.probe, &owner) else { return };
        // The real server admitted it, so the state must differ from the cluster of that moment.
        if examined.was_refused && !examined.is_newly_allowed {
            *self.not_repeatable.entry(resource.qualified).or_default() += 1;
        }

        // A later write needs the object as admission has left it. If the log lacks that, the replay has it.
        let mut outcomes = Vec::from_iter(parse(event.response_object));
        if let Some(admitted) = examined.admitted.take()
            && metadata(&admitted).name() == metadata(&write.subject).name()
        {
            outcomes.push(Object::unwrap_or_clone(admitted));
        }
        if stored.is_none()
            && let Some(object) = outcomes.into_iter().find(|object| is_whole(object, &resource))
        {
            self.remember((key.0, key.1, metadata(&object).name().to_owned()), object);
        }
        impact.add(examined);
    }

    /// None if the log does not have the body that it needs.
    fn logged_write(
        &self,
        event: &Event,
        about: &EventObject,
        resource: &Resource,
        stored: Option<Object>,
    ) -> Option<LoggedWrite> {
        let key = (resource.qualified, about.namespace_of(resource).to_owned(), about.name.clone());
        let body = parse(event.request_object);
        let request = request(event, about, resource, body.clone(), stored.clone())?;
        let written = parse(event.response_object).into_iter().chain(body).find(|it| is_whole(it, resource));
        let known = stored.clone().or_else(|| self.recent.get(&key).cloned()).or(written.map(Object::new));
        let subject = known.clone().unwrap_or_else(|| Object::new(about.skeleton(resource)));

        let is_new = event.verb == "create" && about.subresource.is_empty();
        // A generated name is hidden by its prefix, which only the request has.
        let identity = if is_new { request.body() } else { &subject };
        let target = Target { namespace: key.1, ..Target::new("create", identity) };
        let kind = ProbeKind::Logged { action: about.action(&event.verb), user: request.sender().username.clone() };
        let assumed = if stored.is_some() || is_new { None } else { known };
        Some(LoggedWrite { subject, probe: Probe::request(kind, target, request, assumed) })
    }

    fn remember(&mut self, key: Key, mut object: Value) {
        metadata_mut(&mut object).namespace().set(key.1.as_str());
        if self.recent.insert(key.clone(), Object::new(object)).is_none() {
            self.oldest_first.push_back(key);
        }
        if self.oldest_first.len() > OBJECTS_REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.recent.remove(&oldest);
        }
    }
}

/// None if the log does not have the body that it needs.
fn request(
    event: &Event,
    about: &EventObject,
    resource: &Resource,
    body: Option<Value>,
    stored: Option<Object>,
) -> Option<ApiRequest> {
    let skeleton = about.skeleton(resource);
    let request = match event.verb.as_str() {
        _ if CONNECTIONS.contains(&about.subresource.as_str()) => ApiRequest::connect(&skeleton, "", json!({})),
        "delete" => ApiRequest::delete(&skeleton).delete_options(json!({"dryRun": ["All"]})),
        // The object may be in the state by now.
        "create" if about.subresource.is_empty() => ApiRequest::create(body?).in_place_of(stored),
        "create" => ApiRequest::create(body?),
        "update" => ApiRequest::update(at_present_version(body?, stored.as_deref())),
        _ => patch(event, resource, &skeleton, at_present_version(body?, stored.as_deref())),
    };
    let written = event.impersonated_user.as_ref().unwrap_or(&event.user);
    let mut user = User::impersonated(&written.username, &written.groups);
    user.groups.clone_from(&written.groups);
    user.uid.clone_from(&written.uid);
    user.extra.clone_from(&written.extra);
    let request = request.at(&about.group_version(), &about.resource).subresource(&about.subresource);
    Some(request.named(&about.namespace, &about.name).user(user).field_validation(FieldValidation::Ignore))
}

/// A log does not say which sort a patch was, so its shape must.
fn patch(event: &Event, resource: &Resource, target: &Value, body: Value) -> ApiRequest {
    let (_, query) = event.request_uri.split_once('?').unwrap_or_default();
    let manager = query.split('&').find_map(|pair| pair.strip_prefix("fieldManager="));
    match manager {
        _ if body.is_array() => ApiRequest::patch(target, PatchType::Json, body),
        Some(manager) if body.get("apiVersion").is_some() => ApiRequest::apply(body).field_manager(manager).force(true),
        _ if resource.schema.is_some() => ApiRequest::patch(target, PatchType::Strategic, body),
        _ => ApiRequest::patch(target, PatchType::Merge, body),
    }
}

/// The write was about an earlier version of the object, and would now only conflict.
fn at_present_version(mut body: Value, stored: Option<&Value>) -> Value {
    if body.get("metadata").is_some_and(Value::is_object) {
        let present = stored.map(|stored| metadata(stored).resource_version()).unwrap_or_default();
        let mut identity = metadata_mut(&mut body);
        identity.resource_version().set(present);
        identity.uid().clear();
    }
    body
}

fn parse(text: Option<&RawValue>) -> Option<Value> {
    serde_json::from_str(text?.get()).ok()
}

fn is_whole(body: &Value, resource: &Resource) -> bool {
    kadmit_api::view::read::<&str>(body, "kind") == resource.kind.name
}

impl EventObject {
    fn group_version(&self) -> String {
        if self.api_group.is_empty() {
            self.api_version.clone()
        } else {
            format!("{}/{}", self.api_group, self.api_version)
        }
    }

    /// A log gives a Namespace its own name as a namespace.
    fn namespace_of(&self, resource: &Resource) -> &str {
        if resource.namespaced { &self.namespace } else { "" }
    }

    fn skeleton(&self, resource: &Resource) -> Value {
        let identity = json!({"name": self.name, "namespace": self.namespace_of(resource)});
        json!({"apiVersion": self.group_version(), "kind": resource.kind.name, "metadata": identity})
    }

    fn action(&self, verb: &str) -> String {
        let slash = if self.subresource.is_empty() { "" } else { "/" };
        format!("{verb} {}{slash}{}", self.resource, self.subresource)
    }
}
