//! Files as people save them, and as they get them wrong.

use crate::{Folder, HEADER, POD};

const STEPS: &str = "steps: [get: {apiVersion: v1, kind: Namespace, metadata: {name: default}}]\n";

#[test]
fn a_mistake_is_named_with_its_place_and_other_files_still_run() {
    for (text, said) in [
        ("stpes: []\n", &["bad.yaml:3:1", "unknown key `stpes`", "did you mean `steps`?"][..]),
        (
            "steps:\n  - name: x\n    get: {apiVersion: v1, kind: Pod}\n    expect:\n      alowed: true\n",
            &["bad.yaml:7:7", "`allowed`"],
        ),
        ("steps:\n  - name: x\n", &["bad.yaml:4:5", "a step needs one of"]),
        ("steps:\n  - create: {kind: Pod}\n", &["bad.yaml:4:5", "no `apiVersion`"]),
        (
            "steps:\n  - {get: {apiVersion: v1, kind: Pod}, force: true}\n",
            &["bad.yaml:4:", "`force` goes with `apply`"],
        ),
        (
            "steps:\n  - {get: {apiVersion: v1, kind: Pod}, expect: {assert: ['1 +']}}\n",
            &["bad.yaml:4:", "Syntax error"],
        ),
        ("given:\n  - file: missing.yaml\n", &["bad.yaml:4:5", "no file is at"]),
        (
            "given:\n  - {apiVersion: v1, kind: Pod, metadata: {name: a}}\n",
            &["bad.yaml:4:5", "spec.containers: Required value"],
        ),
        ("server:\n  version: 1.3\n", &["bad.yaml:4:3", "1.24, 1.29"]),
        ("server: {flags: --feature-gates=A=true}\n", &["bad.yaml:3:10", "must be a list"]),
        (
            "server:\n  flags:\n  - --profiling\n  - --feature-gates=A\n  - --v=2\n",
            &["bad.yaml:6:5", "missing bool value"],
        ),
        ("server:\n  flags: [--admission-control=Priority,LimitRanger]\n", &["bad.yaml:4:", "one that has commas"]),
        (
            "server:\n  flags: [--admission-control Priority]\n",
            &["bad.yaml:4:11", "write --admission-control=Priority"],
        ),
        ("given:\n  - {apiVersion: v1, kind: Deployment}\n", &["bad.yaml:4:5", "has Deployment in apps/v1"]),
        ("given:\n  - {apiVersion: a.io/v1, kind: Note}\n", &["bad.yaml:4:5", "CustomResourceDefinition earlier"]),
        ("steps:\n\t- name: x\n", &["bad.yaml:4:", "tab"]),
        ("description: {{ .Values.text }}\n", &["bad.yaml:3:", "unrendered template"]),
        ("description:\u{a0}x\nsteps: []\n", &["bad.yaml:", "no-break space"]),
        ("description: \0\n", &["bad.yaml:3:", "NUL"]),
        (&format!("description: {}\n", "[".repeat(100_000)), &["bad.yaml:3:", "512 levels"]),
    ] {
        let folder =
            Folder::with(&[("bad.yaml", &format!("{HEADER}{text}")), ("good.yaml", &format!("{HEADER}{STEPS}"))]);
        folder.run("run bad.yaml good.yaml").ends(2, said).ends(2, &["1 scenario passed"]);
    }
}

#[test]
fn a_refusal_to_start_points_at_the_file_that_caused_it() {
    let config = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n\
        - name: Priority\n- {name: PodSecurity, configuration: {kind: Odd}}\n";
    let folder = Folder::with(&[
        ("a.yaml", &format!("{HEADER}server: {{flags: [--enable-admission-plugins=AlwaysPullImages]}}\n")),
        ("config.yaml", config),
        ("chain.yaml", "- {plugin: Priority, after: [LimitRanger]}\n- {plugin: LimitRanger, after: [Prority]}\n"),
    ]);
    folder.run("run a.yaml --admission-control-config-file config.yaml").ends(2, &["error: config.yaml:5:3"]);
    folder.run("run a.yaml --chain chain.yaml").ends(2, &["error: chain.yaml:2:3"]);
    folder.run("run a.yaml --disable-admission-plugins=Odd").ends(2, &["error: the server refuses to start"]);
}

#[test]
fn a_stub_that_can_never_apply_gets_a_warning() {
    let folder = Folder::with(&[(
        "a.yaml",
        &format!("{HEADER}stubs:\n  a.example.com:\n  - when: {{subresource: scale}}\n{STEPS}"),
    )]);
    folder.run("run a.yaml").ends(0, &["warning: a.yaml:5:12", "did you mean `subResource`?"]);
}

#[test]
fn json_is_pointed_into_too() {
    let head = r#"{"apiVersion": "kadmit/v1", "kind": "Scenario", "steps": ["#;
    let deep = format!(r#"{head}{{"create": {}{}}}]}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for (text, said) in [
        (format!("{head}\n\t{{\"name\": \"x\",\n\t \"dryrun\": true}}]}}"), ["a.json:3:3", "`dryRun`"]),
        (format!("{head}\n{{\"name\" \"x\"}}]}}"), ["a.json:2:9", "not valid JSON"]),
        (deep, ["a.json:1:", "512 levels"]),
    ] {
        Folder::with(&[("a.json", &text)]).run("run a.json").ends(2, &said);
    }
}

#[test]
fn a_file_saved_in_other_ways_gives_the_same_result() {
    let clean = format!("{HEADER}description: |\n  café\nserver: {{version: '1.30'}}\nsteps:\n  - create: {POD}\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect();
    let folder = Folder::with(&[("a.yaml", &clean)]);
    let wanted = folder.run("run a.yaml -o json").ends(0, &[]);
    for bytes in [
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("{clean}---\n# nothing\n---\n").into_bytes(),
        clean.replace("'1.30'", "1.30").replace('\'', "\"").trim_end().into(),
    ] {
        folder.write("a.yaml", bytes);
        assert_eq!(folder.run("run a.yaml -o json"), wanted);
    }
}

#[test]
fn what_kubectl_loses_silently_gets_a_warning() {
    let folder = Folder::with(&[("a.yaml", &format!("{HEADER}description: a\ndescription: b\n{STEPS}...\n{HEADER}"))]);
    folder
        .run("run a.yaml")
        .ends(0, &["a.yaml:4:1", "written twice", "a.yaml:7:1", "follows `...`", "1 scenario passed"]);
}

#[test]
fn file_stands_for_a_file_a_folder_or_a_glob() {
    let namespace = |name: &str| format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}\n");
    let gets: String = ["a", "b", "c", "d"]
        .iter()
        .map(|name| format!("  - {{expect: {{}}, get: {}}}\n", namespace(name).trim()))
        .collect();
    let folder = Folder::with(&[
        (
            "s[1]/run.yaml",
            &format!(
                "{HEADER}given: [file: ../folder, file: 'one-*.yaml']\nsteps:\n  - create: {{file: ../d.yaml}}\n{gets}"
            ),
        ),
        (
            "folder/list.json",
            r#"{"apiVersion": "v1", "kind": "NamespaceList", "items": [{"metadata": {"name": "a"}}]}"#,
        ),
        ("folder/inner/b.yml", &namespace("b")),
        ("s[1]/one-c.yaml", &namespace("c")),
        ("d.yaml", &namespace("d")),
    ]);
    folder.run("run s[1]/run.yaml").ends(0, &["5 steps"]);
}
