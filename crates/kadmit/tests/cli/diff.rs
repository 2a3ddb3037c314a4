//! `diff`, and `--apiserver-manifest`.

use crate::{Folder, HEADER, POD};
use serde_json::json;

const STATIC_POD: &str = "apiVersion: v1
kind: Pod
metadata: {name: kube-apiserver, namespace: kube-system}
spec:
  containers:
  - name: kube-apiserver
    image: registry.example.com:5000/kube-apiserver:v1.31.4
    command:
    - kube-apiserver
    - --advertise-address=192.0.2.1
    - --authorization-mode=Node,RBAC
    - --enable-admission-plugins=NodeRestriction,AlwaysPullImages
";

fn folder() -> Folder {
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: same}}";
    let pod = POD.replace("name: web", "generateName: web-");
    let scenario = format!("{HEADER}steps:\n  - create: {map}\n  - {{name: a pod, create: {pod}}}\n");
    Folder::with(&[
        ("a.yaml", &scenario),
        ("apiserver.yaml", STATIC_POD),
        ("chain.yaml", "[{plugin: Priority, before: [LimitRanger]}]"),
    ])
}

#[test]
fn only_the_requests_that_differ_are_reported_with_who_is_responsible() {
    let report =
        folder().run("diff a.yaml --to --enable-admission-plugins=AlwaysPullImages -o json").ends(1, &[]).json();
    let field = json!({
        "by": "AlwaysPullImages",
        "field": "spec.containers[app].imagePullPolicy",
        "before": "IfNotPresent",
        "after": "Always",
    });
    let differences = report["comparisons"][0]["differences"].as_array().unwrap();
    let told: Vec<_> =
        differences.iter().map(|it| json!([it["name"], it["line"], it["responsible"], it["fields"]])).collect();
    assert_eq!(told, [json!(["a pod", 5, ["AlwaysPullImages"], [field]])]);

    folder()
        .run("diff a.yaml --to=--enable-admission-plugins=AlwaysPullImages --ignore-objects")
        .ends(0, &["no difference in 2 requests"]);
    folder()
        .run("diff a.yaml --from=--enable-admission-plugins=AlwaysDeny")
        .ends(1, &["from: refused by AlwaysDeny", "2 newly allowed"]);
    folder().run("diff a.yaml --from 1.24").ends(0, &["no difference"]);
    folder().run("diff a.yaml --to=--chain=chain.yaml").ends(0, &["what-if"]);
}

#[test]
fn a_wrong_side_is_a_wrong_call_and_a_scenario_that_no_longer_starts_is_a_difference() {
    folder().run("diff a.yaml").ends(2, &["--from"]);
    folder().run("diff a.yaml --to 1.12").ends(2, &["1.24, 1.29"]);
    folder().run("diff a.yaml --to=--enable-admission-plugins=Priorty").ends(2, &["did you mean"]);
    let old = format!("{HEADER}server: {{version: '1.24', flags: [--enable-admission-plugins=PodSecurityPolicy]}}\n");
    Folder::with(&[("a.yaml", &old)])
        .run("diff . --to 1.34")
        .ends(1, &["from: it starts", r#""PodSecurityPolicy" is unknown"#]);
}

#[test]
fn a_static_pod_gives_the_version_and_flags_and_the_command_line_wins() {
    let folder = folder();
    let chain = |more: &str| folder.run(&format!("chain --apiserver-manifest=apiserver.yaml -o json{more}"));
    let pulls = |more: &str| {
        let chain = chain(more).ends(0, &["--advertise-address"]).json();
        (chain["version"].clone(), chain["mutating"].to_string().contains("AlwaysPullImages"))
    };
    assert_eq!(pulls(""), (json!("1.31"), true));
    assert_eq!(
        pulls(" --kubernetes-version=1.33 --disable-admission-plugins=AlwaysPullImages"),
        (json!("1.33"), false)
    );

    folder.write("apiserver.yaml", STATIC_POD.replace("v1.31.4", "v1.27.1"));
    chain("").ends(2, &["apiserver.yaml:7:", "--kubernetes-version"]);
    folder.write(
        "apiserver.yaml",
        format!("{STATIC_POD}    - --admission-control-config-file=/no/such/admission.yaml\n"),
    );
    chain("").ends(2, &["copy it from the node"]);
    folder.write("apiserver.yaml", POD);
    chain("").ends(2, &["no pod that runs kube-apiserver"]);
}

#[test]
fn manifests_are_compared_with_their_pods() {
    let diff = |to: &str| {
        let files = ["-f=fixtures/check/release.yaml", "-n=shop", "--state=fixtures/check/cluster.yaml"];
        crate::kadmit(crate::ROOT, &[&["diff", "--to", to], &files[..]].concat())
    };
    diff("--disable-admission-plugins=ResourceQuota").ends(
        1,
        &[
            "the pods of: create Deployment shop/web",
            "from: refused by ResourceQuota (403): 2 of 3 pods",
            "to  : 3 of 3 pods",
        ],
    );
    diff("--enable-admission-plugins=AlwaysPullImages").ends(1, &["by AlwaysPullImages", "1 of 5 requests"]);
    diff("1.34 --enable-admission-plugins=AlwaysAdmit").ends(0, &["no difference"]);
}

#[test]
fn allocated_addresses_and_unset_fields_are_no_difference() {
    let manifests = "{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, \
        template: {spec: {containers: [{name: a, image: a}]}}}
---
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort, ports: [{port: 80}]}}";
    Folder::with(&[("a.yaml", manifests)]).run("diff -f a.yaml --from 1.31 --to 1.34").ends(0, &["no difference"]);
}
