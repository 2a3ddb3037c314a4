//! What answers in a webhook's place.

use crate::{
    format,
    partial::matches,
    read::{Node, Place, Problem, only_document},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::{Call, Phase, Reply, WebhookTransport, flags::nearest};
use kadmit_api::view::{List, read};
use kadmit_server::Server;
use serde_json::{Value, json};
use std::{collections::BTreeSet, path::Path, sync::Arc, time::Duration};

/// The fields of an AdmissionReview's `request`, and then those of an ImageReview's `spec`.
const ASKED: &[&str] = &[
    "uid",
    "kind",
    "resource",
    "subResource",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "name",
    "namespace",
    "operation",
    "userInfo",
    "object",
    "oldObject",
    "dryRun",
    "options",
    "containers",
    "annotations",
];
const STATUS: &[&str] = &["apiVersion", "kind", "metadata", "status", "message", "reason", "details", "code"];
/// The plugin whose backend is stubbed under the plugin's own name.
const IMAGE_POLICY_WEBHOOK: &str = "ImagePolicyWebhook";

const AFTER_A_NUMBER: [char; 8] = [' ', '\t', '\r', '\n', ',', ':', ']', '}'];

/// The replies of each stubbed webhook.
#[derive(Clone, Debug, Default)]
pub struct Stubs {
    replies: Arc<Value>,
    place: Option<Place>,
}

/// The way to webhooks: a live server if the command line names one, or else a stub.
#[derive(Clone)]
pub struct Webhooks {
    /// The stubs.
    pub stubs: Stubs,
    /// The way to live servers, which answers [`Reply::Unreachable`] for a webhook that has none.
    pub live: Option<Arc<dyn WebhookTransport>>,
    /// What becomes of a call to any other webhook.
    pub otherwise: Reply,
}

impl Stubs {
    /// Reads a node whose shape has been checked.
    pub(crate) fn new(Node { mut value, place }: Node) -> Result<Self, Problem> {
        let has_points = !value.is_null() && place.source().text().split(AFTER_A_NUMBER).any(is_whole_with_a_point);
        for (webhook, replies) in value.as_object_mut().into_iter().flatten() {
            if webhook.contains(['*', '?']) {
                let problem = place.key(webhook).problem(format!("the stub {webhook:?} answers for no webhook"));
                return Err(problem.hint("a stub has the whole name of one webhook, and is no pattern"));
            }
            for (index, reply) in replies.as_array_mut().into_iter().flatten().enumerate() {
                let place = place.key(webhook).index(index);
                warn_of_unknown_fields(reply, &place);
                if has_points && let Some(patch) = reply.get_mut("patch") {
                    restore_points(patch, &place.key("patch"));
                }
            }
        }
        Ok(Self { replies: Arc::new(value), place: Some(place) })
    }

    /// Reads a file that holds a map of stubs, by itself or under the key `stubs`.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let mut node: Node = only_document(path)?;
        if node.value["stubs"].is_object() {
            node = node.take("stubs");
        }
        format::STUBS.check(&node)?;
        Self::new(node)
    }

    /// What reading their file has found, such as a misspelt field.
    pub fn take_warnings(&self) -> Vec<Problem> {
        self.place.as_ref().map(|place| place.source().take_warnings()).unwrap_or_default()
    }

    /// A problem for each stub that has the name of none of these webhooks.
    pub fn strays(&self, webhooks: &BTreeSet<String>) -> Vec<Problem> {
        let Some(place) = &self.place else { return Vec::new() };
        let mut strays = Vec::new();
        for name in self.names().filter(|name| !webhooks.contains(*name)) {
            let hint = nearest(name, webhooks.iter().map(String::as_str)).map(|near| format!("did you mean {near:?}?"));
            let message = format!("the stub {name:?} answers nothing, since no webhook has that name");
            strays.push(place.key(name).problem(message).hints(hint));
        }
        strays
    }

    /// The webhooks that have a stub.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.replies.as_object().into_iter().flat_map(|stubs| stubs.keys().map(String::as_str))
    }

    /// The stubs as they were written.
    pub fn json(&self) -> &Value {
        &self.replies
    }

    fn answer(&self, call: &Call) -> Option<Reply> {
        let replies = self.replies.get(call.webhook)?.as_array().map_or(&[][..], Vec::as_slice);
        let request = Self::request(call);
        let holds = |reply: &Value, key: &str| reply.get(key).filter(|it| !it.is_null()).map(|it| matches(it, request));
        let applies = |reply: &&Value| holds(reply, "when") != Some(false) && holds(reply, "unless") != Some(true);
        Some(Self::reply(replies.iter().find(applies).unwrap_or(&Value::Null), call))
    }

    /// What a webhook is asked about: an AdmissionReview's `request`, or an ImageReview's `spec`.
    pub fn request<'a>(call: &Call<'a>) -> &'a Value {
        call.review.get("request").unwrap_or(&call.review["spec"])
    }

    /// What one written reply answers to a call.
    pub fn reply(reply: &Value, call: &Call) -> Reply {
        let body = reply["raw"].as_str().map_or_else(|| review(reply, call.review).to_string(), String::from);
        Reply::Answered {
            code: reply["httpStatus"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(200),
            content_type: "application/json".to_owned(),
            body: body.replace("${uid}", Self::request(call)["uid"].as_str().unwrap_or_default()).into_bytes(),
            after: Duration::from_secs_f64(reply["delaySeconds"].as_f64().unwrap_or_default()),
        }
    }
}

/// The names of the webhooks that a server could call now.
pub fn webhook_names(server: &Server) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for sort in ["mutating", "validating"] {
        for stored in server.store().list(&format!("{sort}webhookconfigurations.admissionregistration.k8s.io"), "") {
            names.extend(configured_webhooks(&stored.object()));
        }
    }
    if server.chain().names(Phase::Validating).contains(&IMAGE_POLICY_WEBHOOK) {
        names.insert(IMAGE_POLICY_WEBHOOK.to_owned());
    }
    names
}

/// The names of an object's webhooks, if it is a webhook configuration.
pub(crate) fn configured_webhooks(object: &Value) -> Vec<String> {
    let webhooks: List<&Value> = read(object, "webhooks");
    webhooks.iter().map(|webhook| read::<&str>(webhook, "name").to_owned()).collect()
}

/// Files are read as kubectl reads them, which makes `2` of `2.0`. No kubectl stands between a webhook and the server,
/// which refuses `2.0` for a whole number. Case: `gaps/whole-number-with-a-point`.
fn restore_points(value: &mut Value, place: &Place) {
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                restore_points(item, &place.index(index));
            }
        }
        Value::Object(entries) => {
            for (key, entry) in entries {
                restore_points(entry, &place.key(key));
            }
        }
        Value::Number(number) if place.text().split(AFTER_A_NUMBER).next().is_some_and(is_whole_with_a_point) => {
            *value = number.as_f64().into();
        }
        _ => {}
    }
}

fn is_whole_with_a_point(word: &str) -> bool {
    word.contains('.') && word.parse::<f64>().is_ok_and(|number| number.fract() == 0.0)
}

/// A misspelt field would make a reply never apply, or a refusal lose its message, without a word.
fn warn_of_unknown_fields(reply: &Value, place: &Place) {
    for (key, whose, known) in [("when", "request", ASKED), ("unless", "request", ASKED), ("status", "Status", STATUS)]
    {
        let fields = reply[key].as_object().into_iter().flat_map(|fields| fields.keys());
        for field in fields.filter(|field| !known.contains(&field.as_str())) {
            let hint = nearest(field, known.iter().copied()).map(|near| format!("did you mean `{near}`?"));
            place
                .source()
                .warn(|| place.key(key).key(field).problem(format!("no {whose} has a field `{field}`")).hints(hint));
        }
    }
}

/// The review that a well-made webhook sends back.
fn review(reply: &Value, asked: &Value) -> Value {
    let mut review = json!({"apiVersion": asked["apiVersion"], "kind": asked["kind"]});
    let allowed = reply["allowed"] != false;
    if asked["kind"] == "ImageReview" {
        let reason = reply["status"]["message"].as_str().unwrap_or_default();
        review["status"] = json!({"allowed": allowed, "reason": reason, "auditAnnotations": reply["auditAnnotations"]});
        return review;
    }
    let mut response = json!({"uid": asked["request"]["uid"], "allowed": allowed});
    for (key, value) in ["status", "warnings", "auditAnnotations"].map(|key| (key, reply.get(key))) {
        value.into_iter().for_each(|value| response[key] = value.clone());
    }
    if let Some(patch) = reply.get("patch") {
        response["patchType"] = "JSONPatch".into();
        response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
    }
    review["response"] = response;
    review
}

impl WebhookTransport for Webhooks {
    fn send(&self, calls: &[Call]) -> Vec<Reply> {
        let live = self.live.as_ref().map_or_else(|| vec![Reply::Unreachable; calls.len()], |live| live.send(calls));
        let or_stub = |(reply, call)| match reply {
            Reply::Unreachable => self.stubs.answer(call).unwrap_or_else(|| self.otherwise.clone()),
            reply => reply,
        };
        live.into_iter().zip(calls).map(or_stub).collect()
    }
}
