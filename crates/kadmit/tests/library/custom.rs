//! Arbitrary schemas, and arbitrary JSON for them, through every verb. The cases are seeded.

use kadmit::{ApiRequest, PatchType, Server};
use proptest::{
    prelude::*,
    sample::{select, subsequence},
    test_runner::{RngSeed, TestRunner},
};
use serde_json::{Value, json};
use std::cell::Cell;

fn values() -> impl Strategy<Value = Value> {
    let leaves = json!([null, true, 0, -1, 1.5, 1e300, i64::MIN, u64::MAX, "", "a", "é", "1h", "2020-02-30"]);
    select(leaves.as_array().unwrap().clone()).prop_recursive(3, 12, 3, |inner| {
        let key = select(&["a", "k", "kind", "metadata"]);
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn schemas() -> impl Strategy<Value = Value> {
    let leaves = json!([
        {"type": "string"}, {"type": "string", "format": "date"}, {"type": "string", "format": "duration"},
        {"type": "integer"}, {"type": "number", "multipleOf": 0}, {"x-kubernetes-int-or-string": true},
        {"x-kubernetes-preserve-unknown-fields": true},
        {"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true},
    ]);
    select(leaves.as_array().unwrap().clone()).prop_recursive(3, 6, 1, |inner| {
        let keywords = vec![
            ("nullable", json!(true)),
            ("maxItems", json!(-1)),
            ("maxProperties", json!(i64::MAX)),
            ("oneOf", json!([{"required": ["a"]}, {"not": {"minItems": 1}}])),
            ("x-kubernetes-validations", json!([{"rule": "self == oldSelf"}, {"rule": "size(dyn(self)) != 1"}])),
        ];
        let forms = select(&["list", "set", "keyed list", "map", "struct"]);
        (inner, forms, subsequence(keywords, 0..2), prop::option::weighted(0.1, values())).prop_map(
            |(inner, form, keywords, default)| {
                let key = json!({"type": "string", "default": ""});
                let keyed = json!({"type": "object", "properties": {"a": inner, "k": key}});
                let mut schema = match form {
                    "list" => json!({"type": "array", "items": inner}),
                    "set" => json!({"type": "array", "items": inner, "x-kubernetes-list-type": "set"}),
                    "keyed list" => json!({
                        "type": "array", "items": keyed,
                        "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"],
                    }),
                    "map" => json!({"type": "object", "additionalProperties": inner}),
                    _ => keyed,
                };
                for (keyword, value) in keywords.into_iter().chain(default.map(|value| ("default", value))) {
                    schema[keyword] = value;
                }
                schema
            },
        )
    })
}

fn definition(schema: Value) -> Value {
    let scale = json!({"specReplicasPath": ".spec.a", "statusReplicasPath": ".status.a"});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "notes.example.com"},
        "spec": {
            "group": "example.com", "scope": "Cluster", "names": {"kind": "Note", "plural": "notes"},
            "versions": [{
                "name": "v1", "served": true, "storage": true, "subresources": {"scale": scale},
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": schema}}},
            }],
        },
    })
}

#[test]
fn any_custom_resource_is_stored_or_refused_with_a_reason_and_no_effect() {
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    let fresh = Server::builder().start().unwrap();
    let allowed = Cell::new(0);
    let refused = Cell::new(0);
    let verbs = select(&["create", "apply", "force", "patch", "scale"]);
    let cases = (schemas(), prop::collection::vec((verbs, values()), 12));
    let outcome = TestRunner::new(config).run(&cases, |(schema, writes)| {
        let server = fresh.fork();
        if !server.handle_untraced(ApiRequest::create(definition(schema))).is_allowed() {
            return Ok(());
        }
        for (verb, spec) in writes {
            let note = json!({"apiVersion": "example.com/v1", "kind": "Note", "metadata": {"name": "a"}, "spec": spec});
            let patch = |spec| ApiRequest::patch(&note, PatchType::Merge, json!({"spec": spec}));
            let before: Vec<Value> = server.list("notes.example.com", "").unwrap();
            let response = server.handle(match verb {
                "create" => ApiRequest::create(note.clone()),
                "apply" => ApiRequest::apply(note.clone()),
                "force" => ApiRequest::apply(note.clone()).field_manager("other").force(true),
                "patch" => patch(spec),
                _ => patch(json!({"replicas": spec})).subresource("scale"),
            });
            if response.is_allowed() {
                allowed.update(|count| count + 1);
            } else {
                refused.update(|count| count + 1);
                prop_assert!(!response.message().is_empty());
                prop_assert_eq!(server.list::<Value>("notes.example.com", "").unwrap(), before);
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(allowed.get() > 100 && refused.get() > 100, "too few of one sort to show anything");
}
