//! The endpoints that do something other than store what they are sent.

mod binding;
mod eviction;
mod reviews;
mod token;

use super::scope::{Answer, RequestScope};
use kadmit_admission::{Operation, Stage};
use kadmit_api::{
    Editor, Object, Resource, Status, Time, View, pod,
    view::{metadata, read},
    views::{
        authentication_v1::TokenRequestMut,
        core_v1::{Pod, PodCondition, PodConditionMut, PodMut},
    },
};
use serde_json::{Value, json};
use std::sync::Arc;

/// Whether a POST to this resource is an action.
pub(super) fn is_action(resource: &Resource) -> bool {
    !resource.subresource.is_empty() || resource.verbs == ["create"]
}

/// Takes a body through both chains, and carries it out.
pub(super) fn perform(scope: &RequestScope, body: Value) -> Answer {
    let request = &mut scope.admission_request(Operation::Create);
    request.object = Some(Arc::new(body));
    scope.read_body(request)?;
    let kind = request.resource.kind.name;
    if kind == "TokenRequest" {
        request.changing(Stage::Defaulting, "defaulting", |request| {
            if let Some(mut token) = request.edit::<TokenRequestMut>() {
                token.spec().expiration_seconds().or(3600);
            }
            Ok(())
        })?;
    }
    scope.dedup_sent_owner_references(request)?;
    scope.record_ownership(request, None)?;
    scope.run_mutating_chain(request)?;

    let is_misnamed = !request.subresource().is_empty() && metadata(request.view()).name() != request.name;
    match kind {
        "Binding" | "Eviction" if is_misnamed => {
            Err(Status::bad_request(format!("name in URL does not match name in {kind} object")))
        }
        "Binding" => binding::bind(scope, request),
        "Eviction" => eviction::evict(scope, request),
        "TokenRequest" => token::issue(scope, request),
        _ if request.subresource().is_empty() => reviews::answer(scope, request),
        _ => Err(Status::bad_request("Upgrade request required")),
    }
}

/// Admits a connection. `options` has the fields of the endpoint's kind, such as `PodExecOptions`.
pub(super) fn connect(scope: &RequestScope, options: Value) -> Answer {
    let kind = scope.served.resource.kind.name;
    let mut request = scope.admission_request(Operation::Connect);
    if !kind.ends_with("Options") {
        return Err(Status::bad_request(format!("`{}` takes no connections", scope.sent.subresource)));
    }
    request.object = Some(Arc::new(if options.is_null() { json!({}) } else { options }));
    scope.read_body(&mut request)?;
    // Options have no metadata, though decoding gives every body its namespace.
    if let Some(Value::Object(fields)) = request.object_mut() {
        fields.remove("metadata");
    }
    scope.server.chain.mutate(&mut request, scope.server)?;
    scope.run_validating_chain(&request)?;

    let target = scope.existing()?;
    let container = read::<&str>(request.view(), "container");
    scope.journal.stage(Stage::Storage, "connection", || {
        let mut containers = pod::containers_with_paths(Pod::of(&target).spec());
        if !container.is_empty() && !containers.any(|(_, own)| own.name() == container) {
            return Err(Status::bad_request(format!("container {container} is not valid for pod {}", request.name)));
        }
        scope.journal.because("only admission is simulated: there is no kubelet to connect to");
        Ok(success(200))
    })
}

fn success(code: u16) -> (u16, Object) {
    (code, Arc::new(Status::new(code, "", "").to_json()))
}

/// Makes a condition of the pod true. `condition` has its type, and any reason and message.
fn set_condition(pod: &mut Value, mut condition: Value, now: Time) {
    let mut pod = PodMut::of(pod);
    let mut conditions = pod.view().status().conditions().items().to_vec();
    let old = conditions.iter_mut().find(|old| PodCondition::of(old).type_() == PodCondition::of(&condition).type_());

    let mut new = PodConditionMut::of(&mut condition);
    new.status().set("True");
    new.last_transition_time().set(now);
    new.json()["lastProbeTime"] = Value::Null;
    match old {
        Some(old) => {
            if PodCondition::of(old).status() == "True" {
                new.json()["lastTransitionTime"] = old["lastTransitionTime"].take();
            }
            *old = condition;
        }
        None => conditions.push(condition),
    }
    pod.status().conditions().set(conditions);
}
