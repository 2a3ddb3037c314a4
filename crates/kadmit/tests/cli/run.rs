use crate::{Folder, HEADER, POD, ROOT, kadmit, webhook};

fn expecting(expect: &str) -> String {
    format!("{HEADER}steps:\n  - name: a pod\n    create: {POD}\n    expect:\n      {expect}\n")
}

#[test]
fn every_expectation_can_fail_and_points_at_its_line() {
    for (expect, actual) in [
        ("allowed: false", "actual: allowed (201)"),
        ("code: 200", "actual: 201"),
        ("mutatedBy: [Priority]", r#"actual: ["ServiceAccount","Priority","DefaultTolerationSeconds"]"#),
        ("object: {spec: {containers: [{name: app, image: other}]}}", r#"actual: "app:1""#),
        ("auditAnnotations: {a: b}", "actual: absent"),
        ("warnings: [beware]", "actual: no warning"),
        ("assert: [object.spec.priority > 0]", "actual: false"),
    ] {
        Folder::with(&[("a.yaml", &expecting(expect))]).run("run a.yaml").ends(1, &["a.yaml:7:", "wanted: ", actual]);
    }
    for expect in ["reason: Invalid", "message: other words", "deniedBy: Priority", "allowed: true"] {
        let refused = expecting(expect).replace("name: web", "name: web, namespace: nowhere");
        Folder::with(&[("a.yaml", &refused)]).run("run a.yaml").ends(1, &["a.yaml:7:", "wanted: "]);
    }
}

#[test]
fn a_startup_error_is_expected_or_is_wrong_input() {
    let flags = "server: {flags: [--enable-admission-plugins=Priorty]}\n";
    let folder = Folder::with(&[
        ("unexpected.yaml", &format!("{HEADER}{flags}")),
        ("expected.yaml", &format!("{HEADER}{flags}expect: {{startupError: is unknown}}\n")),
        ("absent.yaml", &format!("{HEADER}expect: {{startupError: is unknown}}\n")),
    ]);
    folder.run("run unexpected.yaml").ends(2, &["unexpected.yaml:3:", r#"did you mean "Priority"?"#]);
    folder.run("run expected.yaml").ends(0, &[]);
    folder.run("run absent.yaml").ends(1, &["the server starts"]);
}

#[test]
fn flags_on_the_command_line_win_and_an_ignored_one_is_a_note() {
    let scenario =
        expecting("object: {spec: {priority: null}}") + "server: {flags: [--enable-admission-plugins=Priority]}\n";
    let folder = Folder::with(&[("a.yaml", &scenario), ("chain.yaml", "- {plugin: LimitRanger, after: [Priority]}")]);
    folder.run("run a.yaml").ends(1, &[]);
    folder
        .run("run --disable-admission-plugins Priority a.yaml --etcd-servers=x")
        .ends(0, &["note: ", "--etcd-servers"]);
    folder.run("run --disable-admission-plugins=Priority a.yaml --etcd-servers=x --strict").ends(1, &["--strict"]);
    folder.run("run a.yaml --enable-admision-plugins=Priority").ends(2, &["--enable-admission-plugins"]);
    folder.run("run a.yaml --chain chain.yaml").ends(1, &["what-if"]);
}

#[test]
fn an_admission_configuration_is_read_from_files() {
    let folder = Folder::with(&[
        (
            "in/a.yaml",
            &(expecting("deniedBy: PodSecurity")
                + "server: {flags: [--admission-control-config-file=etc/admission.yaml]}\n"),
        ),
        (
            "in/etc/admission.yaml",
            "{apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration, \
             plugins: [{name: PodSecurity, path: own.yaml}]}",
        ),
        (
            "in/etc/own.yaml",
            "{apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration, \
             defaults: {enforce: restricted}}",
        ),
    ]);
    folder.run("run in").ends(0, &["1 scenario passed"]);
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let run = || {
        kadmit(ROOT, &["run", "--output=json", "--trace", "scenarios", "fixtures/conformance/cases/reports"])
            .ends(0, &[])
    };
    assert!(run() == run());
}

#[test]
fn a_suite_is_filtered_sharded_and_stopped() {
    let good = expecting("allowed: true");
    let bad = expecting("allowed: false");
    let folder = Folder::with(&[
        ("a.yaml", &good),
        ("b.yaml", &bad),
        ("c/d.yml", &format!("{good}---\n{bad}")),
        ("pod.yaml", POD),
    ]);
    let names = |line: &str| -> String {
        let report = folder.run(&format!("run . -o json {line}")).json();
        report["scenarios"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
    };
    assert_eq!(
        ["--trace", "--fail-fast", "--filter=c/", "--shard=1/2", "--shard=2/2"].map(names),
        ["abdd", "ab", "dd", "add", "b"]
    );
    folder.run("run . --filter=nothing").ends(2, &["no scenario was found"]);
    folder.run("run pod.yaml").ends(2, &["no scenario is in this file"]);
    folder.run("run . -o junit").ends(1, &[r#"tests="4""#, r#"failures="2""#, "wanted: refused"]);
}

#[test]
fn a_snapshot_pins_verdicts_objects_and_mutators() {
    let step = format!("  - {{name: a pod, create: {}}}\n", POD.replace("name: web", "generateName: web-"));
    let folder = Folder::with(&[("a.yaml", &format!("{HEADER}steps:\n{step}"))]);
    folder.run("run a.yaml --update").ends(0, &["wrote 1 snapshot file"]);
    folder.write("a.yaml.snap", folder.read("a.yaml.snap").replace('\n', "\r\n"));
    folder.run("run .").ends(0, &[]);
    folder
        .run("run a.yaml --enable-admission-plugins=AlwaysPullImages")
        .ends(1, &["+ - AlwaysPullImages", "+       imagePullPolicy: Always"]);
    folder.run("run a.yaml --enable-admission-plugins=AlwaysDeny").ends(1, &["- code: 201", "+ code: 403"]);

    // Another step draws other names and uids for this one, which is no change.
    folder.write("a.yaml", format!("{HEADER}steps:\n  - {{name: new, create: {POD}}}\n{step}"));
    let ran = folder.run("run a.yaml").ends(1, &["this step has no snapshot"]);
    assert!(!ran.out.contains("differs"), "{}", ran.out);
    folder.write("a.yaml", HEADER);
    folder.run("run a.yaml").ends(1, &["steps that did not run"]);
    folder.write("a.yaml.snap", folder.read("a.yaml.snap").replace("kadmit/v1", "kadmit/v9"));
    folder.run("run a.yaml --update").ends(2, &["a.yaml.snap:2:", "kadmit/v1"]);
}

#[test]
fn coverage_lists_what_was_never_seen() {
    let policy = "  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, \
        metadata: {name: names}, spec: {matchConstraints: {resourceRules: \
        [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}, \
        validations: [{expression: 'true'}, {expression: \"object.metadata.name == 'web'\"}]}}\n  \
        - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: all}, \
        spec: {policyName: names, validationActions: [Warn]}}\n";
    let given = format!("given:\n{policy}{}", webhook("idle.example.com", "objectSelector: {matchLabels: {a: b}}"));
    let scenario = |pod: &str| format!("{HEADER}{given}steps: [create: {pod}]\n");
    let folder = Folder::with(&[("a.yaml", &scenario(POD)), ("b.yaml", &scenario(&POD.replace("web", "other")))]);
    let report = folder.run("run . --coverage -o json").json();
    let gaps: Vec<_> = report["coverage"].as_array().unwrap().iter().map(|row| row["gap"].as_str()).collect();
    assert_eq!(gaps, [Some("never matched"), None, Some("never failed"), None]);
    folder.run("run b.yaml --coverage").ends(0, &["never passed            validating policy names, validations[1]"]);
}

#[test]
fn init_writes_a_scenario_that_passes_and_never_overwrites() {
    let folder = Folder::with(&[("own.yaml", "mine")]);
    folder.run("init").ends(0, &["scenario.yaml"]);
    folder.run("run scenario.yaml --strict").ends(0, &["2 steps"]);
    folder.run("init own.yaml").ends(2, &["exists already"]);
    assert_eq!(folder.read("own.yaml"), "mine");
    assert!(folder.run("schema").json()["properties"]["steps"]["items"]["properties"]["expect"].is_object());
    folder.run("completions bash").ends(0, &["--enable-admission-plugins"]);
}
