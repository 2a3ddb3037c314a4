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
