//! The engine's answers, without a browser. `site/tests` has the rest.

use serde_json::{Value, json};

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: web}]}}";
const HEADER: &str = "apiVersion: kadmit/v1\nkind: Scenario\n";
const POLICY: &str = "given:
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: rules}
  spec:
    failurePolicy: FAILURE
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
    validations:
    - expression: EXPRESSION
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: everywhere}
  spec: {policyName: rules, validationActions: [ACTION]}
";

fn ask(question: Value) -> Value {
    kadmit_playground::answer(&question.to_string()).unwrap().parse().unwrap()
}

fn trace(text: &str) -> Value {
    ask(json!({"ask": "trace", "text": text}))
}

fn with_policy(expression: &str, action: &str, failure_policy: &str) -> String {
    let given = POLICY.replace("EXPRESSION", expression).replace("ACTION", action).replace("FAILURE", failure_policy);
    format!("{HEADER}{given}steps: [create: {POD}]\n")
}

fn labels(object: Value, path: &[&str], is_key: bool) -> Vec<String> {
    let found = ask(json!({"ask": "completions", "object": object, "path": path, "isKey": is_key}));
    found.as_array().unwrap().iter().map(|it| it["label"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_false_validation_is_what_its_binding_makes_of_it() {
    for (expression, action, failure_policy, of_rule, of_request) in [
        ("'false'", "Deny", "Fail", "refused", "refused"),
        ("'false'", "Warn", "Fail", "warned", "warned"),
        ("'false'", "Audit", "Fail", "audited", "allowed"),
        ("object.metadata.labels.a == 'b'", "Deny", "Ignore", "failedOpen", "failedOpen"),
        ("'true'", "Deny", "Fail", "passed", "allowed"),
    ] {
        let answer = trace(&with_policy(expression, action, failure_policy));
        let request = &answer["viewer"]["requests"][0];
        assert_eq!(request["outcome"], of_request);
        for name in ["ValidatingAdmissionPolicy", "rules", "everywhere", "validations[0]"] {
            let stage = request["stages"].as_array().unwrap().iter().find(|stage| stage["name"] == name).unwrap();
            assert_eq!(stage["outcome"], of_rule, "{name} under {action}");
        }
    }
}

#[test]
fn an_answer_that_rests_on_what_is_not_modelled_is_not_plainly_allowed() {
    let parent = "{parentRef: {resource: services, namespace: default, name: web}}";
    let address =
        format!("{{apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {{name: 10.0.0.9}}, spec: {parent}}}");
    let answer = trace(&format!("{HEADER}steps: [create: {address}]\n"));
    assert_eq!(answer["viewer"]["requests"][0]["outcome"], "noted");
}

#[test]
fn a_wrong_expression_is_marked_at_its_own_line() {
    for expression in ["object.spec.(", "object.spec.contaners.size() > 0"] {
        let found = ask(json!({"ask": "expressions", "text": with_policy(expression, "Deny", "Fail")}));
        assert_eq!(found[0]["line"], 11, "{found}");
        assert_eq!(found[0]["level"], "error");
    }
}

#[test]
fn the_pods_of_a_workload_are_shown_and_not_stored() {
    let text = format!(
        "{HEADER}given: [{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q}}, spec: {{hard: {{pods: 1}}}}}}]
steps:
- create:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {{name: web}}
    spec:
      replicas: 3
      selector: {{matchLabels: {{app: web}}}}
      template: {{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{{name: app, image: web}}]}}}}
- create: {POD}
"
    );
    let answer = trace(&text);
    let requests = answer["viewer"]["requests"].as_array().unwrap();
    let outcomes: Vec<&Value> = requests.iter().map(|request| &request["outcome"]).collect();
    assert_eq!(outcomes, ["podsRefused", "allowed", "allowed", "refused", "allowed"]);
    assert_eq!(requests[0]["pods"]["created"], 1);
}

#[test]
fn no_answer_has_the_value_of_a_secret() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {key: VALUE}}";
    let first = secret.replace("VALUE", "hunter2-first");
    let second = secret.replace("VALUE", "hunter2-second");
    let expect = "{object: {data: {key: other}}}";
    let text = format!("{HEADER}given: [{first}]\nsteps: [{{patch: {second}, expect: {expect}}}, delete: {first}]\n");

    let answer = trace(&text);
    assert!(answer["viewer"]["requests"][0]["patch"].to_string().contains("key: <hidden>"));
    assert!(answer["viewer"]["requests"][1]["oldObject"].to_string().contains("key: <hidden>"));
    assert!(!answer.to_string().contains("hunter2") && !answer.to_string().contains("aHVudGVy"), "{answer}");
}

#[test]
fn manifests_become_a_scenario_with_the_same_answers() {
    let manifests = format!("{}\n---\n{POD}\n---\n{POD}\n", POD.replace("name: web", "name: web, namespace: shop"));
    let scenario = ask(json!({"ask": "scenario", "text": manifests}));
    let codes = |text: &str| -> Vec<Value> {
        trace(text)["viewer"]["requests"].as_array().unwrap().iter().map(|it| it["code"].clone()).collect()
    };
    assert_eq!(codes(&manifests), [201, 201, 409]);
    assert_eq!(codes(scenario.as_str().unwrap()), [201, 201, 409]);
}

#[test]
fn a_text_that_is_empty_broken_or_too_large_is_an_error() {
    for (text, cause) in [("", "no scenario or object"), ("a: [\n", ""), (&"#".repeat(3 << 20), "2 MiB")] {
        let summary = &trace(text)["summary"];
        assert_eq!(summary["passed"], false);
        assert_eq!(summary["diagnostics"][0]["level"], "error");
        assert!(summary["diagnostics"][0]["message"].as_str().unwrap().contains(cause), "{summary}");
    }
}

#[test]
fn completions_follow_the_schemas() {
    let pod = json!({"apiVersion": "v1", "kind": "Pod"});
    assert!(labels(pod.clone(), &["spec", "containers"], true).contains(&"imagePullPolicy".to_owned()));
    assert_eq!(labels(pod.clone(), &["spec", "hostPID"], false), ["false", "true"]);
    assert!(labels(pod, &["spec", "nothing"], true).is_empty());
    assert_eq!(labels(json!({"apiVersion": "", "kind": "Deployment"}), &["apiVersion"], false), ["apps/v1"]);

    assert!(labels(Value::Null, &["steps", "expect"], true).contains(&"deniedBy".to_owned()));
    assert!(labels(Value::Null, &["stubs", "a.example.com"], true).contains(&"delaySeconds".to_owned()));
    assert_eq!(labels(Value::Null, &["steps", "patchType"], false), ["merge", "strategic"]);
    assert_eq!(labels(Value::Null, &["steps", "dryRun"], false), ["false", "true"]);
}
