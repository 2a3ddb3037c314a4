//! What is known of one part of an expression.

use super::JsonSchema;
use crate::Type;
use serde_json::Value;
use std::{collections::BTreeSet, sync::Arc};

/// A value that could come from more places than this is taken to be unknown.
const MAX_PLACES: usize = 32;

/// Paths of fields, in which `[*]` stands for an item or for a key that is computed.
pub(super) type Paths = BTreeSet<String>;

/// Something that a part of an expression does with a field.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Observation {
    /// The part.
    pub node: NodeId,
    /// The field, such as `object.spec.containers[*].image`.
    pub path: String,
    /// What it does.
    pub kind: ObservationKind,
}

/// One part of one expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId {
    /// The caller's number for the expression.
    pub expression: usize,
    pub(super) id: u64,
}

/// What an expression does with a field.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ObservationKind {
    /// It reads or tests a field that the kind has, and cannot fail by that.
    Reads,
    /// It reads a field that an object may lack, and has not made sure that it is there.
    ReadsUnguarded,
    /// It reads a field of a variable that is null. The path is the variable's.
    ReadsNull,
    /// It reads a field that the kind does not have. These are the ones that it has there.
    ReadsUndefined(Vec<String>),
    /// It tests, with `has()` or `.?`, for a field that the kind does not have.
    TestsUndefined(Vec<String>),
}

/// What is known of a value.
#[derive(Clone, Default)]
pub(super) enum Known {
    #[default]
    Unknown,
    Constant(Value),
    /// It is what the JSON holds at one of these places.
    At(Vec<Place>),
    /// A list that the expression made. Each item has the fields in `present`, since a filter saw to that.
    List {
        item: Box<Known>,
        present: Paths,
    },
    /// An optional, with what it holds if it is not certain to be empty.
    Optional(Option<Box<Known>>),
    /// A policy's `variables`.
    Variables,
}

#[derive(Clone)]
pub(super) struct Place {
    pub(super) path: String,
    pub(super) schema: Arc<JsonSchema>,
}

#[derive(Clone, Default)]
pub(super) struct Summary {
    pub(super) value: Known,
    /// The fields that are certain to be there if its value is true, or an optional that holds something.
    pub(super) if_true: Paths,
    pub(super) if_false: Paths,
    pub(super) observations: BTreeSet<Observation>,
    /// The type that each node has when it runs, by the expression's number and the node's id.
    pub(super) types: Vec<(usize, u64, Type)>,
}

impl Summary {
    pub(super) fn of(value: Known) -> Self {
        Self { value, ..Self::default() }
    }

    /// Of something that runs all of these parts.
    pub(super) fn from_parts(value: Known, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut summary = Self::of(value);
        for part in parts {
            summary.observations.extend(part.observations);
            summary.types.extend(part.types);
        }
        // A variable that is used twice reports twice.
        summary.types.sort_by_key(|(expression, id, _)| (*expression, *id));
        summary.types.dedup();
        summary
    }

    pub(super) fn present_if(&self, value: bool) -> &Paths {
        if value { &self.if_true } else { &self.if_false }
    }

    /// Takes into account that it runs only where these fields are there.
    pub(super) fn assume(&mut self, present: &Paths) {
        for mut observation in std::mem::take(&mut self.observations) {
            if observation.kind == ObservationKind::ReadsUnguarded && present.contains(&observation.path) {
                observation.kind = ObservationKind::Reads;
            }
            self.observations.insert(observation);
        }
    }

    /// `value.key` or `value[key]`. A key of none is one that is computed, or a list's index.
    pub(super) fn read(mut self, node: NodeId, key: Option<&str>) -> Self {
        if let Known::Optional(_) = self.value {
            return self.read_optional(node, key);
        }
        let step = self.value.step(key);
        let mut observe = |path: String, kind| self.observations.insert(Observation { node, path, kind });
        let value = match step {
            Lookup::Found(places) => {
                for Found { place, is_optional } in &places {
                    let kind = if *is_optional { ObservationKind::ReadsUnguarded } else { ObservationKind::Reads };
                    observe(place.path.clone(), kind);
                }
                Known::at(places.into_iter().map(|found| found.place).collect())
            }
            Lookup::Undefined { path, known } => {
                observe(path, ObservationKind::ReadsUndefined(known));
                Known::Unknown
            }
            Lookup::OfNull(path) => {
                observe(path, ObservationKind::ReadsNull);
                Known::Unknown
            }
            Lookup::Other(value) => value,
        };
        Self::from_parts(value, [self])
    }

    /// `value.?key`, which is also what `has()` asks about.
    pub(super) fn read_optional(mut self, node: NodeId, key: Option<&str>) -> Self {
        let container = match std::mem::take(&mut self.value) {
            Known::Optional(None) => return Self::from_parts(Known::Optional(None), [self]),
            Known::Optional(Some(held)) => *held,
            plain => plain,
        };
        let held = match container.step(key) {
            Lookup::Found(places) => {
                for Found { place, .. } in &places {
                    self.observations.insert(Observation {
                        node,
                        path: place.path.clone(),
                        kind: ObservationKind::Reads,
                    });
                    self.if_true.insert(place.path.clone());
                }
                Some(Known::at(places.into_iter().map(|found| found.place).collect()).into())
            }
            Lookup::Undefined { path, known } => {
                self.observations.insert(Observation { node, path, kind: ObservationKind::TestsUndefined(known) });
                None
            }
            Lookup::OfNull(_) => None,
            Lookup::Other(value) => Some(value.into()),
        };
        Self { value: Known::Optional(held), if_false: Paths::new(), ..self }
    }
}

/// Where a key leads.
enum Lookup {
    Found(Vec<Found>),
    Undefined { path: String, known: Vec<String> },
    OfNull(String),
    Other(Known),
}

struct Found {
    place: Place,
    is_optional: bool,
}

impl Known {
    pub(super) fn at(places: Vec<Place>) -> Self {
        if places.is_empty() || places.len() > MAX_PLACES { Self::Unknown } else { Self::At(places) }
    }

    pub(super) fn constant(&self) -> Option<&Value> {
        match self {
            Self::Constant(value) => Some(value),
            Self::At(places) => match &places[..] {
                [only] => only.constant(),
                _ => None,
            },
            _ => None,
        }
    }

    /// A value that is this one or the other. An empty list, or `{}`, is only ever a stand-in for the other.
    pub(super) fn or(self, other: Self) -> Self {
        let is_stand_in = |known: &Self| known.constant().is_some_and(|it| it.as_array().is_some_and(Vec::is_empty));
        match (self, other) {
            (known, stand_in) | (stand_in, known) if is_stand_in(&stand_in) => known,
            (Self::At(mut places), Self::At(others)) => {
                places.extend(others);
                places.sort_by(|one, other| one.path.cmp(&other.path));
                places.dedup_by(|one, other| one.path == other.path);
                Self::at(places)
            }
            (one @ Self::List { .. }, other) | (other, one @ Self::List { .. }) => one.concatenate(other),
            _ => Self::Unknown,
        }
    }

    /// A list with the items of both.
    pub(super) fn concatenate(self, other: Self) -> Self {
        if other.constant().is_some_and(|list| list.as_array().is_some_and(Vec::is_empty)) {
            return self;
        }
        let (Some((item, mut present)), Some((other_item, more))) = (self.items(), other.items()) else {
            return Self::Unknown;
        };
        present.extend(more);
        Self::List { item: item.or(other_item).into(), present }
    }

    /// What each item is, and the fields that each has, if this is known to be a list.
    pub(super) fn items(&self) -> Option<(Self, Paths)> {
        match self {
            Self::List { item, present } => Some(((**item).clone(), present.clone())),
            Self::At(places) => {
                let mut items = Vec::new();
                for place in places {
                    let JsonSchema::List(item) = &*place.schema else { return None };
                    items.push(place.inside(None, item));
                }
                Some((Self::at(items), Paths::new()))
            }
            _ => None,
        }
    }

    /// The paths of the entries under that key, if this is an object or a map.
    pub(super) fn entry_paths(&self, key: Option<&str>) -> Paths {
        match self.step(key) {
            Lookup::Found(found) if self.items().is_none() => found.into_iter().map(|it| it.place.path).collect(),
            _ => Paths::new(),
        }
    }

    pub(super) fn runtime_type(&self) -> Option<Type> {
        let Self::At(places) = self else { return None };
        let of = places[0].schema.runtime_type();
        if of != Type::Dyn && places.iter().all(|place| place.schema.runtime_type() == of) { Some(of) } else { None }
    }

    fn step(&self, key: Option<&str>) -> Lookup {
        let places = match self {
            Self::At(places) => places,
            Self::List { item, .. } => return Lookup::Other((**item).clone()),
            _ => return Lookup::Other(Self::Unknown),
        };
        let mut found = Vec::new();
        let mut failure = None;
        for place in places {
            match (&*place.schema, key) {
                (JsonSchema::Constant(Value::Null), _) => failure = Some(Lookup::OfNull(place.path.clone())),
                (JsonSchema::List(item), None) => {
                    found.push(Found { place: place.inside(None, item), is_optional: false })
                }
                (JsonSchema::Map(value), _) => found.push(Found { place: place.inside(key, value), is_optional: true }),
                (JsonSchema::Object { properties, is_open }, Some(name)) => match properties.get(name) {
                    Some(it) => found.push(Found { place: place.inside(key, &it.schema), is_optional: it.is_optional }),
                    None if *is_open => return Lookup::Other(Self::Unknown),
                    None => {
                        let path = format!("{}.{name}", place.path);
                        failure = Some(Lookup::Undefined { path, known: properties.keys().cloned().collect() });
                    }
                },
                _ => return Lookup::Other(Self::Unknown),
            }
        }
        match failure {
            Some(failure) if found.is_empty() => failure,
            _ => Lookup::Found(found),
        }
    }
}

impl Place {
    fn constant(&self) -> Option<&Value> {
        if let JsonSchema::Constant(value) = &*self.schema { Some(value) } else { None }
    }

    fn inside(&self, key: Option<&str>, schema: &Arc<JsonSchema>) -> Self {
        let path = match key {
            None => format!("{}[*]", self.path),
            Some(key) if key.chars().all(|letter| letter.is_ascii_alphanumeric()) => format!("{}.{key}", self.path),
            Some(key) => format!("{}['{key}']", self.path),
        };
        Self { path, schema: schema.clone() }
    }
}
