//! Reads one request of a scenario.

use crate::{
    expect::Expect,
    format::{self, FieldValidationName, PatchTypeName, Sender, StepKeys, StringOr},
    objects::objects_of,
    read::{Node, Place, Problem},
    target::Target,
};
use kadmit_api::User;
use kadmit_server::{ApiRequest, FieldValidation, PatchType, Server};
use kadmit_workloads::is_workload;
use serde_json::{Value, json};
use std::time::Duration;

/// The modifiers that only one verb takes, each with that verb.
const VERB_OF_MODIFIER: [(&str, &str); 5] = [
    ("patchType", "patch"),
    ("jsonPatch", "patch"),
    ("force", "apply"),
    ("deleteOptions", "delete"),
    ("connectOptions", "connect"),
];

/// A request, and what is expected of it.
pub struct ScenarioStep {
    /// Its name or, if it has none, its target.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// What it does to what.
    pub target: Target,
    /// How far the clock moves before it.
    pub advance: Duration,
    /// The request.
    pub request: ApiRequest,
    /// Whether the workload that it writes gets its pods.
    pub simulates_workloads: bool,
    /// What must hold of the answer.
    pub expect: Option<Expect>,
    /// Where the request's body was written, unless the step says what is to become of unknown fields in it.
    pub(crate) unchecked_body: Option<Place>,
}

impl ScenarioStep {
    pub(crate) fn read(mut step: Node) -> Result<Self, Problem> {
        let mut keys: StepKeys = format::parse(&step)?;
        let verb = verb_of(&step)?;
        let object = only_object(step.take(verb))?;

        let mut target = Target::new(verb, &object.value);
        let mut request = request(verb, object.value, &mut keys, &step.place)?;
        request = request.input_order(object.place.input_order());
        request = request.dry_run(keys.dry_run == Some(true)).force(keys.force == Some(true));
        if let Some(subresource) = keys.subresource.take() {
            target.subresource.clone_from(&subresource);
            request = request.subresource(subresource);
        }
        if let Some(user) = sender(keys.sender.take(), &step)? {
            target.user.clone_from(&user.username);
            request = request.user(user);
        }
        if let Some(name) = keys.field_validation {
            request = request.field_validation(field_validation(name));
        }
        if let Some(manager) = keys.field_manager.take() {
            request = request.field_manager(manager);
        }

        let simulates_workloads = simulates_workloads(&keys, &target, &step.place)?;
        let expects_warnings = keys.expect.as_ref().is_some_and(|expect| expect.warnings.is_some());
        let unchecked_body = match verb {
            "delete" => Some(step.place.key("deleteOptions")),
            _ if keys.field_validation.is_some() || expects_warnings => None,
            _ => Some(object.place),
        };
        let expect = if step.value.get("expect").is_some() {
            Some(Expect::new(keys.expect.unwrap_or_default(), step.take("expect"))?)
        } else {
            None
        };

        Ok(Self {
            name: keys.name.unwrap_or_else(|| target.to_string()),
            place: step.place,
            target,
            advance: keys.advance_seconds.unwrap_or_default().0,
            request,
            simulates_workloads,
            expect,
            unchecked_body,
        })
    }

    /// The same request with `simulateWorkloads` and without `expect`, if it writes a workload.
    pub fn with_workload_simulated(&self) -> Option<Self> {
        let is_write = matches!(self.target.verb, "create" | "update" | "patch" | "apply");
        if !is_write || self.request.is_dry_run() || !is_workload(&self.target.api_version, &self.target.kind) {
            return None;
        }
        Some(Self {
            name: self.name.clone(),
            place: self.place.clone(),
            target: self.target.clone(),
            advance: self.advance,
            request: self.request.clone(),
            simulates_workloads: true,
            expect: None,
            unchecked_body: None,
        })
    }

    /// The creation of an object.
    pub fn create(object: Node) -> Self {
        let target = Target::new("create", &object.value);
        let request = ApiRequest::create(object.value).input_order(object.place.input_order());
        Self {
            name: target.to_string(),
            place: object.place,
            target,
            advance: Duration::ZERO,
            request,
            simulates_workloads: false,
            expect: None,
            unchecked_body: None,
        }
    }

    /// Turns the creation of an object that the server has already into a server-side apply, which takes its fields.
    pub fn apply_if_stored(&mut self, server: &Server) {
        let object = self.request.body().clone();
        if !self.target.is_generated && server.handle(ApiRequest::get(&object)).is_allowed() {
            self.target.verb = "apply";
            self.name = self.target.to_string();
            self.request = ApiRequest::apply(object).force(true);
        }
    }
}

fn verb_of(step: &Node) -> Result<&'static str, Problem> {
    let verbs: Vec<&str> = format::VERBS.into_iter().filter(|verb| !step.value[verb].is_null()).collect();
    let verb = match verbs[..] {
        [verb] => verb,
        [] => return Err(step.place.problem(format!("a step needs one of {}", format::VERBS.join(", ")))),
        [one, other, ..] => {
            let message = format!("a step has one verb, and this has both `{one}` and `{other}`");
            return Err(step.place.problem(message).hint("each step begins with `- `"));
        }
    };
    for (modifier, its_verb) in VERB_OF_MODIFIER {
        if its_verb != verb && !step.value[modifier].is_null() {
            let message = format!("`{modifier}` goes with `{its_verb}`, not with `{verb}`");
            return Err(step.place.key(modifier).problem(message));
        }
    }
    Ok(verb)
}

fn only_object(entry: Node) -> Result<Node, Problem> {
    let place = entry.place.clone();
    let mut objects = objects_of(entry)?;
    if objects.len() != 1 {
        return Err(place.key("file").problem(format!("a step sends one object, and this holds {}", objects.len())));
    }
    Ok(objects.remove(0))
}

fn request(verb: &str, object: Value, keys: &mut StepKeys, place: &Place) -> Result<ApiRequest, Problem> {
    Ok(match verb {
        "create" => ApiRequest::create(object),
        "update" => ApiRequest::update(object),
        "apply" => ApiRequest::apply(object),
        "get" => ApiRequest::get(&object),
        "delete" => ApiRequest::delete(&object).delete_options(keys.delete_options.take().unwrap_or_default().into()),
        "connect" => {
            let Some(subresource) = &keys.subresource else {
                return Err(place.problem("`connect` needs a `subresource`: exec, attach or portforward"));
            };
            ApiRequest::connect(&object, subresource, keys.connect_options.take().unwrap_or_default().into())
        }
        _ => patch_request(object, keys),
    })
}

fn patch_request(mut object: Value, keys: &mut StepKeys) -> ApiRequest {
    if let Some(operations) = keys.json_patch.take() {
        return ApiRequest::patch(&object, PatchType::Json, operations);
    }
    let patch_type = match keys.patch_type {
        Some(PatchTypeName::Merge) => PatchType::Merge,
        Some(PatchTypeName::Strategic) | None => PatchType::Strategic,
    };
    let target = json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"]});
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, _| key != "apiVersion" && key != "kind");
    }
    ApiRequest::patch(&target, patch_type, object)
}

/// An `as` without a name would send the request as the administrator, whom no authorizer refuses.
fn sender(written: Option<StringOr<Sender>>, step: &Node) -> Result<Option<User>, Problem> {
    if step.value.get("as").is_none() {
        return Ok(None);
    }
    let Sender { user, groups } = match written {
        Some(StringOr::Other(sender)) => sender,
        Some(StringOr::String(user)) => Sender { user, groups: None },
        None => Sender { user: String::new(), groups: None },
    };
    if user.is_empty() {
        return Err(step.place.key("as").problem("this `as` names no user").hint("fill it in, or leave it out"));
    }
    Ok(Some(User::impersonated(&user, groups.unwrap_or_default())))
}

fn field_validation(name: FieldValidationName) -> FieldValidation {
    match name {
        FieldValidationName::Ignore => FieldValidation::Ignore,
        FieldValidationName::Warn => FieldValidation::Warn,
        FieldValidationName::Strict => FieldValidation::Strict,
    }
}

fn simulates_workloads(keys: &StepKeys, target: &Target, step: &Place) -> Result<bool, Problem> {
    if keys.simulate_workloads != Some(true) {
        let key = match &keys.expect {
            Some(expect) if expect.pods.is_some() => "pods",
            Some(expect) if expect.pod_refusal.is_some() => "podRefusal",
            _ => return Ok(false),
        };
        return Err(step.key("expect").key(key).problem(format!("`{key}` needs `simulateWorkloads: true`")));
    }

    let place = step.key("simulateWorkloads");
    if !is_workload(&target.api_version, &target.kind) {
        return Err(place.problem(format!("a {} is no workload", target.kind)));
    }
    if keys.dry_run == Some(true) || target.verb == "delete" {
        return Err(place.problem("a workload gets pods only if it is stored"));
    }
    Ok(true)
}
