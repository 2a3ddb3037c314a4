//! Creates the objects that a scenario starts with.

use crate::{
    failure::{is_unserved, summary},
    read::{Node, Problem},
    target::Target,
    unknown_fields,
    webhooks::Webhooks,
};
use kadmit_server::{ApiRequest, PatchType, Response, Server};
use serde_json::{Value, json};

/// A server that holds a scenario's `given`.
pub struct Started {
    /// The server.
    pub server: Server,
    /// Its way to webhooks.
    pub webhooks: Webhooks,
    /// What was not modelled so far.
    pub notes: Vec<String>,
    /// The keys of given objects that no release has, and that the server has dropped.
    pub misspellings: Vec<Problem>,
}

impl Started {
    /// Creates the objects on that server, in order and through its chain.
    pub fn new(server: Server, webhooks: Webhooks, given: Vec<Node>) -> Result<Self, Problem> {
        let mut notes = server.notes().to_vec();
        let mut misspellings = Vec::new();
        for Node { value, place } in given {
            for field in unknown_fields::in_object(&server, &value, &place) {
                if field.is_misspelt {
                    misspellings.push(field.problem);
                } else {
                    notes.push(field.problem.to_string());
                }
            }

            let target = Target::new("given", &value);
            let response = provide(&server, value, false);
            if !response.is_allowed() {
                let problem = place.problem(format!("the {target} is {}", summary(&response)));
                if is_unserved(&response) && response.notes.is_empty() {
                    return Err(problem.hint("a custom kind needs its CustomResourceDefinition earlier in `given`"));
                }
                return Err(problem.hints(response.notes));
            }
            notes.extend(response.notes);
        }
        Ok(Self { server, webhooks, notes, misspellings })
    }
}

/// Creates a given object, and then patches its `status` on. The answer is the creation's, or a refusal of the status.
pub fn provide(server: &Server, object: Value, traced: bool) -> Response {
    let status = object["status"].as_object().cloned().unwrap_or_default();
    let mut created = server.handle(ApiRequest::create(object).traced(traced));
    if status.is_empty() || !created.is_allowed() {
        return created;
    }

    let patch = ApiRequest::patch(&created.body, PatchType::Merge, json!({"status": status}));
    let patched = server.handle(patch.subresource("status"));
    if !patched.is_allowed() {
        return patched;
    }
    created.notes.extend(patched.notes);
    created
}
