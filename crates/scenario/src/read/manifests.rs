//! The Kubernetes objects in a source, with each list replaced by its items.

use super::{Document, Item, Node, Problem, Source, documents};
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
        }
    }

    /// About how many are still to come.
    pub fn left(&self) -> usize {
        self.left
    }

    fn next_node(&mut self) -> Option<Result<Node, Problem>> {
        loop {
            if let Some(node) = self.inner.pop() {
                return Some(Ok(node));
            } else if let Some(item) = self.items.next() {
                return Some(item.node().map(|node| of_list(node, &self.list)));
            }
            let Document { head, items } = self.documents.next()?;
            let is_helms =
                |map: &serde_json::Map<_, _>| map.keys().all(|key: &String| HELM_LINES.contains(&key.as_str()));
            match items {
                Some(items) => (self.list, self.items) = (head.value, items.into_iter()),
                None if head.value.as_object().is_some_and(is_helms) => {}
                None => return Some(Ok(head)),
            }
        }
    }
}

impl Iterator for Manifests {
    type Item = Result<Node, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.left = self.left.saturating_sub(1);
            match self.next_node()? {
                Ok(mut list) if is_list(&list.value) => {
                    let items: Vec<Node> = list.take("items").into_items().map(|it| of_list(it, &list.value)).collect();
                    self.inner.extend(items.into_iter().rev());
                }
                node => return Some(node.and_then(|node| check_object(&node).map(|()| node))),
            }
        }
    }
}

/// Refuses a value that does not say what kind of object it is.
pub(crate) fn check_object(node: &Node) -> Result<(), Problem> {
    let missing = ["apiVersion", "kind"].into_iter().find(|key| node.value[key].as_str().is_none_or(str::is_empty));
    match (&node.value, missing) {
        (Value::Object(_), None) => Ok(()),
        (Value::Object(entries), Some(key)) => {
            let near = kadmit_admission::flags::nearest(key, entries.keys().map(String::as_str));
            let hint = near.filter(|near| *near != key).map(|near| format!("is {near:?} meant to be {key:?}?"));
            Err(node.place.problem(format!("this object has no `{key}`")).hints(hint))
        }
        (Value::Array(_), _) => {
            Err(node.place.problem("this is a bare list").hint("write `---` between objects, or use `kind: List`"))
        }
        _ => Err(node.place.problem("this is not a Kubernetes object: it is no map")),
    }
}

fn is_list(value: &Value) -> bool {
    value.get("items").is_some_and(|items| items.is_array() || items.is_null())
        && value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"))
}

/// The items of a raw API list do not say what they are.
fn of_list(mut item: Node, list: &Value) -> Node {
    let kind = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).filter(|kind| !kind.is_empty());
    if let Some((kind, entries)) = kind.zip(item.value.as_object_mut()) {
        entries.entry("kind").or_insert_with(|| kind.into());
        entries.entry("apiVersion").or_insert_with(|| list["apiVersion"].clone());
    }
    item
}
