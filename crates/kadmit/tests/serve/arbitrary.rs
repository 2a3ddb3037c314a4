//! The parsers of what clients send, on input that no client would.

use fastrand::Rng;
use kadmit_api::{Release, label_selector::LabelQuery, schema::Struct};
use kadmit_serve::{FieldSelector, protobuf};
use serde_json::{Value, json};

fn varint(number: u64) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], varint(number >> 7)].concat() }
}

fn number(field: u64, value: i64) -> Vec<u8> {
    [varint(field << 3), varint(value as u64)].concat()
}

fn bytes(field: u64, value: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(field << 3 | 2), &varint(value.as_ref().len() as u64), value.as_ref()].concat()
}

fn decode(message: &[u8], name: &str) -> Result<Value, String> {
    protobuf::decode(&[b"k8s\0", &*bytes(2, message)].concat(), Struct::named(name).unwrap(), Release::default())
}

/// Well-formed on the wire, so that the decoder goes deep, but of no schema.
fn message(random: &mut Rng, depth: usize) -> Vec<u8> {
    let field = |_| match (random.u64(1..if depth > 2 { 4 } else { 32 }), random.u8(..6)) {
        (field, 0) => number(field, random.i64(..) >> random.u8(..64)),
        (field, 1) => bytes(field, [random.u8(..), random.u8(..)]),
        (field, _) => bytes(field, depth.checked_sub(1).map(|depth| message(random, depth)).unwrap_or_default()),
    };
    (0..3).flat_map(field).collect()
}

#[test]
fn protobuf_never_panics() {
    let names =
        ["core/v1.Pod", "core/v1.PodSpec", "events/v1.Event", "apiextensions/v1.JSONSchemaProps", "meta/v1.ObjectMeta"];
    let mut random = Rng::with_seed(7);
    let mut decoded = 0;
    for round in 0..10_000 {
        let mut message = message(&mut random, round % 5);
        if random.bool() {
            let at = random.usize(..message.len());
            message[at] = random.u8(..);
            message.truncate(random.usize(at..=message.len() * 2));
        }
        decoded += usize::from(decode(&message, random.choice(names).unwrap()).is_ok());
    }
    assert!((500..9_500).contains(&decoded), "{decoded}");
}

#[test]
fn protobuf_is_read_by_the_schema_table() {
    let probe = bytes(1, bytes(3, bytes(1, [number(1, 1), bytes(3, "http")].concat())));
    let resources = bytes(1, [bytes(1, "cpu"), bytes(2, bytes(1, "500m"))].concat());
    let container = [bytes(1, "app"), bytes(10, probe), bytes(8, resources), number(999, 1)].concat();
    let groups = [number(4, 1), bytes(4, [2, 3])].concat();
    let spec = [bytes(2, container), bytes(14, groups), number(25, -5)].concat();
    let metadata = [bytes(8, ""), bytes(9, number(1, 1_767_225_600))].concat();
    let pod = decode(&[bytes(1, metadata), bytes(2, spec)].concat(), "core/v1.Pod").unwrap();
    assert_eq!(pod["metadata"], json!({"creationTimestamp": null, "deletionTimestamp": "2026-01-01T00:00:00Z"}));
    let container = json!({
        "name": "app",
        "livenessProbe": {"tcpSocket": {"port": "http"}},
        "resources": {"limits": {"cpu": "500m"}},
    });
    assert_eq!(
        pod["spec"],
        json!({"containers": [container], "securityContext": {"supplementalGroups": [1, 2, 3]}, "priority": -5})
    );

    let schema =
        [bytes(8, bytes(1, "[1]")), bytes(24, bytes(1, bytes(5, "integer"))), bytes(30, number(1, 0))].concat();
    let schema = decode(&schema, "apiextensions/v1.JSONSchemaProps").unwrap();
    assert_eq!(
        [&schema["default"], &schema["items"], &schema["additionalProperties"]],
        [&json!([1]), &json!({"type": "integer"}), &json!(false)]
    );
}

#[test]
fn protobuf_has_a_limit_of_nesting() {
    let nested = (0..2000).fold(Vec::new(), |inner, _| bytes(28, inner));
    assert!(decode(&nested, "apiextensions/v1.JSONSchemaProps").unwrap_err().contains("kadmit's limit"));
}

#[test]
fn selectors_never_panic() {
    let parts = [
        "a", "a.b/c", "7", " in ", " notin ", "=", "==", "!=", "!", "(", ")", ",", ">", "<", " ", "\\", "é", "\0", "[",
        "]",
    ];
    let object = json!({"a": [{"a": 7}], "metadata": {"labels": {"a": "7"}}});
    let mut random = Rng::with_seed(7);
    let mut label_matches = 0;
    let mut field_matches = 0;
    for _ in 0..20_000 {
        let text: String = (0..random.usize(1..9)).map(|_| random.choice(parts).unwrap()).collect();
        label_matches += usize::from(LabelQuery::parse(&text).is_ok_and(|selector| selector.matches(&object)));
        field_matches += usize::from(FieldSelector::parse(&text).is_ok_and(|selector| selector.matches(&object)));
    }
    for count in [label_matches, field_matches] {
        assert!((100..10_000).contains(&count), "{count}");
    }
}
