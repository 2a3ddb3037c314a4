//! Any text is read or refused, each value has a place, and what is printed reads back the same.
#![no_main]

use kadmit_scenario::{
    print,
    read::{self, Node, Source},
};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|input: &str| {
    for document in read::documents(&Source::new("input", input), "items").unwrap_or_default() {
        let items = document.items.into_iter().flatten().flat_map(|item| item.node());
        items.chain([document.head]).for_each(check);
    }
});

fn check(Node { value, mut place }: Node) {
    let mut last = &value;
    while let Some((child, inner)) = match last {
        Value::Array(items) => items.last().map(|item| (item, place.index(items.len() - 1))),
        Value::Object(entries) => entries.iter().next_back().map(|(key, item)| (item, place.key(key))),
        _ => None,
    } {
        (last, place) = (child, inner);
    }
    place.problem("here").position();

    let value = json!({"value": value});
    let printed = print::yaml(&value);
    match read::documents(&Source::new("printed", printed.as_str()), "") {
        Ok(again) => assert_eq!(again[0].head.value, value, "{printed}"),
        Err(problem) => assert!(problem.to_string().contains("kadmit's limit"), "{problem}\n{printed}"),
    }
}
