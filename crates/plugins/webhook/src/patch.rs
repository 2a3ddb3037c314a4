//! One call of a mutating webhook, and the patch that it answers with.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/mutating/dispatcher.go`.

use crate::{
    answer::CallResult,
    conversion, decoding,
    webhook::{Webhook, in_version},
};
use kadmit_admission::{Cluster, Phase, Reply, Request, Skip, Stage, Verdict};
use kadmit_api::{
    Object, RefusalKind, Resource, Status,
    decode::{Location, Step},
    go, go_json,
    view::read,
};
use kadmit_patch::JsonPatchError;
use serde_json::{Value, json};
use std::sync::Arc;

/// One call of one webhook.
pub(crate) struct MutatingCall<'a> {
    pub(crate) webhook: &'a Webhook,
    /// The version in which the webhook sees the object.
    pub(crate) matched: &'a Resource,
    /// The webhook's place among all mutating webhooks.
    pub(crate) index: usize,
}

/// What a call that did not refuse did to the object.
#[derive(PartialEq)]
pub(crate) enum Effect {
    NotCalled,
    Unchanged,
    Changed,
}

impl MutatingCall<'_> {
    /// Calls the webhook, applies its patch, and tells the audit log.
    pub(crate) fn run(&self, request: &mut Request, cluster: &dyn Cluster) -> Result<Effect, Status> {
        // The server wraps this error twice. Case: `custom/conversion-for-admission`.
        let review = self.webhook.review(request, self.matched, cluster).map_err(Status::internal)?;
        let result = self.call(&review, request, cluster);
        if result != Ok(Effect::NotCalled) {
            self.annotate(request, "mutation", [("mutated", json!(result == Ok(Effect::Changed)))]);
        }
        result
    }

    fn call(&self, review: &Object, request: &mut Request, cluster: &dyn Cluster) -> Result<Effect, Status> {
        let reply = cluster.webhooks().send(&[self.webhook.call(review)]).pop().unwrap_or(Reply::Unreachable);
        let answer = match self.webhook.read(reply, review, Phase::Mutating, request, cluster) {
            CallResult::Answered(answer) => answer,
            CallResult::Failed(why) => return self.fail(&why, request),
            CallResult::NotEvaluated => {
                request.journal.skip(Skip::NotEvaluated);
                return Ok(Effect::NotCalled);
            }
        };
        self.webhook.apply_answer(&answer, request)?;

        let Some((patch_type, bytes)) = answer.patch() else { return Ok(Effect::Unchanged) };
        let operations = match go_json::parse(&bytes) {
            Ok(operations) => operations,
            Err(why) => return self.fail(&format!("received undecodable patch in webhook response: {why}"), request),
        };
        if operations.is_null() || operations == json!([]) {
            return Ok(Effect::Unchanged);
        }
        if patch_type != "JSONPatch" {
            return self.fail(&format!("unsupported patch type {}", go::quote(patch_type)), request);
        }
        self.apply_patch(operations, request, cluster)
    }

    fn apply_patch(&self, operations: Value, request: &mut Request, cluster: &dyn Cluster) -> Result<Effect, Status> {
        let Some(original) = &request.object else {
            let name = go::quote(&self.webhook.name);
            return Err(Status::internal(format_args!(
                "admission webhook {name} attempted to modify the object, which is not supported for this operation"
            )));
        };
        let before = in_version(original, request, self.matched, cluster)?;
        let mut patched = Value::clone(&before);
        match kadmit_patch::json(&mut patched, &operations) {
            Ok(()) => {}
            Err(JsonPatchError::Undecodable(why)) => {
                return self.fail(&format!("received undecodable patch in webhook response: {why}"), request);
            }
            Err(JsonPatchError::Failed(why) | JsonPatchError::TestFailed(why)) => {
                request.because("its patch does not apply, which failurePolicy does not cover");
                let mut status = self.webhook.refusal(Status::internal(why), RefusalKind::PatchFailed);
                status.grounds.fields.extend(missing_place(&before, &operations));
                return Err(status);
            }
        }

        // A trace shows what the webhook wrote apart from what decoding and defaulting make of it.
        let is_converted = self.matched.kind != request.resource.kind;
        let as_written = if request.journal.is_traced() && !is_converted { Some(patched.clone()) } else { None };

        self.keep_kind(&mut patched, request, cluster)?;
        let findings = cluster.decode(self.matched, &mut patched).map_err(Status::internal)?;
        // The patch was made on the object as it is printed, so only the empty lists that it wrote itself are left.
        request.empties = findings.empties;
        self.annotate(request, "patch", [("patch", operations), ("patchType", "JSONPatch".into())]);

        // The patch's trip through JSON cuts the time in managedFields to seconds, which the server takes for a change.
        // That of a custom resource is text already.
        let differs = patched != *before;
        let cuts_time = std::mem::take(&mut request.owns_fields) && self.matched.schema.is_some();
        if cuts_time && !differs {
            request.because("the first patch counts as a change even though it changes nothing");
        }

        conversion::default_only(&mut patched, &mut request.empties, self.matched, cluster);
        if patched.get("apiVersion") != before.get("apiVersion") {
            self.annotate(request, "mutation", [("mutated", true.into())]);
            let version: &str = read(&patched, "apiVersion");
            return Err(Status::bare(format!("request to convert CR from an invalid group/version: {version}")));
        }
        let mut result = Arc::new(patched);
        if is_converted {
            result = cluster.convert(&result, request.resource, request.journal).map_err(|why| {
                self.annotate(request, "mutation", [("mutated", differs.into())]);
                Status::bare(why)
            })?;
        }

        request.replace_object(as_written.map_or_else(|| result.clone(), Arc::new));
        request.changing(Stage::Defaulting, "defaulting", |request| {
            for field in &findings.unknown {
                request.because(format_args!("the unknown field {field} is dropped"));
            }
            request.object = Some(result);
            Ok(if differs || cuts_time { Effect::Changed } else { Effect::Unchanged })
        })
    }

    /// A patch may take away a built-in object's `apiVersion` and `kind`, but not change them.
    fn keep_kind(&self, patched: &mut Value, request: &Request, cluster: &dyn Cluster) -> Verdict {
        if self.matched.schema.is_none() || !patched.is_object() {
            return Ok(());
        }
        let own_version = self.matched.kind.api_version();
        let own_kind = self.matched.kind.name;
        for (key, own) in [("apiVersion", own_version.as_str()), ("kind", own_kind)] {
            if patched[key].is_null() || patched[key] == "" {
                patched[key] = own.into();
            }
        }

        let version: &str = read(patched, "apiVersion");
        let kind: &str = read(patched, "kind");
        if version == own_version && kind == own_kind {
            return Ok(());
        }
        if cluster.resource(version, kind).is_some() {
            request.note("a patch that turns an object into another served kind or version is not modelled");
        }
        Err(Status::internal(decoding::no_kind(kind, version)))
    }

    fn fail(&self, why: &str, request: &Request) -> Result<Effect, Status> {
        self.webhook.fail(why, self.annotation_key("failed-open.mutation", request), request)?;
        Ok(Effect::Unchanged)
    }

    fn annotate<const N: usize>(&self, request: &Request, prefix: &str, facts: [(&str, Value); N]) {
        let mut value = json!({"configuration": self.webhook.configuration.name, "webhook": self.webhook.name});
        for (key, fact) in facts {
            value[key] = fact;
        }
        request.annotate(self.annotation_key(prefix, request), value.to_string());
    }

    fn annotation_key(&self, prefix: &str, request: &Request) -> String {
        let round = u8::from(request.is_reinvocation());
        format!("{prefix}.webhook.admission.k8s.io/round_{round}_index_{}", self.index)
    }
}

/// The outermost place that the first failing operation needs, and that the object lacks by then.
fn missing_place(object: &Value, operations: &Value) -> Option<Location> {
    let mut object = object.clone();
    let mut operations = operations.as_array()?.iter();
    let failing = operations.find(|operation| kadmit_patch::json(&mut object, &json!([operation])).is_err())?;

    let mut place = Location::default();
    let mut value = &object;
    for token in read::<&str>(failing, "path").split('/').skip(1) {
        let key = token.replace("~1", "/").replace("~0", "~");
        let (step, inner) = match key.parse() {
            Ok(index) if value.is_array() => (Step::Index(index), value.get(index)),
            _ => (Step::Key(key.clone()), value.get(&key)),
        };
        place.0.push(step);
        match inner {
            Some(inner) => value = inner,
            None => return Some(place),
        }
    }
    None
}
