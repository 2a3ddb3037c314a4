//! A selector in JSON, then the labels that it is matched against.
#![no_main]

use kadmit_api::{View, selector::Selector};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut values = kadmit_fuzz::values(input);
    if let Some(Ok(selector)) = values.next().map(|json| Selector::compile(View::of(&json))) {
        values.for_each(|labels| assert!(selector.matches(View::of(&labels)) || !selector.matches_everything()));
    }
});
