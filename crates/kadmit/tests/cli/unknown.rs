//! The verdict `UNKNOWN` of `check`: what a state lacks or has got wrong, and webhooks that were not asked.

use crate::{Folder, policy, webhook};
use serde_json::{Value, json};

const CHECK: &str = "check -f release.yaml -n shop --state state.json";

fn deployment(pod: Value) -> Value {
    let mut spec = json!({"containers": [{"name": "web", "image": "web:1"}]});
    spec.as_object_mut().unwrap().extend(pod.as_object().unwrap().clone());
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": spec});
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
}

fn in_shop(kind: &str, key: &str, value: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "own", "namespace": "shop"}, key: value})
}

fn list(items: &[Value]) -> Value {
    let shop = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}});
    json!({"apiVersion": "v1", "kind": "List", "items": ([&[shop], items].concat())})
}

/// As `kadmit dump` writes it, with those keys of its description changed.
fn dump(items: &[Value], changes: Value) -> Value {
    let mut state = list(items);
    state["kadmit"] = json!({
        "format": 1, "context": "test", "kubernetesVersion": "v1.33.2", "flags": [], "flagsFrom": "metrics",
        "resources": {}, "forbidden": [], "redacted": [],
    });
    state["kadmit"].as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    state
}

fn folder(release: &Value, state: &Value) -> Folder {
    Folder::with(&[("release.yaml", &release.to_string()), ("state.json", &state.to_string())])
}

#[test]
fn a_damaged_state_is_never_ok() {
    let web = deployment(json!({}));
    let limits = in_shop("LimitRange", "spec", json!({"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]}));
    let sound = list(std::slice::from_ref(&limits)).to_string();
    let folder = folder(&web, &list(&[limits]));
    folder.run(&format!("{CHECK} --strict")).ends(0, &[]);
    for (text, status, message) in [
        (sound.replace("LimitRange", "LimitRnage"), 3, "LimitRnage in v1"),
        (
            sound.replace("\"max\"", "\"maximum\""),
            3,
            "state.json:1: a LimitRange has no field `spec.limits[0].maximum`",
        ),
        (sound.replace(",\"namespace\":\"shop\"", ""), 3, "LimitRange `own` names no namespace"),
        (sound.replace("{\"name\":\"shop\"}", "{\"name\":\"other\"}"), 3, "but not that Namespace"),
        (sound.replace(",\"kind\":\"List\"", ""), 2, "may be cut short"),
        (sound[..sound.len() / 2].to_owned(), 2, "state.json:1"),
        (format!("Warning: v1 Endpoints is deprecated\n{sound}"), 2, "a warning of kubectl's"),
    ] {
        folder.write("state.json", text);
        folder.run(CHECK).ends(status, &[message]);
    }
}

#[test]
fn a_dump_gives_its_release_and_flags_unless_the_command_line_does() {
    let web = deployment(json!({}));
    let denying = folder(&web, &dump(&[], json!({"flags": ["--enable-admission-plugins=AlwaysDeny"]})));
    denying.run(CHECK).ends(1, &["on Kubernetes 1.33", "AlwaysDeny"]);
    denying
        .run(&format!("{CHECK} --kubernetes-version 1.31 --disable-admission-plugins AlwaysDeny"))
        .ends(0, &["1.31"]);

    let later =
        folder(&web, &dump(&[], json!({"kubernetesVersion": "v1.99.0", "flags": ["--feature-gates=New=true"]})));
    later.run(CHECK).ends(3, &["v1.99.0, which kadmit does not have"]);
    later.run(&format!("{CHECK} --kubernetes-version 1.34")).ends(0, &[]);
    folder(&web, &dump(&[], json!({"admissionConfigFile": "/etc/admission.yaml"})))
        .run(CHECK)
        .ends(3, &["/etc/admission"]);
    folder(&web, &dump(&[], json!({"format": 2}))).run(CHECK).ends(2, &["a later version of kadmit"]);
}

#[test]
fn what_was_not_dumped_matters_only_where_it_is_needed() {
    let lacking = |resource: &str| json!({"resources": {resource: ["other"]}, "forbidden": [resource]});
    let web = deployment(json!({}));
    let settings = in_shop("ConfigMap", "data", json!({}));
    folder(&settings, &dump(&[], lacking("limitranges"))).run(CHECK).ends(0, &[]);
    folder(&web, &dump(&[], lacking("limitranges"))).run(CHECK).ends(3, &["may not read limitranges"]);

    let classes = "priorityclasses.scheduling.k8s.io";
    let urgent = deployment(json!({"priorityClassName": "urgent"}));
    folder(&urgent, &dump(&[], json!({}))).run(CHECK).ends(1, &["no PriorityClass"]);
    folder(&urgent, &dump(&[], lacking(classes))).run(CHECK).ends(3, &["perhaps only for what the state lacks"]);
    let full = in_shop("ResourceQuota", "spec", json!({"hard": {"pods": "0"}}));
    folder(&web, &dump(&[full], lacking(classes))).run(CHECK).ends(1, &["exceeded quota", "may not read"]);
}

#[test]
fn a_secrets_removed_value_is_not_taken_for_a_changed_one() {
    let secret = |value: &str| {
        let mut secret = in_shop("Secret", "data", json!({"key": value}));
        secret["immutable"] = true.into();
        secret
    };
    folder(&secret("bmV3"), &list(&[secret("b2xk")])).run(CHECK).ends(1, &["immutable"]);
    folder(&secret("bmV3"), &dump(&[secret("redacted")], json!({}))).run(CHECK).ends(3, &["a dump has no such value"]);
}

#[test]
fn a_state_with_roles_is_checked_under_rbac() {
    let role =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "any"}});
    let as_deployer = format!("{CHECK} --as deployer");
    let web = deployment(json!({}));
    folder(&web, &list(&[])).run(&as_deployer).ends(0, &[]);
    let with_roles = folder(&web, &list(&[role]));
    with_roles.run(&as_deployer).ends(1, &["User \"deployer\" cannot get"]);
    with_roles.run(&format!("{as_deployer} --as-group system:masters")).ends(0, &[]);
    let webhook_mode = "--authorization-mode=RBAC,Webhook --authorization-webhook-config-file=on-the-node";
    with_roles.run(&format!("{as_deployer} {webhook_mode}")).ends(3, &["an authorizer that kadmit does not model"]);
}

#[test]
fn a_webhook_that_was_not_asked_is_unknown_in_every_format() {
    let folder = folder(&deployment(json!({})), &list(&[]));
    folder.write("webhook.yaml", webhook("inject.example.com", "").trim_start_matches([' ', '-']));
    let check = |more: &str| folder.run(&format!("{CHECK} --state webhook.yaml {more}"));
    let report = check("-o json").ends(3, &[]).json();
    assert_eq!((&report["passed"], &report["verdict"]), (&json!(false), &json!("UNKNOWN")));
    check("-o junit").ends(3, &["errors=\"1\""]);
    let run = &check("-o sarif").ends(3, &[]).json()["runs"][0];
    assert_eq!(run["results"][0]["ruleId"], "unknown");
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        assert!(rule["fullDescription"]["text"].is_string() && rule["help"]["text"].is_string());
    }
    check("--assume-allowed other.example.com").ends(3, &[]);
    check("--assume-allowed inject.example.com").ends(0, &["assumed to allow: inject.example.com"]);
    check("--assume-allowed *").ends(0, &[]);
}

#[test]
fn a_match_condition_from_which_a_dump_has_removed_a_value_is_unknown() {
    let changes = json!({"redacted": ["MutatingWebhookConfiguration//inject.example.com"]});
    let folder = folder(&deployment(json!({})), &dump(&[], changes));
    for (name, status) in [("redacted", 3), ("other", 0)] {
        let conditions = format!("matchConditions: [{{name: a, expression: \"request.namespace == '{name}'\"}}]");
        folder.write("webhook.yaml", webhook("inject.example.com", &conditions).trim_start_matches([' ', '-']));
        folder.run(&format!("{CHECK} --state webhook.yaml")).ends(status, &[]);
    }
}

#[test]
fn a_policy_from_which_a_dump_has_removed_a_value_is_unknown() {
    let release = deployment(json!({}));
    let changes = json!({"redacted": ["ValidatingAdmissionPolicy//retired"]});
    let folder = folder(&release, &dump(&[], changes));
    let with_policy = |registry: &str| {
        let validation = format!("{{expression: \"object.spec.containers[0].image != '{registry}'\"}}");
        folder.write(
            "more.yaml",
            format!("apiVersion: v1\nkind: List\nitems:\n{}", policy("retired", "pods", &validation)),
        );
        folder.run(&format!("{CHECK} --state more.yaml"))
    };
    with_policy("redacted").ends(3, &["repeats a Secret's value"]);
    with_policy("web:1").ends(1, &["denied request"]).lacks(&["repeats a Secret's value"]);
}

#[test]
fn a_field_that_a_gate_lets_through_without_rules_is_unknown() {
    let scratch = deployment(json!({"volumes": [{"name": "scratch", "emptyDir": {"mode": -1}}]}));
    let folder = folder(&scratch, &list(&[]));
    folder.run(CHECK).ends(0, &[]);
    folder.run(&format!("{CHECK} --feature-gates=EmptyDirVolumeMode=true")).ends(3, &["gate EmptyDirVolumeMode"]);
}
