//! The Kubernetes objects in a source, with each list replaced by its items.

use super::{
    document::{Document, Item},
    node::Node,
    parse::documents,
    problem::Problem,
    source::Source,
};
use kadmit_admission::flags::nearest;
use kadmit_api::view;
use serde_json::Value;
use std::{sync::Arc, vec};

/// What Helm prints before the manifests of a chart from an OCI registry.
const HELM_LINES: [&str; 2] = ["Pulled", "Digest"];

/// The objects of a source. Each has an `apiVersion` and a `kind`.
pub fn objects(source: &Arc<Source>) -> Result<Manifests, Problem> {
    documents(source, "items").map(Manifests::of)
}

/// Objects that become values one at a time.
pub struct Manifests {
    documents: vec::IntoIter<Document>,
    /// The head of the list that `items` are from.
    list: Value,
    items: vec::IntoIter<Item>,
    /// The items of a list within that list, last first.
    inner: Vec<Node>,
    left: usize,
    was_in_list: bool,
}

impl Manifests {
    pub(crate) fn of(documents: Vec<Document>) -> Self {
        let left = documents.iter().map(|document| document.items.as_ref().map_or(1, Vec::len)).sum();
        Self {
            documents: documents.into_iter(),
            list: Value::Null,
            items: Vec::new().into_iter(),
            inner: Vec::new(),
            left,
            was_in_list: false,
        }
    }

    /// About how many are still to come.
    pub fn left(&self) -> usize {
        self.left
    }

    /// Whether the last object was an item of a list, and no document of its own.
    pub fn was_in_list(&self) -> bool {
        self.was_in_list
    }

    /// The next document, or the next item of a list. It may be a list itself.
    fn next_node(&mut self) -> Option<Result<Node, Problem>> {
        self.was_in_list = true;
        loop {
            if let Some(node) = self.inner.pop() {
                return Some(Ok(node));
            }
            if let Some(item) = self.items.next() {
                return Some(item.node().map(|node| with_kind_of_list(node, &self.list)));
            }
            let Document { head, items } = self.documents.next()?;
            if let Some(items) = items {
                self.list = head.value;
                self.items = items.into_iter();
            } else if !is_helm_banner(&head.value) {
                self.was_in_list = false;
                return Some(Ok(head));
            }
        }
    }
}

impl Iterator for Manifests {
    type Item = Result<Node, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.left = self.left.saturating_sub(1);
            let mut node = match self.next_node()? {
                Ok(node) => node,
                Err(problem) => return Some(Err(problem)),
            };
            if !is_list(&node.value) {
                return Some(check_object(&node).and(Ok(node)));
            }
            for item in node.take("items").into_items().into_iter().rev() {
                self.inner.push(with_kind_of_list(item, &node.value));
            }
        }
    }
}

/// Refuses a value that does not say what kind of object it is.
pub(crate) fn check_object(node: &Node) -> Result<(), Problem> {
    let fields = match &node.value {
        Value::Object(fields) => fields,
        Value::Array(_) => {
            let hint = "write `---` between objects, or use `kind: List`";
            return Err(node.place.problem("this is a bare list").hint(hint));
        }
        _ => return Err(node.place.problem("this is not a Kubernetes object: it is no map")),
    };
    for key in ["apiVersion", "kind"] {
        if !view::read::<&str>(&node.value, key).is_empty() {
            continue;
        }
        let problem = node.place.problem(format!("this object has no `{key}`"));
        return Err(match nearest(key, fields.keys().map(String::as_str)) {
            Some(near) if near != key => problem.hint(format!("is {near:?} meant to be {key:?}?")),
            _ => problem,
        });
    }
    Ok(())
}

fn is_helm_banner(document: &Value) -> bool {
    document.as_object().is_some_and(|lines| lines.keys().all(|key| HELM_LINES.contains(&key.as_str())))
}

fn is_list(value: &Value) -> bool {
    let has_items = matches!(value.get("items"), Some(Value::Array(_) | Value::Null));
    has_items && view::read::<&str>(value, "kind").ends_with("List")
}

/// The items of a raw API list, such as a `PodList`, do not say what they are.
fn with_kind_of_list(mut item: Node, list: &Value) -> Node {
    if let Some(kind) = view::read::<&str>(list, "kind").strip_suffix("List")
        && !kind.is_empty()
        && let Some(fields) = item.value.as_object_mut()
    {
        fields.entry("kind").or_insert_with(|| kind.into());
        fields.entry("apiVersion").or_insert_with(|| list["apiVersion"].clone());
    }
    item
}
