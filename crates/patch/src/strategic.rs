//! Strategic merge patch: a merge patch in which lists merge by key, and `$` directives say the rest.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/strategicpatch`.

mod three_way;

pub use three_way::{ThreeWay, three_way_strategic};

use StrategicPatchError::{Failed, MalformedDirective};
use kadmit_api::{
    Release, go,
    schema::{FieldType, Merging, Struct},
};
use serde_json::{Map, Value};
use std::{
    collections::{HashMap, HashSet},
    fmt,
};

const PATCH: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder/";
const DELETE_FROM: &str = "$deleteFromPrimitiveList/";

type Fields = Map<String, Value>;

/// Why a strategic patch was not applied, in the server's words.
#[derive(Debug, PartialEq, Eq)]
pub enum StrategicPatchError {
    /// This directive, such as `retainKeys`, is of the wrong type.
    MalformedDirective(&'static str),
    /// The patch does not fit the object.
    Failed(String),
}

impl fmt::Display for StrategicPatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MalformedDirective(directive) => write!(f, "invalid patch format of {directive}"),
            Self::Failed(why) => f.write_str(why),
        }
    }
}

/// Applies a strategic patch to an object of that struct. After an error the target may be half patched.
pub fn strategic(
    target: &mut Value,
    patch: &Value,
    schema: &'static Struct,
    release: Release,
) -> Result<(), StrategicPatchError> {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            Rule::of(FieldType::Struct(schema), release).map(target, patch)
        }
        _ => Err(Failed("invalid JSON document".to_owned())),
    }
}

/// What the schema says of one place in the object.
#[derive(Clone, Copy)]
struct Rule {
    shape: FieldType,
    merging: Option<&'static Merging>,
    release: Release,
}

impl Rule {
    fn of(shape: FieldType, release: Release) -> Self {
        Self { shape, merging: None, release }
    }

    fn field(self, name: &str) -> Self {
        match self.shape {
            FieldType::Struct(fields) => match fields.field(name, self.release) {
                Some(field) => Self { shape: field.shape, merging: Some(field.merging), ..self },
                None => Self::of(FieldType::Any, self.release),
            },
            _ => self.item(),
        }
    }

    fn item(self) -> Self {
        Self::of(
            if let FieldType::List(item) | FieldType::Map(item) = self.shape { *item } else { FieldType::Any },
            self.release,
        )
    }

    fn key(self) -> &'static str {
        self.merging.map_or("", |merging| merging.merge_key)
    }

    fn map(self, target: &mut Fields, patch: &Fields) -> Result<(), StrategicPatchError> {
        if let Some(directive) = patch.get(PATCH) {
            *target = match directive.as_str() {
                Some("replace") => patch.clone(),
                Some("delete") => Fields::new(),
                _ => return Err(Failed(unknown_directive(directive, &patch.clone().into()))),
            };
            target.remove(PATCH);
            return Ok(());
        }
        retain_keys(target, patch)?;
        for (name, order) in patch.iter().filter_map(|(key, it)| Some((key.strip_prefix(SET_ORDER)?, it))) {
            let order = order.as_array().ok_or(MalformedDirective("setElementOrder"))?;
            self.field(name).ordered_list(target, name, patch.get(name), order)?;
        }
        let is_done = |key: &str| {
            key == RETAIN_KEYS || key.starts_with(SET_ORDER) || patch.contains_key(&format!("{SET_ORDER}{key}"))
        };
        for (key, change) in patch.iter().filter(|(key, _)| !is_done(key)) {
            match (key.strip_prefix(DELETE_FROM), change) {
                (Some(name), Value::Array(unwanted)) => {
                    if let Some(Value::Array(items)) = target.get_mut(name) {
                        items.retain(|item| !unwanted.contains(item));
                    }
                }
                (Some(_), _) => {}
                (None, _) => self.field(key).entry(target, key, change)?,
            }
        }
        Ok(())
    }

    fn entry(self, parent: &mut Fields, key: &str, change: &Value) -> Result<(), StrategicPatchError> {
        match (parent.get_mut(key), change) {
            (_, Value::Null) => {
                parent.remove(key);
            }
            (Some(Value::Object(fields)), Value::Object(changes)) if self.merging.is_some_and(|it| it.replace) => {
                fields.clone_from(changes)
            }
            (Some(Value::Object(fields)), Value::Object(changes)) => self.map(fields, changes)?,
            (Some(Value::Array(items)), Value::Array(changes)) => self.list(items, changes)?,
            _ => {
                match literal(change) {
                    Some(value) => parent.insert(key.to_owned(), value),
                    None => parent.remove(key),
                };
            }
        }
        Ok(())
    }

    fn list(self, items: &mut Vec<Value>, changes: &[Value]) -> Result<(), StrategicPatchError> {
        if !self.merging.is_some_and(|merging| merging.merge) {
            *items = changes.to_vec();
            return Ok(());
        }
        let types: HashSet<_> = items.iter().chain(changes).map(std::mem::discriminant).collect();
        if types.len() > 1 {
            let lists = [items.clone(), changes.to_vec()].map(|list| go::plain(&list.into()));
            return Err(Failed(format!("list element types are not identical: {}", go::list(lists))));
        }
        let (directives, changes): (Vec<_>, Vec<_>) = changes.iter().partition(|it| it.get(PATCH).is_some());
        let mut replaces = false;
        for directive in directives {
            match directive[PATCH].as_str() {
                Some("delete") => {
                    let unwanted = self.identity(directive)?;
                    items.retain(|item| self.identity(item) != Ok(unwanted));
                }
                Some("replace") => replaces = true,
                Some("merge") => return Err(Failed("merging lists cannot yet be specified in the patch".to_owned())),
                _ => return Err(Failed(unknown_directive(&directive[PATCH], directive))),
            }
        }
        if replaces {
            *items = changes.into_iter().cloned().collect();
            return Ok(());
        }
        let before = items.clone();
        if self.key().is_empty() {
            let mut seen = HashSet::new();
            *items = before.iter().chain(changes.iter().copied()).filter(|it| seen.insert(*it)).cloned().collect();
        } else {
            let mut places = self.places(&before)?;
            for change in &changes {
                let place = *places.entry(self.identity(change)?).or_insert(items.len());
                match (items.get_mut(place), change) {
                    (Some(Value::Object(fields)), Value::Object(changes)) => self.item().map(fields, changes)?,
                    _ => items.push((*change).clone()),
                }
            }
        }
        self.arrange(items, changes, &before)
    }

    /// A list that `$setElementOrder` names, whether or not the patch changes its items.
    fn ordered_list(
        self,
        parent: &mut Fields,
        name: &str,
        change: Option<&Value>,
        order: &[Value],
    ) -> Result<(), StrategicPatchError> {
        let changes = change.map(|it| it.as_array().ok_or(MalformedDirective("setElementOrder"))).transpose()?;
        if let Some(changes) = changes
            && !order.is_empty()
        {
            let mut listed = order.iter().map(|item| self.identity(item));
            for change in changes.iter().filter(|change| change.get(PATCH).is_none()) {
                let identity = self.identity(change)?;
                if !listed.any(|it| it == Ok(identity)) {
                    let [changes, order] = [changes, order].map(|list| go::plain(&list.into()));
                    return Err(Failed(format!(
                        "The order in patch list:\n{changes}\n doesn't match $setElementOrder list:\n{order}\n"
                    )));
                }
            }
        }
        let before = parent.get(name).and_then(Value::as_array).cloned().unwrap_or_default();
        if let Some(change) = change {
            self.entry(parent, name, change)?;
        }
        match parent.get_mut(name) {
            Some(Value::Array(items)) => self.arrange(items, order, &before),
            _ => Ok(()),
        }
    }

    /// The items that the patch names take its order. Each of the others goes before the first of those that it
    /// preceded in the old list, and so after any that are new.
    fn arrange<'a>(
        self,
        items: &mut Vec<Value>,
        order: impl IntoIterator<Item = &'a Value>,
        before: &[Value],
    ) -> Result<(), StrategicPatchError> {
        let wanted = self.places(order)?;
        let old = self.places(before)?;
        let place = |places: &HashMap<&Value, usize>, item: &Value| places.get(self.identity(item).ok()?).copied();
        let (mut named, mut others): (Vec<_>, Vec<_>) = items.drain(..).partition(|it| place(&wanted, it).is_some());
        named.sort_by_key(|item| place(&wanted, item));
        others.sort_by_key(|item| place(&old, item).unwrap_or(usize::MAX));
        let mut others = others.into_iter().peekable();
        for item in named {
            let precedes = |other: &Value| place(&old, other).zip(place(&old, &item)).is_some_and(|(a, b)| a < b);
            while let Some(other) = others.next_if(precedes) {
                items.push(other);
            }
            items.push(item);
        }
        items.extend(others);
        Ok(())
    }

    /// Where each identity first occurs.
    fn places<'a>(
        self,
        items: impl IntoIterator<Item = &'a Value>,
    ) -> Result<HashMap<&'a Value, usize>, StrategicPatchError> {
        let mut places = HashMap::new();
        for (place, item) in items.into_iter().enumerate() {
            places.entry(self.identity(item)?).or_insert(place);
        }
        Ok(places)
    }

    fn identity(self, item: &Value) -> Result<&Value, StrategicPatchError> {
        match self.key() {
            "" => Ok(item),
            key => item
                .get(key)
                .ok_or_else(|| Failed(format!("map: {} does not contain declared merge key: {key}", go::plain(item)))),
        }
    }
}

fn retain_keys(target: &mut Fields, patch: &Fields) -> Result<(), StrategicPatchError> {
    let Some(kept) = patch.get(RETAIN_KEYS) else { return Ok(()) };
    let is_kept = |key: &str| kept.as_array().is_some_and(|kept| kept.iter().any(|it| it == key));
    if !kept.is_array() || patch.iter().any(|(key, it)| !it.is_null() && !key.starts_with('$') && !is_kept(key)) {
        return Err(MalformedDirective("retainKeys"));
    }
    target.retain(|key, _| is_kept(key));
    Ok(())
}

/// A part of the patch that has nothing to merge with: nulls go, and so does any object with a `$patch`.
fn literal(change: &Value) -> Option<Value> {
    match change {
        Value::Object(fields) if fields.contains_key(PATCH) => None,
        Value::Object(fields) => Some(
            fields.iter().filter(|(_, it)| !it.is_null()).filter_map(|(key, it)| Some((key, literal(it)?))).collect(),
        ),
        Value::Array(items) => Some(items.iter().filter_map(literal).collect()),
        _ => Some(change.clone()),
    }
}

fn unknown_directive(directive: &Value, within: &Value) -> String {
    format!("unknown patch type: {} in map: {}", go::plain(directive), go::plain(within))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn containers(patch: Value) -> Vec<String> {
        let mut spec = json!({"containers": [{"name": "a"}, {"name": "b"}, {"name": "c"}]});
        strategic(&mut spec, &patch, Struct::named("core/v1.PodSpec").unwrap(), Release::default()).unwrap();
        spec["containers"].as_array().unwrap().iter().map(|it| go::plain(&it["name"])).collect()
    }

    #[test]
    fn merged_items_take_the_servers_order() {
        assert_eq!(containers(json!({"containers": [{"name": "new"}]})), ["new", "a", "b", "c"]);
        assert_eq!(containers(json!({"containers": [{"name": "b"}, {"name": "new"}]})), ["a", "b", "new", "c"]);
        assert_eq!(containers(json!({"containers": [{"name": "b", "$patch": "delete"}]})), ["a", "c"]);
        assert_eq!(containers(json!({"containers": [{"name": "x"}, {"$patch": "replace"}]})), ["x"]);
        assert_eq!(containers(json!({"$setElementOrder/containers": [{"name": "c"}, {"name": "a"}]})), ["b", "c", "a"]);
    }
}
