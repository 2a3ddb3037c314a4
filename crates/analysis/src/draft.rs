//! A first scenario for a policy: a step for each of some plain manifests, which expects what happens to it today.

use crate::{coverage::Coverage, lint};
use kadmit_admission::{Entry, Outcome, Trace};
use kadmit_api::{
    ObjectRef, View,
    view::{metadata, read},
    views::admissionregistration_v1::{
        ValidatingAdmissionPolicy as Policy, ValidatingAdmissionPolicyBinding as Binding,
    },
};
use kadmit_scenario::{
    Started, Target, Webhooks, missing_namespaces,
    read::{Node, Problem},
};
use kadmit_server::{ApiRequest, Response, Server};
use serde_json::{Value, json};

/// What a scenario needs besides the policy's own files.
pub struct Draft {
    /// The namespaces that the objects are in and that no file creates. They come before the policy's files.
    pub namespaces: Vec<Value>,
    /// A binding for each policy that has none. They come after the policy's files.
    pub bindings: Vec<Value>,
    /// The steps.
    pub steps: Vec<DraftStep>,
    /// Why the steps may test less than they seem to.
    pub warnings: Vec<String>,
}

/// The creation of one object.
pub struct DraftStep {
    /// Such as `Deployment web is refused`.
    pub name: String,
    /// The object.
    pub object: Value,
    /// Whether it is not stored, because another step has an object of the same name.
    pub is_dry_run: bool,
    /// Whether it is admitted.
    pub is_allowed: bool,
    /// The step's `expect`.
    pub expect: Value,
}

impl Draft {
    /// Creates the policy's objects on a fresh server, and then sends it the manifests.
    pub fn of(server: Server, webhooks: Webhooks, policy: &[Node], manifests: &[Node]) -> Result<Self, Problem> {
        let Some(first) = policy.first() else { return Err(Problem::new("--policy: no object is in these files")) };
        let namespaces = missing_namespaces(&[policy, manifests].concat()).as_array().cloned().unwrap_or_default();
        let bindings: Vec<Value> = policy.iter().filter_map(|node| missing_binding(&node.value, policy)).collect();
        let placed = |objects: &[Value]| -> Vec<Node> {
            objects.iter().map(|object| Node { value: object.clone(), place: first.place.clone() }).collect()
        };
        let given = [&placed(&namespaces), policy, &placed(&bindings)].concat();
        let Started { server, .. } = Started::new(server, webhooks, given)?;

        let mut coverage = Coverage::default();
        coverage.declare(&server);
        let mut steps = Vec::new();
        for Node { value: object, .. } in manifests {
            let own = ObjectRef::of(object);
            let namesakes = manifests.iter().filter(|other| ObjectRef::of(&other.value) == own);
            let is_dry_run = !own.name.is_empty() && namesakes.count() > 1;
            let response = server.handle(ApiRequest::create(object.clone()).dry_run(is_dry_run).traced(true));
            if let Some(trace) = &response.trace {
                coverage.count(trace);
            }
            let name = step_name(object, &response, &steps);
            let is_allowed = response.is_allowed();
            steps.push(DraftStep { name, object: object.clone(), is_dry_run, is_allowed, expect: expect(&response) });
        }

        let mut warnings: Vec<String> = lint::inert(&server).iter().map(ToString::to_string).collect();
        for (item, counts, _) in coverage.items() {
            if item.validation.is_none() && counts.passed + counts.failed + counts.errors == 0 {
                warnings.push(format!("no object reaches the {} {}, so no step tests it", item.category, item.name));
            }
        }
        for step in steps.iter().filter(|step| step.expect["evaluationError"] == true) {
            warnings.push(format!("{}, but an expression has ended in an error on the way", step.name));
        }
        Ok(Self { namespaces, bindings, steps, warnings })
    }
}

/// A binding that enforces the policy everywhere, with the first object of its `paramKind` as its parameters.
fn missing_binding(policy: &Value, others: &[Node]) -> Option<Value> {
    let kind = read::<&str>(policy, "kind");
    let name = metadata(policy).name();
    let binding_kind = format!("{kind}Binding");
    let of_kind = |kind: &str| -> Vec<&Value> {
        others.iter().map(|node| &node.value).filter(|object| read::<&str>(object, "kind") == kind).collect()
    };
    let is_bound = of_kind(&binding_kind).iter().any(|binding| Binding::of(binding).spec().policy_name() == name);
    if !kind.ends_with("AdmissionPolicy") || is_bound {
        return None;
    }

    let mut spec = json!({"policyName": name});
    if kind.starts_with("Validating") {
        spec["validationActions"] = json!(["Deny"]);
    }
    if let Some(params) = of_kind(Policy::of(policy).spec().param_kind().kind()).first() {
        spec["paramRef"] = json!({"name": metadata(params).name(), "parameterNotFoundAction": "Deny"});
        if !metadata(params).namespace().is_empty() {
            spec["paramRef"]["namespace"] = metadata(params).namespace().into();
        }
    }
    Some(json!({"apiVersion": policy["apiVersion"], "kind": binding_kind, "metadata": {"name": name}, "spec": spec}))
}

fn step_name(object: &Value, response: &Response, earlier: &[DraftStep]) -> String {
    let Target { kind, name, .. } = Target::new("create", object);
    let verdict = match (response.is_allowed(), response.warnings.is_empty()) {
        (true, true) => "is admitted",
        (true, false) => "is admitted with a warning",
        (false, _) => "is refused",
    };
    let name = format!("{kind} {name} {verdict}");
    match earlier.iter().filter(|step| step.name.starts_with(&name)).count() {
        0 => name,
        taken => format!("{name} ({})", taken + 1),
    }
}

fn expect(response: &Response) -> Value {
    let Some(refusal) = response.refusals.first() else {
        let mut expect = json!({"allowed": true, "warnings": response.warnings});
        let trace = response.trace.as_ref();
        if trace.into_iter().flat_map(Trace::walk).any(Entry::is_evaluation_error) {
            expect["evaluationError"] = true.into();
        }
        if let Some(trace) = trace
            && trace.walk().any(|entry| entry.is_dispatcher() && entry.outcome == Outcome::Changed)
        {
            expect["mutatedBy"] = json!(trace.mutated_by());
        }
        return expect;
    };

    // `deniedBy` says whose words they are, so the opening that names the policy and its binding is left out.
    let detail = refusal.status.detail();
    let message = detail.split_once(" denied request: ").map_or(detail, |(_, own_words)| own_words);
    let mut expect = json!({"deniedBy": refusal.by.get(1).or(refusal.by.first()), "message": message.lines().next()});
    if refusal.is_evaluation_error() {
        expect["evaluationError"] = true.into();
    }
    expect
}
