//! The model of Argo CD, which has no recordings: each test pins one rule of its source.

use crate::Folder;
use serde_json::{Value, json};

const CHECK: &str = "check -f release.yaml --state state.yaml --installer argocd --release store";
const NAMESPACE: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: default}}";

fn folder(release: &[&str], state: &[&str]) -> Folder {
    Folder::with(&[("release.yaml", &release.join("\n---\n")), ("state.yaml", &state.join("\n---\n"))])
}

fn config_map(name: &str, annotations: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, annotations: {{{annotations}}}}}}}")
}

fn job(name: &str, annotations: &str, image: &str) -> String {
    let pod = format!("restartPolicy: Never, containers: [{{name: a, image: '{image}'}}]");
    let identity = format!("{name}, annotations: {{{annotations}}}");
    format!("{{apiVersion: batch/v1, kind: Job, metadata: {{{identity}}}, spec: {{template: {{spec: {{{pod}}}}}}}}}")
}

fn operations(folder: &Folder, status: i32) -> Vec<String> {
    let report = folder.run(&format!("{CHECK} -o json")).ends(status, &[]).json();
    assert_eq!(report["installerRecorded"], json!(false));
    let text = |row: &Value, key: &str| row[key].as_str().unwrap().to_owned();
    report["objects"].as_array().unwrap().iter().map(|row| text(row, "operation") + " " + &text(row, "name")).collect()
}

#[test]
fn a_sync_goes_by_phase_and_wave_and_prunes_first_within_a_wave() {
    let tracked = |name: &str, more: &str| {
        config_map(name, &format!("argocd.argoproj.io/tracking-id: 'store:/ConfigMap:default/{name}', {more}"))
    };
    let release = [
        &*config_map("after", "helm.sh/hook: post-install"),
        &config_map("late", "argocd.argoproj.io/sync-wave: '1'"),
        &config_map("plain", ""),
        &config_map("early", "argocd.argoproj.io/sync-wave: '-1'"),
        &job("generateName: run-", "argocd.argoproj.io/hook: PreSync", "a:1"),
        &config_map("test", "helm.sh/hook: test"),
    ];
    let state = [
        &*tracked("old", ""),
        &tracked("kept", "argocd.argoproj.io/sync-options: Prune=false"),
        &tracked("old", "").replacen("old", "copy", 1),
    ];
    let expected = [
        "create run-0000000-presync-1767225600",
        "create early",
        "delete old",
        "create plain",
        "create late",
        "create after",
    ];
    assert_eq!(operations(&folder(&release, &[&[NAMESPACE], &state[..]].concat()), 0), expected);
    folder(&release, &[NAMESPACE]).run(CHECK).ends(0, &["with argocd, modelled from source"]);
}

#[test]
fn sync_options_change_how_an_object_is_written() {
    let large = |options: &str| {
        let annotations = format!("argocd.argoproj.io/sync-options: '{options}'");
        config_map("large", &annotations).replacen('{', &format!("{{data: {{text: {}}}, ", "x".repeat(300_000)), 1)
    };
    folder(&[&large("")], &[NAMESPACE]).run(CHECK).ends(1, &["Too long", "apply it server-side"]);
    folder(&[&large("ServerSideApply=true")], &[NAMESPACE]).run(CHECK).ends(0, &[]);
    folder(&[&large("Replace=true")], &[NAMESPACE]).run(CHECK).ends(0, &[]);

    let stored = job("name: migrate", "", "a:1");
    let changed = |options: &str| job("name: migrate", &format!("argocd.argoproj.io/sync-options: '{options}'"), "a:2");
    folder(&[&changed("Replace=true")], &[NAMESPACE, &stored]).run(CHECK).ends(1, &["field is immutable"]);
    for options in ["Replace=true,Force=true", "Force=true"] {
        assert_eq!(operations(&folder(&[&changed(options)], &[NAMESPACE, &stored]), 0), ["create migrate"]);
    }
}

#[test]
fn a_kind_must_be_served_or_defined_by_the_application() {
    let widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}";
    let definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: \
        {name: widgets.example.com, annotations: {argocd.argoproj.io/sync-wave: '5'}}, spec: {group: example.com, \
        scope: Namespaced, names: {plural: widgets, kind: Widget}, versions: [{name: v1, served: true, \
        storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";
    assert_eq!(operations(&folder(&[widget, definition], &[NAMESPACE]), 0), ["create widgets.example.com", "create w"]);
    folder(&[widget], &[NAMESPACE])
        .run(CHECK)
        .ends(1, &["no matches for kind", "argocd stops before it sends anything"]);
}
