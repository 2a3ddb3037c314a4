//! `lint`, and its findings in `run` and `check`.

use crate::{Folder, HEADER, POD, ROOT, kadmit, policy, webhook};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const CORPUS: &str = "fixtures/conformance/type-checking/policies.yaml";

fn findings_in_corpus(version: &str) -> Vec<Value> {
    let ran = kadmit(ROOT, &["lint", "-f", CORPUS, "-o=json", "--kubernetes-version", version]).ends(1, &[]);
    ran.json()["findings"].as_array().unwrap().clone()
}

fn text<'a>(finding: &'a Value, key: &str) -> &'a str {
    finding[key].as_str().unwrap()
}

/// Entries of `given` as a file of their own.
fn as_file(entries: &str) -> String {
    format!("apiVersion: v1\nkind: List\nitems:\n{entries}")
}

fn rules_found(entries: &str) -> Vec<String> {
    let found = Folder::with(&[("a.yaml", &as_file(entries))]).run("lint -f a.yaml -o json").json();
    found["findings"].as_array().unwrap().iter().map(|finding| text(finding, "rule").to_owned()).collect()
}

#[test]
fn it_flags_the_fields_that_the_real_controller_did_in_the_same_words() {
    for version in ["1.30", "1.34", "1.36"] {
        let mut flagged: BTreeMap<String, BTreeMap<String, String>> = BTreeMap::new();
        for finding in findings_in_corpus(version).iter().filter(|it| text(it, "rule").starts_with("type-check")) {
            let lines = text(finding, "controllerWarning").lines().filter(|line| !line.starts_with(" | "));
            let fields = flagged.entry(text(finding, "name").to_owned()).or_default();
            fields.insert(text(finding, "field").to_owned(), lines.collect::<Vec<_>>().join("\n"));
        }

        let recording = format!("{ROOT}/{}", CORPUS.replace(".yaml", &format!("-{version}.json")));
        let mut recorded: BTreeMap<String, BTreeMap<String, String>> =
            serde_json::from_str(&std::fs::read_to_string(recording).unwrap()).unwrap();
        recorded.retain(|_, fields| !fields.is_empty());
        assert_eq!(flagged, recorded, "{version}");
    }
}

#[test]
fn it_tells_mistakes_from_harmless_warnings_as_they_are_labelled() {
    let findings = findings_in_corpus("1.34");
    let corpus = std::fs::read_to_string(format!("{ROOT}/{CORPUS}")).unwrap();
    let mut labelled = 0;
    for (index, line) in corpus.lines().enumerate() {
        let Some((_, rest)) = line.split_once("- {message: ") else { continue };
        let on_line = findings.iter().filter(|finding| finding["line"] == index + 1);
        let verdict = match on_line.map(|finding| text(finding, "rule")).find(|rule| rule.starts_with("type-")) {
            Some("type-check") => "mistake",
            Some("type-check-harmless") => "harmless",
            Some(_) => "unreported",
            None => "sound",
        };
        assert!(rest.starts_with(verdict), "{verdict}: {line}");
        labelled += 1;
    }
    assert!(labelled > 100);
}

#[test]
fn a_field_needs_a_guard_unless_the_server_always_fills_it_in() {
    for (expression, is_unguarded) in [
        ("object.metadata.labels.team != ''", true),
        ("has(object.metadata.labels) && object.metadata.labels.team != ''", true),
        ("has(object.metadata.labels) && 'team' in object.metadata.labels && object.metadata.labels.team != ''", false),
        ("object.metadata.?labels.team.orValue('') != ''", false),
        ("object.spec.hostPID == false", true),
        ("object.spec.hostPID == false || !has(object.spec.hostPID)", false),
        ("object.spec.restartPolicy == 'Always' && object.metadata.name != ''", false),
        ("oldObject.spec.restartPolicy == 'Always'", true),
        ("oldObject == null || oldObject.spec.restartPolicy == 'Always'", false),
        ("request.operation != 'UPDATE' || oldObject.spec.restartPolicy == 'Always'", false),
    ] {
        let found = rules_found(&policy("p", "pods", &format!("{{expression: {expression:?}}}")));
        assert_eq!(found, if is_unguarded { vec!["unguarded-field"] } else { vec![] }, "{expression}");
    }
}

#[test]
fn each_mistake_in_the_wiring_has_its_rule() {
    let sound = policy("p", "pods", "{expression: 'true'}");
    let (unbound, _) = sound.split_once('\n').unwrap();
    let with_binding = |more: &str| sound.replace("validationActions", &format!("{more}, validationActions"));
    let with_params =
        |entries: &str| entries.replace("validations:", "paramKind: {apiVersion: v1, kind: ConfigMap}, validations:");
    let secrets = "{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [secrets]}";
    let images = "{expression: \"object.spec.containers.all(c, c.image != '')\"}";
    let others =
        "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [hooks]}]}";
    for (entries, rules) in [
        (sound.clone(), &[][..]),
        (format!("{unbound}\n"), &["unbound-policy"]),
        (sound.replace("policyName: p", "policyName: q"), &["unbound-policy", "missing-policy"]),
        (sound.replace("[pods]", "[pod]"), &["unknown-resource"]),
        (sound.replace("[pods]", "[pods/exec, '*/status', pods/log]"), &[]),
        (sound.replace("'true'", "'1 +'"), &["invalid"]),
        (sound.replace("validations:", "validation: 1, validations:"), &["invalid"]),
        (with_binding(&format!("matchResources: {{resourceRules: [{secrets}]}}")), &["disjoint-binding"]),
        (with_params(&sound), &["missing-params"]),
        (with_params(&with_binding("paramRef: {name: gone, parameterNotFoundAction: Allow}")), &["missing-params"]),
        (policy("p", "pods", images), &["forgotten-containers"]),
        (webhook("w.example.com", ""), &["matches-own-pods"]),
        (webhook("w.example.com", "failurePolicy: Ignore"), &[]),
        (webhook("w.example.com", others), &[]),
    ] {
        assert_eq!(rules_found(&entries), rules, "{entries}");
    }
}

#[test]
fn only_an_error_fails_the_run_and_every_format_names_the_line() {
    let folder = Folder::with(&[
        ("typo.yaml", &as_file(&policy("p", "pods", "{expression: '!has(object.spec.hostPid)'}"))),
        ("inert.yaml", &as_file(&policy("p", "pod", "{expression: 'true'}"))),
        ("pod.yaml", POD),
    ]);
    folder.run("lint -f typo.yaml").ends(1, &["error[type-check]", "typo.yaml:4", "did you mean `hostPID`?"]);
    folder.run("lint -f inert.yaml pod.yaml").ends(0, &["did you mean `pods`?"]);
    folder.run("lint -f inert.yaml --fail-on-warnings").ends(1, &[]);
    folder.run("lint -f pod.yaml").ends(2, &["no policy, binding or webhook configuration"]);

    let sarif = folder.run("lint -f typo.yaml -o sarif").ends(1, &[]).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!([&result["ruleId"], &result["level"]], ["type-check", "error"]);
    assert_eq!(result["locations"][0]["physicalLocation"]["region"], json!({"startLine": 4}));
}

#[test]
fn the_state_gives_definitions_and_is_not_checked_itself() {
    let entries = policy("p", "widgets", "{expression: 'object.spec.sise > 0'}").replace("['']", "[example.com]");
    let folder = Folder::with(&[("a.yaml", &as_file(&entries))]);
    folder.run("lint -f a.yaml").ends(0, &["unknown-resource"]);
    let ran = kadmit(folder.0.path(), &["lint", "-f", "a.yaml", "--state", &format!("{ROOT}/{CORPUS}")]);
    ran.ends(1, &["did you mean `size`?", "1 error and 0 warnings in 2 objects"]);
}

#[test]
fn run_and_check_say_when_a_policy_is_inert() {
    let singular = policy("p", "pod", "{expression: 'false'}");
    let silent = policy("p", "pods", "{expression: 'object.spec.hostPid == false'}")
        .replace("validations:", "failurePolicy: Ignore, validations:");
    for (entries, words) in [(singular, "did you mean `pods`?"), (silent, "did you mean `hostPID`?")] {
        let folder = Folder::with(&[
            ("scenario.yaml", &format!("{HEADER}given:\n{entries}steps: [create: {POD}]\n")),
            ("policy.yaml", &as_file(&entries)),
            ("pod.yaml", POD),
        ]);
        folder.run("run scenario.yaml").ends(0, &["scenario.yaml:4", words]);
        folder.run("check -f policy.yaml").ends(0, &[words]);
        folder.run("check -f pod.yaml --state policy.yaml").ends(0, &["in the cluster", words]);
    }
}

#[test]
fn a_dump_gives_its_release_and_flags() {
    let folder = format!("{ROOT}/fixtures/conformance/impact");
    let lint = |more: &[&str]| kadmit(&folder, &[&["lint", "-f", "changes/added-sidecar.yaml"], more].concat());
    lint(&[]).ends(0, &["not-served"]);
    lint(&["--state", "state.json"]).ends(0, &[]).lacks(&["not-served"]);
}

#[test]
fn variables_that_double_a_list_are_not_expanded() {
    let mut variables = vec!["{name: v0, expression: 'dyn([1])'}".to_owned()];
    for last in 0..40 {
        let next = last + 1;
        variables.push(format!("{{name: v{next}, expression: 'dyn([variables.v{last}, variables.v{last}])'}}"));
    }
    let entries = policy("p", "pods", "{expression: 'size(variables.v40) == 2'}")
        .replace("validations:", &format!("variables: [{}], validations:", variables.join(", ")));
    Folder::with(&[("a.yaml", &as_file(&entries))]).run("lint -f a.yaml").ends(0, &["0 errors"]);
}
