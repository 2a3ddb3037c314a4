//! The objects of one resource. The maps are persistent, so a write after a fork copies one path and not all of them.

use kadmit_api::Object;
use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};
use serde::Deserialize;
use serde_json::Value;
use std::sync::{Arc, Weak};

/// A namespace, which is empty for a cluster-scoped object, and a name.
pub type Key = (Arc<str>, Arc<str>);

/// An object at rest. It is cheap to clone.
#[derive(Clone, Debug)]
pub enum Stored {
    /// Ready to read.
    Parsed(Object),
    /// Small, as JSON text.
    Serialized {
        /// The object.
        text: Arc<str>,
        /// What the text was printed from. It saves parsing for as long as its writer keeps it.
        source: Weak<Value>,
    },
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
    pub fn serialized(object: &Object) -> Self {
        let mut text = Vec::with_capacity(4096);
        serde_json::to_writer(&mut text, object).expect("a Value can be written to memory");
        let text = std::str::from_utf8(&text).expect("JSON is UTF-8").into();
        Self::Serialized { text, source: Arc::downgrade(object) }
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
            Self::Serialized { text, source } => source.upgrade().unwrap_or_else(|| parse(text)),
        }
    }

    /// The object as JSON text.
    pub fn text(&self) -> Arc<str> {
        match self {
            Self::Parsed(_) | Self::Deferred(_) => self.object().to_string().into(),
            Self::Serialized { text, .. } => text.clone(),
        }
    }
}

fn parse(text: &str) -> Object {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    Arc::new(Value::deserialize(&mut parser).expect("the store wrote this JSON itself"))
}

/// What an object can be found by, besides its key.
#[derive(Clone, Default, PartialEq)]
pub struct Index {
    /// Terms that its kind defines, which are looked up across namespaces.
    pub terms: Box<[Arc<str>]>,
    /// The names of its owners, and an empty name if it is to be found as having no controller.
    pub owners: Box<[Arc<str>]>,
}

#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) stored: Stored,
    pub(crate) revision: u64,
    pub(crate) index: Index,
}

/// The objects of one resource in one namespace.
#[derive(Clone, Default)]
pub(crate) struct NamespaceStore {
    pub(crate) items: RedBlackTreeMapSync<Arc<str>, Item>,
    /// Pairs of an owner's name and a dependent's, so that an owner's dependents are one range.
    by_owner: RedBlackTreeSetSync<(Arc<str>, Arc<str>)>,
}

#[derive(Clone, Default)]
pub(crate) struct ResourceStore {
    pub(crate) namespaces: RedBlackTreeMapSync<Arc<str>, NamespaceStore>,
    /// Sorted by term, so that a term's keys are one range.
    by_term: RedBlackTreeSetSync<(Arc<str>, Key)>,
    pub(crate) stamp: u64,
}

impl ResourceStore {
    pub(crate) fn get(&self, namespace: &str, name: &str) -> Option<&Item> {
        self.namespaces.get(namespace)?.items.get(name)
    }

    /// Puts an item in that place, or none, and returns what was there.
    pub(crate) fn replace(&mut self, key: &Key, item: Option<Item>) -> Option<Stored> {
        let (namespace, name) = key;
        if !self.namespaces.contains_key(namespace) {
            self.namespaces.insert_mut(namespace.clone(), NamespaceStore::default());
        }
        let in_namespace = self.namespaces.get_mut(namespace)?;
        let old = in_namespace.items.get(name);

        let nothing = Index::default();
        let old_index = old.map_or(&nothing, |old| &old.index);
        let new_index = item.as_ref().map_or(&nothing, |new| &new.index);
        if old_index.owners != new_index.owners {
            for owner in &old_index.owners {
                in_namespace.by_owner.remove_mut(&(owner.clone(), name.clone()));
            }
            for owner in &new_index.owners {
                in_namespace.by_owner.insert_mut((owner.clone(), name.clone()));
            }
        }
        if old_index.terms != new_index.terms {
            for term in &old_index.terms {
                self.by_term.remove_mut(&(term.clone(), key.clone()));
            }
            for term in &new_index.terms {
                self.by_term.insert_mut((term.clone(), key.clone()));
            }
        }

        let replaced = old.map(|old| old.stored.clone());
        match item {
            Some(item) => in_namespace.items.insert_mut(name.clone(), item),
            None => _ = in_namespace.items.remove_mut(name),
        }
        replaced
    }

    pub(crate) fn find(&self, term: &str) -> Vec<Key> {
        let from = self.by_term.range((Arc::from(term), Key::default())..);
        from.take_while(|(found, _)| **found == *term).map(|(_, key)| key.clone()).collect()
    }

    pub(crate) fn dependents(&self, namespace: &str, owner: &str) -> Vec<Arc<str>> {
        let Some(in_namespace) = self.namespaces.get(namespace) else { return Vec::new() };
        let from = in_namespace.by_owner.range((Arc::from(owner), Arc::default())..);
        from.take_while(|(found, _)| **found == *owner).map(|(_, name)| name.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn what_a_writer_does_with_its_object_never_reaches_the_store() {
        let mut written = Arc::new(json!({"replicas": 1}));
        let stored = Stored::serialized(&written);
        assert!(Arc::ptr_eq(&stored.object(), &written));

        Arc::make_mut(&mut written)["replicas"] = 2.into();
        assert_eq!(*stored.object(), json!({"replicas": 1}));
    }
}
