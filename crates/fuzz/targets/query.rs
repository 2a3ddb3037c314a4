//! The `labelSelector` and `fieldSelector` of a URL.
#![no_main]

use kadmit_serve::selectors::{FieldSelector, LabelSelector};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let object = serde_json::json!({"metadata": {"name": "a", "labels": {"a": "b", "g": "2"}}, "spec": {"list": [1]}});
    let _ = LabelSelector::parse(input).map(|selector| selector.matches(&object));
    let _ = FieldSelector::parse(input).map(|selector| selector.matches(&object));
});
