//! `kadmit check` and `kadmit dump-command`.

use crate::{Folder, ROOT, kadmit, webhook};
use serde_json::{Value, json};

const EXAMPLE: [&str; 7] =
    ["check", "-f", "fixtures/check/release.yaml", "-n", "shop", "--state", "fixtures/check/cluster.yaml"];
const CHECK: &str = "check -f release.yaml --state state.yaml";
const POD_SPEC: &str = "containers: [{name: app, image: 'app:1'}]";

/// Such a line makes Helm the installer.
const RENDERED: &str = "# Source: shop/templates/all.yaml";

fn folder(release: &[&str], state: &[&str]) -> Folder {
    Folder::with(&[("release.yaml", &release.join("\n---\n")), ("state.yaml", &state.join("\n---\n"))])
}

fn workload(kind: &str, name: &str, spec: &str, pod: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: {name}}}, spec: {{selector: {{matchLabels: \
         {{app: {name}}}}}, \
         template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{{POD_SPEC}, {pod}}}}}, {spec}}}}}"
    )
}

fn hook(name: &str, annotations: &str, pod: &str) -> String {
    format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}, annotations: {{{annotations}}}}}, \
         spec: {{template: {{spec: {{restartPolicy: Never, {POD_SPEC}, {pod}}}}}}}}}"
    )
}

fn quota(hard: &str, used: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q}}, spec: {{hard: {{{hard}}}}}, status: \
         {{used: {{{used}}}}}}}"
    )
}

fn old_pod(name: &str, kind: &str, owner: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, ownerReferences: [{{apiVersion: apps/v1, kind: {kind}, \
         name: {owner}, uid: u, controller: true}}]}}, spec: {{{POD_SPEC}}}}}"
    )
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn report(folder: &Folder, status: i32) -> Value {
    folder.run(&format!("{CHECK} -o json")).ends(status, &[]).json()
}

#[test]
fn every_format_gives_the_problems_and_their_lines() {
    let run = |more: &[&str]| kadmit(ROOT, &[&EXAMPLE, more].concat());
    let report = run(&["-o", "json"]).ends(1, &[]).json();
    assert_eq!(column(&report["objects"], "allowed"), json!([true, true, true]));
    assert_eq!(column(&report["workloads"], "created"), json!([2, 0]));
    assert_eq!(column(&report["workloads"][1]["further"], "deniedBy"), json!([["ResourceQuota"]]));
    let memory =
        json!({"resource": "limits.memory", "need": "1344Mi", "headroom": "768Mi", "hard": "1Gi", "fits": false});
    assert_eq!(report["quotas"][0]["resources"][0], memory);

    let results = &run(&["-o", "sarif"]).ends(1, &[]).json()["runs"][0]["results"];
    assert_eq!(column(results, "ruleId"), json!(["short-of-pods", "short-of-pods"]));
    assert_eq!(results[1]["locations"][0]["physicalLocation"]["region"]["startLine"], 35);
    run(&["-o", "junit"]).ends(1, &["tests=\"3\"", "failures=\"2\"", "LimitRange `defaults`"]);
    assert!(run(&["-o", "yaml"]).ends(1, &["clusterIP: "]).out.starts_with("---\napiVersion: apps/v1\n"));
    run(&["--explain", "deploy/search"]).ends(1, &["create ReplicaSet shop/search-", "~ LimitRanger"]);
    run(&["--explain", "Deployment/other"]).ends(2, &["is not among the objects"]);
}

#[test]
fn hooks_go_in_helms_order_and_give_their_quota_back() {
    let release = [
        RENDERED,
        &workload("Deployment", "web", "", ""),
        &hook("test", "helm.sh/hook: test", ""),
        &hook("a", "helm.sh/hook: pre-install, helm.sh/hook-weight: '5'", ""),
        &hook("b", "helm.sh/hook: 'pre-upgrade, pre-install'", ""),
    ];
    let installed = report(&folder(&release, &[&quota("pods: 1", "")]), 0);
    assert_eq!(column(&installed["workloads"], "name"), json!(["b", "a", "web"]));
    assert_eq!(column(&installed["skipped"], "name"), json!(["test"]));
}

#[test]
fn a_workload_is_tried_again_but_a_hook_is_not() {
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: late}}";
    let uses_it = "serviceAccountName: late";
    let state = quota("pods: 9", "");
    let release = [
        RENDERED,
        &workload("StatefulSet", "db", "replicas: 2", uses_it),
        &hook("h", "helm.sh/hook: pre-install", uses_it),
        account,
    ];
    let folder = folder(&release, &[&state]);
    assert_eq!(column(&report(&folder, 1)["workloads"], "created"), json!([0, 2]));
    folder.run(CHECK).ends(1, &["the installer waits for this hook", "helm stops at the hook that fails"]);
}

#[test]
fn a_daemon_set_counts_the_nodes_that_it_fits() {
    let node = |name: &str, rest: &str| {
        format!(
            "{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {{size: '{}'}}}}, {rest}}}",
            name.len()
        )
    };
    let larger = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
                  {nodeSelectorTerms: [{matchExpressions: [{key: size, operator: Gt, values: ['1']}]}]}}}";
    let release = [
        &*workload("DaemonSet", "plain", "", ""),
        &workload("DaemonSet", "tolerant", "", "tolerations: [{operator: Exists}]"),
        &workload("DaemonSet", "picky", "", larger),
    ];
    let cordoned = node("bb", "spec: {taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}");
    let folder = folder(
        &release,
        &[&node("a", ""), &cordoned, &node("ccc", "spec: {taints: [{key: gpu, effect: NoSchedule}]}")],
    );
    assert_eq!(column(&report(&folder, 0)["workloads"], "wanted"), json!([2, 3, 1]));
    folder.run("check -f release.yaml -v").ends(0, &["3 of 3 pods", "there are no Nodes"]);
}

#[test]
fn an_upgrade_replaces_its_pods_and_stalls_without_room_for_a_surge() {
    let old = workload("Deployment", "web", "replicas: 2", "");
    let pods = ["web-1", "web-2"].map(|name| old_pod(name, "ReplicaSet", "web-abc"));
    let new = workload("Deployment", "web", "", "hostname: changed");
    let run = |hard: &str| folder(&[&new], &[&old, &pods[0], &pods[1], &quota(hard, "")]).run(CHECK);
    run("pods: 2").ends(1, &["0 of 2 pods", "upgrade", "exceeded quota"]);
    assert!(!run("pods: 3").ends(0, &["2 of 2 pods"]).out.contains("surge"));

    let old = workload("StatefulSet", "db", "", "");
    let pod = old_pod("db-0", "StatefulSet", "db");
    let strict = "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: \
                  {pod-security.kubernetes.io/enforce: restricted}}}";
    folder(&[&old], &[&old, &pod, strict])
        .run(CHECK)
        .ends(0, &["1 of 1 pod", "the next one would be refused by PodSecurity"]);
    folder(&[&old], &[&old, &pod, strict]).run(&format!("{CHECK} --fail-on-warnings")).ends(1, &[]);
    assert!(!folder(&[&old], &[&old, &pod, &quota("pods: 1", "")]).run(CHECK).ends(0, &[]).out.contains("next one"));
    folder(&[&workload("StatefulSet", "db", "", "hostname: changed")], &[&old, &pod, strict])
        .run(CHECK)
        .ends(1, &["0 of 1 pod"]);
}

#[test]
fn an_upgrade_keeps_what_others_wrote_and_what_an_older_server_allowed() {
    let claim = |more: &str| {
        format!(
            "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data}}, \
             spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}, {more}}}}}"
        )
    };
    let odd = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, \
               labelSelector: {matchLabels: {a: 'b c'}}}]";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}}";
    let state = [
        &*claim("volumeName: pv-1, storageClassName: fast"),
        &workload("Deployment", "web", "replicas: 0", odd),
        &quota("secrets: 1", "secrets: 1"),
    ];
    let release = [&*claim(""), &workload("Deployment", "web", "minReadySeconds: 5", odd), secret];
    folder(&release, &state).run(CHECK).ends(3, &["3 objects admitted", "already breaks a rule", "only if they exist"]);
    folder(&[&workload("Deployment", "other", "", odd)], &state).run(CHECK).ends(1, &["refused by validation"]);
    folder(&[&workload("Deployment", "web", "minReadySeconds: -1", odd)], &state)
        .run(CHECK)
        .ends(1, &["minReadySeconds"]);
}

#[test]
fn a_state_loads_in_any_order_and_from_raw_lists() {
    let pod = |name: &str| {
        let identity = json!({"name": name, "namespace": "default", "uid": name, "resourceVersion": "977"});
        json!({"metadata": identity, "spec": {"containers": [{"name": "app", "image": "app:1"}]}})
    };
    let names = (0..1000).map(|index| format!("pod-{index}")).chain(["two".to_owned()]);
    let pods = json!({"apiVersion": "v1", "kind": "PodList", "items": names.map(|it| pod(&it)).collect::<Value>()})
        .to_string();
    let widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, size: 1}";
    let definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: \
                      widgets.example.com}, \
        spec: {group: example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}, \
        versions: [{name: v1, served: true, \
        storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]}}";
    let unknown = widget.replace("Widget", "Gadget");
    let new_pod = |name: &str| {
        format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, labels: {{a: b}}}}, spec: {{{POD_SPEC}}}}}")
    };
    let release = [widget, &new_pod("two"), &new_pod("three"), &unknown];
    let folder = folder(&release, &[widget, &unknown, &quota("pods: 1001", ""), &pods, definition]);
    let report = report(&folder, 1);
    assert_eq!(column(&report["objects"], "code"), json!([200, 200, 403, 404]));
    assert!(report["notes"][0].as_str().unwrap().ends_with("Gadget (example.com/v1)"));
    folder
        .run(CHECK)
        .ends(1, &["used: pods=1001", "no matches for kind \"Gadget\" in version \"example.com/v1\"  (1 object)"]);
}

#[test]
fn an_ephemeral_volumes_claim_counts_as_a_need() {
    let claim = "{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let volumes = format!("volumes: [{{name: tmp, ephemeral: {{volumeClaimTemplate: {claim}}}}}]");
    let folder =
        folder(&[&workload("ReplicaSet", "web", "replicas: 3", &volumes)], &[&quota("requests.storage: 1Gi", "")]);
    folder.run(CHECK).ends(1, &["ephemeral volume tmp", "needs 3Gi, with 1Gi of 1Gi free"]);
}

#[test]
fn a_webhook_is_evaluated_only_by_its_stub() {
    let configuration = webhook("inject.example.com", "").trim_start_matches([' ', '-']).to_owned();
    let folder = folder(&[&workload("Deployment", "web", "", "")], &[&configuration]);
    folder.run(CHECK).ends(3, &["the webhook inject.example.com matches, and was not asked"]);
    folder.run(&format!("{CHECK} --strict")).ends(1, &["--strict allows no notes"]);
    folder.write("stubs.yaml", "inject.example.com: [{patch: [{op: add, path: /spec/restartPolicy, value: Often}]}]");
    folder.run(&format!("{CHECK} --stubs stubs.yaml")).ends(1, &["0 of 1 pod", "to Often by inject.example.com"]);
}

#[test]
fn a_secrets_values_are_shown_only_if_asked_for() {
    let secret = |name: &str| {
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}, stringData: {{a: x, a: hunter22}}}}")
    };
    let policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, \
                  spec: {matchConstraints: \
        {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}, \
        validations: [{expression: \"object.metadata.name == 'good'\", \
        messageExpression: \"'weak: ' + object.data.a\"}]}}";
    let binding = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, \
                   metadata: {name: p}, \
        spec: {policyName: p, validationActions: [Deny]}}";
    let folder = folder(&[&secret("good"), &secret("bad")], &[policy, binding]);
    for format in ["text", "json", "junit", "sarif", "yaml"] {
        let line = format!("{CHECK} -o {format} --explain Secret/good --explain Secret/bad");
        let ran = folder.run(&line).ends(1, &["weak: ", "written twice"]);
        assert!(
            !["hunter22", "aHVudGVyMjI"].iter().any(|value| ran.out.contains(value) || ran.err.contains(value)),
            "{ran:?}"
        );
        folder.run(&format!("{line} --show-secrets")).ends(1, &["hunter22", "aHVudGVyMjI"]);
    }
    folder.write("release.yaml", "kind: Secret\nstringData: {a: \"hunter22\" b}");
    assert!(!folder.run(CHECK).ends(2, &["release.yaml:2"]).err.contains("hunter22"));
}

#[test]
fn files_are_taken_as_people_bring_them() {
    let clean = std::fs::read_to_string(format!("{ROOT}/fixtures/check/release.yaml")).unwrap();
    let folder = folder(&[&clean], &[&quota("pods: 3", "")]);
    let wanted = folder.run(CHECK).ends(1, &["3 of 4 pods"]);
    let windows = format!("\u{feff}{}---\r\n", clean.replace('\n', "\r\n"));
    for bytes in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        folder.write("release.yaml", bytes);
        assert_eq!(folder.run(CHECK), wanted);
    }
    for (text, status, message) in [
        (&*format!("Pulled: example.com/chart:1\nDigest: sha256:0\n---\n{clean}"), 1, "3 of 4 pods"),
        ("# nothing\n---\n", 2, "there is no object to check"),
        ("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n", 2, "unrendered template"),
        (
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n  lables: {}\n",
            1,
            "release.yaml:5: ConfigMap default/c",
        ),
        ("{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: other}}", 1, "--create-namespace"),
    ] {
        folder.write("release.yaml", text);
        folder.run(CHECK).ends(status, &[message]);
    }
    folder.run("check -f - --state -").ends(2, &["only once"]);
    folder.write("state.yaml", "");
    folder.run(CHECK).ends(2, &["this state is empty"]);
}

#[test]
fn a_folder_is_read_as_kubectl_reads_it() {
    let config_map = |name: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
    let folder =
        Folder::with(&[("deploy/top.yaml", &config_map("top")), ("deploy/old/inner.yaml", &config_map("inner"))]);
    folder.run("check -f deploy").ends(0, &["1 object admitted", "not read without -R"]);
    folder.run("check -f deploy -R").ends(0, &["2 objects admitted"]);
    folder.write("deploy/kustomization.yaml", "resources: [top.yaml]");
    folder.run("check -f deploy").ends(2, &["kubectl kustomize deploy"]);
}

#[test]
fn the_dump_names_what_the_release_serves_and_never_secrets() {
    let newest =
        kadmit(ROOT, &["dump-command"]).ends(0, &["resourcequotas", "validatingadmissionpolicies", "--all-namespaces"]);
    assert!(!newest.out.contains("secrets") && !newest.out.contains("podsecuritypolicies"));
    let oldest = kadmit(ROOT, &["dump-command", "--kubernetes-version=1.24", "-n", "shop"]);
    assert!(!oldest.ends(0, &["podsecuritypolicies", "--namespace shop"]).out.contains("admissionpolicies"));
    kadmit(ROOT, &["dump-command", "-n", "a;b"]).ends(2, &["invalid value"]);
}

#[test]
fn the_claims_beside_a_refused_one_still_use_quota() {
    let claim = |name: &str, size: &str| {
        format!(
            "{{metadata: {{name: {name}}}, spec: {{accessModes: [ReadWriteOnce], resources: {{requests: \
             {{storage: {size}}}}}}}}}"
        )
    };
    let set = |name: &str, claims: &[String]| {
        workload("StatefulSet", name, &format!("volumeClaimTemplates: [{}]", claims.join(", ")), "")
    };
    let first = set("a", &[claim("big", "9Gi"), claim("small", "2Gi")]);
    let second = set("b", &[claim("small", "2Gi")]);
    let report = report(&folder(&[&first, &second], &[&quota("requests.storage: 3Gi", "")]), 1);
    assert_eq!(column(&report["workloads"], "created"), json!([0, 0]));
}

#[test]
fn a_stateful_set_whose_name_leaves_little_room_for_the_hash_is_unknown() {
    let folder = folder(&[&workload("StatefulSet", &"a".repeat(53), "replicas: 0", "")], &[&quota("", "")]);
    folder.run(CHECK).ends(3, &["has 53 characters"]);
}

#[test]
fn a_plugin_that_refuses_in_both_phases_is_reported_once() {
    let folder = folder(&[&workload("Deployment", "a", "", "")], &[&quota("", "")]);
    let flags = "--kubernetes-version 1.24 --enable-admission-plugins PodSecurityPolicy";
    let report = folder.run(&format!("{CHECK} {flags} -o json")).ends(1, &[]).json();
    assert_eq!(report["workloads"][0]["deniedBy"], json!(["PodSecurityPolicy"]));
    assert_eq!(report["workloads"][0]["further"], Value::Null);
}

#[test]
fn helms_source_lines_are_found_whatever_ends_a_line() {
    for ending in ["\n", "\r\n", "\r"] {
        let rendered = ["---", "# Source: shop/templates/web.yaml", crate::POD].join(ending);
        Folder::with(&[("a.yaml", &rendered)]).run("check -f a.yaml").ends(0, &["install with helm"]);
    }
}

#[test]
fn a_generated_name_is_refused_only_if_the_installer_is_said_to_be_kubectl_apply() {
    let folder = Folder::with(&[("a.yaml", &crate::POD.replace("name: web", "generateName: web-"))]);
    folder.run("check -f a.yaml").ends(0, &["as `kubectl create` would"]);
    folder.run("check -f a.yaml --installer kubectl").ends(1, &["cannot use generate name with apply"]);
}
