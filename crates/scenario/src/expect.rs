//! Checks an answer against a step's `expect`.

use crate::{
    failure::{Failure, is_unserved, summary, tests_nothing},
    format::{ExpectKeys, HttpCode, PodCount, StringOr},
    partial::{self, Mismatch},
    read::{Node, Place, Problem},
    unknown_fields,
};
use kadmit_admission::{Entry, Refusal, Trace};
use kadmit_cel::Assertion;
use kadmit_server::Response;
use kadmit_workloads::Rollout;
use serde_json::{Value, json};

/// What must hold of an answer.
pub struct Expect {
    keys: ExpectKeys,
    /// The pattern under `object`; null if there is none.
    object: Value,
    /// The pattern under `auditAnnotations`; null if there is none.
    audit_annotations: Value,
    assertions: Vec<WrittenAssertion>,
    place: Place,
}

struct WrittenAssertion {
    source: String,
    compiled: Assertion,
    place: Place,
}

impl Expect {
    /// What does not hold. A wrong verdict stands alone, since all else follows from it.
    pub fn check(&self, response: &Response) -> Vec<Failure> {
        let wants_success = self.keys.allowed.unwrap_or(!self.describes_refusal());
        if wants_success != response.is_allowed() {
            let wanted = if wants_success { "allowed" } else { "refused" };
            return vec![self.failure("allowed", wanted, summary(response))];
        }

        let mut failures = Vec::new();
        self.check_status(response, &mut failures);
        self.check_authors(response, &mut failures);
        failures.extend(self.check_evaluation_error(response));
        failures.extend(self.check_refusal_is_meant(response));
        self.check_warnings(&response.warnings, &mut failures);
        self.check_partly("object", &self.object, &response.body, &mut failures);
        self.check_absent_fields(&response.body, &mut failures);
        if !self.audit_annotations.is_null() {
            let annotations = json!(response.audit_annotations);
            self.check_partly("auditAnnotations", &self.audit_annotations, &annotations, &mut failures);
        }
        self.check_assertions(response, &mut failures);
        failures
    }

    /// `written` is the node that `keys` were read from.
    pub(crate) fn new(mut keys: ExpectKeys, written: Node) -> Result<Self, Problem> {
        check_not_empty(&written)?;

        let place = written.place.key("assert");
        let mut assertions = Vec::new();
        match keys.assert.take() {
            Some(StringOr::String(source)) => assertions.push(WrittenAssertion::compile(source, place)?),
            Some(StringOr::Other(sources)) => {
                for (index, source) in sources.into_iter().enumerate() {
                    assertions.push(WrittenAssertion::compile(source, place.index(index))?);
                }
            }
            None => {}
        }

        let object = keys.object.take().into();
        let audit_annotations = keys.audit_annotations.take().into();
        Ok(Self { keys, object, audit_annotations, assertions, place: written.place })
    }

    /// Whether checking needs the answer's trace.
    pub(crate) fn needs_trace(&self) -> bool {
        self.keys.mutated_by.is_some() || self.keys.evaluation_error.is_some()
    }

    /// The values that it expects an object to have.
    pub(crate) fn object(&self) -> &Value {
        &self.object
    }

    /// What does not hold of a workload's pods. It must have them all, unless a key says otherwise.
    pub(crate) fn check_pods(&self, rollout: &Rollout) -> Option<Failure> {
        let refusal = rollout.refusal.as_deref();
        let actual = format!("{} of {} pods. {}", rollout.created, rollout.wanted, refusal.unwrap_or_default());

        if let Some(PodCount(pods)) = self.keys.pods
            && pods != rollout.created
        {
            return Some(self.failure("pods", pods.to_string(), actual));
        }
        if let Some(text) = &self.keys.pod_refusal {
            if refusal.is_some_and(|refusal| refusal.contains(text)) {
                return None;
            }
            return Some(self.failure("podRefusal", format!("a refusal that contains: {text}"), actual));
        }
        if self.keys.pods.is_none() && refusal.is_some() {
            return Some(self.failure("pods", rollout.wanted.to_string(), actual));
        }
        if rollout.refused()?.response.refusals.first().is_some_and(Refusal::is_evaluation_error) {
            return Some(self.failure("pods", "a refusal by a rule, or a `podRefusal` that names the error", actual));
        }
        None
    }

    fn describes_refusal(&self) -> bool {
        let keys = &self.keys;
        keys.reason.is_some()
            || keys.message.is_some()
            || keys.denied_by.is_some()
            || keys.evaluation_error == Some(true)
            || keys.code.is_some_and(|HttpCode(code)| code >= 300)
    }

    fn check_status(&self, response: &Response, failures: &mut Vec<Failure>) {
        if let Some(HttpCode(code)) = self.keys.code
            && code != response.code
        {
            failures.push(self.failure("code", code.to_string(), response.code.to_string()));
        }
        if let Some(reason) = &self.keys.reason
            && reason != reason_of(response)
        {
            failures.push(self.failure("reason", json!(reason).to_string(), json!(reason_of(response)).to_string()));
        }
        if let Some(text) = &self.keys.message
            && !response.message().contains(text)
        {
            failures.push(self.failure("message", format!("a refusal that contains: {text}"), summary(response)));
        }
    }

    fn check_authors(&self, response: &Response, failures: &mut Vec<Failure>) {
        if let Some(wanted) = &self.keys.mutated_by {
            let actual = response.trace.as_ref().map(Trace::mutated_by).unwrap_or_default();
            if *wanted != actual {
                failures.push(self.failure("mutatedBy", json!(wanted).to_string(), json!(actual).to_string()));
            }
        }
        if let Some(name) = &self.keys.denied_by
            && !response.denied_by().contains(name)
        {
            failures.push(self.failure("deniedBy", format!("refused by {name}"), summary(response)));
        }
    }

    fn check_evaluation_error(&self, response: &Response) -> Option<Failure> {
        let wants_error = self.keys.evaluation_error?;
        let has_error = match response.refusals.first() {
            Some(refusal) => refusal.is_evaluation_error(),
            None => response.trace.iter().flat_map(Trace::walk).any(Entry::is_evaluation_error),
        };
        if has_error == wants_error {
            return None;
        }
        let wanted = if wants_error { "an evaluation error" } else { "no evaluation error" };
        Some(self.failure("evaluationError", wanted, summary(response)))
    }

    /// A broken policy refuses too, and so does a server that is sent a misspelt kind. Neither shows that a rule works,
    /// so such a refusal passes only if the step says more about it.
    fn check_refusal_is_meant(&self, response: &Response) -> Option<Failure> {
        let keys = &self.keys;
        let refusal = response.refusals.first()?;
        if keys.message.is_some() {
            return None;
        }

        let problem = if refusal.is_evaluation_error() && keys.evaluation_error.is_none() {
            let message = "the request is refused by an evaluation error, and not by a rule";
            let hint = "if that is meant, expect `evaluationError: true` or the error's `message`";
            self.place.key("deniedBy").problem(message).hint(hint)
        } else if is_unserved(response) && keys.code.is_none() && keys.reason.is_none() && keys.denied_by.is_none() {
            let message = "the request is refused because the server has no such kind, and not by a rule";
            self.place.key("allowed").problem(message).hint("if that is meant, expect `code: 404`")
        } else {
            return None;
        };
        Some(Failure::new(problem, "a refusal by a rule", summary(response)))
    }

    fn check_warnings(&self, warnings: &[String], failures: &mut Vec<Failure>) {
        let Some(texts) = &self.keys.warnings else { return };
        let actual = if warnings.is_empty() { "no warning".to_owned() } else { warnings.join("\n") };
        if texts.is_empty() && !warnings.is_empty() {
            failures.push(self.failure("warnings", "no warning", &actual));
        }
        for (index, text) in texts.iter().enumerate() {
            if !warnings.iter().any(|warning| warning.contains(text)) {
                let place = self.place.key("warnings").index(index);
                failures.push(Failure::of_key(&place, "warnings", format!("a warning that contains: {text}"), &actual));
            }
        }
    }

    fn check_partly(&self, key: &str, pattern: &Value, value: &Value, failures: &mut Vec<Failure>) {
        if pattern.is_null() {
            return;
        }
        for Mismatch { at, wanted, actual } in partial::mismatches(pattern, value) {
            let place = self.place.key(key).join(&at.0);
            let field = if at.0.is_empty() { key.to_owned() } else { format!("{key}.{at}") };
            failures.push(Failure::of_key(&place, &field, json_or_absent(wanted), json_or_absent(actual)));
        }
    }

    /// A misspelt field is always absent, so expecting that tests nothing.
    fn check_absent_fields(&self, body: &Value, failures: &mut Vec<Failure>) {
        for at in partial::absent_keys(&self.object) {
            let place = self.place.key("object").join(&at.0);
            if let Some(problem) = unknown_fields::misspelling(body, &at, &place) {
                failures.push(Failure::of_test(problem));
            }
        }
    }

    fn check_assertions(&self, response: &Response, failures: &mut Vec<Failure>) {
        // `response` holds a copy of the whole object.
        let is_needed = self.assertions.iter().any(|assertion| assertion.compiled.needs_response());
        let answer = if is_needed { as_variable(response) } else { Value::Null };
        for assertion in &self.assertions {
            let actual = match assertion.compiled.holds(&response.body, &answer) {
                Ok(true) => continue,
                Ok(false) => "false".to_owned(),
                Err(why) => format!("an error: {why}"),
            };
            failures.push(Failure::of_key(&assertion.place, "assert", &assertion.source, actual));
        }
    }

    fn failure(&self, key: &str, wanted: impl Into<String>, actual: impl Into<String>) -> Failure {
        Failure::of_key(&self.place.key(key), key, wanted, actual)
    }
}

impl WrittenAssertion {
    fn compile(source: String, place: Place) -> Result<Self, Problem> {
        match Assertion::compile(&source) {
            Ok(compiled) => Ok(Self { source, compiled, place }),
            Err(why) => Err(place.problem(format!("this is not a valid assertion: {why}"))),
        }
    }
}

/// The `response` of an assertion.
fn as_variable(response: &Response) -> Value {
    json!({
        "allowed": response.is_allowed(),
        "code": response.code,
        "reason": reason_of(response),
        "message": response.message(),
        "body": response.body,
        "warnings": response.warnings,
        "auditAnnotations": response.audit_annotations,
    })
}

fn reason_of(response: &Response) -> &str {
    response.status().map_or("", |status| &status.reason)
}

fn json_or_absent(value: &Value) -> String {
    if value.is_null() { "absent".to_owned() } else { value.to_string() }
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
