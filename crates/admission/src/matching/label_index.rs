//! Finds, among many matchers, the few whose selectors could match a request's labels.

use super::{Labels, Matcher};
use kadmit_api::view::Map;
use std::collections::HashMap;

/// The places of the items that need a label, by its key and value.
#[derive(Default)]
struct ByLabel(HashMap<String, HashMap<String, Vec<usize>>>);

/// Items that each apply only if one of their matchers does.
pub struct LabelIndex<T> {
    items: Vec<T>,
    always: Vec<usize>,
    of_objects: ByLabel,
    of_namespaces: ByLabel,
}

impl<T> LabelIndex<T> {
    /// `matchers` gives those of an item.
    pub fn new(items: Vec<T>, matchers: impl Fn(&T) -> Vec<&Matcher>) -> Self {
        let mut always = Vec::new();
        let mut of_objects = ByLabel::default();
        let mut of_namespaces = ByLabel::default();
        for (place, item) in items.iter().enumerate() {
            for matcher in matchers(item) {
                if let Some((key, values)) = matcher.objects.required_label() {
                    of_objects.add(key, values, place);
                } else if let Some((key, values)) = matcher.namespaces.required_label() {
                    of_namespaces.add(key, values, place);
                } else {
                    always.push(place);
                }
            }
        }
        Self { items, always, of_objects, of_namespaces }
    }

    /// Whether it has no items.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// In their order, all but the items that need a label which is not there.
    pub fn find(&self, labels: &Labels) -> Vec<&T> {
        // Outside a namespace, a selector of namespaces rules nothing out.
        let Some(namespace) = labels.namespace else { return self.items.iter().collect() };
        let mut places = self.always.clone();
        self.of_namespaces.find(namespace, &mut places);
        for object in &labels.objects {
            self.of_objects.find(*object, &mut places);
        }
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| &self.items[place]).collect()
    }
}

impl ByLabel {
    fn add(&mut self, key: &str, values: &[String], place: usize) {
        let by_value = self.0.entry(key.to_owned()).or_default();
        for value in values {
            by_value.entry(value.clone()).or_default().push(place);
        }
    }

    fn find(&self, labels: Map<&str>, found: &mut Vec<usize>) {
        for (key, value) in labels.iter() {
            if let Some(places) = self.0.get(key).and_then(|by_value| by_value.get(value)) {
                found.extend(places);
            }
        }
    }
}
