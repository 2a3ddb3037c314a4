//! A set of places in an object.
//!
//! Upstream: `sigs.k8s.io/structured-merge-diff/fieldpath`.

use super::schema::{Form, Schema};
use kadmit_api::go;
use ref_cast::RefCast;
use serde_json::{Map, Value};

/// The key that marks a place as a member, where it has children too.
const ITSELF: &str = ".";

static NOTHING: Value = Value::Null;

/// A tree of path elements, such as `f:name`, `k:{"name":"app"}` or `v:"value"`. A place is a member if it is in the
/// set itself, and not only places below it.
///
/// The tree is the JSON of `fieldsV1`, so that a write need not translate it twice. In that, `{}` is a member without
/// children. The empty set is null, and is never a child.
#[derive(Clone, Debug, Default, RefCast)]
#[repr(transparent)]
pub(super) struct Fields(Value);

/// The element of a field. This is on the path of every write, where `format!` and `concat` were measurably slower.
pub(super) fn named(key: &str) -> String {
    let mut element = String::with_capacity(key.len() + 2);
    element.push_str("f:");
    element.push_str(key);
    element
}

/// An element as messages print it: `.name`, `[name="app"]` or `[="value"]`.
pub(super) fn describe(element: &str) -> String {
    let (sort, text) = element.split_once(':').unwrap_or(("f", element));
    match (sort, serde_json::from_str(text)) {
        ("k", Ok(Value::Object(keys))) => {
            format!("[{}]", go::join(keys.iter().map(|(key, it)| format!("{key}={}", go::syntax(it))), ","))
        }
        ("v", _) => format!("[={text}]"),
        _ => format!(".{text}"),
    }
}

impl Fields {
    /// The places that a configuration sets. A declared struct is not one itself, unless it is empty.
    pub(super) fn of(value: &Value, schema: Schema) -> Self {
        let mut fields = Self::default();
        match (schema.form(value), value) {
            (Form::Map, Value::Object(entries)) => {
                for (key, inner) in entries {
                    let mut child = Self::of(inner, schema.at(key));
                    let is_declared = schema.child(key).is_some_and(|(_, declared)| declared);
                    if !is_declared || inner.as_object().is_some_and(Map::is_empty) {
                        child.set_member(true);
                    }
                    fields.insert(named(key), child);
                }
            }
            (Form::List, Value::Array(items)) => {
                for item in items {
                    let mut child = Self::of(item, schema.item());
                    child.set_member(true);
                    fields.insert(schema.element(item), child);
                }
            }
            _ => return Self::leaf(),
        }
        fields
    }

    /// Every place in a value that is new.
    pub(super) fn all_of(value: &Value, schema: Schema) -> Self {
        let mut fields = Self::leaf();
        match (value, schema.form(value)) {
            (Value::Object(entries), Form::Map) => {
                for (key, inner) in entries {
                    let child = match inner {
                        Value::Object(_) | Value::Array(_) => Self::all_of(inner, schema.at(key)),
                        _ => Self::leaf(),
                    };
                    fields.insert(named(key), child);
                }
            }
            (Value::Array(items), Form::List) => {
                for item in items {
                    let element = schema.element(item);
                    // Items that share a key are owned together, as one value without parts.
                    let is_twin = !fields.child(&element).is_empty();
                    fields.insert(element, if is_twin { Self::leaf() } else { Self::all_of(item, schema.item()) });
                }
            }
            _ => {}
        }
        fields
    }

    /// The set of the one field at that path.
    pub(super) fn only(path: &[&str]) -> Self {
        let Some((key, rest)) = path.split_first() else { return Self::leaf() };
        let mut fields = Self::default();
        fields.insert(named(key), Self::only(rest));
        fields
    }

    /// Takes `fieldsV1` as a client may have written it. What is no element is dropped, and no one owns the root.
    pub(super) fn read(mut json: Value) -> Self {
        tidy(&mut json);
        let mut fields = Self(json);
        fields.set_member(false);
        fields
    }

    /// Looks at `fieldsV1` without tidying it, which is enough for looking places up.
    pub(super) fn stored(json: &Value) -> &Self {
        Self::ref_cast(json)
    }

    pub(super) fn into_json(mut self) -> Value {
        // This does nothing unless a crate in the user's build has turned on `serde_json`'s `preserve_order`.
        self.0.sort_all_objects();
        self.0
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.0.is_object()
    }

    pub(super) fn is_member(&self) -> bool {
        self.0.as_object().is_some_and(|elements| elements.is_empty() || elements.contains_key(ITSELF))
    }

    /// The places at and below one element.
    pub(super) fn child(&self, element: &str) -> &Self {
        Self::ref_cast(self.0.get(element).unwrap_or(&NOTHING))
    }

    pub(super) fn contains(&self, path: &[&str]) -> bool {
        match path.split_first() {
            Some((key, rest)) => self.child(&named(key)).contains(rest),
            None => self.is_member(),
        }
    }

    pub(super) fn is_within(&self, other: &Self) -> bool {
        if self.is_member() && !other.is_member() {
            return false;
        }
        self.children().all(|(element, own)| own.is_within(other.child(element)))
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        if other.is_empty() {
            return false;
        }
        if self.is_member() && other.is_member() {
            return true;
        }
        self.children().any(|(element, own)| own.overlaps(other.child(element)))
    }

    /// The paths that are in both sets. At each level, members come before what lies deeper.
    pub(super) fn shared_paths(&self, other: &Self) -> Vec<String> {
        let mut shared: Vec<_> = self.children().filter(|(element, _)| !other.child(element).is_empty()).collect();
        shared.sort_by_key(|(element, _)| *element);

        let mut members = Vec::new();
        let mut deeper = Vec::new();
        for (element, own) in shared {
            let theirs = other.child(element);
            let path = describe(element);
            deeper.extend(own.shared_paths(theirs).into_iter().map(|rest| format!("{path}{rest}")));
            if own.is_member() && theirs.is_member() {
                members.push(path);
            }
        }
        members.extend(deeper);
        members
    }

    pub(super) fn set_member(&mut self, is_member: bool) {
        if self.children().next().is_none() {
            *self = if is_member { Self::leaf() } else { Self::default() };
            return;
        }
        let Value::Object(elements) = &mut self.0 else { return };
        if is_member {
            elements.insert(ITSELF.to_owned(), Self::leaf().0);
        } else {
            elements.remove(ITSELF);
        }
    }

    /// Sets the child at an element. An empty child is ignored.
    pub(super) fn insert(&mut self, element: String, child: Self) {
        if child.is_empty() {
            return;
        }
        match &mut self.0 {
            Value::Object(elements) => {
                // A member without children needed no mark until now.
                if elements.is_empty() {
                    elements.insert(ITSELF.to_owned(), Self::leaf().0);
                }
                elements.insert(element, child.0);
            }
            _ => {
                let mut elements = Map::new();
                elements.insert(element, child.0);
                self.0 = elements.into();
            }
        }
    }

    /// Changes each child, and drops those that are then empty.
    pub(super) fn edit_children(&mut self, mut edit: impl FnMut(&str, &mut Self)) {
        let was_member = self.is_member();
        let Value::Object(elements) = &mut self.0 else { return };
        elements.retain(|element, child| {
            if element != ITSELF {
                edit(element, Self::ref_cast_mut(child));
            }
            child.is_object()
        });
        if self.children().next().is_none() {
            self.set_member(was_member);
        }
    }

    /// Takes out a field, given by its dotted path, and all below it.
    pub(super) fn remove(&mut self, path: &str) {
        let (first, rest) = path.split_once('.').unwrap_or((path, ""));
        self.edit_children(|element, child| {
            if element.strip_prefix("f:") != Some(first) {
                return;
            }
            if rest.is_empty() {
                *child = Self::default();
            } else {
                child.remove(rest);
            }
        });
    }

    pub(super) fn add(&mut self, other: &Self) {
        if other.is_member() {
            self.set_member(true);
        }
        for (element, theirs) in other.children() {
            match self.0.get_mut(element) {
                Some(own) => Self::ref_cast_mut(own).add(theirs),
                None => self.insert(element.to_owned(), theirs.clone()),
            }
        }
    }

    pub(super) fn subtract(&mut self, other: &Self) {
        if other.is_empty() {
            return;
        }
        if other.is_member() {
            self.set_member(false);
        }
        self.edit_children(|element, own| own.subtract(other.child(element)));
    }

    /// A member without children.
    fn leaf() -> Self {
        Self(Value::Object(Map::new()))
    }

    fn children(&self) -> impl Iterator<Item = (&str, &Self)> {
        let elements = self.0.as_object().into_iter().flatten().filter(|(element, _)| *element != ITSELF);
        elements.map(|(element, child)| (element.as_str(), Self::ref_cast(child)))
    }
}

/// Leaves only elements, and makes a member of each place that has none.
fn tidy(json: &mut Value) {
    let mut has_children = false;
    if let Value::Object(elements) = json {
        elements.retain(|element, child| {
            if element == ITSELF {
                *child = Fields::leaf().0;
                return true;
            }
            let is_element = element.get(1..2) == Some(":");
            if is_element {
                has_children = true;
                tidy(child);
            }
            is_element
        });
    }
    if !has_children {
        *json = Fields::leaf().0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;
    use std::collections::BTreeSet;

    type Paths = BTreeSet<Vec<&'static str>>;

    fn paths() -> impl Strategy<Value = Paths> {
        prop::collection::btree_set(prop::collection::vec(prop::sample::select(&["a", "b"][..]), 1..4), 0..8)
    }

    /// The `fieldsV1` of a set, made without the code under test.
    fn spelt(paths: &Paths) -> Value {
        let mut json = Value::Null;
        for path in paths {
            let place = path.iter().fold(&mut json, |place, key| &mut place[format!("f:{key}")]);
            let has_children = paths.iter().any(|other| other != path && other.starts_with(path));
            *place = if has_children { json!({".": {}}) } else { json!({}) };
        }
        json
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_tree_behaves_as_a_set_of_paths(one in paths(), other in paths()) {
            let own = Fields::read(spelt(&one));
            let theirs = Fields::read(spelt(&other));
            prop_assert_eq!(own.is_within(&theirs), one.is_subset(&other));
            prop_assert_eq!(own.overlaps(&theirs), !one.is_disjoint(&other));
            prop_assert_eq!(own.shared_paths(&theirs).len(), one.intersection(&other).count());

            let mut sum = own.clone();
            sum.add(&theirs);
            prop_assert_eq!(sum.into_json(), spelt(&(&one | &other)));

            let mut difference = own.clone();
            difference.subtract(&theirs);
            prop_assert_eq!(difference.into_json(), spelt(&(&one - &other)));

            let mut rest = own;
            rest.remove("a.b");
            let elsewhere = one.into_iter().filter(|path| !path.starts_with(&["a", "b"])).collect();
            prop_assert_eq!(rest.into_json(), spelt(&elsewhere));
        }
    }

    #[test]
    fn what_is_no_element_is_dropped() {
        let written = json!({".": {}, "other": {}, "f:a": {".": {}}, "f:b": 1, "f:c": {".": [], "f:d": {"other": {}}}});
        assert_eq!(Fields::read(written).into_json(), json!({"f:a": {}, "f:b": {}, "f:c": {".": {}, "f:d": {}}}));
    }
}
