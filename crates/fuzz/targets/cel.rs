//! Any expression is refused, or runs within its cost.
#![no_main]

use kadmit_api::Features;
use kadmit_cel::{Environment, Type, Val};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let features = Features::new(kadmit_fuzz::release(input));
    let environment = Environment::new(&features).with("object", Type::Dyn).with_patch_types();
    let Ok(program) = environment.compile(input, &[]) else { return };
    let object = json!({"kind": "é", "data": {"k": "v"}, "list": [1, -1.5, null, [true], i64::MIN, u64::MAX]});
    if let Ok(value) = program.run(&[("object", Val::json(&object))]).outcome {
        let _ = (value.to_string(), value.to_json(), value.to_configuration(), value.misnamed_objects());
    }
});
