//! The replies that are written to answer in a webhook's place.

mod mistakes;
mod reply;

pub(crate) use mistakes::ReviewedKinds;
pub use reply::review_request;

use crate::{
    format::{self, StubMap, StubReply},
    read::{Node, Place, Problem, only_document},
};
use kadmit_admission::{Call, Reply, flags::nearest};
use serde_json::Value;
use std::{collections::BTreeSet, path::Path, sync::Arc};

const AFTER_A_NUMBER: [char; 8] = [' ', '\t', '\r', '\n', ',', ':', ']', '}'];

/// The replies of each stubbed webhook.
#[derive(Clone, Debug, Default)]
pub struct Stubs {
    replies: Arc<StubMap>,
    /// None if no file has any.
    written: Option<Arc<Node>>,
}

impl Stubs {
    /// Reads a file that holds a map of stubs, by itself or under the key `stubs`.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let mut node = only_document(path)?;
        if node.value["stubs"].is_object() {
            node = node.take("stubs");
        }
        Self::new(node)
    }

    pub(crate) fn new(mut written: Node) -> Result<Self, Problem> {
        if written.value.is_null() {
            return Ok(Self::default());
        }
        let mut replies: StubMap = format::parse(&written)?;
        mistakes::check(&replies, &written)?;

        // Finding a value's place parses the file again, so it is done only if some number needs it.
        if written.place.source().text().split(AFTER_A_NUMBER).any(is_whole_with_a_point) {
            restore_points_in_patches(&mut replies, &mut written);
        }
        Ok(Self { replies: Arc::new(replies), written: Some(Arc::new(written)) })
    }

    /// The first reply that applies. If none does, the webhook allows the request as it is.
    pub(crate) fn answer(&self, call: &Call) -> Option<Reply> {
        let replies = self.replies.get(call.webhook)?.as_deref().unwrap_or_default();
        let request = review_request(call.review);
        match replies.iter().find(|reply| reply.applies_to(request)) {
            Some(reply) => Some(reply.answer(call)),
            None => Some(StubReply::default().answer(call)),
        }
    }

    /// Whether that webhook has a stub.
    pub fn has(&self, webhook: &str) -> bool {
        self.replies.contains_key(webhook)
    }

    /// The webhooks that have a stub.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.replies.keys().map(String::as_str)
    }

    /// The stubs as they were written.
    pub fn json(&self) -> &Value {
        self.written.as_ref().map_or(&Value::Null, |written| &written.value)
    }

    /// What reading their file has found, such as a misspelt field.
    pub fn take_warnings(&self) -> Vec<Problem> {
        match &self.written {
            Some(written) => written.place.source().take_warnings(),
            None => Vec::new(),
        }
    }

    /// A problem for each stub that has the name of none of these webhooks.
    pub fn strays(&self, webhooks: &BTreeSet<String>) -> Vec<Problem> {
        let Some(written) = &self.written else { return Vec::new() };
        let mut strays = Vec::new();
        for name in self.names().filter(|name| !webhooks.contains(*name)) {
            let hint = nearest(name, webhooks.iter().map(String::as_str)).map(|near| format!("did you mean {near:?}?"));
            let message = format!("the stub {name:?} answers nothing, since no webhook has that name");
            strays.push(written.place.key(name).problem(message).hints(hint));
        }
        strays
    }

    /// Warns of each field in a `when` or `unless` that no object has which its webhook was asked about.
    pub(crate) fn warn_of_misspelt_conditions(&self, reviewed: &ReviewedKinds) {
        if let Some(written) = &self.written {
            mistakes::warn_of_misspelt_conditions(&self.replies, &written.place, reviewed);
        }
    }
}

/// Files are read as kubectl reads them, which makes `2` of `2.0`. No kubectl stands between a webhook and the server,
/// which refuses `2.0` for a whole number. Case: `gaps/whole-number-with-a-point`.
fn restore_points_in_patches(stubs: &mut StubMap, written: &mut Node) {
    for (webhook, replies) in stubs {
        let Some(replies) = replies else { continue };
        for (index, reply) in replies.iter_mut().enumerate() {
            if let Some(patch) = &mut reply.patch {
                restore_points(patch, &written.place.key(webhook).index(index).key("patch"));
                written.value[webhook][index]["patch"] = patch.clone();
            }
        }
    }
}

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
