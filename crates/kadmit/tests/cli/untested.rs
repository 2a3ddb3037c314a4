//! A test that tests nothing does not pass.

use crate::{Folder, HEADER, POD, policy, webhook};

fn scenario(head: &str, expect: &str) -> String {
    format!("{HEADER}{head}steps:\n  - create: {POD}\n    expect: {expect}\n")
}

fn folder(head: &str, expect: &str) -> Folder {
    Folder::with(&[("a.yaml", &scenario(head, expect))])
}

#[test]
fn a_scenario_needs_a_step() {
    for rest in ["", "steps: []\n", "steps:\n", &format!("given: [{POD}]\n")] {
        let folder = Folder::with(&[("a.yaml", &format!("{HEADER}{rest}"))]);
        folder.run("run a.yaml").ends(1, &["a.yaml:1:", "tests nothing"]);
        folder.run("run a.yaml --update").ends(1, &[]);
        folder.run("chain a.yaml").ends(0, &[]);
    }
    Folder::with(&[("a.yaml", HEADER)]).run("diff a.yaml --to 1.33").ends(2, &["no request to compare"]);
}

#[test]
fn steps_that_are_only_replayed_are_noted() {
    let folder = Folder::with(&[("a.yaml", &format!("{HEADER}steps: [create: {POD}]\n"))]);
    folder.run("run a.yaml").ends(0, &["nothing is tested"]);
    folder.run("run a.yaml --strict").ends(1, &[]);
    folder.run("run a.yaml --update").ends(0, &[]);
    folder.run("run a.yaml --strict").ends(0, &[]);
}

#[test]
fn an_expectation_that_always_holds_is_refused() {
    for expect in
        ["{deniedBy: }", "{message: ''}", "{object: {}}", "{assert: []}", "{warnings: ['']}", "{auditAnnotations: {}}"]
    {
        folder("", expect).run("run a.yaml").ends(2, &["a.yaml:5:", "tests nothing"]);
    }
    for expect in ["", "{}"] {
        folder("", expect).run("run a.yaml").ends(0, &["warning: a.yaml:5:", "this `expect` is empty"]);
        folder("", expect).run("run a.yaml --strict").ends(2, &[]);
    }
    folder("", "{warnings: [], object: {spec: {hostNetwork: null}}}").run("run a.yaml --strict").ends(0, &[]);
    let misspelt = folder("", "{object: {spec: {containers: [{comand: null}]}}}");
    misspelt.run("run a.yaml").ends(1, &["did you mean `command`?"]);
    folder("expect: {startupError: ''}\n", "{allowed: true}")
        .run("run a.yaml")
        .ends(2, &["a.yaml:3:", "tests nothing"]);
    let refused = "server: {flags: [--enable-admission-plugins=None]}\nexpect: {startupError: None}\n";
    folder(refused, "{allowed: true}").run("run a.yaml").ends(1, &["a.yaml:6:", "this step tests nothing"]);
}

#[test]
fn a_snapshot_needs_its_scenario() {
    let named = |name: &str| scenario(&format!("metadata: {{name: {name}}}\n"), "{allowed: true}");
    let folder =
        Folder::with(&[("a.yaml", &format!("{}---\n{}", named("one"), named("two"))), ("b.yaml", &named("b"))]);
    folder.write("other.yaml.snap", "---\nsource: tests/other.rs\n");
    folder.run("run . --update").ends(0, &[]);
    folder.run("run . --filter one").ends(0, &[]);

    folder.write("a.yaml", named("one"));
    folder.run("run .").ends(2, &["a.yaml.snap:", r#"no scenario is called "two""#]);
    folder.run("run . --update").ends(0, &[]);
    folder.run("run .").ends(0, &[]);

    folder.write("a.yaml", "# It was commented out.\n");
    folder.run("run .").ends(2, &["a.yaml.snap: this snapshot tests nothing"]);
    std::fs::remove_file(folder.0.path().join("a.yaml")).unwrap();
    folder.run("run . --update").ends(2, &["a.yaml.snap: this snapshot tests nothing"]);
    assert!(folder.read("a.yaml.snap").contains("name: one"));
}

#[test]
fn each_folder_and_filter_must_find_a_scenario() {
    let good = scenario("", "{allowed: true}");
    let folder = Folder::with(&[("full/a.yaml", &good), ("empty/pod.yaml", POD)]);
    folder.run("run empty").ends(2, &["no scenario was found"]);
    folder.run("run full empty").ends(2, &["empty: no scenario is in this folder"]);
    folder.run("run full --shard 2/2").ends(0, &[]);
    folder.run("run full --shard 2/2 --filter nothing").ends(2, &["no scenario was found"]);
    folder.run("run empty --shard 1/2").ends(2, &["no scenario was found"]);
}

#[test]
fn a_stub_needs_its_webhook() {
    let given = format!("given:\n{}", webhook("guard.example.com", "failurePolicy: Ignore"));
    let run = |stubs: &str, options: &str| {
        folder(&format!("stubs: {stubs}\n{given}"), "{allowed: true}").run(&format!("run a.yaml{options}"))
    };
    run("{guard.example.com: []}", " --strict").ends(0, &[]);
    run("{'*': [allowed: false]}", "").ends(2, &["a.yaml:3:", "is no pattern"]);
    run("{gaurd.example.com: [allowed: false]}", "").ends(1, &[r#"did you mean "guard.example.com"?"#]);
    run("{guard.example.com: [], old.example.com: []}", "").ends(0, &["note: a.yaml:3:", "answers nothing"]);
    run("{guard.example.com: [{when: {objet: {}}, allowed: false}]}", " --strict").ends(2, &["`objet`"]);

    let folder = Folder::with(&[("pod.yaml", POD), ("stubs.yaml", "old.example.com: [when: {objet: {}}]")]);
    folder.run("check -f pod.yaml --stubs stubs.yaml --strict").ends(1, &["answers nothing", "`objet`"]);
}

#[test]
fn a_field_that_the_server_drops_is_reported() {
    let given = "given: [{apiVersion: v1, kind: LimitRange, metadata: {name: caps}, spec: {limts: []}}]\n";
    folder(given, "{allowed: true}").run("run a.yaml").ends(1, &["a.yaml:3:", "did you mean `limits`?"]);

    let newer = format!("given: [{}]\n", POD.replace("web}, spec: {", "other}, spec: {hostUsers: true, "));
    let folder = folder(&newer, "{allowed: true}");
    folder.run("run a.yaml --kubernetes-version 1.24").ends(0, &["the server drops `spec.hostUsers`"]);

    folder.write(
        "a.yaml",
        scenario("", "{allowed: true}").replace("image:", "securityContext: {privilged: true}, image:"),
    );
    folder.run("run a.yaml --strict").ends(1, &["did you mean `privileged`?"]);
}

#[test]
fn an_evaluation_error_is_no_denial_unless_it_is_expected() {
    let broken = format!("given:\n{}", policy("owner", "pods", "expression: \"object.metadata.labels.owner != ''\""));
    for expect in ["{deniedBy: owner}", "{allowed: false}", "{code: 422}"] {
        folder(&broken, expect).run("run a.yaml").ends(1, &["refused by an evaluation error", "no such key"]);
    }
    for expect in ["{evaluationError: true}", "{deniedBy: owner, message: no such key}"] {
        folder(&broken, expect).run("run a.yaml --strict").ends(0, &[]);
    }
    let sound = format!("given:\n{}", policy("never", "pods", "expression: 'false'"));
    folder(&sound, "{deniedBy: never}").run("run a.yaml --strict").ends(0, &[]);
    folder(&sound, "{evaluationError: true}").run("run a.yaml").ends(1, &["wanted: an evaluation error"]);

    let ignored = broken.replace("validations:", "failurePolicy: Ignore, validations:");
    folder(&ignored, "{allowed: true, evaluationError: true}").run("run a.yaml").ends(0, &[]);
    folder(&ignored, "{evaluationError: false}").run("run a.yaml").ends(1, &["wanted: no evaluation error"]);
    for given in [broken, ignored] {
        let report = folder(&given, "{evaluationError: true}").run("run a.yaml --coverage -o json").json();
        let gaps: Vec<_> = report["coverage"].as_array().unwrap().iter().map(|row| row["gap"].as_str()).collect();
        assert_eq!(gaps, [Some("only ended in errors"); 2]);
    }
}

#[test]
fn a_webhook_that_was_not_reached_is_reported() {
    let given = format!("given:\n{}", webhook("guard.example.com", ""));
    let folder = folder(&given, "{deniedBy: guard.example.com}");
    folder.run("run a.yaml").ends(0, &["has no stub"]);
    folder.run("run a.yaml --strict").ends(1, &[]);
}

#[test]
fn a_stub_that_would_allow_everything_by_mistake_is_reported() {
    let given = format!("given:\n{}", webhook("guard.example.com", ""));
    let stub = |replies: &str| folder(&format!("stubs: {{guard.example.com: {replies}}}\n{given}"), "{allowed: true}");
    for replies in ["[allowed: ]", "[{when: , allowed: false}]", "[{unless: {}, allowed: false}]"] {
        stub(replies).run("run a.yaml").ends(2, &["a.yaml:3:", "is empty"]);
    }
    for (replies, said) in [
        ("[status: {message: never}]", "has a `status`, but allows"),
        ("[{}, allowed: false]", "this reply is never used"),
        ("[{when: {operation: create}, allowed: false}]", "the operations are CREATE"),
        ("[{when: {object: {spec: {hostNetwrok: true}}}, allowed: false}]", "did you mean `hostNetwork`?"),
    ] {
        stub(replies).run("run a.yaml").ends(0, &["warning: a.yaml:3:", said]);
        stub(replies).run("run a.yaml --strict").ends(2, &[]);
    }
    stub("[{when: {object: {spec: {hostNetwork: true}}}, allowed: false}, {}]").run("run a.yaml --strict").ends(0, &[]);
}

#[test]
fn an_empty_map_is_expected_to_be_there() {
    folder("", "{object: {spec: {volumes: [projected: {}]}}}").run("run a.yaml").ends(0, &[]);
    folder("", "{object: {spec: {volumes: [emptyDir: {}]}}}").run("run a.yaml").ends(1, &["actual: absent"]);
}

#[test]
fn a_misspelt_kind_is_no_denial_unless_it_is_expected() {
    let misspelt = |expect: &str| Folder::with(&[("a.yaml", &scenario("", expect).replace("kind: Pod", "kind: Pdo"))]);
    misspelt("{allowed: false}").run("run a.yaml").ends(1, &["the server has no such kind"]);
    misspelt("{code: 404}").run("run a.yaml").ends(0, &[]);
}

#[test]
fn a_misspelt_field_is_reported_in_a_patch_in_options_and_in_a_state() {
    let pod = "apiVersion: v1, kind: Pod, metadata: {name: web}";
    let run = |step: &str| {
        let text = format!("{HEADER}given: [{POD}]\nsteps: [{{{step}, expect: {{allowed: true}}}}]\n");
        Folder::with(&[("a.yaml", &text)]).run("run a.yaml --strict")
    };
    run(&format!("patch: {{{pod}, spec: {{tolerashions: []}}}}")).ends(1, &["did you mean `tolerations`?"]);
    run(&format!("patch: {{{pod}, spec: {{$setElementOrder/containers: [name: app]}}}}")).ends(0, &[]);
    run(&format!("delete: {{{pod}}}, deleteOptions: {{dryrun: [All]}}")).ends(1, &["did you mean `dryRun`?"]);
    run(&format!("get: {{{pod}}}, as: ")).ends(2, &["names no user"]);

    let folder = folder("state: state.yaml\n", "{allowed: true}");
    folder.write("state.yaml", "{apiVersion: v1, kind: LimitRange, metadata: {name: caps}, spec: {limts: []}}");
    folder.run("run a.yaml").ends(0, &["note: state.yaml:1:", "has no field `spec.limts`"]);
}

#[test]
fn a_scenario_with_a_misspelt_header_is_not_skipped() {
    let good = scenario("", "{allowed: true}");
    let misspelt = good.replace("kadmit", "kadmti").replace("Scenario", "Scenaro");
    Folder::with(&[("a.yaml", &good), ("b.yaml", &misspelt)]).run("run .").ends(2, &["b.yaml:1:", "`kadmit/v1`"]);
}

#[test]
fn a_request_that_meets_what_is_not_modelled_gets_a_note() {
    let address = "{apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 10.96.0.1}}";
    let claim = "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: gpu}, spec: {devices: \
        {config: [opaque: {driver: gpu.example.com, parameters: {b: 1, a: 2}}]}}}";
    let steps = format!("steps: [get: {address}, create: {claim}, {{update: {claim}, expect: {{code: 200}}}}]\n");
    let folder = Folder::with(&[("a.yaml", &format!("{HEADER}{steps}"))]);
    folder.run("run a.yaml").ends(0, &["Services get no IPAddress objects", "compared as JSON"]);
}
