//! One request of a scenario.

use crate::{
    Expect, format,
    read::{self, Node, Place, Problem, Source},
};
use kadmit_api::{User, view};
use kadmit_server::{ApiRequest, FieldValidation, PatchType};
use kadmit_workloads::is_workload;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{fmt, time::Duration};

/// The modifiers that only one verb takes.
const ONLY_FOR: [(&str, &str); 5] = [
    ("patchType", "patch"),
    ("jsonPatch", "patch"),
    ("force", "apply"),
    ("deleteOptions", "delete"),
    ("connectOptions", "connect"),
];

/// A request, and what is expected of it.
pub struct Step {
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
    /// Where its object was written, if the step does not say what it makes of unknown fields in that.
    pub(crate) unchecked_object: Option<Place>,
}

/// A request in a few words, such as `create Pod shop/web`.
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub verb: &'static str,
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    /// Whether the name is only the prefix of one that the server makes up.
    #[serde(skip)]
    pub is_generated: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subresource: String,
    /// Empty for the default user.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
}

impl Step {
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
            unchecked_object: None,
        }
    }

    pub(crate) fn read(mut step: Node) -> Result<Self, Problem> {
        format::STEP.check(&step)?;
        let verb = verb_of(&step)?;
        let subject = subject(step.take(verb))?;
        let mut target = Target::new(verb, &subject.value);
        let mut request = request(verb, subject.value, &mut step)?.input_order(subject.place.input_order());
        let simulates_workloads = simulates_workloads(&step, &target)?;
        let knows_of_unknown_fields =
            !step.value["fieldValidation"].is_null() || !step.value["expect"]["warnings"].is_null();
        let unchecked_object = if knows_of_unknown_fields { None } else { Some(subject.place) };
        let expect = step.value.get("expect").is_some().then(|| Expect::new(step.take("expect"))).transpose()?;
        let keys = &step.value;
        if let Some(subresource) = keys["subresource"].as_str() {
            target.subresource = subresource.to_owned();
            request = request.subresource(subresource);
        }
        if let Some(user) = keys["as"].as_str().or(keys["as"]["user"].as_str()) {
            target.user = user.to_owned();
            let groups = view::read::<view::List<&str>>(&keys["as"], "groups");
            request = request.user(User::impersonated(user, groups.iter()));
        }
        if let Some(directive) = keys.get("fieldValidation").and_then(|it| FieldValidation::deserialize(it).ok()) {
            request = request.field_validation(directive);
        }
        if let Some(manager) = keys["fieldManager"].as_str() {
            request = request.field_manager(manager);
        }
        Ok(Self {
            name: keys["name"].as_str().map_or_else(|| target.to_string(), String::from),
            advance: Duration::from_secs_f64(keys["advanceSeconds"].as_f64().unwrap_or_default()),
            request: request.dry_run(keys["dryRun"] == true).force(keys["force"] == true),
            place: step.place,
            target,
            simulates_workloads,
            expect,
            unchecked_object,
        })
    }
}

fn simulates_workloads(step: &Node, target: &Target) -> Result<bool, Problem> {
    let is_on = step.value["simulateWorkloads"] == true;
    let place = step.place.key("simulateWorkloads");
    match ["pods", "podRefusal"].into_iter().find(|key| !step.value["expect"][key].is_null()) {
        Some(key) if !is_on => {
            Err(step.place.key("expect").key(key).problem(format!("`{key}` needs `simulateWorkloads: true`")))
        }
        _ if is_on && !is_workload(&target.api_version, &target.kind) => {
            Err(place.problem(format!("a {} is no workload", target.kind)))
        }
        _ if is_on && (step.value["dryRun"] == true || target.verb == "delete") => {
            Err(place.problem("a workload gets pods only if it is stored"))
        }
        _ => Ok(is_on),
    }
}

fn verb_of(step: &Node) -> Result<&'static str, Problem> {
    let mut verbs = format::VERBS.into_iter().filter(|verb| !step.value[verb].is_null());
    let verb = match (verbs.next(), verbs.next()) {
        (Some(verb), None) => verb,
        (Some(one), Some(other)) => {
            let message = format!("a step has one verb, and this has both `{one}` and `{other}`");
            return Err(step.place.problem(message).hint("each step begins with `- `"));
        }
        _ => return Err(step.place.problem(format!("a step needs one of {}", format::VERBS.join(", ")))),
    };
    match ONLY_FOR.iter().find(|(key, only)| *only != verb && !step.value[key].is_null()) {
        Some((key, only)) => Err(step.place.key(key).problem(format!("`{key}` goes with `{only}`, not with `{verb}`"))),
        None => Ok(verb),
    }
}

fn request(verb: &str, mut subject: Value, step: &mut Node) -> Result<ApiRequest, Problem> {
    let mut or_empty = |key: &str| Some(step.take(key).value).filter(|it| !it.is_null()).unwrap_or_else(|| json!({}));
    Ok(match verb {
        "create" => ApiRequest::create(subject),
        "update" => ApiRequest::update(subject),
        "apply" => ApiRequest::apply(subject),
        "get" => ApiRequest::get(&subject),
        "delete" => ApiRequest::delete(&subject).delete_options(or_empty("deleteOptions")),
        "connect" => {
            let options = or_empty("connectOptions");
            let missing = || step.place.problem("`connect` needs a `subresource`: exec, attach or portforward");
            ApiRequest::connect(&subject, step.value["subresource"].as_str().ok_or_else(missing)?, options)
        }
        _ if step.value.get("jsonPatch").is_some() => {
            ApiRequest::patch(&subject, PatchType::Json, step.take("jsonPatch").value)
        }
        _ => {
            let target =
                json!({"apiVersion": subject["apiVersion"], "kind": subject["kind"], "metadata": subject["metadata"]});
            subject.as_object_mut().into_iter().for_each(|it| it.retain(|key, _| key != "apiVersion" && key != "kind"));
            ApiRequest::patch(&target, PatchType::deserialize(&step.value["patchType"]).unwrap_or_default(), subject)
        }
    })
}

fn subject(written: Node) -> Result<Node, Problem> {
    let place = written.place.key("file");
    let mut objects = objects_of(written)?;
    match objects.pop() {
        Some(only) if objects.is_empty() => Ok(only),
        _ => Err(place.problem(format!("a step sends one object, and this holds {}", objects.len() + 1))),
    }
}

/// Whether an entry is `file: PATH`, and not an object.
pub(crate) fn names_file(entry: &Value) -> bool {
    entry.get("file").is_some() && entry.get("kind").is_none()
}

/// An object, or all that an entry `file: PATH` stands for. There is at least one.
pub(crate) fn objects_of(entry: Node) -> Result<Vec<Node>, Problem> {
    if !names_file(&entry.value) {
        return read::check_object(&entry).map(|()| vec![entry]);
    }
    format::FILE.check(&entry)?;
    let pattern = &entry.value["file"];
    let place = entry.place.key("file");
    let own = entry.place.source();
    let files = read::matching(own.folder(), pattern.as_str().unwrap_or_default()).map_err(|why| place.problem(why))?;
    let mut objects = Vec::new();
    for file in files {
        let source = Source::open(&read::not_standard_input(file))?;
        read::objects(&source)?.try_for_each(|object| object.map(|object| objects.push(object)))?;
        source.take_warnings().into_iter().for_each(|warning| own.warn(|| warning));
    }
    if objects.is_empty() { Err(place.problem("no object is in this file")) } else { Ok(objects) }
}

impl Target {
    /// A request by the default user about that object.
    pub fn new(verb: &'static str, object: &Value) -> Self {
        let metadata = view::metadata(object);
        let is_generated = metadata.name().is_empty();
        let name = if is_generated { metadata.generate_name() } else { metadata.name() };
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| view::read::<&str>(object, key).to_owned());
        Self {
            verb,
            api_version,
            kind,
            namespace: metadata.namespace().to_owned(),
            name: name.to_owned(),
            is_generated,
            ..Self::default()
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.kind)?;
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        if !self.name.is_empty() {
            write!(f, " {}{slash}{}", self.namespace, self.name)?;
        }
        if !self.subresource.is_empty() {
            write!(f, " ({})", self.subresource)?;
        }
        if self.user.is_empty() { Ok(()) } else { write!(f, " as {}", self.user) }
    }
}
