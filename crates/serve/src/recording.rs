//! Keeps the writes as the steps of a scenario. A replay has other uids and versions, so the steps leave those out.

use crate::{
    discovery::without_empty,
    sent::{Sent, Verb},
};
use kadmit_api::{User, view::metadata};
use kadmit_scenario::{Target, format, print, stable};
use kadmit_secrets::{HIDDEN, Secrets, StandIns};
use kadmit_server::{PatchType, Response};
use kadmit_workloads::is_workload;
use parking_lot::Mutex;
use serde_json::{Value, json};

const MADE_UP: [&str; 4] = ["creationTimestamp", "managedFields", "resourceVersion", "uid"];
/// What an update can change in `metadata`.
const EDITABLE: [&str; 4] = ["annotations", "finalizers", "labels", "ownerReferences"];

/// A scenario that grows.
pub struct Recording {
    head: String,
    steps: Mutex<Vec<String>>,
    secrets: Secrets,
    stand_ins: Mutex<StandIns>,
}

/// A step that waits for its answer.
pub(crate) struct Draft {
    target: Target,
    subject: Value,
    modifiers: Value,
    /// Whether it was sent on condition of a `resourceVersion` or a uid.
    is_conditional: bool,
}

impl Recording {
    /// Begins a scenario with these keys, such as `server` and `given`. Empty ones are left out. Unless `secrets` are
    /// shown, each value of a Secret gets a stand-in, and no step expects a message to quote one.
    pub fn new(keys: impl IntoIterator<Item = (&'static str, Value)>, secrets: Secrets) -> Self {
        let mut stand_ins = StandIns::default();
        let mut head = entry("apiVersion", json!(format::API_VERSION)) + &entry("kind", json!("Scenario"));
        for (key, value) in keys {
            let mut value = without_empty(value);
            if !secrets.are_shown() {
                for object in value.as_array_mut().into_iter().flatten() {
                    stand_ins.replace_in_object(object);
                }
            }
            if !kadmit_api::go::is_empty(&value) {
                head += &entry(key, value);
            }
        }
        Self { head, steps: Mutex::default(), secrets, stand_ins: Mutex::new(stand_ins) }
    }

    /// The scenario so far, in YAML.
    pub fn text(&self) -> String {
        let steps = self.steps.lock();
        format!("{}steps:{}\n{}", self.head, if steps.is_empty() { " []" } else { "" }, steps.concat())
    }

    /// Makes a step expect that its workload's pods are refused, which was not known when it was answered.
    pub fn expect_pod_refusal(&self, index: usize, reason: &str) {
        let reason = lasting(reason, &Target::default(), &self.secrets);
        if let Some(step) = self.steps.lock().get_mut(index) {
            step.extend(entry("podRefusal", json!(reason)).lines().map(|line| format!("      {line}\n")));
        }
    }

    /// None for a read or a review, which change nothing.
    pub(crate) fn draft(&self, sent: &Sent, simulates_workloads: bool) -> Option<Draft> {
        let target = sent.target();
        let mut body = sent.body.clone();
        if sent.verb == Verb::Get || target.kind.ends_with("Review") {
            return None;
        }
        let is_conditional = remove_conditions(&mut body);
        let identity = without_empty(json!({"namespace": sent.namespace, "name": sent.object_name()}));
        let mut subject = json!({"apiVersion": target.api_version, "kind": target.kind, "metadata": identity});
        let groups_are_usual = *sent.user == User::impersonated(&sent.user.username, [""; 0]);
        let mut modifiers = json!({
            "as": if groups_are_usual || target.user.is_empty() {
                json!(target.user)
            } else {
                json!({"user": target.user, "groups": sent.user.groups})
            },
            "subresource": sent.subresource,
            "dryRun": sent.dry_run,
            "simulateWorkloads": simulates_workloads && is_workload(&target.api_version, &target.kind) && target.verb != "delete",
            "force": sent.force && sent.verb == Verb::Apply,
            "fieldValidation": sent.field_validation,
            "fieldManager": sent.field_manager.as_deref().unwrap_or(&sent.agent),
        });
        let needs_version = sent.served.strategy().endpoint_options().require_resource_version;
        let mut verb = target.verb;
        match sent.verb {
            Verb::Delete | Verb::DeleteAmong => {
                body.as_object_mut()
                    .into_iter()
                    .for_each(|it| it.retain(|key, it| key != "apiVersion" && key != "kind" && !it.is_null()));
                (modifiers["deleteOptions"], modifiers["fieldManager"]) = (body, Value::Null);
            }
            Verb::Connect => (modifiers["connectOptions"], modifiers["fieldManager"]) = (body, Value::Null),
            Verb::Patch(PatchType::Json) => modifiers["jsonPatch"] = body,
            Verb::Update if is_conditional && needs_version && body["kind"] == subject["kind"] => {
                (verb, modifiers["jsonPatch"]) = ("patch", as_patch(&body));
            }
            _ => {
                modifiers["patchType"] = json!((sent.verb == Verb::Patch(PatchType::Merge)).then_some("merge"));
                subject = addressed(body, &subject)?;
            }
        }
        Some(Draft { target: Target { verb, ..target }, subject, modifiers: without_empty(modifiers), is_conditional })
    }

    pub(crate) fn keep(
        &self,
        Draft { mut target, mut subject, mut modifiers, is_conditional }: Draft,
        response: &Response,
    ) {
        // A write that lost a race would win in a replay.
        if is_conditional && response.status().is_some_and(|status| status.reason == "Conflict") {
            return;
        }
        // Later steps know the object by the name that it was given.
        if target.is_generated && response.is_allowed() {
            metadata(&response.body).name().clone_into(&mut target.name);
            (subject["metadata"]["name"], target.is_generated) = (json!(target.name), false);
        }
        let mut expect = expectation(&target, response, &self.secrets);
        if target.kind == "Secret" && !self.secrets.are_shown() {
            let mut stand_ins = self.stand_ins.lock();
            stand_ins.replace(&mut subject);
            if let Some(operations) = modifiers.get_mut("jsonPatch") {
                stand_ins.replace(operations);
            }
            // The server warns of a stand-in where it expects a certificate.
            if let Some(keys) = expect.as_object_mut() {
                keys.remove("warnings");
            }
        }
        let mut step = entry("name", json!(target.to_string())) + &entry(target.verb, subject);
        modifiers.as_object().into_iter().flatten().for_each(|(key, value)| step += &entry(key, value.clone()));
        step += &entry("expect", expect);
        let lines =
            step.lines().enumerate().map(|(index, line)| format!("  {} {line}\n", if index == 0 { '-' } else { ' ' }));
        let step: String = lines.collect();
        self.steps.lock().push(step);
    }
}

fn entry(key: &str, value: Value) -> String {
    print::yaml(&json!({key: value}))
}

/// Says whether there were any.
fn remove_conditions(body: &mut Value) -> bool {
    let had_version = !metadata(body).resource_version().is_empty();
    if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
        metadata.retain(|key, _| !MADE_UP.contains(&key.as_str()));
    }
    body.as_object_mut().and_then(|options| options.remove("preconditions")).is_some() || had_version
}

/// The body, with what the URL said of it and it did not. None if it is no object at all.
fn addressed(mut body: Value, address: &Value) -> Option<Value> {
    for (key, value) in address.as_object()? {
        let own = body.as_object_mut()?.entry(key).or_insert(Value::Null);
        match value {
            _ if kadmit_api::go::is_empty(own) => *own = value.clone(),
            Value::Object(_) => *own = addressed(own.take(), value)?,
            _ => {}
        }
    }
    Some(body)
}

/// An update of a resource that insists on a `resourceVersion`, as a patch that admission cannot tell from it.
fn as_patch(object: &Value) -> Value {
    let own = object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !["apiVersion", "kind", "metadata"].contains(&key.as_str()));
    let own = own.map(|(key, value)| (format!("/{}", key.replace('~', "~0").replace('/', "~1")), value));
    let of_metadata = EDITABLE.map(|key| (format!("/metadata/{key}"), &object["metadata"][key]));
    own.chain(of_metadata).map(|(path, value)| json!({"op": "add", "path": path, "value": value})).collect()
}

fn expectation(target: &Target, response: &Response, secrets: &Secrets) -> Value {
    let mut warnings: Vec<String> = response.warnings.iter().map(|text| lasting(text, target, secrets)).collect();
    warnings.retain(|text| !text.is_empty());
    let mut expect = json!({"allowed": response.is_allowed(), "code": response.code});
    if !warnings.is_empty() || response.warnings.is_empty() {
        expect["warnings"] = json!(warnings);
    }
    let Some(refusal) = response.refusals.first() else {
        if let Some(trace) = &response.trace {
            expect["mutatedBy"] = json!(trace.mutated_by());
        }
        return expect;
    };
    if let Some(author) = refusal.by.last() {
        expect["deniedBy"] = json!(author);
    }
    let message = lasting(response.message(), target, secrets);
    if !message.is_empty() {
        expect["message"] = json!(message);
    }
    expect
}

/// The longest part of a message that has nothing made up or secret in it.
fn lasting(message: &str, target: &Target, secrets: &Secrets) -> String {
    let masked = stable::text(&secrets.hide_text(message), target);
    let parts = masked.split("<generated>").flat_map(|part| part.split("*****")).flat_map(|part| part.split(HIDDEN));
    // An object that is quoted whole has times and versions in it.
    let parts = parts.flat_map(|part| part.split("\\\""));
    parts.max_by_key(|part| part.len()).unwrap_or_default().to_owned()
}
