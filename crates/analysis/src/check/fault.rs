//! What lies behind a refusal: the field, whose change led to it, and what would be refused next.

use crate::{explain::causes, story::Story};
use kadmit_admission::{Refusal, Trace};
use kadmit_api::RefusalKind;
use kadmit_scenario::{Target, read::Place, stable};
use kadmit_server::{ApiRequest, Response, Server};
use kadmit_workloads::Rollout;
use serde::Serialize;
use serde_json::Value;

/// Why an object was refused, or a workload is short of pods.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fault {
    /// The line of the field that the refusal names, or else of the object.
    pub line: usize,
    /// Who refused, from the outside in.
    pub denied_by: Vec<String>,
    /// The server's message or, for a pod, the controller's.
    pub message: String,
    /// The changes by others that led to it.
    pub causes: Vec<String>,
    /// What may help.
    pub hints: Vec<String>,
    /// The refusals that wait behind this one.
    pub further: Vec<Further>,
    /// The refused request's way through every stage, refusals or not.
    #[serde(skip)]
    pub trace: Option<Trace>,
    /// What was not stored, as admission would have left it, and how many like it.
    #[serde(skip)]
    pub(super) unmet: Vec<(Value, usize)>,
}

/// A refusal that waits behind another.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Further {
    /// Who would refuse.
    pub denied_by: Vec<String>,
    /// What the server would say.
    pub message: String,
}

/// A refusal changes nothing, so the server is still as the request found it.
pub(super) struct Inquiry<'a> {
    pub(super) server: &'a Server,
    pub(super) target: &'a Target,
    pub(super) place: &'a Place,
}

impl Inquiry<'_> {
    /// As kubectl and Helm word it, since they send no request.
    pub(super) fn of_unserved(&self, response: &Response) -> Fault {
        let message = format!("no matches for kind {:?} in version {:?}", self.target.kind, self.target.api_version);
        Fault { line: self.place.line(), message, hints: response.notes.clone(), ..Fault::default() }
    }

    pub(super) fn of_object(&self, request: &ApiRequest, response: &Response) -> Fault {
        let (mut fault, object) = self.examine(request, self.target, response, self.place);
        fault.unmet.extend((response.code != 409).then_some((object, 1)));
        if has_template_action(request.body()) && is_malformed(response) {
            fault.hints.push("this looks like an unrendered template: run `helm template` first".to_owned());
        } else if lacks_namespace(response) {
            let hint = "the state has no such namespace; --create-namespace creates that of --namespace";
            fault.hints.push(hint.to_owned());
        }
        fault
    }

    pub(super) fn of_rollout(&self, rollout: &Rollout) -> Option<Fault> {
        let message = rollout.refusal.clone()?;
        let Some(refused) = rollout.refused() else {
            return Some(Fault { line: self.place.line(), message, ..Fault::default() });
        };
        let target = Target::new(refused.verb, &refused.subject);
        let (mut fault, _) = self.examine(&refused.request, &target, &refused.response, &self.template(&target.kind));
        for (request, count) in rollout.lacking.iter().filter(|(_, count)| *count > 0) {
            let survey = self.survey(request);
            if request.body() != refused.request.body() {
                let target = Target::new("create", request.body());
                fault
                    .further
                    .extend(survey.refusals.iter().filter(|it| it.status.code != 409).map(|it| further(it, &target)));
            }
            fault.unmet.push((outcome(&survey), *count));
        }
        Some(Fault { message, ..fault })
    }

    fn examine(&self, request: &ApiRequest, target: &Target, response: &Response, place: &Place) -> (Fault, Value) {
        let survey = self.survey(request);
        let field = response.status().and_then(|status| status.grounds.fields.first());
        let place = field.map_or_else(|| self.place.clone(), |field| place.join(&field.0));
        // A plugin that is in both phases refuses twice, the second time by the generated name.
        let is_echo = |later: &Refusal| {
            let first = &survey.refusals[0];
            first.by == later.by && first.status.detail() == later.status.detail()
        };
        let fault = Fault {
            line: place.line(),
            denied_by: response.denied_by().to_vec(),
            message: response.message().to_owned(),
            causes: causes(self.server, request, target, &survey),
            further: survey
                .refusals
                .iter()
                .skip(1)
                .filter(|it| !is_echo(it))
                .map(|refusal| further(refusal, target))
                .collect(),
            ..Fault::default()
        };
        let object = outcome(&survey);
        (Fault { trace: survey.trace, ..fault }, object)
    }

    fn survey(&self, request: &ApiRequest) -> Response {
        self.server.fork().handle(request.clone().traced(true).past_refusals(true))
    }

    /// Where the workload describes what its controller makes of that kind.
    fn template(&self, kind: &str) -> Place {
        let spec = self.place.key("spec");
        match (self.target.kind.as_str(), kind) {
            ("CronJob", "Job") => spec.key("jobTemplate"),
            ("CronJob", _) => spec.key("jobTemplate").key("spec").key("template"),
            ("StatefulSet", "PersistentVolumeClaim") => spec.key("volumeClaimTemplates"),
            (_, "Pod" | "PersistentVolumeClaim") => spec.key("template"),
            _ => self.place.clone(),
        }
    }
}

fn outcome(survey: &Response) -> Value {
    survey.trace.as_ref().map(|trace| Story::of(trace).object).unwrap_or_default()
}

fn further(refusal: &Refusal, target: &Target) -> Further {
    Further { denied_by: refusal.by.clone(), message: stable::text(&refusal.status.message, target) }
}

fn lacks_namespace(response: &Response) -> bool {
    let kind = response.status().map(|status| &status.grounds.kind);
    matches!(kind, Some(RefusalKind::MissingObject(object)) if object.kind == "Namespace")
}

fn is_malformed(response: &Response) -> bool {
    let kind = response.status().map(|status| &status.grounds.kind);
    matches!(kind, Some(RefusalKind::Undecodable | RefusalKind::InvalidFields | RefusalKind::MissingObject(_)))
}

/// Whether the object's name, namespace or labels still have a `{{ ... }}`. Its data may have one on purpose.
fn has_template_action(object: &Value) -> bool {
    let own = kadmit_api::view::metadata(object);
    let labels = own.labels().iter().map(|(_, value)| value);
    [own.name(), own.namespace()].into_iter().chain(labels).any(|text| text.contains("{{"))
}
