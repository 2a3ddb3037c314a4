//! `explain`, `interactions` and `chain`.

use crate::{Folder, HEADER, POD, ROOT, Ran, kadmit, webhook};
use serde_json::json;

fn on_report(command: &[&str], name: &str) -> Ran {
    kadmit(ROOT, &[command, &[&format!("fixtures/conformance/cases/reports/{name}.yaml")]].concat())
}

#[test]
fn explain_shows_the_cause_in_each_reported_situation() {
    for (name, cause) in [
        (
            "always-pull-images-and-injection",
            "was changed from Always to IfNotPresent by inject.example.com in round two",
        ),
        (
            "default-class-breaks-upgrade",
            "spec.storageClassName was set to standard by DefaultStorageClass in the step",
        ),
        ("finished-pod-holds-claim", "pod `crunch` (Succeeded) holds it"),
        ("hardening-runs-before-injection", "harden.example.com runs before agent.example.com; the other way round"),
        ("injected-proxy-under-quota", "container `proxy` was added by inject.example.com"),
        ("mesh-init-container-under-baseline", "init container `redirect` was added by iptables.mesh.example.com"),
        ("overhead-counts-against-quota", "is held by Pod `first`"),
        ("reinvoked-injector-duplicates-container", "container `weights` was added by append.example.com in round two"),
        ("reinvoked-injector-duplicates-container", "is IfNeeded and ServiceAccount changed the object after it"),
        ("webhook-blocks-its-own-pod", "failurePolicy is Fail; its Service is in this pod's namespace"),
        ("webhook-blocks-its-own-pod", "namespaceSelector does not match (`!example.com/unchecked`)"),
        ("webhook-sandboxes-control-plane-pod", "spec.runtimeClassName was set to microvm by sandbox.example.com"),
        ("webhook-sets-priority-class", "spec.priority was set to 0 by Priority"),
        (
            "webhook-swaps-service-account",
            "spec.serviceAccountName was changed from team to nobody by identity.example.com",
        ),
        ("whitelist-omits-automatic-tolerations", "was added to spec.tolerations by DefaultTolerationSeconds"),
    ] {
        on_report(&["explain"], name).ends(0, &[cause]);
    }
}

#[test]
fn explain_takes_a_plain_manifest_and_says_who_was_skipped() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop}, stringData: {pin: sesame}}";
    let folder = Folder::with(&[("app.yaml", &format!("{POD}\n---\n{secret}\n"))]);
    let ran = folder.run("explain app.yaml --all --disable-admission-plugins=Priority");
    let ran = ran
        .ends(0, &["○ Priority  skipped: disabled by flag", r#"the namespace "shop" is taken to exist"#, "<hidden>"]);
    assert!(!ran.out.contains("sesame") && !ran.out.contains("c2VzYW1l"), "{}", ran.out);
    folder.run("explain app.yaml --step=2 --blame --show-secrets").ends(0, &["c2VzYW1l"]);
    folder
        .run("explain app.yaml --step=Pod --blame")
        .ends(0, &["Priority │   priority: 0", "user │     image: app:1", "defaulting │   dnsPolicy"]);
    folder.run("explain app.yaml --step=none").ends(2, &["no step is called", "2 create Secret shop/key"]);
}

#[test]
fn interactions_finds_an_order_dependence_and_a_webhook_that_is_not_idempotent() {
    let found =
        on_report(&["interactions", "-o=json", "--step=2"], "hardening-runs-before-injection").ends(1, &[]).json();
    let pairs = found["scenarios"][0]["steps"][0]["orderDependences"].as_array().unwrap();
    let told =
        |pair: &serde_json::Value| json!([pair["first"], pair["second"], pair["order"], pair["fields"][0]["field"]]);
    let wanted = json!([
        "harden.example.com",
        "agent.example.com",
        "configurable",
        "spec.initContainers[copy-agent].securityContext"
    ]);
    assert_eq!(pairs.iter().map(told).collect::<Vec<_>>(), [wanted]);

    let ran = on_report(&["interactions"], "reinvoked-injector-duplicates-container")
        .ends(1, &["own output, append.example.com"]);
    assert!(!ran.out.contains("own output, idempotent.example.com"));
}

fn labelling(keys: &[&str]) -> Folder {
    let mut stubs = String::new();
    let mut given = String::new();
    for (index, key) in keys.iter().enumerate() {
        stubs +=
            &format!("  w{index}.example.com: [patch: [{{op: add, path: /metadata/labels/{key}, value: v{index}}}]]\n");
        given += &webhook(&format!("w{index}.example.com"), "");
    }
    let pod = POD.replace("name: web", "generateName: web-, labels: {app: web}");
    Folder::with(&[("a.yaml", &format!("{HEADER}stubs:\n{stubs}given:\n{given}steps: [create: {pod}]\n"))])
}

#[test]
fn webhooks_that_set_different_labels_do_not_interact() {
    labelling(&["a", "b"]).run("interactions a.yaml").ends(0, &["nothing depends on order"]);
    labelling(&["a", "a"])
        .run("interactions a.yaml")
        .ends(1, &["w1.example.com replaces what w0.example.com wrote", "+ metadata.labels.a: v0"]);
}

#[test]
fn interactions_makes_at_most_a_quadratic_number_of_replays() {
    let found = labelling(&["a", "b", "c", "d", "e", "f"]).run("interactions a.yaml -o json").json();
    let step = &found["scenarios"][0]["steps"][0];
    assert_eq!((step["mutators"].as_array().unwrap().len(), &step["replays"]), (9, &json!(1 + 9 * 8 / 2 + 6)));
}

/// `a` labels the pod if the pod has the label that `c` adds later, and the rest do nothing.
fn one_idle_webhook_among(others: usize) -> serde_json::Value {
    let label = |key: &str| format!("[patch: [{{op: add, path: /metadata/labels/{key}, value: yes-please}}]]");
    let mut stubs = format!("  a.example.com: {}\n  c.example.com: {}\n", label("late"), label("key"));
    let mut given = webhook("a.example.com", "objectSelector: {matchLabels: {key: yes-please}}");
    given += &webhook("c.example.com", "");
    for index in 0..others {
        stubs += &format!("  b{index}.example.com: [allowed: true]\n");
        given += &webhook(&format!("b{index}.example.com"), "");
    }
    let pod = POD.replace("name: web", "name: web, labels: {app: web}");
    let folder =
        Folder::with(&[("a.yaml", &format!("{HEADER}stubs:\n{stubs}given:\n{given}steps: [create: {pod}]\n"))]);
    folder.run("interactions a.yaml -o json").json()["scenarios"][0]["steps"][0].clone()
}

#[test]
fn a_webhook_that_acts_only_in_another_order_is_found_and_those_that_never_act_cost_no_replay() {
    let among_many = one_idle_webhook_among(12);
    let pairs = among_many["orderDependences"].as_array().unwrap();
    let names: Vec<_> = pairs.iter().map(|pair| json!([pair["first"], pair["second"]])).collect();
    assert_eq!(names, [json!(["a.example.com", "c.example.com"])]);
    assert_eq!(among_many["replays"], one_idle_webhook_among(1)["replays"]);
}

#[test]
fn chain_shows_webhooks_in_call_order_in_every_format() {
    let given = webhook("b.example.com", "") + &webhook("a.example.com", "reinvocationPolicy: IfNeeded");
    let folder = Folder::with(&[("a.yaml", &format!("{HEADER}given:\n{given}"))]);
    for format in ["text", "json", "dot", "mermaid"] {
        let out = folder.run(&format!("chain a.yaml -o {format}")).ends(0, &[]).out;
        let places =
            ["Priority", "a.example.com", "b.example.com", "ResourceQuota"].map(|name| out.find(name).unwrap());
        assert!(places.is_sorted(), "{out}");
    }
    folder.run("chain --enable-admission-plugins=Priority,LimitRanger").ends(0, &["runs : LimitRanger, Priority"]);
    assert!(folder.run("chain --enable-admission-plugins=LimitRanger,Priority -o json").json()["typedOrder"].is_null());
    folder.run("chain --describe priority").ends(0, &["PriorityClass", "on by default"]);
    folder.run("chain --describe Priorty").ends(2, &["did you mean"]);
}
