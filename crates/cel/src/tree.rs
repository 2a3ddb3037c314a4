//! A checked expression, in the form that runs.

use crate::{Pattern, library::Function};
use serde_json::Value;

#[derive(Debug)]
pub(crate) enum Node {
    /// A literal that JSON can hold, lists and maps of such included.
    Json(Value),
    Uint(u64),
    Bytes(Vec<u8>),
    Type(&'static str),
    Pattern(Box<Pattern>),
    /// Any other constant. The server computes these beforehand, so they cost nothing.
    Constant(Box<Node>),
    Variable(String),
    /// A comprehension's variable, counted from the outermost.
    Local(usize),
    /// A field or an index.
    Access(Box<[Node; 2]>, Access),
    /// `||` for true and `&&` for false: the value that decides.
    Logic(Box<[Node; 2]>, bool),
    Conditional(Box<[Node; 3]>),
    Call(Box<Call>),
    /// `or`, or `orValue` if it unwraps.
    Or {
        sides: Box<[Node; 2]>,
        unwraps: bool,
    },
    /// `optFlatMap`, or `optMap` if it wraps.
    OptionalMap {
        parts: Box<[Node; 2]>,
        wraps: bool,
    },
    List(Vec<Item>),
    /// A map, or an object of that name.
    Map(Option<String>, Vec<(Node, Item)>),
    Comprehension(Box<Comprehension>),
}

impl Node {
    pub(crate) const INVALID: Self = Self::Json(Value::Null);

    pub(crate) fn is_constant(&self) -> bool {
        matches!(self, Self::Json(_) | Self::Uint(_) | Self::Bytes(_) | Self::Pattern(_) | Self::Constant(_))
    }

    /// Whether it is a path from a variable, which the server follows in one go.
    pub(crate) fn is_path(&self) -> bool {
        matches!(self, Self::Variable(_) | Self::Local(_) | Self::Access(_, Access::Required | Access::Optional))
    }
}

/// What becomes of a missing key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    Required,
    /// `.?field` and `[?index]`.
    Optional,
    /// `has()`.
    Test,
}

#[derive(Debug)]
pub(crate) struct Call {
    /// Those that the types allow. They share a name.
    pub(crate) candidates: Vec<&'static Function>,
    /// With the receiver first.
    pub(crate) arguments: Vec<Node>,
    /// Whether the types allow one signature alone, without which the server charges a flat cost.
    pub(crate) is_resolved: bool,
    /// Whether it is `in` over constant scalars, which the server looks up for nothing.
    pub(crate) is_free: bool,
}

/// A value in a literal. An optional one, written with `?`, is left out if it is empty.
#[derive(Debug)]
pub(crate) struct Item {
    pub(crate) value: Node,
    pub(crate) is_optional: bool,
}

#[derive(Debug)]
pub(crate) struct Comprehension {
    pub(crate) range: Node,
    /// Whether it binds an index or key as well as a value.
    pub(crate) binds_pairs: bool,
    pub(crate) filter: Option<Node>,
    pub(crate) body: Node,
    pub(crate) fold: Fold,
}

/// What a comprehension makes of its body's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fold {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntries,
}
