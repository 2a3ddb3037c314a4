//! Writes a request as a step of a scenario.

use crate::json::{remove_type, without_empty};
use kadmit_api::{User, go, view::metadata};
use kadmit_scenario::{Target, stable::GENERATED_METADATA};
use kadmit_server::{ApiRequest, PatchType, Served, Verb};
use kadmit_workloads::is_workload;
use serde_json::{Map, Value, json};

/// What an update can change in `metadata`.
const EDITABLE_METADATA: [&str; 4] = ["annotations", "finalizers", "labels", "ownerReferences"];

/// A step that waits for its answer.
pub(crate) struct PendingStep {
    pub(super) target: Target,
    /// The value of its verb.
    pub(super) object: Value,
    /// Its other keys, but for `name` and `expect`.
    pub(super) modifiers: Map<String, Value>,
    /// Whether it was sent on condition of a `resourceVersion` or a uid.
    pub(super) is_conditional: bool,
}

impl PendingStep {
    /// None if the request's body is no object, which a scenario cannot send.
    pub(super) fn new(
        request: &ApiRequest,
        served: &Served,
        mut target: Target,
        simulates_workloads: bool,
    ) -> Option<Self> {
        let mut body = request.body.clone();
        let is_conditional = !metadata(&body).resource_version().is_empty() || body.get("preconditions").is_some();
        remove_conditions(&mut body);

        let identity = without_empty(json!({"namespace": request.namespace, "name": request.name}));
        let mut object = json!({"apiVersion": target.api_version, "kind": target.kind, "metadata": identity});
        let mut modifiers = modifiers(request, &target, simulates_workloads);
        let needs_version = served.strategy().endpoint_options().require_resource_version;
        match request.verb {
            Verb::Delete => modifiers["deleteOptions"] = delete_options(body),
            Verb::Connect => modifiers["connectOptions"] = body,
            Verb::Patch(PatchType::Json) => modifiers["jsonPatch"] = body,
            Verb::Update if is_conditional && needs_version && body["kind"] == target.kind => {
                target.verb = "patch";
                modifiers["jsonPatch"] = as_json_patch(&body);
            }
            _ => object = completed(body, &object)?,
        }

        let Value::Object(modifiers) = without_empty(modifiers) else { return None };
        Some(Self { target, object, modifiers, is_conditional })
    }
}

fn modifiers(request: &ApiRequest, target: &Target, simulates_workloads: bool) -> Value {
    let stores_workload = is_workload(&target.api_version, &target.kind) && request.verb != Verb::Delete;
    let mut modifiers = json!({
        "as": sender(&request.user, target),
        "subresource": request.subresource,
        "dryRun": request.dry_run,
        "simulateWorkloads": simulates_workloads && stores_workload && !request.dry_run,
        "force": request.force && request.verb == Verb::Apply,
        "fieldValidation": request.field_validation,
    });
    if !matches!(request.verb, Verb::Delete | Verb::Connect) {
        modifiers["fieldManager"] = json!(request.field_manager.as_ref().or(request.user_agent.as_ref()));
    }
    if request.verb == Verb::Patch(PatchType::Merge) {
        modifiers["patchType"] = "merge".into();
    }
    modifiers
}

/// The short form, if the user has only the groups that impersonation adds.
fn sender(user: &User, target: &Target) -> Value {
    if target.user.is_empty() || *user == User::impersonated(&user.username, Vec::<String>::new()) {
        return json!(target.user);
    }
    json!({"user": target.user, "groups": user.groups})
}

fn remove_conditions(body: &mut Value) {
    let Some(fields) = body.as_object_mut() else { return };
    fields.remove("preconditions");
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|key, _| !GENERATED_METADATA.contains(&key.as_str()));
    }
}

fn delete_options(mut body: Value) -> Value {
    remove_type(&mut body);
    if let Some(options) = body.as_object_mut() {
        options.retain(|_, value| !value.is_null());
    }
    body
}

/// The body, with what the URL said of it and it did not. None if it is no object at all.
fn completed(mut body: Value, from_url: &Value) -> Option<Value> {
    let fields = body.as_object_mut()?;
    for (key, value) in from_url.as_object()? {
        let own = fields.entry(key).or_insert(Value::Null);
        if go::is_empty(own) {
            *own = value.clone();
        } else if value.is_object() {
            *own = completed(own.take(), value)?;
        }
    }
    Some(body)
}

/// An update of a resource that insists on a `resourceVersion`, as a patch that admission cannot tell from it.
fn as_json_patch(object: &Value) -> Value {
    let mut operations = Vec::new();
    if let Some(fields) = object.as_object() {
        for (key, value) in fields {
            if !matches!(key.as_str(), "apiVersion" | "kind" | "metadata") {
                let path = format!("/{}", key.replace('~', "~0").replace('/', "~1"));
                operations.push(json!({"op": "add", "path": path, "value": value}));
            }
        }
    }
    for key in EDITABLE_METADATA {
        let value = &metadata(object).json()[key];
        operations.push(json!({"op": "add", "path": format!("/metadata/{key}"), "value": value}));
    }
    operations.into()
}
