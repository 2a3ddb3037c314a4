//! What lies behind a refusal: the field, whose change led to it, and what would be refused next.

use crate::{explain::causes, story::Story};
use kadmit_admission::{Refusal, Trace};
use kadmit_api::{RefusalKind, view::metadata};
use kadmit_install::InstallStep;
use kadmit_scenario::{Target, read::Place, stable};
use kadmit_server::{ApiRequest, Response, Server};
use kadmit_workloads::{Attempt, Rollout};
use serde::Serialize;
use serde_json::Value;

/// Why an object was refused, or a workload is short of pods.
#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    /// The line of the field that the refusal names, or else of the object; none for an object that is in no file.
    pub line: Option<usize>,
    /// Who refused, from the outside in.
    pub denied_by: Vec<String>,
    /// Whether that is the server, and not the installer itself.
    pub is_from_server: bool,
    /// Whether the refusal may only be for want of something that the state does not have.
    pub is_in_doubt: bool,
    /// The server's message or, for a pod, the controller's.
    pub message: String,
    /// The changes by others that led to it.
    pub causes: Vec<String>,
    /// What may help.
    pub hints: Vec<String>,
    /// The refusals that wait behind this one.
    pub further: Vec<FurtherRefusal>,
    /// The refused request's way through every stage, refusals or not.
    pub trace: Option<Trace>,
    /// What was not stored, as admission would have left it, and how many like it.
    pub(crate) unmet: Vec<(Value, usize)>,
}

/// A refusal that waits behind another.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FurtherRefusal {
    /// Who would refuse.
    pub denied_by: Vec<String>,
    /// What the server would say.
    pub message: String,
}

/// The object whose refusal is looked into. The server is as the refused request found it.
pub(crate) struct Inquiry<'a> {
    pub(crate) server: &'a Server,
    pub(crate) target: &'a Target,
    pub(crate) place: Option<&'a Place>,
}

impl Inquiry<'_> {
    /// For an object that the server or the installer has refused.
    pub(crate) fn refused_object(&self, step: &InstallStep) -> Diagnosis {
        let response = &step.response;
        let Some(request) = &step.request else {
            return Diagnosis {
                line: self.place.map(Place::line),
                denied_by: if step.is_served { response.denied_by().to_vec() } else { Vec::new() },
                message: response.message().to_owned(),
                hints: response.notes.clone(),
                ..Diagnosis::default()
            };
        };
        let (mut diagnosis, object) = self.examine(request, self.target, response, self.place);
        if response.code != 409 && step.target.verb != "delete" {
            diagnosis.unmet.push((object, 1));
        }
        if has_template_action(request.body()) && is_malformed(response) {
            diagnosis.hints.push("this looks like an unrendered template: run `helm template` first".to_owned());
        } else if lacks_namespace(response) {
            let hint = "the state has no such namespace; --create-namespace creates that of --namespace";
            diagnosis.hints.push(hint.to_owned());
        }
        diagnosis
    }

    /// For a workload; none if it has all its pods.
    pub(crate) fn short_of_pods(&self, rollout: &Rollout) -> Option<Diagnosis> {
        let message = rollout.refusal.clone()?;
        let Some(refused) = rollout.refused() else {
            return Some(Diagnosis { line: self.place.map(Place::line), message, ..Diagnosis::default() });
        };
        let mut diagnosis = self.refused_attempt(refused);
        for (request, count) in rollout.lacking.iter().filter(|(_, count)| *count > 0) {
            let survey = self.survey(request);
            if request.body() != refused.request.body() {
                let target = Target::new("create", request.body());
                for refusal in survey.refusals.iter().filter(|refusal| refusal.status.code != 409) {
                    diagnosis.further.push(further(refusal, &target));
                }
            }
            diagnosis.unmet.push((final_object(&survey), *count));
        }
        Some(Diagnosis { message, ..diagnosis })
    }

    /// For a request about the object itself.
    pub(crate) fn refused_request(&self, request: &ApiRequest, response: &Response) -> Diagnosis {
        self.examine(request, self.target, response, self.place).0
    }

    /// For a request that the object's controller has sent.
    pub(crate) fn refused_attempt(&self, attempt: &Attempt) -> Diagnosis {
        let target = Target::new(attempt.verb, &attempt.subject);
        let template = self.place.map(|place| template_place(place, &self.target.kind, &target.kind));
        self.examine(&attempt.request, &target, &attempt.response, template.as_ref()).0
    }

    /// The fields of the refusal are looked for under `place`. It returns the object too, as admission would have left
    /// it.
    fn examine(
        &self,
        request: &ApiRequest,
        target: &Target,
        response: &Response,
        place: Option<&Place>,
    ) -> (Diagnosis, Value) {
        let survey = self.survey(request);
        let field = response.status().and_then(|status| status.grounds.fields.first());
        let line = match (field, place) {
            (Some(field), Some(place)) => Some(place.join(&field.0).line()),
            _ => self.place.map(Place::line),
        };
        let mut later = Vec::new();
        if let Some((first, others)) = survey.refusals.split_first() {
            for refusal in others {
                // A plugin that is in both phases refuses twice, the second time by the generated name.
                if refusal.by != first.by || refusal.status.detail() != first.status.detail() {
                    later.push(further(refusal, target));
                }
            }
        }
        let object = final_object(&survey);
        let diagnosis = Diagnosis {
            line,
            denied_by: response.denied_by().to_vec(),
            is_from_server: true,
            message: response.message().to_owned(),
            causes: causes(self.server, request, target, &survey).into_iter().map(|cause| cause.text).collect(),
            further: later,
            trace: survey.trace,
            ..Diagnosis::default()
        };
        (diagnosis, object)
    }

    fn survey(&self, request: &ApiRequest) -> Response {
        self.server.fork().handle(request.clone().traced(true).past_refusals(true))
    }
}

/// Where a workload describes the object of that kind which its controller makes.
fn template_place(workload: &Place, workload_kind: &str, kind: &str) -> Place {
    let spec = workload.key("spec");
    match (workload_kind, kind) {
        ("CronJob", "Job") => spec.key("jobTemplate"),
        ("CronJob", _) => spec.key("jobTemplate").key("spec").key("template"),
        ("StatefulSet", "PersistentVolumeClaim") => spec.key("volumeClaimTemplates"),
        ("Pod", _) => workload.clone(),
        (_, "Pod" | "PersistentVolumeClaim") => spec.key("template"),
        _ => workload.clone(),
    }
}

fn final_object(survey: &Response) -> Value {
    survey.trace.as_ref().map(|trace| Story::of(trace).object).unwrap_or_default()
}

fn further(refusal: &Refusal, target: &Target) -> FurtherRefusal {
    FurtherRefusal { denied_by: refusal.by.clone(), message: stable::text(&refusal.status.message, target) }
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
    let own = metadata(object);
    own.name().contains("{{")
        || own.namespace().contains("{{")
        || own.labels().iter().any(|(_, value)| value.contains("{{"))
}
