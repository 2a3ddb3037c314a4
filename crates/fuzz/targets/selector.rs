//! A selector in JSON, then the labels that it is matched against.
#![no_main]

use kadmit_api::{View, selector::Selector};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut values = kadmit_fuzz::values(input);
    let Some(json) = values.next() else { return };
    let Ok(selector) = Selector::compile(View::of(&json)) else { return };
    for labels in values {
        assert!(selector.matches(View::of(&labels)) || !selector.matches_everything());
    }
});
