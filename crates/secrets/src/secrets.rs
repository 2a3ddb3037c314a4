//! The values that have been seen in Secrets, and the ways to hide them.

use crate::{
    index::{Reach, SpellingIndex},
    json,
    spelling::{self, Spelling},
    values,
};
use serde::Deserialize;
use serde_json::Value;
use std::{
    borrow::Cow,
    sync::{Arc, PoisonError, RwLock},
};

/// The values that have been seen in Secrets. Clones share what they know.
#[derive(Clone)]
pub struct Secrets {
    /// Its own index, and then those of the scopes around it.
    indexes: Vec<Arc<RwLock<SpellingIndex>>>,
}

impl Default for Secrets {
    fn default() -> Self {
        Self { indexes: vec![Arc::default()] }
    }
}

impl Secrets {
    /// One that learns nothing and hides nothing, for `--show-secrets`.
    pub fn shown() -> Self {
        Self { indexes: Vec::new() }
    }

    /// Whether it hides nothing.
    pub fn are_shown(&self) -> bool {
        self.indexes.is_empty()
    }

    /// One that knows nothing yet, and passes on to this one all that it learns.
    #[must_use]
    pub fn scope(&self) -> Self {
        let mut indexes = vec![Arc::default()];
        indexes.extend(self.indexes.iter().cloned());
        Self { indexes }
    }

    /// Learns the values of an object, if it says that it is a Secret.
    pub fn learn_object(&self, object: &Value) {
        if values::is_secret(object) {
            self.learn(object);
        }
    }

    /// Learns the values in a Secret, or in any kind of patch to one. It need not be valid.
    pub fn learn(&self, body: &Value) {
        self.learn_at(&[], body);
    }

    /// Learns the values in the part of a Secret that stands at `path`.
    pub fn learn_at(&self, path: &[&str], part: &Value) {
        let mut spellings: Vec<Spelling> = Vec::new();
        let is_json_patch = path.is_empty() && part.is_array();
        values::visit_each(path, &mut part.clone(), &mut |form, key, value| {
            self.learn_name(key);
            spelling::collect(form, key, value, &mut spellings);
            // A short value is recognized only after its key, and an operation writes it after this one.
            if is_json_patch {
                spelling::collect(form, "value", value, &mut spellings);
            }
        });
        for index in &self.indexes {
            index.write().unwrap_or_else(PoisonError::into_inner).add(&spellings);
        }
        let metadata = &part["metadata"];
        self.learn_name(metadata["name"].as_str().unwrap_or_default());
        self.learn_name(metadata["namespace"].as_str().unwrap_or_default());
    }

    /// Learns the name of an object, a namespace or a key. A name is no secret, even if some Secret holds it too.
    pub fn learn_name(&self, name: &str) {
        for index in &self.indexes {
            if index.read().unwrap_or_else(PoisonError::into_inner).is_name(name.as_bytes()) {
                return;
            }
            index.write().unwrap_or_else(PoisonError::into_inner).add_name(name);
        }
    }

    /// Hides the values in text for people.
    pub fn hide_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(index) = self.indexes.first() else { return Cow::Borrowed(text) };
        index.read().unwrap_or_else(PoisonError::into_inner).hide(text, Reach::EveryValue)
    }

    /// Hides the values in a JSON document, which keeps its structure and its layout. A part is left as it is if
    /// `is_exempt` says so of its path.
    pub fn hide_json(&self, text: String, is_exempt: &dyn Fn(&[String]) -> bool) -> String {
        let Some(index) = self.indexes.first() else { return text };
        json::hide(text, &index.read().unwrap_or_else(PoisonError::into_inner), is_exempt)
    }

    /// Hides the values in a value that is about to be written as YAML.
    pub fn hide_value(&self, value: &Value) -> Value {
        let text = self.hide_json(value.to_string(), &|_| false);
        let mut parser = serde_json::Deserializer::from_str(&text);
        parser.disable_recursion_limit();
        Value::deserialize(&mut parser).expect("hiding only puts strings in the place of values")
    }
}
