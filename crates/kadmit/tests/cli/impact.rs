//! `kadmit impact`, on the cluster in `fixtures/conformance/impact`.

use crate::{Folder, ROOT, Ran, policy, webhook};
use serde_json::{Value, json};
use std::fs;

fn cluster() -> Folder {
    Folder::with(&[(
        "state.json",
        &fs::read_to_string(format!("{ROOT}/fixtures/conformance/impact/state.json")).unwrap(),
    )])
}

fn change(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/fixtures/conformance/impact/changes/{name}.yaml")).unwrap()
}

fn run(folder: &Folder, change: &str, more: &str) -> Ran {
    folder.write("change.yaml", change);
    folder.run(format!("impact -f change.yaml --state state.json {more}").trim_end())
}

/// Entries of `given` as a file of their own.
fn as_list(entries: &str) -> String {
    format!("apiVersion: v1\nkind: List\nitems:\n{entries}")
}

fn rows(report: &Value, key: &str) -> Vec<String> {
    let text = |row: &Value| {
        let [effect, kind, namespace, name] =
            ["effect", "kind", "namespace", "name"].map(|it| row[it].as_str().unwrap());
        format!("{effect} {kind} {namespace}/{name}")
    };
    let mut rows: Vec<String> = report[key].as_array().unwrap().iter().map(text).collect();
    rows.sort();
    rows
}

fn event(verb: &str, user: &str, about: Value, body: Value) -> String {
    let event = json!({
        "kind": "Event", "stage": "ResponseComplete", "verb": verb, "user": {"username": user},
        "objectRef": about, "requestObject": body, "responseStatus": {"code": 200},
    });
    format!("{event}\n")
}

#[test]
fn it_agrees_with_a_real_cluster_on_every_recorded_change() {
    let folder = cluster();
    let mut changes = 0;
    for entry in fs::read_dir(format!("{ROOT}/fixtures/conformance/impact/changes")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "yaml") {
            let real: Vec<String> = serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
            let status = i32::from(real.iter().any(|row| row.starts_with("refused")));
            let report = run(&folder, &fs::read_to_string(&path).unwrap(), "-o json").ends(status, &[]).json();
            assert_eq!(rows(&report, "affected"), real, "{}", path.display());
            changes += 1;
        }
    }
    assert!(changes >= 10);
}

#[test]
fn every_format_has_the_refusal_and_keeps_text_as_text() {
    let folder = cluster();
    let limits = change("larger-default-limit");
    run(&folder, &limits, "")
        .ends(1, &["refused by ResourceQuota > budget", "in shop", "Deployment web: its next pod"]);
    run(&folder, &limits, "-o junit").ends(1, &["failures=\"1\"", "by LimitRanger"]);
    let markup = change("no-latest-tag").replace("the tag latest", "<script>it</script>");
    assert!(!run(&folder, &markup, "-o html").ends(1, &["&lt;script&gt;", "CronJob report"]).out.contains("<script"));
}

#[test]
fn other_flags_are_a_change_too() {
    let folder = cluster();
    let report = folder.run("impact --state state.json --to=--enable-admission-plugins=AlwaysPullImages -o json");
    let changed = ["changed DaemonSet tools/agent", "changed Deployment shop/web", "changed Pod tools/debug"];
    assert_eq!(rows(&report.ends(0, &[]).json(), "affected"), changed);
    folder.run("impact --state state.json").ends(2, &["required"]);
    folder.run("impact --to 1.33").ends(2, &["--context"]);
}

#[test]
fn a_change_that_is_refused_fails_and_one_that_cannot_be_asked_is_unknown() {
    let folder = cluster();
    run(&folder, &change("no-latest-tag").replace(".all(", ".al("), "").ends(1, &["the change itself is refused"]);
    let injector = webhook("inject.example.com", "").trim_start_matches([' ', '-']).to_owned();
    run(&folder, &injector, "").ends(3, &["inject.example.com matches, and was not asked"]);
    folder.write("stubs.yaml", "inject.example.com: [{when: {namespace: shop}, allowed: false}]");
    let report = run(&folder, &injector, "--stubs stubs.yaml -o json").ends(1, &[]).json();
    assert_eq!(rows(&report, "affected"), ["refused Deployment shop/web", "refused StatefulSet shop/db"]);
}

#[test]
fn a_pod_counts_for_its_top_owner_and_what_does_not_run_fails_nothing() {
    let template = "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: 'a:latest'}]}}";
    let owner = |api: &str, kind: &str, name: &str| {
        format!("ownerReferences: [{{apiVersion: {api}, kind: {kind}, name: {name}, uid: u, controller: true}}]")
    };
    let workload = |kind: &str, identity: &str, replicas: u8| {
        let spec = format!("replicas: {replicas}, selector: {{matchLabels: {{a: b}}}}, {template}");
        format!("{{apiVersion: apps/v1, kind: {kind}, metadata: {{{identity}}}, spec: {{{spec}}}}}")
    };
    let pod = |identity: &str, phase: &str| {
        let rest = format!("spec: {{containers: [{{name: a, image: 'a:latest'}}]}}, status: {{phase: {phase}}}");
        format!("{{apiVersion: v1, kind: Pod, metadata: {{{identity}}}, {rest}}}")
    };
    let state = [
        workload("StatefulSet", &format!("name: db, {}", owner("example.com/v1", "Database", "main")), 1),
        workload("Deployment", "name: asleep", 0),
        workload("Deployment", "name: web", 1),
        pod(&format!("name: web-1-a, {}", owner("apps/v1", "ReplicaSet", "web-1")), "Running"),
        pod("name: done", "Succeeded"),
    ];
    let folder = Folder::with(&[("state.json", &state.join("\n---\n"))]);
    let report = run(&folder, &change("no-latest-tag"), "-o json").ends(1, &[]).json();
    assert_eq!(rows(&report, "affected"), ["refused Database default/main", "refused Deployment default/web"]);
    assert_eq!(rows(&report, "idle"), ["refused Deployment default/asleep"]);
}

#[test]
fn an_audit_logs_writes_are_replayed_as_their_users() {
    let folder = cluster();
    let about = |name: &str| json!({"apiVersion": "v1", "resource": "configmaps", "namespace": "tools", "name": name});
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "brief"}});
    let policy = change("no-debug-mode").replace("object.?data", "request.userInfo.username != 'ci' || object.?data");
    let debug = json!({"data": {"mode": "debug"}});
    let mut log = event("create", "ci", about("brief"), config_map);
    log += &event("patch", "someone", about("brief"), debug.clone());
    folder.write("audit.log", &log);
    run(&folder, &policy, "--audit-log audit.log").ends(0, &["nothing newly refused"]);

    folder.write("audit.log", log.clone() + &event("patch", "ci", about("brief"), debug.clone()));
    run(&folder, &policy, "--audit-log audit.log").ends(1, &["ConfigMap brief: the logged `patch configmaps` by ci"]);
    for (more, status, words) in [
        (event("patch", "ci", about("unseen"), debug), 3, "refuses 1 logged write to configmaps"),
        (event("update", "ci", about("brief"), Value::Null), 3, "lacks the body of 1 write"),
        ("{\"verb\": \"cre".to_owned(), 2, "audit.log:3"),
    ] {
        folder.write("audit.log", log.clone() + &more);
        run(&folder, &policy, "--audit-log audit.log").ends(status, &[words]);
    }
    folder.write("audit.log", event("deletecollection", "ci", about(""), Value::Null));
    run(&folder, &policy, "--audit-log audit.log").ends(0, &[]);
    run(&folder, &policy.replace("UPDATE", "DELETE"), "--audit-log audit.log").ends(3, &["`deletecollection`"]);
    folder.write("audit.log", "");
    run(&folder, &policy, "--audit-log audit.log").ends(3, &["has no write"]);
}

#[test]
fn a_logged_pod_is_remembered_as_admission_left_it() {
    let folder = cluster();
    let about = json!({"apiVersion": "v1", "resource": "pods", "namespace": "tools", "name": "brief"});
    let spec = json!({"containers": [{"name": "a", "image": "a:1"}]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "brief"}, "spec": spec});
    let mut of_debugger = about.clone();
    of_debugger["subresource"] = json!("ephemeralcontainers");
    let debugger = json!({"spec": {"ephemeralContainers": [{"name": "b", "image": "b:1"}]}});
    folder.write("audit.log", event("create", "ci", about, pod) + &event("patch", "ci", of_debugger, debugger));

    let no_debugger = as_list(&policy("none", "pods/ephemeralcontainers", "{expression: 'false'}"));
    run(&folder, &no_debugger, "--audit-log audit.log")
        .ends(1, &["patch pods/ephemeralcontainers"])
        .lacks(&["unknown"]);
}

#[test]
fn every_format_names_a_policy_that_does_nothing() {
    let folder = cluster();
    let misspelt = as_list(&policy("misspelt", "pod", "{expression: 'false'}"));
    folder.write("misspelt.yaml", &misspelt);
    for format in ["text", "json", "junit", "html"] {
        run(&folder, &misspelt, &format!("-o {format}")).ends(0, &["did you mean `pods`?"]);
        let in_cluster = format!("impact --state state.json --state misspelt.yaml --to 1.35 -o {format}");
        folder.run(&in_cluster).ends(0, &["did you mean `pods`?"]).lacks(&["earlier request"]);
    }
}

#[test]
fn what_is_refused_already_is_named_and_may_be_for_want_of_a_webhook() {
    let folder = cluster();
    folder
        .write("labelled.yaml", as_list(&policy("labelled", "pods", "{expression: has(object.metadata.labels.mesh)}")));
    let more = "--state labelled.yaml";
    run(&folder, &change("no-latest-tag"), more).ends(0, &["refused even without the change: CronJob tools/report"]);

    folder.write("injector.yaml", as_list(&webhook("inject.example.com", "")));
    run(&folder, &change("no-latest-tag"), &format!("{more} --state injector.yaml")).ends(3, &["was not asked"]);
}
