//! Finds, among many matchers, the few whose selectors could match a request's labels.

use super::{Labels, Matcher};
use std::collections::HashMap;

/// The places of the items that need a label, by its key and value.
type ByLabel = HashMap<String, HashMap<String, Vec<usize>>>;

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
        let mut of_objects = ByLabel::new();
        let mut of_namespaces = ByLabel::new();
        for (place, matcher) in
            items.iter().enumerate().flat_map(|(place, it)| std::iter::repeat(place).zip(matchers(it)))
        {
            let [objects, namespaces] = [&matcher.objects, &matcher.namespaces].map(|it| it.as_ref().ok()?.needs());
            let (by_label, (key, values)) = match (objects, namespaces) {
                (Some(label), _) => (&mut of_objects, label),
                (None, Some(label)) => (&mut of_namespaces, label),
                (None, None) => {
                    always.push(place);
                    continue;
                }
            };
            let by_value = by_label.entry(key.to_owned()).or_default();
            values.iter().for_each(|value| by_value.entry(value.clone()).or_default().push(place));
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
        let sides = labels.objects.iter().map(|it| (*it, &self.of_objects)).chain([(namespace, &self.of_namespaces)]);
        let found =
            sides.flat_map(|(own, by_label)| own.iter().filter_map(|(key, value)| by_label.get(key)?.get(value)));
        let mut places: Vec<usize> = found.flatten().chain(&self.always).copied().collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| &self.items[place]).collect()
    }
}
