//! The recorder's way to the normalizer. It reads `{"result": …, "scenario": …}`, and prints the result without
//! what differs between two correct runs.

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Input {
    result: Answers,
    scenario: Scenario,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answers {
    startup_error: Option<String>,
    #[serde(default)]
    steps: Vec<Value>,
}

#[derive(Deserialize)]
struct Scenario {
    #[serde(default)]
    steps: Vec<Value>,
}

fn main() -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_reader(std::io::stdin().lock());
    parser.disable_recursion_limit();
    let Input { result, scenario } = Input::deserialize(&mut parser)?;

    let pairs = result.steps.iter().zip(&scenario.steps);
    let steps: Vec<Value> = pairs.map(|(answer, written)| kadmit_normalize::step(answer, written)).collect();
    let startup_error = result.startup_error.as_deref().map(kadmit_normalize::text);
    serde_json::to_writer(std::io::stdout().lock(), &json!({"startupError": startup_error, "steps": steps}))
}
