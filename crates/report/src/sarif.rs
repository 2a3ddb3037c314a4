//! The parts of a SARIF 2.1.0 log, which code hosts show beside the lines of a change.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

pub(crate) struct Rule {
    pub(crate) id: &'static str,
    pub(crate) short: &'static str,
    pub(crate) full: &'static str,
    pub(crate) help: &'static str,
}

/// A file, and a line of it.
pub(crate) type Location<'a> = (&'a str, usize);

/// A log of one run.
pub(crate) fn log(rules: &[Rule], results: &[Value], remarks: &[String]) -> Value {
    let rules: Value = rules.iter().map(rule).collect();
    let notifications: Value =
        remarks.iter().map(|remark| json!({"level": "note", "message": message(remark)})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "kadmit", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications}],
            "results": results,
        }],
    })
}

pub(crate) fn result(rule: &str, level: &str, text: &str, (file, line): Location) -> Value {
    let uri = utf8_percent_encode(file.trim_start_matches("./"), ESCAPED_IN_URI).to_string();
    let location = json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}});
    json!({"ruleId": rule, "level": level, "message": message(text), "locations": [location]})
}

fn rule(Rule { id, short, full, help }: &Rule) -> Value {
    json!({"id": id, "shortDescription": {"text": short}, "fullDescription": {"text": full}, "help": {"text": help}})
}

/// `[text](target)` would be a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}
