//! Calls mutating webhooks one after another, each on what the last left, and some again in a second round.

use crate::{
    answer::Outcome,
    configuration, conversion, decoding,
    webhook::{Selected, Webhook, Webhooks, in_version},
};
use kadmit_admission::{About, Cluster, Phase, Plugin, Reason, Registration, Reply, Request, Skip, Stage, Verdict};
use kadmit_api::{
    Object, RefusalKind, Resource, Status, go, go_json,
    view::{Stored, read},
    views::admissionregistration_v1::MutatingWebhookConfiguration,
};
use kadmit_patch::JsonPatchError;
use serde_json::{Value, json};
use std::{collections::BTreeSet, sync::Arc};

/// The MutatingAdmissionWebhook plugin.
pub const MUTATING: Registration = Registration {
    name: "MutatingAdmissionWebhook",
    about: About {
        purpose: "Calls the mutating webhooks that match, one at a time: configurations sorted by name, and webhooks as listed.",
        reads: "MutatingWebhookConfigurations, and the labels of the request's namespace.",
        changes: "Whatever a webhook patches. Any change starts a second round of the whole mutating chain.",
        refuses: "What a webhook denies, a patch that does not apply, and a failed call under `failurePolicy: Fail`.",
    },
    start: |setup| {
        configuration::check(setup)?;
        Ok(Arc::new(Dispatcher(Webhooks::new(MutatingWebhookConfiguration::RESOURCE))))
    },
};

struct Dispatcher(Webhooks);

/// What is kept from the first round for the second. A webhook is known by its place in the order.
#[derive(Default)]
struct Rounds {
    /// `IfNeeded` webhooks that have seen the object as it now stands.
    up_to_date: BTreeSet<usize>,
    /// Those that were called before a change.
    outdated: BTreeSet<usize>,
    last_output: Option<Object>,
    /// Whether a webhook of this round has changed the object.
    was_patched: bool,
}

impl Rounds {
    fn object_changed(&mut self) {
        self.outdated.append(&mut self.up_to_date);
    }
}

impl Plugin for Dispatcher {
    fn name(&self) -> &str {
        MUTATING.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        let configurations = self.0.for_request(request, cluster);
        if configurations.is_empty() {
            return Ok(());
        }
        let mut rounds: Rounds = std::mem::take(request.memory());
        if rounds.last_output.take().is_some_and(|last| Some(last) != request.object) {
            request.because("a plugin has changed the object since the last webhook saw it");
            rounds.object_changed();
        }
        for (index, webhook) in configurations.iter().flat_map(|webhooks| webhooks.iter()).enumerate() {
            if !request.is_turn_of(&webhook.name) {
                continue;
            }
            let verdict = request.changing(Stage::Webhook, &webhook.name, |request| {
                visit(webhook, index, &mut rounds, request, cluster)
            });
            request.journal.decide(Some(MUTATING.name), verdict)?;
        }
        if std::mem::take(&mut rounds.was_patched) {
            conversion::settle(request, cluster)?;
        }
        rounds.last_output = request.object.clone().filter(|_| !rounds.up_to_date.is_empty());
        *request.memory() = rounds;
        Ok(())
    }
}

fn visit(
    webhook: &Webhook,
    index: usize,
    rounds: &mut Rounds,
    request: &mut Request,
    cluster: &dyn Cluster,
) -> Verdict {
    let matched = match webhook.select(request, cluster)? {
        Selected::As(matched) => matched,
        Selected::No(why) => {
            request.journal.skip(why);
            return Ok(());
        }
    };
    if request.is_reinvocation() && !rounds.outdated.contains(&index) {
        request.journal.skip(match (webhook.reinvokes, rounds.up_to_date.contains(&index)) {
            (false, _) => Skip::NeverReinvoked,
            (true, true) => Skip::Unchanged,
            (true, false) => Skip::NotInFirstRound,
        });
        return Ok(());
    }
    request.journal.reason(|| Reason::Source(webhook.configuration.clone()));
    let turn = Turn { webhook, matched, place: format!("round_{}_index_{index}", u8::from(request.is_reinvocation())) };
    let called = turn.call(request, cluster);
    let changed = matches!(called, Ok(Called::Changed));
    if !matches!(called, Ok(Called::Not)) {
        turn.annotate(request, "mutation", [("mutated", changed.into())]);
    }
    if changed {
        rounds.was_patched = true;
        rounds.object_changed();
        request.reinvoke(format_args!("webhook {} patched the object", webhook.name));
    }
    if webhook.reinvokes {
        rounds.up_to_date.insert(index);
    }
    called.map(drop)
}

/// One call of one webhook.
struct Turn<'a> {
    webhook: &'a Webhook,
    matched: &'a Resource,
    /// The end of its audit annotations' keys.
    place: String,
}

enum Called {
    Not,
    Unchanged,
    Changed,
}

impl Turn<'_> {
    fn call(&self, request: &mut Request, cluster: &dyn Cluster) -> Result<Called, Status> {
        let review = self.webhook.review(request, self.matched, cluster);
        let reply = cluster.webhooks().send(&[self.webhook.call(&review)]).pop().unwrap_or(Reply::Unreachable);
        let answer = match self.webhook.read(reply, review, Phase::Mutating, request, cluster).outcome {
            Outcome::Answered(answer) => answer,
            Outcome::Failed(why) => return self.fail(&why, request),
            Outcome::NotEvaluated => {
                request.journal.skip(Skip::NotEvaluated);
                return Ok(Called::Not);
            }
        };
        self.webhook.heed(&answer, request)?;
        let Some((patch_type, bytes)) = answer.patch() else { return Ok(Called::Unchanged) };
        match go_json::parse(&bytes) {
            Err(why) => self.fail(&format!("received undecodable patch in webhook response: {why}"), request),
            Ok(none) if none.is_null() || none.as_array().is_some_and(Vec::is_empty) => Ok(Called::Unchanged),
            Ok(operations) if patch_type == "JSONPatch" => self.patch(operations, request, cluster),
            Ok(_) => self.fail(&format!("unsupported patch type {}", go::quote(patch_type)), request),
        }
    }

    fn patch(&self, operations: Value, request: &mut Request, cluster: &dyn Cluster) -> Result<Called, Status> {
        let Some(original) = request.object.clone() else {
            let name = go::quote(&self.webhook.name);
            return Err(Status::internal(format_args!(
                "admission webhook {name} attempted to modify the object, which is not supported for this operation"
            )));
        };
        let before = in_version(&original, request, self.matched, cluster);
        let mut patched = Value::clone(&before);
        match kadmit_patch::json(&mut patched, &operations) {
            Ok(()) => {}
            Err(JsonPatchError::Undecodable(why)) => {
                return self.fail(&format!("received undecodable patch in webhook response: {why}"), request);
            }
            Err(JsonPatchError::Failed(why) | JsonPatchError::TestFailed(why)) => {
                request.because("its patch does not apply, which failurePolicy does not cover");
                return Err(self.webhook.refusal(Status::internal(why), RefusalKind::PatchFailed));
            }
        }
        let is_converted = self.matched.kind != request.resource.kind;
        let as_written = (request.journal.is_traced() && !is_converted).then(|| Arc::new(patched.clone()));
        self.keep_kind(&mut patched, request, cluster)?;
        let findings = cluster.decode(self.matched, &mut patched).map_err(Status::internal)?;
        let dropped = findings.unknown;
        // The patch was made on the object as it is printed, so only the empty lists that it wrote itself are left.
        request.empties = findings.empties;
        self.annotate(request, "patch", [("patch", operations), ("patchType", "JSONPatch".into())]);
        // The patch's trip through JSON cuts the time in managedFields to seconds, which the server takes for a change.
        let differs = patched != *before;
        let cuts_time = std::mem::take(&mut request.owns_fields);
        conversion::default_only(&mut patched, &mut request.empties, self.matched, cluster);
        if cuts_time && !differs {
            request.because("the first patch counts as a change even though it changes nothing");
        }
        if patched["apiVersion"] != before["apiVersion"] {
            self.annotate(request, "mutation", [("mutated", true.into())]);
            let version: &str = read(&patched, "apiVersion");
            return Err(Status::bare(format!("request to convert CR from an invalid group/version: {version}")));
        }
        let patched = Arc::new(patched);
        let result = if is_converted { cluster.convert(&patched, request.resource) } else { patched };
        request.object = Some(as_written.unwrap_or_else(|| result.clone()));
        request.changing(Stage::Defaulting, "defaulting", |request| {
            dropped.iter().for_each(|field| request.because(format_args!("the unknown field {field} is dropped")));
            request.object = Some(result);
            Ok(if differs || cuts_time { Called::Changed } else { Called::Unchanged })
        })
    }

    /// A patch may take away a built-in object's `apiVersion` and `kind`, but not change them.
    fn keep_kind(&self, patched: &mut Value, request: &Request, cluster: &dyn Cluster) -> Verdict {
        if self.matched.schema.is_none() || !patched.is_object() {
            return Ok(());
        }
        let own = (self.matched.kind.api_version(), self.matched.kind.name);
        for (key, usual) in [("apiVersion", own.0.as_str()), ("kind", own.1)] {
            if patched[key].is_null() || patched[key] == "" {
                patched[key] = usual.into();
            }
        }
        let version = read::<&str>(patched, "apiVersion");
        let kind = read::<&str>(patched, "kind");
        if (version, kind) == (&own.0, own.1) {
            return Ok(());
        } else if cluster.resource(version, kind).is_some() {
            request.journal.note("a patch that turns an object into another served kind or version is not modelled");
        }
        Err(Status::internal(decoding::no_kind(kind, version)))
    }

    fn fail(&self, why: &str, request: &Request) -> Result<Called, Status> {
        let annotation = format!("failed-open.mutation.webhook.admission.k8s.io/{}", self.place);
        self.webhook.fail(why, annotation, request).map(|()| Called::Unchanged)
    }

    fn annotate<const N: usize>(&self, request: &Request, sort: &str, facts: [(&str, Value); N]) {
        let mut value = json!({"configuration": self.webhook.configuration.name, "webhook": self.webhook.name});
        facts.into_iter().for_each(|(key, fact)| value[key] = fact);
        request.annotate(format!("{sort}.webhook.admission.k8s.io/{}", self.place), value.to_string());
    }
}
