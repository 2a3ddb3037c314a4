//! A series of JSON documents, each of which changes one pod in all four ways.
#![no_main]

use kadmit_api::{Time, decode::decode, schema::Struct};
use kadmit_patch::apply::{Manager, Schema, Writer};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let release = kadmit_fuzz::release(input);
    let pod = Struct::named("core/v1.Pod").unwrap();
    let container = |name: &str| json!({"name": name, "args": ["a"], "ports": [{"containerPort": 80}]});
    let spec = json!({"containers": [container("a"), container("b")], "volumes": [{"name": "a", "emptyDir": {}}]});
    let first = json!({"metadata": {"finalizers": ["a", "b"], "labels": {"a": "b"}}, "spec": spec});

    for way in [Way::Json, Way::Merge, Way::Strategic, Way::Apply] {
        let mut object = first.clone();
        for (patch, name) in kadmit_fuzz::values(input).zip(["kubectl", "other"].into_iter().cycle()) {
            let manager = Manager { name, api_version: "v1".to_owned(), subresource: "" };
            let schema = Schema::built_in(pod, release);
            let writer = Writer { schema, manager, reset: &["status"], now: Time::from_unix(0), converter: None };

            let mut patched = object.clone();
            match way {
                Way::Json => _ = kadmit_patch::json(&mut patched, &patch),
                _ if !patch.is_object() => {}
                Way::Merge => kadmit_patch::merge(&mut patched, &patch),
                Way::Strategic => _ = kadmit_patch::strategic(&mut patched, &patch, pod, release),
                Way::Apply => patched = writer.apply(&object, &patch, true).unwrap_or(Value::Null),
            }
            if patched.is_object() && decode(&mut patched, pod, release).errors.is_empty() {
                writer.update(&object, &mut patched);
                object = patched;
            }
        }
    }
});

#[derive(Clone, Copy)]
enum Way {
    Json,
    Merge,
    Strategic,
    Apply,
}
