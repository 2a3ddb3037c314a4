//! Judges an answer by a step's `expect`.

use crate::{
    partial,
    read::{Node, Place, Problem},
    unknown_fields,
};
use kadmit_admission::{Entry, Refusal, Trace};
use kadmit_api::decode::Location;
use kadmit_cel::Assertion;
use kadmit_server::Response;
use kadmit_workloads::Rollout;
use serde::Serialize;
use serde_json::{Value, json};

/// What must hold of an answer.
pub struct Expect {
    keys: Node,
    assertions: Vec<(Node, Assertion)>,
}

/// Something that should hold, and does not.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// What does not hold, and the line that asks for it.
    #[serde(flatten)]
    pub problem: Problem,
    /// What was wanted.
    pub wanted: String,
    /// What came.
    pub actual: String,
    /// Whether those two are long, and best shown by their difference.
    #[serde(skip)]
    pub is_long: bool,
}

impl Expect {
    /// Reads a node whose shape has been checked.
    pub(crate) fn new(mut keys: Node) -> Result<Self, Problem> {
        check_not_empty(&keys)?;
        let written = keys.take("assert");
        let expressions = if written.value.is_string() { vec![written] } else { written.into_items().collect() };
        let compile = |node: Node| match Assertion::compile(node.value.as_str().unwrap_or_default()) {
            Ok(assertion) => Ok((node, assertion)),
            Err(why) => Err(node.place.problem(format!("this is not a valid assertion: {why}"))),
        };
        Ok(Self { keys, assertions: expressions.into_iter().map(compile).collect::<Result<_, _>>()? })
    }

    /// Whether judging needs the answer's trace.
    pub(crate) fn needs_trace(&self) -> bool {
        !self.keys.value["mutatedBy"].is_null() || !self.keys.value["evaluationError"].is_null()
    }

    /// What does not hold. A wrong verdict stands alone, since all else follows from it.
    pub fn judge(&self, response: &Response) -> Vec<Failure> {
        let keys = &self.keys.value;
        let failure = |key: &str, wanted: String, actual: String| {
            Failure::new(&self.keys.place.key(key), &format!("`{key}`"), wanted, actual)
        };
        let describes_refusal = ["reason", "message", "deniedBy"].iter().any(|key| !keys[key].is_null())
            || keys["evaluationError"] == true
            || keys["code"].as_u64().is_some_and(|code| code >= 300);
        let allowed = keys["allowed"].as_bool().unwrap_or(!describes_refusal);
        if allowed != response.is_allowed() {
            return vec![failure("allowed", if allowed { "allowed" } else { "refused" }.to_owned(), verdict(response))];
        }

        let mut failures = Vec::new();
        let mutated_by = response.trace.as_ref().filter(|_| self.needs_trace()).map(|trace| trace.mutated_by());
        let reason = response.status().map_or("", |status| &status.reason);
        for (key, actual) in
            [("code", json!(response.code)), ("reason", json!(reason)), ("mutatedBy", json!(mutated_by))]
        {
            if !keys[key].is_null() && keys[key] != actual {
                failures.push(failure(key, keys[key].to_string(), actual.to_string()));
            }
        }
        if let Some(text) = keys["message"].as_str().filter(|text| !response.message().contains(text)) {
            failures.push(failure("message", format!("a refusal that contains: {text}"), verdict(response)));
        }
        if let Some(name) = keys["deniedBy"].as_str().filter(|name| !response.denied_by().iter().any(|by| by == name)) {
            failures.push(failure("deniedBy", format!("refused by {name}"), verdict(response)));
        }
        failures.extend(self.judge_errors(response));
        self.judge_warnings(&response.warnings, &mut failures);
        self.judge_partly("object", &response.body, &mut failures);
        self.judge_absences(&response.body, &mut failures);
        if !keys["auditAnnotations"].is_null() {
            self.judge_partly("auditAnnotations", &json!(response.audit_annotations), &mut failures);
        }
        self.judge_assertions(response, &mut failures);
        failures
    }

    /// A policy or a webhook that breaks down refuses too, but that does not show that its rule works. Such a refusal
    /// passes only if the step says more of it than who refused.
    fn judge_errors(&self, response: &Response) -> Option<Failure> {
        let keys = &self.keys.value;
        if let Some(is_wanted) = keys["evaluationError"].as_bool() {
            let has_error = match response.refusals.first() {
                Some(refusal) => refusal.is_evaluation_error(),
                None => response.trace.iter().flat_map(Trace::walk).any(Entry::is_evaluation_error),
            };
            if has_error == is_wanted {
                return None;
            }
            let wanted = if is_wanted { "an evaluation error" } else { "no evaluation error" };
            let place = self.keys.place.key("evaluationError");
            return Some(Failure::new(&place, "`evaluationError`", wanted.to_owned(), verdict(response)));
        }
        let refusal = response.refusals.first()?;
        if !keys["message"].is_null() || !refusal.is_evaluation_error() {
            return None;
        }
        let message = "the request is refused by an evaluation error, and not by a rule";
        let hint = "if that is meant, expect `evaluationError: true` or the error's `message`";
        Some(Failure {
            problem: self.keys.place.key("deniedBy").problem(message).hint(hint),
            wanted: "a refusal by a rule".to_owned(),
            actual: verdict(response),
            is_long: false,
        })
    }

    /// A misspelt field is always absent, so expecting that tests nothing.
    fn judge_absences(&self, body: &Value, failures: &mut Vec<Failure>) {
        for at in partial::absent_keys(self.object()) {
            let place = self.keys.place.key("object").join(&at.0);
            if let Some(problem) = unknown_fields::misspelling(body, &at, &place) {
                failures.push(Failure::of(problem));
            }
        }
    }

    /// The values that it expects an object to have.
    pub(crate) fn object(&self) -> &Value {
        &self.keys.value["object"]
    }

    /// What does not hold of a workload's pods. It must have them all, unless a key says otherwise.
    pub(crate) fn judge_pods(&self, rollout: &Rollout) -> Option<Failure> {
        let pods = self.keys.value["pods"].as_u64();
        let text = self.keys.value["podRefusal"].as_str();
        let refusal = rollout.refusal.as_deref();
        let first_refusal = rollout.refused().and_then(|attempt| attempt.response.refusals.first());
        let is_error = first_refusal.is_some_and(Refusal::is_evaluation_error);
        let (key, wanted) = match (pods, text) {
            (Some(pods), _) if pods != rollout.created as u64 => ("pods", pods.to_string()),
            (_, Some(text)) if !refusal.is_some_and(|own| own.contains(text)) => {
                ("podRefusal", format!("a refusal that contains: {text}"))
            }
            (None, None) if refusal.is_some() => ("pods", rollout.wanted.to_string()),
            (_, None) if is_error => ("pods", "a refusal by a rule, or a `podRefusal` that names the error".to_owned()),
            _ => return None,
        };
        let actual = format!("{} of {} pods. {}", rollout.created, rollout.wanted, refusal.unwrap_or_default());
        Some(Failure::new(&self.keys.place.key(key), &format!("`{key}`"), wanted, actual))
    }

    fn judge_assertions(&self, response: &Response, failures: &mut Vec<Failure>) {
        if self.assertions.is_empty() {
            return;
        }
        let answer = json!({
            "allowed": response.is_allowed(),
            "code": response.code,
            "reason": response.status().map_or("", |status| &status.reason),
            "message": response.message(),
            "body": response.body,
            "warnings": response.warnings,
            "auditAnnotations": response.audit_annotations,
        });
        for (Node { value, place }, assertion) in &self.assertions {
            let actual = match assertion.holds(&response.body, &answer) {
                Ok(true) => continue,
                Ok(false) => "false".to_owned(),
                Err(why) => format!("an error: {why}"),
            };
            failures.push(Failure::new(place, "`assert`", value.as_str().unwrap_or_default().to_owned(), actual));
        }
    }

    fn judge_warnings(&self, warnings: &[String], failures: &mut Vec<Failure>) {
        let Some(texts) = self.keys.value["warnings"].as_array() else { return };
        let place = self.keys.place.key("warnings");
        let actual = || if warnings.is_empty() { "no warning".to_owned() } else { warnings.join("\n") };
        if texts.is_empty() && !warnings.is_empty() {
            failures.push(Failure::new(&place, "`warnings`", "no warning".to_owned(), actual()));
        }
        for (index, text) in texts.iter().filter_map(Value::as_str).enumerate() {
            if !warnings.iter().any(|warning| warning.contains(text)) {
                let wanted = format!("a warning that contains: {text}");
                failures.push(Failure::new(&place.index(index), "`warnings`", wanted, actual()));
            }
        }
    }

    fn judge_partly(&self, key: &str, actual: &Value, failures: &mut Vec<Failure>) {
        let pattern = Some(&self.keys.value[key]).filter(|pattern| !pattern.is_null());
        let shown = |value: &Value| if value.is_null() { "absent".to_owned() } else { value.to_string() };
        for partial::Mismatch { at, wanted, actual } in
            pattern.into_iter().flat_map(|it| partial::mismatches(it, actual))
        {
            let what = if at == Location::default() { format!("`{key}`") } else { format!("`{key}.{at}`") };
            failures.push(Failure::new(&self.keys.place.key(key).join(&at.0), &what, shown(wanted), shown(actual)));
        }
    }
}

impl Failure {
    pub(crate) fn new(place: &Place, what: &str, wanted: String, actual: String) -> Self {
        Self { problem: place.problem(format!("{what} is not as expected")), wanted, actual, is_long: false }
    }

    /// A mistake in the test itself, which has no wanted and actual value.
    pub(crate) fn of(problem: Problem) -> Self {
        Self { problem, wanted: String::new(), actual: String::new(), is_long: false }
    }
}

/// Refuses a key that would hold whatever the answer is. An `expect` without any still asks for a success.
fn check_not_empty(expect: &Node) -> Result<(), Problem> {
    let keys = match &expect.value {
        Value::Object(keys) if !keys.is_empty() => keys,
        _ => {
            let message = "this `expect` is empty, so it tests nothing but that the request is allowed";
            expect.place.source().warn(|| expect.place.problem(message).hint("write `allowed: true` if that is meant"));
            return Ok(());
        }
    };
    for (key, value) in keys {
        let is_empty = match value {
            Value::Null => true,
            // A success has an empty reason.
            Value::String(text) => text.is_empty() && key != "reason",
            Value::Object(pattern) => pattern.is_empty(),
            // No warning and no mutator are things to expect.
            Value::Array(items) => (items.is_empty() && key == "assert") || items.iter().any(|item| item == ""),
            _ => false,
        };
        if is_empty {
            return Err(tests_nothing(&expect.place.key(key), key));
        }
    }
    Ok(())
}

pub(crate) fn tests_nothing(place: &Place, key: &str) -> Problem {
    place.problem(format!("an empty `{key}` tests nothing")).hint("fill it in, or leave it out")
}

/// An answer in one line, with the author of a refusal.
pub(crate) fn verdict(response: &Response) -> String {
    match response.denied_by() {
        _ if response.is_allowed() => format!("allowed ({})", response.code),
        [] => format!("refused ({}): {}", response.code, response.message()),
        by => format!("refused by {} ({}): {}", by.join(" > "), response.code, response.message()),
    }
}
