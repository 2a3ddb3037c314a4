//! The `labelSelector` and `fieldSelector` of a URL.
#![no_main]

use kadmit_api::label_selector::LabelQuery;
use kadmit_serve::FieldSelector;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let object = serde_json::json!({"metadata": {"name": "a", "labels": {"a": "b", "g": "2"}}, "spec": {"list": [1]}});
    if let Ok(selector) = LabelQuery::parse(input) {
        selector.matches(&object);
    }
    if let Ok(selector) = FieldSelector::parse(input) {
        selector.matches(&object);
    }
});
