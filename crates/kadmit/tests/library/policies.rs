//! A request without a trace finds its policies by their labels, and one with a trace asks each.

use kadmit::{ApiRequest, Server};
use serde_json::json;

#[test]
fn the_same_policies_apply_with_and_without_a_trace() {
    let term = |key, operator, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
    let selectors = [
        json!({}),
        term("a", "In", &["1", "2"]),
        term("a", "NotIn", &["1"]),
        term("b", "Exists", &[]),
        term("b", "In", &["2"]),
    ];
    let server = Server::builder().start().unwrap();
    for (index, (objects, namespaces)) in
        selectors.iter().flat_map(|one| selectors.iter().map(move |other| (one, other))).enumerate()
    {
        let name = format!("policy-{index}");
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps", "namespaces"]});
        let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
        let selection = json!({"objectSelector": objects, "namespaceSelector": namespaces});
        let binding = json!({"policyName": name, "validationActions": ["Warn"], "matchResources": selection});
        for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
            let object = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
            server.create(&object).unwrap();
        }
    }
    let same = |request: &dyn Fn() -> ApiRequest| {
        let traced = server.fork().handle(request());
        assert!(traced.is_allowed() && !traced.warnings.is_empty(), "{}", traced.message());
        assert_eq!(server.handle_untraced(request()).warnings, traced.warnings);
    };
    let labels = [json!({}), json!({"a": "1"}), json!({"a": "2", "b": "2"}), json!({"b": "1"})];
    for (index, own) in labels.iter().enumerate() {
        let name = format!("n{index}");
        same(&|| {
            ApiRequest::create(
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": own}}),
            )
        });
        let map = |labels| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": name, "labels": labels}});
        same(&|| ApiRequest::create(map(own)));
        labels.iter().for_each(|labels| same(&|| ApiRequest::update(map(labels))));
    }
}
