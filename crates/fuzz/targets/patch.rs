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
    let mut objects =
        [(); 4].map(|()| json!({"metadata": {"finalizers": ["a", "b"], "labels": {"a": "b"}}, "spec": spec}));
    for (patch, name) in kadmit_fuzz::values(input).zip(["kubectl", "other"].into_iter().cycle()) {
        let manager = Manager { name, api_version: "v1".to_owned(), subresource: "" };
        let writer =
            Writer { schema: Schema::built_in(pod, release), manager, reset: &["status"], now: Time::from_unix(0) };
        let mut patched = objects.clone();
        let _ = kadmit_patch::json(&mut patched[0], &patch);
        if patch.is_object() {
            kadmit_patch::merge(&mut patched[1], &patch);
            let _ = kadmit_patch::strategic(&mut patched[2], &patch, pod, release);
            patched[3] = writer.apply(&objects[3], &patch, true).unwrap_or(Value::Null);
        }
        for (object, mut patched) in objects.iter_mut().zip(patched) {
            if patched.is_object() && decode(&mut patched, pod, release).errors.is_empty() {
                writer.update(object, &mut patched);
                *object = patched;
            }
        }
    }
});
