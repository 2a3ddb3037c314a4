//! What the recorded cases cannot show of policies: their place in the trace, who is blamed, and the notes.

use kadmit_admission::{Entry, Stage, flags::Flags};
use kadmit_server::{ApiRequest, Config, Response, Server};
use serde_json::{Value, json};

fn server(kind: &str, policies: &[(&str, Value, Value)]) -> Server {
    let flags =
        ["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"];
    let server =
        Server::start(Config { flags: Flags::parse(&flags, Default::default()).unwrap(), ..Config::default() })
            .unwrap();
    let version = format!("admissionregistration.k8s.io/{}", if kind == "Mutating" { "v1beta1" } else { "v1" });
    for (name, policy, binding) in policies {
        let mut policy = policy.clone();
        let mut binding = binding.clone();
        let rule =
            json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
        (policy["matchConstraints"], binding["policyName"]) = (json!({"resourceRules": [rule]}), json!(name));
        for (suffix, name, spec) in [("", name.to_string(), policy), ("Binding", format!("{name}-binding"), binding)] {
            let kind = format!("{kind}AdmissionPolicy{suffix}");
            let object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec});
            server.handle(ApiRequest::create(object)).into_result().unwrap();
        }
    }
    server
}

fn request() -> ApiRequest {
    ApiRequest::create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "b"}}))
}

fn validating(name: &'static str, expressions: &[&str], action: &str) -> (&'static str, Value, Value) {
    let validations: Value = expressions.iter().map(|it| json!({"expression": it})).collect();
    (name, json!({"validations": validations}), json!({"validationActions": [action]}))
}

fn mutating(name: &'static str, path: &str, value: &str) -> (&'static str, Value, Value) {
    let expression = format!("[JSONPatch{{op: 'add', path: '{path}', value: {value}}}]");
    let mutations = json!([{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}]);
    (name, json!({"reinvocationPolicy": "Never", "mutations": mutations}), json!({}))
}

fn outline(response: &Response) -> Vec<String> {
    let entries = response.trace.as_ref().unwrap().walk();
    let own = |entry: &&Entry| matches!(entry.stage, Stage::Policy | Stage::Binding | Stage::Rule);
    entries
        .filter(own)
        .map(|it| format!("{} {:?} {}", it.name, it.outcome, kadmit_api::go::join(&it.reasons, "; ")).trim().into())
        .collect()
}

#[test]
fn each_policy_binding_and_validation_is_in_the_trace() {
    let mut elsewhere = validating("a", &["false"], "Deny");
    elsewhere.2["matchResources"] = json!({"objectSelector": {"matchLabels": {"a": "b"}}});
    let policies = [elsewhere, validating("b", &["false"], "Warn"), validating("c", &["true", "1 > 2"], "Deny")];
    let response = server("Validating", &policies).handle(request().traced(true));
    assert_eq!(response.denied_by(), ["ValidatingAdmissionPolicy", "c", "c-binding"]);
    let expected = [
        "a Skipped none of its bindings applies",
        "a-binding Skipped objectSelector does not match (`a=b`)",
        "b Passed",
        "b-binding Passed",
        "validations[0] Refused false",
        "c Refused",
        "c-binding Refused",
        "validations[0] Passed true",
        "validations[1] Refused 1 > 2",
    ];
    assert_eq!(outline(&response), expected);
}

#[test]
fn of_two_denials_the_first_is_blamed_and_the_other_noted() {
    let server = server("Validating", &[validating("a", &["false"], "Deny"), validating("b", &["false"], "Deny")]);
    let response = server.handle(request());
    assert_eq!(response.denied_by(), ["ValidatingAdmissionPolicy", "a", "a-binding"]);
    assert!(matches!(&response.notes[..], [note] if note.contains("no fixed order") && note.contains("'b-binding'")));
    let all = server.handle(request().past_refusals(true)).refusals;
    assert_eq!(all.iter().map(|refusal| &refusal.by[1]).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn mutations_are_noted_only_if_their_order_matters() {
    let after = |path| {
        server("Mutating", &[mutating("a", "/data/x", "'1'"), mutating("b", path, "'2'")])
            .handle(request().traced(true))
    };
    let apart = after("/data/y");
    let clashing = after("/data/x");
    assert_eq!(apart.trace.as_ref().unwrap().mutated_by(), ["a", "b"]);
    assert_eq!(
        outline(&apart)[6..],
        ["a Skipped reinvocationPolicy is Never", "b Skipped reinvocationPolicy is Never"]
    );
    assert_eq!(apart.notes, [""; 0]);
    assert!(clashing.notes[0].contains("order of the mutating policies \"a\", \"b\""));
}

#[test]
fn a_patch_that_crashes_the_real_server_is_refused() {
    let policy = mutating("a", "/metadata/ownerReferences", "[Object.metadata.ownerReferences{name: 'a'}]");
    assert!(server("Mutating", &[policy]).handle(request()).message().contains("kube-apiserver panics"));
}

#[test]
fn a_long_chain_of_variables_ends_in_an_error() {
    let mut policy = validating("a", &["variables.v599"], "Deny");
    let expression = |index: usize| index.checked_sub(1).map_or("true".to_owned(), |last| format!("variables.v{last}"));
    policy.1["variables"] =
        (0..600).map(|index| json!({"name": format!("v{index}"), "expression": expression(index)})).collect();
    assert!(server("Validating", &[policy]).handle(request()).message().ends_with("which is kadmit's limit"));
}

#[test]
fn passing_over_policies_without_a_trace_changes_no_answer() {
    let selectors = [
        ("namespaceSelector", json!({"matchLabels": {"kubernetes.io/metadata.name": "default"}}), true),
        ("namespaceSelector", json!({"matchLabels": {"env": "prod"}}), false),
        ("objectSelector", json!({"matchExpressions": [{"key": "a", "operator": "DoesNotExist"}]}), true),
        ("objectSelector", json!({"matchLabels": {"a": "b"}}), false),
    ];
    for (field, selector, selects) in selectors {
        for has_unserved_params in [false, true] {
            let mut policy = validating("a", &["false"], "Deny");
            policy.2["matchResources"] = json!({field: selector});
            if has_unserved_params {
                policy.1["paramKind"] = json!({"apiVersion": "v1", "kind": "Nothing"});
            }
            let server = server("Validating", &[policy]);
            for traced in [false, true] {
                let is_allowed = server.handle(request().dry_run(true).traced(traced)).is_allowed();
                assert_eq!(is_allowed, !selects && !has_unserved_params, "{selector}");
            }
        }
    }
}
