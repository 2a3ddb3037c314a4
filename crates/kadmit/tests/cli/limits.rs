//! The limits in docs/scenarios.md. Past each, kadmit must refuse within a cap on memory and CPU time.

use crate::{Folder, HEADER, Ran, finish};
use serde_json::{Value, json};
use std::process::Command;

/// 1 GiB of memory, two minutes of an unoptimized build on a slow machine, and the stack of a thread that Rust starts.
const CAPPED: &str = r#"ulimit -d 1048576 && ulimit -t 120 && ulimit -s 2048 && exec "$@""#;

fn capped(folder: &Folder, line: &str) -> Ran {
    let mut command = Command::new("sh");
    command.current_dir(folder.0.path()).args(["-c", CAPPED, "sh", env!("CARGO_BIN_EXE_kadmit")]).args(line.split(' '));
    finish(command)
}

fn saved(mut scenario: Value) -> Folder {
    scenario["apiVersion"] = "kadmit/v1".into();
    scenario["kind"] = "Scenario".into();
    Folder::with(&[("a.json", &scenario.to_string())])
}

#[track_caller]
fn passes(scenario: Value) {
    capped(&saved(scenario), "run a.json").ends(0, &["1 scenario passed"]);
}

fn config_map(data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data})
}

fn note(spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Note", "metadata": {"name": "a"}, "spec": spec})
}

/// A Note may hold any JSON.
fn definition() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "notes.example.com"},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": {"kind": "Note", "plural": "notes"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn rules() -> Value {
    let resources = ["configmaps", "notes"];
    json!([{"apiGroups": ["", "example.com"], "apiVersions": ["v1"], "operations": ["*"], "resources": resources}])
}

fn webhook(name: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [{
            "name": name, "rules": rules(), "clientConfig": {"service": {"namespace": "hooks", "name": "server"}},
            "admissionReviewVersions": ["v1"], "sideEffects": "None",
        }],
    })
}

fn policy(mut spec: Value) -> [Value; 2] {
    spec["matchConstraints"] = json!({"resourceRules": rules()});
    let version = "admissionregistration.k8s.io/v1";
    let object = |kind, spec| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    let binding = json!({"policyName": "a", "validationActions": ["Deny"]});
    [object("ValidatingAdmissionPolicy", spec), object("ValidatingAdmissionPolicyBinding", binding)]
}

fn nested(levels: usize, leaf: &str) -> String {
    format!("{}{leaf}{}", r#"{"a":"#.repeat(levels), "}".repeat(levels))
}

#[test]
fn a_huge_file_is_not_read() {
    let folder = Folder::with(&[]);
    std::fs::File::create(folder.0.path().join("a.yaml")).unwrap().set_len(5 << 30).unwrap();
    capped(&folder, "run a.yaml").ends(2, &["a.yaml", "larger than 4 GiB"]);
}

#[test]
fn a_file_may_not_nest_without_end() {
    let indented: String = (1..2000).map(|level| format!("\n{}a:", " ".repeat(level))).collect();
    let by_aliases: String = (0..600).map(|level| format!("\n  - &a{} [*a{level}]", level + 1)).collect();
    for text in [
        format!(" {}", "[".repeat(1_000_000)),
        format!(" {}", "{a: ".repeat(100_000)),
        format!("\n  {}a", "- ".repeat(100_000)),
        format!("\n  {}a", "? ".repeat(100_000)),
        format!("\n  - &a0 a{by_aliases}"),
        indented,
    ] {
        capped(&Folder::with(&[("a.yaml", &format!("{HEADER}given:{text}"))]), "run a.yaml")
            .ends(2, &["a.yaml:", "512 levels"]);
    }
    let json = format!(r#"{{"apiVersion": "kadmit/v1", "kind": "Scenario", "steps": [{}]}}"#, nested(100_000, "1"));
    capped(&Folder::with(&[("a.json", &json)]), "run a.json").ends(2, &["a.json:1:", "512 levels"]);
}

#[test]
fn every_command_takes_an_object_near_the_nesting_limit() {
    let hook = webhook("a.example.com");
    let [policy, binding] = policy(json!({"validations": [{"expression": "object == object"}]}));
    let deep = |leaf: &str| note(json!("?")).to_string().replace(r#""?""#, &nested(505, leaf));
    let text = format!(
        "{HEADER}stubs: {{a.example.com: [{{when: {{operation: CREATE}}, \
         patch: [{{op: add, path: /more, value: {}}}]}}]}}\n\
         given: [{}, {hook}, {policy}, {binding}]\nsteps:\n\
         - {{name: one, create: {}, expect: {{mutatedBy: [a.example.com], object: {}}}}}\n\
         - {{name: two, patch: {}, patchType: merge, expect: {{}}}}\n\
         - {{name: three, apply: {}, force: true, expect: {{}}}}\n\
         - {{name: four, delete: {}, expect: {{}}}}\n",
        nested(505, "0"),
        definition(),
        deep("1"),
        deep("1"),
        deep("2"),
        deep("3"),
        note(json!({})),
    );
    let folder = Folder::with(&[("a.yaml", &text)]);
    for line in ["run --trace", "run -o json", "run --update", "run", "explain", "explain -o html", "interactions"] {
        capped(&folder, &format!("{line} a.yaml")).ends(0, &[]);
    }
}

#[test]
fn a_patch_may_not_nest_past_the_limit() {
    let doubling = (0..10)
        .map(|round| json!({"op": "copy", "from": "/spec", "path": format!("/spec{}", "/a".repeat(1 << round))}));
    passes(json!({
        "stubs": {"a.example.com": [{"patch": doubling.collect::<Value>()}]},
        "given": [definition(), webhook("a.example.com")],
        "steps": [{"create": note(json!({"a": 1})), "expect": {"deniedBy": "a.example.com", "message": "512 levels"}}],
    }));
}

#[test]
fn aliases_may_not_multiply() {
    for [first, next] in [["[a, a]", "[*, *, *, *]"], ["{a: a}", "{<<: *, a: *, b: *}"]] {
        let levels = (0..40).map(|level| format!("  - &a{} {}\n", level + 1, next.replace('*', &format!("*a{level}"))));
        let text = format!("{HEADER}given:\n  - &a0 {first}\n{}", levels.collect::<String>());
        capped(&Folder::with(&[("a.yaml", &text)]), "run a.yaml").ends(2, &["a.yaml:", "excessive aliasing"]);
    }
}

#[test]
fn a_stub_may_not_answer_at_any_length() {
    for (reply, message) in [
        (json!({"raw": "${uid}".repeat(500_000)}), "larger than 16 MiB"),
        (json!({"raw": nested(100_000, "1")}), "512 levels"),
    ] {
        passes(json!({
            "stubs": {"a.example.com": [reply]},
            "given": [webhook("a.example.com")],
            "steps": [{"create": config_map(json!({})), "expect": {"deniedBy": "a.example.com", "message": message}}],
        }));
    }
}

#[test]
fn patches_may_not_multiply() {
    let doubling = vec![json!({"op": "copy", "from": "/spec", "path": "/spec/-"}); 60];
    let to_and_fro = [["/spec", "/other"], ["/other", "/spec"]].into_iter().cycle().take(10_000);
    let to_and_fro = to_and_fro.map(|[from, path]| json!({"op": "move", "from": from, "path": path})).collect();
    let shifting = vec![json!({"op": "add", "path": "/spec/0", "value": 0}); 10_000];
    for (patch, message) in
        [(doubling, "accumulated size increase"), (to_and_fro, "moves more than"), (shifting, "moves more than")]
    {
        let expect = json!({"deniedBy": "a.example.com", "message": message});
        passes(json!({
            "stubs": {"a.example.com": [{"patch": patch}]},
            "given": [definition(), webhook("a.example.com")],
            "steps": [{"create": note(vec![0; 200_000].into()), "expect": expect}],
        }));
    }
}

#[test]
fn webhooks_may_not_grow_an_object_in_turns() {
    let names = || (0..1000).map(|number| format!("{number}.example.com"));
    let copy = json!([{"patch": [{"op": "copy", "from": "/spec/0", "path": "/spec/-"}]}]);
    passes(json!({
        "stubs": names().map(|name| (name, copy.clone())).collect::<Value>(),
        "given": names().map(|name| webhook(&name)).chain([definition()]).collect::<Value>(),
        "steps": [{"create": note(json!(["a".repeat(2 << 20)])), "expect": {"message": "larger than 8 MiB"}}],
    }));
}

#[test]
fn an_expression_may_not_cost_without_end() {
    let looping = (0..12).fold("true".to_owned(), |inner, level| format!("[1,2,3,4,5,6,7,8,9].all(x{level}, {inner})"));
    let growing = |first: &str, step: &str| format!("[{first}]{}.size() > 0", format!(".map(x, {step})").repeat(60));
    for expression in [
        looping,
        growing("'ab'", "x + x"),
        growing("[1]", "x + x"),
        growing("dyn(1)", "dyn([x, x])"),
        growing("'aaaa'", "x.replace('a', x)"),
        growing("'aaaa'", "x.split('').join(x)"),
        growing("'ab'", "'%s%s'.format([x, x])"),
    ] {
        passes(json!({
            "given": policy(json!({"validations": [{"expression": expression}]})),
            "steps": [{"create": config_map(json!({})), "expect": {"deniedBy": "a", "message": " cost "}}],
        }));
    }
}

#[test]
fn an_expression_may_not_nest_without_end() {
    for (expression, message) in [
        (format!("{}true{}", "(".repeat(40_000), ")".repeat(40_000)), "recursion limit exceeded"),
        (format!("object{} == 1", ".a".repeat(40_000)), "recursion"),
        (format!("1{} == 1", "+1".repeat(40_000)), "recursion"),
        (format!("{}true", "true?true:".repeat(9_000)), "recursion"),
        (format!("'{}' == ''", "a".repeat(100_000)), "size exceeds limit"),
    ] {
        let [policy, _] = policy(json!({"validations": [{"expression": expression}]}));
        passes(json!({"steps": [{"create": policy, "expect": {"code": 422, "message": message}}]}));
    }
}

#[test]
fn variables_may_not_nest_without_end() {
    let variable = |number: usize| {
        let expression = number.checked_sub(1).map_or("true".to_owned(), |before| format!("variables.v{before}"));
        json!({"name": format!("v{number}"), "expression": expression})
    };
    let variables: Value = (0..1500).map(variable).collect();
    passes(json!({
        "given": policy(json!({"variables": variables, "validations": [{"expression": "variables.v1499"}]})),
        "steps": [{"create": config_map(json!({})), "expect": {"deniedBy": "a", "message": "kadmit"}}],
    }));
}

#[test]
#[ignore = "it creates 20,000 pods, which takes a minute without optimization"]
fn a_workload_may_not_have_any_number_of_pods() {
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"},
        "spec": {"replicas": i32::MAX, "selector": {"matchLabels": {"a": "b"}}, "template": template},
    });
    let folder = Folder::with(&[("a.json", &deployment.to_string())]);
    capped(&folder, "check -f a.json").ends(1, &["at most 20000 pods"]);
}

#[test]
fn the_servers_own_limits_on_size_hold() {
    let text = |bytes: usize| Value::from("a".repeat(bytes));
    let mut annotated = config_map(json!({}));
    annotated["metadata"]["annotations"] = json!({"a": text(262_144)});
    let operations = vec![json!({"op": "test", "path": "/kind", "value": "Note"}); 10_001];
    let refusal = |code: u16, message: &str| json!({"code": code, "message": message});
    passes(json!({"given": [definition()], "steps": [
        {"create": note(text(3_145_728)), "expect": refusal(413, "Request entity too large: limit is 3145728")},
        {"create": note(text(1_600_000)), "expect": refusal(500, "etcdserver: request is too large")},
        {"create": note(text(1_600_000)), "dryRun": true, "expect": {}},
        {"create": note(text(1_500_000)), "expect": {}},
        {"patch": note(json!({})), "jsonPatch": operations, "expect": refusal(413, "JSON patch is 10000, got 10001")},
        {"patch": note(json!({})), "jsonPatch": operations[1..], "expect": {}},
        {"create": annotated, "expect": refusal(422, "may not be more than 262144 bytes")},
        {"create": config_map(json!({"a": text(1_048_577)})), "expect": refusal(422, "more than 1048576 bytes")},
    ]}));
}

#[test]
fn etcd_counts_the_digits_and_escapes_of_what_it_holds_as_json() {
    let revision = json!({
        "apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": {"name": "a"},
        "revision": 1, "data": {"a": "\"".repeat(900_000)},
    });
    let mut described = definition();
    described["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = "<".repeat(300_000).into();
    let too_large = json!({"code": 500, "message": "etcdserver: request is too large"});
    passes(json!({"given": [definition()], "steps": [
        {"create": note(json!(vec![1_000_000_000_000_u64; 130_000])), "expect": too_large},
        {"create": note("<>&".repeat(90_000).into()), "expect": too_large},
        {"create": note("a".repeat(1_572_600).into()), "expect": too_large},
        {"create": note("<>&".repeat(85_000).into()), "expect": {}},
        {"patch": described, "patchType": "merge", "expect": too_large},
        {"create": revision, "expect": too_large},
        {"create": config_map(json!({"a": "\x01".repeat(600_000)})), "expect": {"code": 413}},
        {"create": config_map(json!({"a": "\"".repeat(900_000)})), "expect": {}},
    ]}));
}

#[test]
fn what_an_object_gains_when_it_is_read_back_does_not_count_against_etcd() {
    let name = |number| format!("example.com/r{number:05}-{}", "x".repeat(50));
    let capacity = Value::from_iter((0..12_000).map(|number| (name(number), "1")));
    let status = json!({"capacity": capacity, "allocatable": {}});
    // With many labels the Node fits only without its `managedFields`.
    for (count, has_owners) in [(1, true), (8000, false)] {
        let labels = Value::from_iter((0..count).map(|number| (format!("{number:05}-{}", "x".repeat(40)), "")));
        let metadata = json!({"name": "a", "labels": labels});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status});
        let assert =
            format!("size(object.status.allocatable) == 12000 && has(object.metadata.managedFields) == {has_owners}");
        passes(json!({"steps": [{"create": node, "expect": {"assert": assert}}]}));
    }
}

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec})
}

#[test]
fn warnings_for_each_pair_stop_where_the_response_is_full() {
    let container = |number| json!({"name": format!("c{number}"), "image": "a", "ports": [{"containerPort": 80}]});
    let one_port = pod(json!({"containers": Vec::from_iter((0..3000).map(container))}));
    let projections = (0..3000)
        .map(|number| json!({"secret": {"name": "a", "items": [{"key": "a", "path": format!("a/{number}")}]}}));
    let tokens = std::iter::repeat_n(json!({"serviceAccountToken": {"path": "a"}}), 3000);
    let volume = json!({"name": "v", "projected": {"sources": Vec::from_iter(projections.chain(tokens))}});
    let one_path = pod(json!({"containers": [container(0)], "volumes": [volume]}));
    passes(json!({"steps": [
        {"create": one_port, "dryRun": true, "expect": {"warnings": ["duplicate port definition"]}},
        {"create": one_path, "dryRun": true, "expect": {"warnings": ["overlapping paths"]}},
    ]}));
}

fn with_uid(mut owner: Value, number: u32) -> Value {
    owner["uid"] = number.to_string().into();
    owner
}

#[test]
fn errors_that_quote_a_list_for_each_item_are_cut_short() {
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "a", "controller": true});
    let mut owned = config_map(json!({}));
    owned["metadata"]["ownerReferences"] = (0..2000).map(|number| with_uid(owner.clone(), number)).collect();
    let scopes = vec!["Unknown"; 10_000];
    let quota =
        json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "a"}, "spec": {"scopes": scopes}});
    let class = json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "a"}, "provisioner": "a",
        "allowedTopologies": vec![json!({}); 5000],
    });
    passes(json!({"steps": [
        {"create": owned, "expect": {"message": "Only one reference can have Controller"}},
        {"create": quota, "expect": {"message": "unsupported scope"}},
        {"create": class, "expect": {"message": "Duplicate value"}},
    ]}));
}

fn definition_of(spec: Value) -> Value {
    let mut definition = definition();
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = json!({"spec": spec});
    definition
}

#[test]
fn defaults_may_not_multiply() {
    let mut schema = json!({"type": "object"});
    for _ in 0..9 {
        let parts = json!({"type": "array", "default": vec![json!({}); 10], "items": schema});
        schema = json!({"type": "object", "properties": {"parts": parts}});
    }
    let step = json!({"create": note(json!({})), "expect": {"code": 500, "message": "defaults would add more than"}});
    passes(json!({"given": [definition_of(schema)], "steps": [step]}));
}

#[test]
fn errors_may_not_outgrow_their_object() {
    let long = "a".repeat(50_000);
    let list_of = |items: Value| json!({"type": "array", "maxItems": 30_000, "items": items});
    let under_any_key = |schema: Value| json!({"type": "object", "additionalProperties": schema});
    let rule = json!({"rule": "false", "message": long});
    let items = vec![json!({}); 30_000];
    for (schema, spec) in [
        (list_of(json!({"type": "object", "required": [long]})), json!(items)),
        (list_of(json!({"type": "object", "x-kubernetes-validations": [rule]})), json!(items)),
        (under_any_key(list_of(json!({"type": "string"}))), json!({&long[..500]: vec![json!({"unknown": 1}); 30_000]})),
    ] {
        let step = json!({"create": note(spec), "expect": {"code": 422, "message": "too many errors"}});
        passes(json!({"given": [definition_of(schema)], "steps": [step]}));
    }
}

#[test]
fn a_long_key_may_not_be_repeated_in_the_paths_of_many_values() {
    let fields: Value = (0..8000).map(|number| (format!("unknown{number}"), 1)).collect();
    let spec = json!({"k".repeat(300_000): fields});
    for step in
        [json!({"create": note(spec.clone())}), json!({"create": config_map(json!({})), "expect": {"object": spec}})]
    {
        capped(&saved(json!({"steps": [step]})), "run a.json")
            .ends(2, &["a.json:1:", "their paths pass kadmit's limit"]);
    }

    // The key and the values meet only in the patched object.
    let path = format!("/spec/{}", "k".repeat(300_000));
    passes(json!({
        "stubs": {"a.example.com": [{"patch": [{"op": "move", "from": "/spec/a", "path": path}]}]},
        "given": [definition(), webhook("a.example.com")],
        "steps": [{"create": note(json!({"a": fields})), "expect": {"message": "their paths pass kadmit's limit"}}],
    }));
}

#[test]
fn a_mutation_may_not_repeat_the_object_without_end() {
    let rounds = json!(vec![0; 150]);
    let expression = format!("[JSONPatch{{op: 'add', path: '/a', value: {rounds}.map(i, {rounds}.map(j, object))}}]");
    let version = "admissionregistration.k8s.io/v1beta1";
    let object = |kind, spec| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    let spec = json!({
        "matchConstraints": {"resourceRules": rules()},
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}],
    });
    let flags =
        ["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"];
    let binding = object("MutatingAdmissionPolicyBinding", json!({"policyName": "a"}));
    let given = [object("MutatingAdmissionPolicy", spec), binding];
    let large = config_map(json!({"a": "a".repeat(100_000)}));
    let step = json!({"create": large, "expect": {"code": 500, "message": "8 MiB"}});
    passes(json!({"server": {"flags": flags}, "given": given, "steps": [step]}));
}
