//! The objects of one resource.

use kadmit_api::Object;
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

/// A namespace, which is empty for a cluster-scoped object, and a name.
pub type Key = (Arc<str>, Arc<str>);

/// An object at rest. It is cheap to clone.
#[derive(Clone, Debug)]
pub enum Stored {
    /// Ready to read.
    Parsed(Object),
    /// Small, as JSON text.
    Serialized(Arc<str>),
    /// Still in the text that it was loaded from.
    Deferred(Reader),
}

/// Makes an object, the same each time.
#[derive(Clone)]
pub struct Reader(Arc<dyn Fn() -> Value + Send + Sync>);

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0().fmt(f)
    }
}

impl Stored {
    /// The object as compact text.
    pub fn serialized(object: &Value) -> Self {
        let mut text = Vec::with_capacity(4096);
        serde_json::to_writer(&mut text, object).expect("a Value can be written to memory");
        Self::Serialized(std::str::from_utf8(&text).expect("JSON is UTF-8").into())
    }

    /// An object that is made whenever it is read.
    pub fn deferred(read: impl Fn() -> Value + Send + Sync + 'static) -> Self {
        Self::Deferred(Reader(Arc::new(read)))
    }

    /// The object, parsed if need be.
    pub fn object(&self) -> Object {
        match self {
            Self::Parsed(object) => object.clone(),
            Self::Deferred(reader) => Arc::new(reader.0()),
            Self::Serialized(text) => {
                let mut parser = serde_json::Deserializer::from_str(text);
                parser.disable_recursion_limit();
                Arc::new(Value::deserialize(&mut parser).expect("the store wrote this JSON itself"))
            }
        }
    }

    /// The object as JSON text.
    pub fn text(&self) -> Arc<str> {
        match self {
            Self::Parsed(_) | Self::Deferred(_) => self.object().to_string().into(),
            Self::Serialized(text) => text.clone(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) stored: Stored,
    pub(crate) revision: u64,
    pub(crate) terms: Box<[Arc<str>]>,
}

#[derive(Clone, Default)]
pub(crate) struct Shelf {
    pub(crate) namespaces: BTreeMap<Arc<str>, Arc<BTreeMap<Arc<str>, Item>>>,
    /// Sorted by term, so that a term's keys are one range.
    index: Arc<BTreeSet<(Arc<str>, Key)>>,
    pub(crate) stamp: u64,
}

impl Shelf {
    pub(crate) fn get(&self, namespace: &str, name: &str) -> Option<&Item> {
        self.namespaces.get(namespace)?.get(name)
    }

    /// Puts an item in that place, or none, and returns what was there.
    pub(crate) fn replace(&mut self, key: &Key, item: Option<Item>) -> Option<Item> {
        let terms = item.as_ref().map(|item| item.terms.clone()).unwrap_or_default();
        let names = Arc::make_mut(self.namespaces.entry(key.0.clone()).or_default());
        let old = match item {
            Some(item) => names.insert(key.1.clone(), item),
            None => names.remove(&key.1),
        };
        let old_terms = old.as_ref().map_or(&[][..], |old| &old.terms);
        if *old_terms != *terms {
            let index = Arc::make_mut(&mut self.index);
            for term in old_terms {
                index.remove(&(term.clone(), key.clone()));
            }
            index.extend(terms.into_iter().map(|term| (term, key.clone())));
        }
        old
    }

    pub(crate) fn find(&self, term: &str) -> Vec<Key> {
        let from = self.index.range((Arc::from(term), Key::default())..);
        from.take_while(|(found, _)| **found == *term).map(|(_, key)| key.clone()).collect()
    }
}
