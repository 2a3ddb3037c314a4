//! `init --policy`.

use crate::{Folder, POD, policy};

fn with_unbound_policy(manifests: &str) -> Folder {
    let entries = policy("p", "pods", "{expression: '!has(object.spec.hostPID)', message: no hostPID}");
    let (unbound, _) = entries.trim_start_matches("  - ").split_once('\n').unwrap();
    Folder::with(&[("policy/p.yaml", unbound), ("pods.yaml", manifests)])
}

#[test]
fn the_scenario_passes_until_the_policy_changes() {
    let good = POD.replace("name: web", "name: web, namespace: shop");
    let bad = good.replace("spec: {", "spec: {hostPID: true, ");
    let folder = with_unbound_policy(&format!("{good}\n---\n{bad}\n---\n{good}\n"));
    folder
        .run("init tests/p.yaml --policy policy/p.yaml -f pods.yaml")
        .ends(0, &["3 steps, 1 of them refused"])
        .lacks(&["no step tests it"]);
    let written = folder.read("tests/p.yaml");
    assert!(written.contains("\"../policy/p.yaml\"") && written.contains("message: no hostPID"), "{written}");
    folder.run("run tests --strict").ends(0, &[]);

    folder.write("policy/p.yaml", folder.read("policy/p.yaml").replace("hostPID)", "hostIPC)"));
    folder.run("run tests").ends(1, &["Pod web is refused"]);
    folder.run("init tests/p.yaml --policy policy/p.yaml -f pods.yaml").ends(2, &["exists"]);
}

#[test]
fn the_values_of_a_secret_are_written_only_on_request() {
    let folder =
        with_unbound_policy("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {pin: sesame}}");
    folder.run("init - --policy policy -f pods.yaml").ends(2, &["--show-secrets"]).lacks(&["sesame"]);
    folder.run("init - --policy policy -f pods.yaml --show-secrets").ends(0, &["sesame"]);
}

#[test]
fn a_policy_that_no_object_reaches_gets_a_warning() {
    let folder = with_unbound_policy("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}");
    folder.run("init - --policy policy -f pods.yaml").ends(0, &["no object reaches the validating policy p"]);
}
