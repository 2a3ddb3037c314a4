//! What a hundred admission policies add to the creation of a pod.

use crate::{Work, report};
use kadmit::Server;
use serde_json::{Value, json};

const POLICIES: usize = 100;
const PODS: usize = 200;

pub(crate) fn measure(work: &Work) {
    let other = json!({"matchLabels": {"app": "other"}});
    for (what, resource, selection) in [
        ("for another resource", "services", json!({})),
        ("bound to other labels", "pods", json!({"objectSelector": other})),
        ("bound to other namespaces", "pods", json!({"namespaceSelector": other})),
        ("that match", "pods", json!({})),
    ] {
        let with = work.server(Server::builder());
        let without = work.server(Server::builder());
        for object in (0..POLICIES).flat_map(|index| policy(index, resource, &selection)) {
            with.create(&object).unwrap();
        }
        let admit = |server: &Server| work.admit(&server.fork(), &work.pod, PODS);
        report(
            &format!("{PODS} pods under {POLICIES} policies {what}, against none"),
            || admit(&with),
            || admit(&without),
        );
    }
}

fn policy(index: usize, resource: &str, selection: &Value) -> [Value; 2] {
    let name = format!("policy-{index}");
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]});
    let expression = format!(
        "object.spec.containers.all(c, has(c.resources.limits) && !c.image.startsWith('registry-{index}.example.com/'))"
    );
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]});
    let binding = json!({"policyName": name, "validationActions": ["Deny"], "matchResources": selection});
    [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)].map(|(kind, spec)| {
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
    })
}
