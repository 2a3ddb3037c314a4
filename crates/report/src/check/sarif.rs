//! SARIF 2.1.0, which code hosts show beside the lines of a change.

use super::{headline, name, remarks};
use kadmit_analysis::check::{Check, Checked, Fault};
use kadmit_scenario::read::Problem;
use serde_json::{Value, json};
use std::fmt::Write;

const RULES: [(&str, &str); 5] = [
    ("refused", "The server refuses the object."),
    ("short-of-pods", "The workload is admitted, but its pods or their claims are refused."),
    ("unknown-kind", "The server does not have the object's kind."),
    ("warning", "The object is admitted with a warning."),
    ("lost-input", "Part of the file is dropped when it is read."),
];

/// One run, with a result for each problem and each warning.
pub fn sarif(check: &Check, warnings: &[Problem]) -> Value {
    let lost = warnings.iter().map(|it| result("lost-input", "warning", &it.message, &it.file, it.line.unwrap_or(1)));
    let results: Value = check.objects.iter().flat_map(results).chain(lost).collect();
    let rules: Value = RULES.iter().map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}})).collect();
    let level = if check.fails_for_notes() { "error" } else { "note" };
    let notes: Value = remarks(check).iter().map(|note| json!({"level": level, "message": message(note)})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "kadmit", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notes}],
            "results": results,
        }],
    })
}

fn results(object: &Checked) -> Vec<Value> {
    let file = object.place.source().name();
    let name = name(&object.target);
    let rule = match object.rollout {
        Some(_) => "short-of-pods",
        None if object.is_served => "refused",
        None => "unknown-kind",
    };
    let error = |fault: &Fault| {
        let further = fault.further.iter().map(|it| format!("then: {}", it.message));
        let causes = fault.causes.iter().map(|cause| format!("cause: {cause}"));
        let lines =
            [format!("{name}: {}", headline(object)), fault.message.clone()].into_iter().chain(causes).chain(further);
        result(rule, "error", &lines.chain(fault.hints.clone()).collect::<Vec<_>>().join("\n"), file, fault.line)
    };
    let warning = |text| result("warning", "warning", &format!("{name}: {text}"), file, object.place.line());
    object.fault.iter().map(error).chain(object.warnings().map(warning)).collect()
}

fn result(rule: &str, level: &str, text: &str, file: &str, line: usize) -> Value {
    let location = json!({"physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line}}});
    json!({"ruleId": rule, "level": level, "message": message(text), "locations": [location]})
}

/// `[text](target)` would be a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}

fn uri(file: &str) -> String {
    file.trim_start_matches("./").bytes().fold(String::new(), |mut uri, byte| {
        let _ = match byte {
            b'/' | b'-' | b'.' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => uri.write_char(byte.into()),
            _ => write!(uri, "%{byte:02X}"),
        };
        uri
    })
}
