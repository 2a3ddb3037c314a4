//! Any text is read or refused, each value has a place, and what is printed reads back the same.
#![no_main]

use kadmit_scenario::{
    print,
    read::{self, Node, Place, Source},
};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|input: &str| {
    for document in read::documents(&Source::new("input", input), "items").unwrap_or_default() {
        for item in document.items.unwrap_or_default() {
            if let Ok(node) = item.node() {
                check(node);
            }
        }
        check(document.head);
    }
});

/// The place of the value that comes last in the text.
fn last_place(value: &Value, place: Place) -> Place {
    if let Some((index, last)) = value.as_array().and_then(|items| items.iter().enumerate().next_back()) {
        return last_place(last, place.index(index));
    }
    if let Some((key, last)) = value.as_object().and_then(|entries| entries.iter().next_back()) {
        return last_place(last, place.key(key));
    }
    place
}

fn check(Node { value, place }: Node) {
    last_place(&value, place).problem("here").position();

    let value = json!({"value": value});
    let printed = print::yaml(&value);
    match read::documents(&Source::new("printed", printed.as_str()), "") {
        Ok(again) => assert_eq!(again[0].head.value, value, "{printed}"),
        Err(problem) => assert!(problem.to_string().contains("kadmit's limit"), "{problem}\n{printed}"),
    }
}
