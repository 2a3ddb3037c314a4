//! The JSON that an expression is given. Admission shows objects as plain JSON, in which a time or a quantity is text.

use crate::Type;
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

/// What a JSON value can be.
#[allow(missing_docs)]
#[derive(Debug)]
pub enum JsonSchema {
    Any,
    /// Always this, as an object's `kind` is.
    Constant(Value),
    Bool,
    Int,
    String,
    List(Arc<JsonSchema>),
    Map(Arc<JsonSchema>),
    /// An open object may have other properties besides.
    Object {
        properties: BTreeMap<String, Property>,
        is_open: bool,
    },
}

/// One property of an object.
#[derive(Clone, Debug)]
pub struct Property {
    /// What it holds.
    pub schema: Arc<JsonSchema>,
    /// Whether an object may lack it.
    pub is_optional: bool,
}

impl JsonSchema {
    /// To a running expression, an object is a map.
    pub(super) fn runtime_type(&self) -> Type {
        match self {
            Self::Any | Self::Constant(_) => Type::Dyn,
            Self::Bool => Type::Bool,
            Self::Int => Type::Int,
            Self::String => Type::String,
            Self::List(item) => Type::list(item.runtime_type()),
            Self::Map(value) => Type::map(Type::String, value.runtime_type()),
            Self::Object { .. } => Type::map(Type::String, Type::Dyn),
        }
    }
}
