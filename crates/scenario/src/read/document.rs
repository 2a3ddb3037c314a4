//! The documents of a source. One list in each, such as `steps` or `items`, may be very long: its items stay text until
//! they are wanted, and become values one at a time.

use super::{Place, Problem, Source, json, yaml};
use serde_json::Value;
use std::{ops::Range, path::Path, sync::Arc};

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Node {
    /// The value.
    pub value: Value,
    /// Its place.
    pub place: Place,
}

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

/// Every document, with the list under the key `long` set aside.
pub fn documents(source: &Arc<Source>, long: &str) -> Result<Vec<Document>, Problem> {
    // Like kubectl, it takes text that opens with a brace for JSON first, and then for YAML in flow style.
    let Some(inside) = source.text().trim_start().strip_prefix('{') else { return yaml::documents(source, long) };
    json::documents(source, long).or_else(|as_json| {
        yaml::documents(source, long)
            .map_err(|as_yaml| if inside.trim_start().starts_with('"') { as_json } else { as_yaml })
    })
}

/// The one document of a file.
pub fn only_document(path: &Path) -> Result<Node, Problem> {
    let source = Source::open(path)?;
    let mut documents = documents(&source, "")?.into_iter();
    match (documents.next(), documents.next()) {
        (Some(only), None) => Ok(only.head),
        (_, Some(second)) => Err(second.head.place.problem("this file may hold only one document")),
        (None, _) => Err(Problem::in_file(source.name(), "the file is empty")),
    }
}

impl Node {
    /// Takes an entry out of this map. It is null if there is none.
    pub fn take(&mut self, key: &str) -> Self {
        let value = self.value.as_object_mut().and_then(|map| map.remove(key));
        Self { value: value.unwrap_or_default(), place: self.place.key(key) }
    }

    /// The items of this list; none if it is no list.
    pub(crate) fn into_items(self) -> impl Iterator<Item = Self> {
        let items = if let Value::Array(items) = self.value { items } else { Vec::new() };
        items.into_iter().enumerate().map(move |(index, value)| Self { value, place: self.place.index(index) })
    }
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

    /// Its value.
    pub fn node(&self) -> Result<Node, Problem> {
        let place = Place::new(&self.source, self.range.clone());
        Ok(Node { value: json::value(self.json(), &place)?, place })
    }

    /// Its JSON, unparsed.
    pub fn json(&self) -> &str {
        self.json.as_deref().unwrap_or_else(|| &self.source.text()[self.range.clone()])
    }
}
