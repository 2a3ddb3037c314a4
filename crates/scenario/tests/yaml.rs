//! YAML is read as kubectl reads it, and what is printed reads back as it was.

use kadmit_api::schema::FieldType;
use kadmit_scenario::{
    print,
    read::{self, Problem, Source},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

fn values_of_v(text: &str) -> Result<Value, Problem> {
    Ok(read::documents(&Source::new("t.yaml", text), "")?.into_iter().map(|mut it| it.head.take("v").value).collect())
}

#[test]
fn awkward_input_is_read_as_kubectl_reads_it() {
    let probes =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/probes/yaml.jsonl")).unwrap();
    let mut differences = Vec::new();
    for line in probes.lines() {
        let probe = read::documents(&Source::new("probe", line), "").unwrap().remove(0).head.value;
        let text = probe["yaml"].as_str().unwrap();
        let actual = values_of_v(&format!("apiVersion: x.example/v1\nkind: T\nmetadata: {{name: a}}\n{text}"));
        // kubectl holds a number past 63 bits as a float.
        let as_floats = |it: &Value| it[0].as_f64().map_or_else(|| it.clone(), |number| json!([number]));
        if actual.as_ref().ok().map(as_floats) != probe.get("v").map(as_floats) {
            differences.push(format!("{text:?}: {actual:?}"));
        }
    }
    assert!(probes.lines().count() == 66 && differences.is_empty(), "{}", differences.join("\n"));
}

fn any_json() -> impl Strategy<Value = Value> {
    let text =
        || prop_oneof!["[-+.0-9eExo_: #'\"\\\\\n\tynNa,{}\\[\\]<&*!|>?%@`~]{0,6}", any::<String>(), "(a b|\n| ){0,5}"];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        Just(json!(0.25)),
        text().prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        let entries = prop::collection::btree_map(text(), inner.clone(), 0..4).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), entries]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_printed_reads_back(value in any_json(), width in 0..60usize) {
        let lines = print::compact(&json!({"v": value}), FieldType::Any, width);
        let text: String = lines.iter().map(|line| format!("{}\n", line.text)).collect();
        prop_assert_eq!(values_of_v(&text), Ok(json!([value])), "{}", text);
    }
}

/// A List that is large enough to be read on several cores, with `odd` as its last item but one.
fn large_list(odd: &str) -> String {
    let mut text = "apiVersion: v1\nitems:\n".to_owned();
    for index in 0..700 {
        text += &format!("- name: item-{index}\n  text: |\n    - {}\n\n# between\n", "é".repeat(500));
    }
    format!("{text}{odd}- name: last\nkind: List\n---\nkind: Other\n")
}

/// The documents, items, lines and findings of a text.
fn all_that_is_read(text: &str) -> String {
    let source = Source::new("t.yaml", text);
    let mut seen = String::new();
    match read::documents(&source, "items") {
        Err(problem) => seen += &problem.to_string(),
        Ok(documents) => {
            for document in documents {
                seen += &format!("{} {}\n", document.head.value, document.head.place.key("kind").line());
                for item in document.items.unwrap_or_default() {
                    let node = item.node().unwrap();
                    seen += &format!("{} {}\n", node.value, node.place.key("name").line());
                }
            }
        }
    }
    source.take_warnings().iter().fold(seen, |seen, warning| format!("{seen}{warning}"))
}

#[test]
fn a_large_list_reads_the_same_on_one_core_and_on_several() {
    let odd_items = [
        "",
        "- {name: a, name: b}\n",
        "- name: [\n",
        "- name: 'a\n- b'\n",
        "- &a {name: a}\n- *a\n",
        "- name: 'a'#b\n",
    ];
    for odd in odd_items {
        for text in [large_list(odd), large_list(odd).replace('\n', "\r\n")] {
            // A list is cut into parts only if its key stands alone on its line.
            let uncut = text.replacen("items:", "items: ", 1);
            assert!(all_that_is_read(&text) == all_that_is_read(&uncut), "{odd:?}");
        }
    }
    assert!(all_that_is_read(&large_list("")).contains("{\"name\":\"last\"} 3503\n"));
}
