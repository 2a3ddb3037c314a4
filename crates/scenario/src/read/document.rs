//! The documents of a source. One list in each, such as `steps` or `items`, may be very long: its items stay text until
//! they are wanted, and become values one at a time.

use super::{json_value, node::Node, place::Place, problem::Problem, source::Source};
use kadmit_api::go_json;
use serde_json::Value;
use std::{ops::Range, sync::Arc};

/// One document that is not empty.
#[derive(Debug)]
pub struct Document {
    /// All but the long list.
    pub head: Node,
    /// The long list, if it has one.
    pub items: Option<Vec<Item>>,
}

/// An item of a long list.
#[derive(Clone, Debug)]
pub struct Item {
    source: Arc<Source>,
    range: Range<usize>,
    /// None if the source is JSON itself.
    json: Option<Arc<str>>,
}

impl AsRef<str> for Item {
    fn as_ref(&self) -> &str {
        self.json()
    }
}

impl Item {
    pub(super) fn of_json(source: &Arc<Source>, range: Range<usize>) -> Self {
        Self { source: source.clone(), range, json: None }
    }

    pub(super) fn of_yaml(source: &Arc<Source>, range: Range<usize>, value: &Value) -> Self {
        Self { source: source.clone(), range, json: serde_json::to_string(value).ok().map(Arc::from) }
    }

    /// Its offset in the source.
    pub(super) fn start(&self) -> usize {
        self.range.start
    }

    /// Its value.
    pub fn node(&self) -> Result<Node, Problem> {
        let place = Place::new(&self.source, self.range.clone());
        let node = Node { value: json_value::parse(self.json(), &place)?, place };
        check_path_bytes(&node, self.range.len())?;
        Ok(node)
    }

    /// Its JSON, unparsed.
    pub fn json(&self) -> &str {
        self.json.as_deref().unwrap_or_else(|| &self.source.text()[self.range.clone()])
    }
}

pub(super) fn check_path_bytes(node: &Node, written_bytes: usize) -> Result<(), Problem> {
    go_json::check_path_bytes(&node.value, written_bytes).map_err(|why| node.place.problem(format!("this {why}")))
}
