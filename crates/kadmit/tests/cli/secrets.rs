//! No command shows a Secret's value without `--show-secrets`.

use crate::{Folder, HEADER, POD, policy, webhook};

const VALUE: &str = "swordfish4tango";
const IN_BASE64: &str = "c3dvcmRmaXNoNHRhbmdv";
const SECRET: &str = "apiVersion: v1, kind: Secret, metadata: {name: db}";

/// A dump with a Secret, and a policy that quotes it as it refuses an update.
fn on_dump(steps: &str) -> Folder {
    let quoting = policy("weak", "secrets", "{expression: 'false', messageExpression: \"'weak: ' + object.data.key\"}");
    let dump = format!("apiVersion: v1\nkind: List\nitems:\n  - {{{SECRET}, data: {{key: {IN_BASE64}}}}}\n{quoting}");
    Folder::with(&[("dump.yaml", &dump), ("a.yaml", &format!("{HEADER}state: dump.yaml\nsteps:\n{steps}"))])
}

#[test]
fn every_report_hides_a_value_from_a_state() {
    let folder = on_dump(&format!(
        "  - {{get: {{{SECRET}}}, expect: {{object: {{data: {{key: eA==}}}}}}}}\n  \
         - {{patch: {{{SECRET}, stringData: {{more: x}}}}, expect: {{allowed: true}}}}\n"
    ));
    folder.write("release.yaml", format!("{{{SECRET}, stringData: {{key: {VALUE}}}}}"));
    let other = "--to=--disable-admission-plugins=ValidatingAdmissionPolicy";
    let mut lines = ["run a.yaml", "run a.yaml -vv --trace", "run a.yaml -o json --trace", "run a.yaml -o junit"]
        .map(String::from)
        .to_vec();
    lines.extend(["--all", "--blame", "-o html"].map(|option| format!("explain a.yaml {option}")));
    lines.extend(["text", "json"].map(|format| format!("diff a.yaml {other} -o {format}")));
    for format in ["text", "json", "junit", "sarif", "yaml"] {
        lines.push(format!("check -f release.yaml --state dump.yaml --explain Secret/db -o {format}"));
    }
    for line in lines {
        folder.run(&line).ends(1, &["weak: ", "hidden"]).lacks(&[VALUE, IN_BASE64]);
        folder.run(&format!("{line} --show-secrets")).ends(1, &[IN_BASE64]);
    }
}

#[test]
fn json_has_the_exact_answers_only_of_a_self_contained_scenario() {
    let secret = format!("{{{SECRET}, stringData: {{key: {VALUE}}}}}");
    let folder = Folder::with(&[
        ("a.yaml", &format!("{HEADER}steps: [create: {secret}]\n")),
        ("b.yaml", &format!("{HEADER}steps: [create: {{file: secret.yaml}}]\n")),
        ("secret.yaml", &secret),
    ]);
    let report = folder.run("run a.yaml b.yaml -o json --trace").json();
    let [own, other] = [0, 1].map(|index| &report["scenarios"][index]["steps"][0]);
    assert_eq!(own["response"]["body"]["data"]["key"], IN_BASE64);
    assert!(!own["trace"].to_string().contains(VALUE));
    assert_eq!(other["response"]["body"]["data"]["key"], "<hidden>");
}

#[test]
fn a_value_that_a_webhook_adds_is_hidden_in_a_later_refusal() {
    let given = webhook("fill.example.com", "").replace("pods", "secrets")
        + &policy("weak", "secrets", "{expression: 'false', messageExpression: \"'weak: ' + object.data.key\"}");
    let stubs =
        format!("stubs: {{fill.example.com: [patch: [{{op: add, path: /data, value: {{key: {IN_BASE64}}}}}]]}}");
    let scenario = format!("{HEADER}{stubs}\ngiven:\n{given}steps: [create: {{{SECRET}}}]\n");
    Folder::with(&[("a.yaml", &scenario)]).run("run a.yaml").ends(0, &["weak: <hidden>"]);
}

#[test]
fn short_and_common_values_are_hidden_without_harm_to_the_rest() {
    let values = r#"{pin: "7", on-by: "true", space: default, app: web, file: "a=1\nb=2\n"}"#;
    let folder = Folder::with(&[("release.yaml", &format!("{{{SECRET}, stringData: {values}}}\n---\n{POD}\n"))]);
    let written = &["Nw==", "dHJ1ZQ==", "ZGVmYXVsdA==", "d2Vi", "b=2", r#"pin: "7""#, r#"pin: \"7\""#];
    folder
        .run("check -f release.yaml -o yaml")
        .ends(0, &["name: web", "namespace: default", "pin: \"<hidden>\""])
        .lacks(written);
    for options in ["--all", "--blame", "-o html"] {
        folder.run(&format!("explain release.yaml {options}")).ends(0, &["create Pod web"]).lacks(written);
    }
    let report =
        folder.run("check -f release.yaml --explain Secret/db -o json").lacks(written).lacks(&[r#""7""#]).json();
    assert_eq!((&report["passed"], &report["objects"][1]["name"]), (&true.into(), &"web".into()));
}

#[test]
fn a_snapshot_pins_a_value_only_if_the_scenario_holds_it() {
    let folder = on_dump(&format!("  - get: {{{SECRET}}}\n"));
    let own = format!("{HEADER}steps: [create: {{{SECRET}, stringData: {{key: {VALUE}}}}}]\n");
    folder.write("b.yaml", &own);
    folder.run("run . --update --show-secrets").ends(0, &[]);
    for (snapshot, has_digest) in [("a.yaml.snap", false), ("b.yaml.snap", true)] {
        let text = folder.read(snapshot);
        assert!(!text.contains(IN_BASE64) && text.contains("digest:") == has_digest, "{text}");
    }
    folder.run("run .").ends(0, &[]);
    folder.write("b.yaml", own.replace(VALUE, "another"));
    folder.run("run b.yaml").ends(1, &["in the value of a Secret"]);
}

#[test]
fn no_mistake_quotes_a_line_that_may_hold_a_value() {
    for text in [
        format!("kind: Secret\nstringData:\n  key: {VALUE}: x\n"),
        format!("apiVersion: v1\ndata:\n  key: \"{VALUE}"),
        format!("{{\"kind\": \"Secret\",\n\"data\":\n{{\"key\": \"{VALUE}\" x}}}}"),
    ] {
        let folder = Folder::with(&[("s.yaml", &text), ("a.yaml", &format!("{HEADER}given: [file: s.yaml]\n"))]);
        for line in ["explain s.yaml", "check -f s.yaml", "run s.yaml", "run a.yaml", "diff a.yaml --to 1.33"] {
            folder.run(line).ends(2, &["s.yaml:3"]).lacks(&[VALUE]);
            folder.run(&format!("{line} --show-secrets")).ends(2, &[VALUE]);
        }
    }
}

#[test]
fn the_viewer_hides_short_values_of_a_json_patch_and_reviewed_tokens() {
    let scenario = "apiVersion: kadmit/v1
kind: Scenario
given:
  - {apiVersion: v1, kind: Secret, metadata: {name: db}}
steps:
  - patch: {apiVersion: v1, kind: Secret, metadata: {name: db}}
    jsonPatch: [{op: add, path: /stringData, value: {}}, {op: add, path: /stringData/pin, value: q7z}]
  - create: {apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: bearer-12345}}
";
    let folder = Folder::with(&[("a.yaml", scenario)]);
    folder.run("explain a.yaml --output html --show-secrets").ends(0, &["value: q7z", "token: bearer-12345"]);
    let page = folder.run("explain a.yaml --output html").ends(0, &["/stringData/pin"]);
    assert!(!page.out.contains("q7z") && !page.out.contains("bearer-12345"));
}
