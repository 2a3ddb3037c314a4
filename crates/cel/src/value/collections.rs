//! Lists and maps, which are either part of an object's JSON or built by the expression.

use crate::{ListKind, SchemaType, Val, schema::unescape};
use serde_json::Value;
use std::rc::Rc;

/// What one item of borrowed JSON is taken to weigh, since looking would cost as much as copying.
const ITEM_WEIGHT: usize = 32;

#[derive(Clone)]
pub enum List<'a> {
    Json(&'a [Value], &'a SchemaType),
    /// With its weight.
    Built(Rc<[Val<'a>]>, usize),
}

impl<'a> List<'a> {
    pub(crate) fn new(items: Vec<Val<'a>>) -> Self {
        let weight = items.iter().map(Val::weight).fold(ITEM_WEIGHT, usize::saturating_add);
        Self::Built(items.into(), weight)
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Json(items, _) => items.len(),
            Self::Built(items, _) => items.len(),
        }
    }

    pub(crate) fn get(&self, index: usize) -> Option<Val<'a>> {
        match self {
            Self::Json(items, schema) => items.get(index).map(|item| Val::shaped(item, schema.inner(""))),
            Self::Built(items, _) => items.get(index).cloned(),
        }
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = Val<'a>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get(index).unwrap_or(Val::Null))
    }

    pub(crate) fn contains(&self, wanted: &Val<'a>) -> bool {
        self.iter().any(|item| item == *wanted)
    }

    /// `+`. A set gains only what it lacks, and a map list has items of the same key replaced.
    pub(crate) fn join(&self, other: &Self) -> Self {
        let mut items: Vec<_> = self.iter().collect();
        for item in other.iter() {
            let same = match self.kind() {
                ListKind::Atomic => None,
                ListKind::Set => items.iter().position(|known| *known == item),
                ListKind::Map(keys) => items.iter().position(|known| match (known, &item) {
                    (Val::Map(a), Val::Map(b)) => keys.iter().all(|key| a.field(key) == b.field(key)),
                    _ => false,
                }),
            };
            match same {
                Some(index) => items[index] = item,
                None => items.push(item),
            }
        }
        Self::new(items)
    }

    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Json(items, _) => ITEM_WEIGHT * (1 + items.len()),
            Self::Built(_, weight) => *weight,
        }
    }

    fn kind(&self) -> &ListKind {
        if let Self::Json(_, SchemaType::List(_, kind)) = self { kind } else { &ListKind::Atomic }
    }
}

impl PartialEq for List<'_> {
    fn eq(&self, other: &Self) -> bool {
        let in_any_order = || *self.kind() != ListKind::Atomic && other.iter().all(|item| self.contains(&item));
        self.len() == other.len() && (self.iter().eq(other.iter()) || in_any_order())
    }
}

#[derive(Clone)]
pub enum Map<'a> {
    Json(&'a serde_json::Map<String, Value>, &'a SchemaType),
    Built(Rc<Built<'a>>),
}

pub struct Built<'a> {
    /// The type that an initializer such as `Object.spec{}` named.
    name: Option<&'a str>,
    entries: Vec<(Val<'a>, Val<'a>)>,
    weight: usize,
}

impl<'a> Map<'a> {
    /// From entries whose keys differ.
    pub(crate) fn new(name: Option<&'a str>, entries: Vec<(Val<'a>, Val<'a>)>) -> Self {
        let weights = entries.iter().flat_map(|(key, value)| [key.weight(), value.weight()]);
        Self::Built(Rc::new(Built { name, weight: weights.fold(ITEM_WEIGHT, usize::saturating_add), entries }))
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Json(entries, _) => entries.len(),
            Self::Built(built) => built.entries.len(),
        }
    }

    pub(crate) fn get(&self, key: &Val<'a>) -> Option<Val<'a>> {
        match (self, key) {
            (_, Val::Str(key)) => self.field(key),
            (Self::Json(..), _) => None,
            (Self::Built(built), _) => built.entries.iter().find(|(own, _)| own == key).map(|(_, value)| value.clone()),
        }
    }

    /// Under a schema, a property's name is escaped and a null one is absent.
    pub(crate) fn field(&self, name: &str) -> Option<Val<'a>> {
        match self {
            Self::Json(entries, schema @ SchemaType::Object(_)) => {
                let name = unescape(name);
                entries
                    .get(&*name)
                    .filter(|value| !value.is_null())
                    .map(|value| Val::shaped(value, schema.inner(&name)))
            }
            Self::Json(entries, schema) => entries.get(name).map(|value| Val::shaped(value, schema.inner(name))),
            Self::Built(built) => {
                built.entries.iter().find(|(key, _)| key.as_str() == Some(name)).map(|(_, value)| value.clone())
            }
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Val<'a>, Val<'a>)> {
        let (json, built) = match self {
            Self::Json(entries, schema) => (Some((*entries, *schema)), &[][..]),
            Self::Built(built) => (None, &built.entries[..]),
        };
        let json = json.into_iter().flat_map(|(entries, schema)| {
            entries.iter().map(move |(key, value)| (key.as_str().into(), Val::shaped(value, schema.inner(key))))
        });
        json.chain(built.iter().cloned())
    }

    pub(crate) fn object_name(&self) -> Option<&'a str> {
        if let Self::Built(built) = self { built.name } else { None }
    }

    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Json(entries, _) => ITEM_WEIGHT * (1 + entries.len()),
            Self::Built(built) => built.weight,
        }
    }
}

impl PartialEq for Map<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Json(own, _), Self::Json(others, _)) if own.keys().eq(others.keys()) => self.iter().eq(other.iter()),
            _ => self.len() == other.len() && self.iter().all(|(key, value)| other.get(&key) == Some(value)),
        }
    }
}
