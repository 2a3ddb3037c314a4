//! What is hidden, and what is left alone.

use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_secrets::{Secrets, StandIns};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

fn knowing(values: &[&str]) -> Secrets {
    let secrets = Secrets::default();
    for value in values {
        secrets.learn(&json!({"metadata": {"name": "db", "namespace": "shop"}, "stringData": {"key": value}}));
    }
    secrets
}

#[test]
fn the_password_in_a_pull_secret_is_a_value_of_its_own() {
    let config = json!({"auths": {"registry.example.com": {"username": "pusher", "password": "s3cr3t-pw9"}}});
    let secrets = Secrets::default();
    secrets.learn(&json!({"stringData": {".dockerconfigjson": config.to_string()}}));
    let hidden = secrets.hide_value(&json!(["s3cr3t-pw9", "registry.example.com"]));
    assert_eq!(hidden, json!(["<hidden>", "registry.example.com"]));
}

#[test]
fn a_value_is_found_however_it_is_escaped() {
    let secrets = knowing(&["p<1>\"ü\\&\n😀w"]);
    for written in [
        "p<1>\"ü\\&\n   😀w",
        r#"p<1>\"ü\\&\n😀w"#,
        r#"p\u003c1\u003e\"\u00fc\\\u0026\n\ud83d\ude00w"#,
        r#"p\\u003c1\\u003e\\\"ü\\\\\\u0026\\n😀w"#,
        r#"p<1>\"\xfc\\&\u{a}\U0001F600w"#,
        r"p&lt;1&gt;&#34;&#xfc;\&amp;&#10;😀w",
        "p<1>\"ü\\&\x1b[0m\n\x1b[31m😀w",
        "cDwxPiLDvFwmCvCfmIB3",
    ] {
        assert_eq!(secrets.hide_text(&format!("is ({written}) weak")), "is (<hidden>) weak", "{written}");
    }
}

#[test]
fn a_word_is_hidden_only_as_a_word_and_a_name_never() {
    let secrets = knowing(&["postgres", "shop", "true", "7"]);
    assert_eq!(secrets.hide_text("not postgres."), "not <hidden>.");
    assert_eq!(secrets.hide_text(r#"{"key":"7"} key: true"#), r#"{"key":"<hidden>"} key: <hidden>"#);
    let public = "postgresql, my-postgres, postgres.yaml, 7 pods in shop, true, key: 70, monkey: 7";
    assert_eq!(secrets.hide_text(public), public);
    let pod = json!({"kind": "Pod", "metadata": {"name": "a"}, "spec": {"image": "postgres:16", "key": "7"}});
    assert_eq!(secrets.hide_value(&pod), pod);
}

#[test]
fn parts_of_a_value_are_hidden_too() {
    let long = "0123456789abcdef".repeat(1000);
    let secrets =
        knowing(&["mysql://app:s3cr3tpassw0rd@db/shop", "first-line\nsecond-line", "abcd1234", "1234wxyz", &long]);
    for (text, shown) in [
        ("s3cr3tpassw0rd is weak", "<hidden> is weak"),
        ("set to mysql://app:s3c... by", "set to <hidden>... by"),
        ("not second-line!", "not <hidden>!"),
        ("(abcd1234wxyz)", "(<hidden>)"),
        (&format!("({long})"), "(<hidden>)"),
    ] {
        assert_eq!(secrets.hide_text(text), shown);
    }
}

#[test]
fn values_are_learnt_from_patches_and_copies() {
    let secrets = Secrets::default();
    secrets.learn(&json!([{"op": "add", "path": "/stringData/a", "value": "from-patch-1"}]));
    let copy = json!({"kind": "Secret", "stringData": {"a": "from-copy-2"}}).to_string();
    secrets
        .learn(&json!({"metadata": {"annotations": {"example.com/backup": copy}}, "stringdata": {"a": "misspelt-3"}}));
    assert_eq!(secrets.hide_text("from-patch-1, from-copy-2, misspelt-3"), "<hidden>, <hidden>, <hidden>");
}

#[test]
fn a_secret_is_hidden_even_if_no_one_has_told_of_it() {
    let secret = |value: Value, copy: &str| {
        let annotations = json!({"team": "billing", "objectset.rio.cattle.io/applied": copy});
        json!([{"kind": "Secret", "metadata": {"annotations": annotations}, "data": {"a": value, "empty": ""}}])
    };
    let shown = Secrets::default().hide_value(&secret(json!(1), &"H4sI".repeat(10)));
    assert_eq!(shown, secret(json!("<hidden>"), "<hidden>"));
}

#[test]
fn a_scope_tells_its_parent_but_does_not_ask_it() {
    let outer = knowing(&["outer-value-1"]);
    let inner = outer.scope();
    inner.learn(&json!({"stringData": {"a": "inner-value-2"}}));
    assert_eq!(outer.hide_text("outer-value-1 inner-value-2"), "<hidden> <hidden>");
    assert_eq!(inner.hide_text("outer-value-1 inner-value-2"), "outer-value-1 <hidden>");
}

#[test]
fn stand_ins_are_equal_where_the_values_are() {
    let mut secret = json!({"data": {"a": "eA==", "b": "e30="}, "stringData": {"c": "x", "d": "y", "e": ""}});
    StandIns::default().replace(&mut secret);
    let [a, b] = ["hidden-1", r#"{"hidden":2}"#].map(|text| BASE64_STANDARD.encode(text));
    assert_eq!(secret, json!({"data": {"a": a, "b": b}, "stringData": {"c": "hidden-1", "d": "hidden-3", "e": ""}}));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_value_is_hidden_and_json_keeps_its_structure(middle in r#"[a-z0-9"'\\&;#<>{}:, \n\x1bü😀]{0,12}"#) {
        let value = format!("Q7Z9{middle}K3W8");
        let secrets = knowing(&[&value, &middle]);
        let report = json!({"passed": true, "message": format!("is {value}!"), "warnings": [json!(value).to_string()]});
        let shown = secrets.hide_value(&report);
        prop_assert_eq!(&shown["passed"], &json!(true));
        prop_assert!(shown["warnings"][0].is_string() && shown["message"].is_string());
        prop_assert!(!shown.to_string().contains("Q7Z9") && !shown.to_string().contains("K3W8"), "{}", shown);
    }
}
