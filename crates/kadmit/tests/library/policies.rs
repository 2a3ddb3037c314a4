//! A request without a trace finds its policies by their labels, and one with a trace asks each.

use kadmit::{ApiRequest, Server};
use serde_json::{Value, json};

#[test]
fn the_same_policies_apply_with_and_without_a_trace() {
    let selectors = [
        json!({}),
        selector("a", "In", &["1", "2"]),
        selector("a", "NotIn", &["1"]),
        selector("b", "Exists", &[]),
        selector("b", "In", &["2"]),
    ];
    let server = Server::builder().start().unwrap();
    for (row, objects) in selectors.iter().enumerate() {
        for (column, namespaces) in selectors.iter().enumerate() {
            let selection = json!({"objectSelector": objects, "namespaceSelector": namespaces});
            add_warning_policy(&server, &format!("policy-{row}-{column}"), &selection);
        }
    }

    let all_labels = [json!({}), json!({"a": "1"}), json!({"a": "2", "b": "2"}), json!({"b": "1"})];
    for (index, labels) in all_labels.iter().enumerate() {
        let name = format!("n{index}");
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
        assert_same_warnings(&server, ApiRequest::create(namespace));
        assert_same_warnings(&server, ApiRequest::create(config_map(&name, labels)));
        for new_labels in &all_labels {
            assert_same_warnings(&server, ApiRequest::update(config_map(&name, new_labels)));
        }
    }
}

fn selector(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
}

fn add_warning_policy(server: &Server, name: &str, selection: &Value) {
    let resources = ["configmaps", "namespaces"];
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": resources});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
    let binding = json!({"policyName": name, "validationActions": ["Warn"], "matchResources": selection});
    let version = "admissionregistration.k8s.io/v1";
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        server.create(&json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})).unwrap();
    }
}

fn config_map(namespace: &str, labels: &Value) -> Value {
    let metadata = json!({"name": "a", "namespace": namespace, "labels": labels});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
}

fn assert_same_warnings(server: &Server, request: ApiRequest) {
    let traced = server.fork().handle(request.clone());
    assert!(traced.is_allowed() && !traced.warnings.is_empty(), "{}", traced.message());
    assert_eq!(server.handle_untraced(request).warnings, traced.warnings);
}
