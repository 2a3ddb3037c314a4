//! What `explain` gives as the causes of a refusal, and what it does not.

use crate::{Folder, HEADER, POD, ROOT, kadmit, policy, webhook};

/// The causes of the last step, a line each, with their kinds.
fn causes(scenario: &str) -> String {
    let found = Folder::with(&[("a.yaml", &format!("{HEADER}{scenario}"))]).run("explain a.yaml -o json").json();
    let causes = found["steps"].as_array().unwrap().last().unwrap()["causes"].as_array().unwrap();
    causes.iter().map(|it| format!("{}: {}\n", it["kind"].as_str().unwrap(), it["text"].as_str().unwrap())).collect()
}

#[test]
fn a_reported_situation_has_its_cause_and_no_bystander() {
    for (name, step, cause, bystander) in [
        ("overhead-counts-against-quota", "4", "is held by Pod `first` (3264Mi)", "RuntimeClass"),
        ("injected-proxy-under-quota", "6", "spec.containers[proxy].resources.limits was set", "resources.requests"),
        ("webhook-blocks-its-own-pod", "2", "its failurePolicy in MutatingWebhookConfiguration", "ServiceAccount"),
        ("webhook-swaps-service-account", "6", "refuses before identity.example.com has its turn", "was changed"),
        ("mesh-init-container-under-baseline", "4", "pod-security.kubernetes.io/enforce=baseline", "ServiceAccount"),
        ("default-class-breaks-upgrade", "2", "would remove spec.storageClassName", "finalizers"),
    ] {
        let file = format!("fixtures/conformance/cases/reports/{name}.yaml");
        let found =
            kadmit(ROOT, &["explain", &file, "--step", step, "-o=json"]).json()["steps"][0]["causes"].to_string();
        assert!(found.contains(cause) && !found.contains(bystander), "{name}: {found}");
    }
}

#[test]
fn a_failed_expression_shows_the_item_and_the_values_that_decided() {
    let pod = POD.replace("}]}}", "}, {name: proxy, image: 'proxy:latest'}]}}");
    for (expression, wanted) in [
        (
            "object.metadata.name != '' && object.spec.containers.all(c, !c.image.endsWith(':latest'))",
            "expression: validations[0] of p is false:\nobject.spec.containers[proxy] fails the all()\n\
             object.spec.containers[proxy].image is proxy:latest\n",
        ),
        (
            "object.metadata.labels.team != ''",
            "expression: validations[0] of p ends in an error:\nobject.metadata.labels is absent\n\
             setting: ValidatingAdmissionPolicy `p` could not be evaluated, and its failurePolicy is Fail\n",
        ),
    ] {
        let given = policy("p", "pods", &format!("{{expression: {expression:?}}}"));
        assert_eq!(causes(&format!("given:\n{given}steps: [create: {pod}]\n")), wanted);
    }
}

#[test]
fn a_failed_expression_does_not_show_a_part_of_a_secret() {
    let given = policy("p", "secrets", "{expression: \"variables.start == ''\"}").replace(
        "validations:",
        "variables: [{name: start, expression: 'object.data.pin.substring(0, 6)'}], validations:",
    );
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {pin: sesame}}";
    let found = causes(&format!("given:\n{given}steps: [create: {secret}]\n"));
    assert!(found.contains("variables.start is there") && !found.contains("c2Vz"), "{found}");
}

#[test]
fn an_update_is_told_which_of_its_changes_is_forbidden_and_no_plugin_is_blamed() {
    let patch = "[{op: add, path: /spec/volumes/-, value: {name: cache, emptyDir: {}}}, \
                 {op: replace, path: /spec/containers/0/image, value: 'app:2'}]";
    let target = "{apiVersion: v1, kind: Pod, metadata: {name: web}}";
    let found = causes(&format!("steps: [create: {POD}, {{patch: {target}, jsonPatch: {patch}}}]\n"));
    assert!(found.starts_with("immutable: the request would add spec.volumes[cache]"), "{found}");
    assert_eq!(found.lines().count(), 1, "{found}");
}

#[test]
fn a_default_of_an_earlier_step_is_a_cause() {
    let range = "{apiVersion: v1, kind: LimitRange, metadata: {name: sizes}, \
                 spec: {limits: [{type: Container, default: {memory: 1Gi}, defaultRequest: {memory: 1Mi}}]}}";
    let patch = "{apiVersion: v1, kind: Pod, metadata: {name: web}, \
                 spec: {containers: [{name: app, resources: {requests: {memory: 2Gi}}}]}}";
    let found = causes(&format!("given: [{range}]\nsteps: [create: {POD}, {{patch: {patch}, subresource: resize}}]\n"));
    assert!(
        found.contains("limits was set to {memory: 1Gi} by LimitRanger (LimitRange `sizes`) in the step"),
        "{found}"
    );
}

#[test]
fn a_patch_that_does_not_fit_says_what_it_needs() {
    let stub = "stubs: {w.example.com: [patch: [{op: add, path: /metadata/labels/team, value: shop}]]}";
    let found = causes(&format!("{stub}\ngiven:\n{}steps: [create: {POD}]\n", webhook("w.example.com", "")));
    assert!(found.starts_with("patch: the patch of w.example.com needs metadata.labels,"), "{found}");
}

#[test]
fn the_admission_configuration_is_a_cause() {
    let configuration = "{apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration, plugins: [{name: \
                         PodSecurity, configuration: {apiVersion: pod-security.admission.config.k8s.io/v1, \
                         kind: PodSecurityConfiguration, defaults: {enforce: restricted}}}]}";
    Folder::with(&[("pod.yaml", POD), ("admission.yaml", configuration)])
        .run("explain pod.yaml --admission-control-config-file admission.yaml")
        .ends(0, &["cause: the admission configuration of PodSecurity"]);
}

#[test]
fn a_limit_range_a_flag_and_a_webhooks_condition_are_causes() {
    let range =
        "{apiVersion: v1, kind: LimitRange, metadata: {name: sizes}, spec: {limits: [{type: Pod, max: {cpu: 1}}]}}";
    let condition = webhook("w.example.com", "matchConditions: [{name: c, expression: 'object.spec.hostPID == true'}]");
    let privileged = POD.replace("name: app,", "name: app, securityContext: {privileged: true},");
    for (setting, pod, wanted) in [
        (format!("given: [{range}]"), POD, "setting: the limit is that of LimitRange `sizes`"),
        (format!("given:\n{condition}"), POD, "w.example.com ends in an error:\nobject.spec.hostPID is absent"),
        ("server: {flags: [--allow-privileged=false]}".to_owned(), &privileged, "runs with --allow-privileged=false"),
    ] {
        let found = causes(&format!("{setting}\nsteps: [create: {pod}]\n"));
        assert!(found.contains(wanted), "{found}");
    }
}

#[test]
fn a_manifest_is_explained_against_a_state() {
    let state = format!(
        "apiVersion: v1\nkind: List\nitems:\n{}  - {}\n",
        webhook("w.example.com", ""),
        POD.replace("web", "old")
    );
    let changed = POD.replace("web", "old").replace("spec: {", "spec: {hostPID: true, ");
    let folder = Folder::with(&[("state.yaml", &state), ("new.yaml", POD), ("changed.yaml", &changed)]);
    folder.run("explain new.yaml --state state.yaml").ends(0, &["not evaluated: it has no stub"]);
    folder.run("explain changed.yaml --state state.yaml").ends(0, &["apply Pod", "would add spec.hostPID"]);

    let review = folder.run("explain new.yaml --state state.yaml --review w.example.com").ends(0, &[]).json();
    assert_eq!(
        [&review["kind"], &review["request"]["object"]["spec"]["serviceAccountName"]],
        ["AdmissionReview", "default"]
    );
    folder.run("explain new.yaml --state state.yaml --review other").ends(2, &["\"w.example.com\" is"]);
}

#[test]
fn check_shows_the_author_of_each_line() {
    let folder = Folder::with(&[("pod.yaml", POD)]);
    for arguments in ["--blame", "--blame Pod/web", "--explain Pod/web --blame"] {
        folder.run(&format!("check -f pod.yaml {arguments}")).ends(0, &["Priority │   priority: 0"]);
    }
}
