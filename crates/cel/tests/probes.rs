//! Expressions with what a real server made of them in a policy's validation, and the limits on hostile ones.

use kadmit_api::{Features, Release};
use kadmit_cel::{Assertion, CompileError, Environment, Extent, Type, Val};
use serde_json::{Value, json};

fn answer(source: &str, release: Release) -> String {
    let features = Features::new(release);
    let object = json!({"data": {"k": "v"}});
    let environment = Environment::new(&features).with("object", Type::Dyn).with("oldObject", Type::Dyn);
    match environment.with_extent(Some(&Extent::default())).compile(source, &[Type::Bool]) {
        Err(CompileError::Syntax(why) | CompileError::Invalid(why) | CompileError::WrongType(why)) => {
            format!("COMPILE {why}")
        }
        Err(constant) => format!("COMPILE Internal error: {constant}"),
        Ok(program) => match program.run(&[("object", Val::json(&object)), ("oldObject", Val::Null)]).outcome {
            Ok(value) => value.to_string(),
            Err(error) => format!("RUN {error}"),
        },
    }
}

#[test]
fn answers_are_those_of_the_real_server() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/probes");
    let mut wrong = Vec::new();
    for file in ["cel.jsonl", "cel-libraries.jsonl"] {
        for line in std::fs::read_to_string(format!("{folder}/{file}")).unwrap().lines() {
            let probe: Value = serde_json::from_str(line).unwrap();
            let source = probe["expression"].as_str().unwrap();
            let release = probe["release"].as_str().map_or(Release::V1_34, |it| it.parse().unwrap());
            let found = answer(source, release);
            if probe["answer"] != found {
                wrong.push(format!("{release} {source}\n   real {}\n  found {found:?}", probe["answer"]));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn deep_expressions_are_refused_or_run_without_overflowing_the_stack() {
    let nested = |open: &str, close: &str, depth| format!("{}true{}", open.repeat(depth), close.repeat(depth));
    for source in [
        nested("(", ")", 10_000),
        nested("[", "][0]", 10_000),
        nested("true ? false : ", "", 5_000),
        format!("object{} == 1", ".a".repeat(40_000)),
        format!("1{} == 1", "+1".repeat(40_000)),
    ] {
        assert!(answer(&source, Release::V1_34).contains("recursion"), "{}", &source[..40]);
    }
    for source in [nested("(", ")", 200), nested("[1].all(x, ", ")", 100), nested("true && ", "", 10_000)] {
        assert_eq!(answer(&source, Release::V1_34), "true", "{}", &source[..40]);
    }
}

#[test]
fn runaway_expressions_stop_at_the_cost_limit() {
    let loops = format!("{}true{}", "[1,2,3,4,5,6,7,8,9,0].all(x, ".repeat(12), ")".repeat(12));
    let doubling = format!("[dyn('x')]{}.size() == 1", ".map(x, x + x)".repeat(60));
    for source in [loops, doubling] {
        assert_eq!(answer(&source, Release::V1_34), "RUN operation cancelled: actual cost limit exceeded");
    }
}

#[test]
fn an_assertion_reads_the_object_and_the_response() {
    let object = json!({"spec": {"hostPID": true, "replicas": 2}});
    let response = json!({"code": 201});
    let holds = |source| Assertion::compile(source)?.holds(&object, &response);
    assert_eq!(holds("object.spec.hostPID"), Ok(true));
    assert_eq!(holds("response.code < object.spec.replicas"), Ok(false));
    assert_eq!(holds("object.spec.replicas"), Err("must evaluate to bool but got int".to_owned()));
    assert_eq!(holds("object.status.ready"), Err("no such key: status".to_owned()));
}

#[test]
fn no_mangled_expression_panics() {
    let probes = include_str!("../../../fixtures/probes/cel-libraries.jsonl").lines();
    let sources: Vec<Vec<char>> = probes
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["expression"].as_str().unwrap().chars().collect())
        .collect();
    let pieces =
        ["é", "-1", "0", "9223372036854775807", "''", "%", ".", ":", "\\\\", "{", "[", "(", ")", "?", "e", "/", "null"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut compiled = 0;
    for _ in 0..2_000 {
        let mut source = sources[random.usize(..sources.len())].clone();
        let at = random.usize(..source.len());
        let end = source.len().min(at + random.usize(..3));
        source.splice(at..end, pieces[random.usize(..pieces.len())].chars());
        compiled += usize::from(!answer(&String::from_iter(source), Release::V1_34).starts_with("COMPILE"));
    }
    assert!(compiled > 100, "too few reach the evaluator to show anything");
}
