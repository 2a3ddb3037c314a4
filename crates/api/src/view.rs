//! Typed, borrowing views of JSON objects.
//!
//! A reading view (`Pod`) has a method for each field. An absent field reads as Go's zero value; an optional scalar is
//! an `Option`, and an optional struct is a view whose `present()` tells. An editing view (`PodMut`) has the same
//! methods: each gives a [`Slot`], or the next view for a struct that is always there. Slots keep the object in the
//! form
//! that the server would print.

mod collections;
pub(crate) mod key;
mod slot;

pub use collections::{List, Map};
pub use slot::{Entries, Slot};

use crate::Quantity;
use serde_json::Value;

static NULL: Value = Value::Null;

/// A type that can be read from JSON in the server's form.
pub trait View<'a>: Copy {
    /// Reads it. JSON of another type reads as the zero value.
    fn of(value: &'a Value) -> Self;
}

/// An editing view.
pub trait Editor<'a> {
    /// Edits that JSON, which becomes an object if it is not one.
    fn of(value: &'a mut Value) -> Self;
}

/// A view of a whole object.
pub trait Stored {
    /// The resource with its group, such as `deployments.apps`.
    const RESOURCE: &'static str;
}

/// A port, or an amount that may be a percentage.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOrString<'a> {
    Int(i64),
    String(&'a str),
}

/// The metadata of an object of any kind.
#[inline]
pub fn metadata(object: &Value) -> views::meta_v1::ObjectMeta<'_> {
    read(object, "metadata")
}

/// Edits the metadata of an object of any kind.
pub fn metadata_mut(object: &mut Value) -> views::meta_v1::ObjectMetaMut<'_> {
    Slot::new(object, "metadata", false, true).edit()
}

/// The `kind` of any object.
pub fn kind(object: &Value) -> &str {
    read(object, "kind")
}

/// The `apiVersion` of any object.
pub fn api_version(object: &Value) -> &str {
    read(object, "apiVersion")
}

/// Reads one field.
#[inline]
pub fn read<'a, T: View<'a>>(parent: &'a Value, key: &str) -> T {
    T::of(get(parent, key).unwrap_or(&NULL))
}

/// As `Value::get`, but quicker.
#[inline]
pub fn get<'a>(parent: &'a Value, key: &str) -> Option<&'a Value> {
    key::get(parent.as_object()?, key)
}

/// As `Value::get_mut`, but quicker.
#[inline]
pub fn get_mut<'a>(parent: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    key::get_mut(parent.as_object_mut()?, key)
}

macro_rules! scalars {
    ($($type:ty: $read:expr;)*) => {$(
        impl<'a> View<'a> for $type {
            #[inline]
            fn of(value: &'a Value) -> Self {
                $read(value).unwrap_or_default()
            }
        }
    )*};
}

scalars! {
    &'a str: Value::as_str;
    bool: Value::as_bool;
    i64: Value::as_i64;
    f64: Value::as_f64;
    Quantity: |value: &Value| value.as_str().and_then(|text| text.parse::<Quantity>().ok());
}

impl<'a> View<'a> for &'a Value {
    fn of(value: &'a Value) -> Self {
        value
    }
}

impl<'a> View<'a> for IntOrString<'a> {
    fn of(value: &'a Value) -> Self {
        value.as_str().map_or_else(|| Self::Int(i64::of(value)), Self::String)
    }
}

impl<'a, T: View<'a>> View<'a> for Option<T> {
    fn of(value: &'a Value) -> Self {
        if value.is_null() { None } else { Some(T::of(value)) }
    }
}

macro_rules! views {
    ($reader:ident, $editor:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $reader<'a>(&'a serde_json::Value);

        pub struct $editor<'a>(&'a mut serde_json::Value);

        impl<'a> v::View<'a> for $reader<'a> {
            #[inline]
            fn of(value: &'a serde_json::Value) -> Self {
                Self(value)
            }
        }

        impl<'a> v::Editor<'a> for $editor<'a> {
            #[inline]
            fn of(value: &'a mut serde_json::Value) -> Self {
                Self(value)
            }
        }

        impl<'a> $reader<'a> {
            /// The JSON behind the view: null for an absent struct.
            #[inline]
            pub fn json(self) -> &'a serde_json::Value {
                self.0
            }

            /// The view, unless the struct is absent.
            #[inline]
            pub fn present(self) -> Option<Self> {
                if self.0.is_null() { None } else { Some(self) }
            }
        }

        impl $editor<'_> {
            /// The JSON behind the view.
            #[inline]
            pub fn json(&mut self) -> &mut serde_json::Value {
                self.0
            }

            /// Reads what is being edited.
            #[inline]
            pub fn view(&self) -> $reader<'_> {
                $reader(self.0)
            }
        }
    };
}

macro_rules! kind {
    ($reader:ident, $editor:ident, $resource:literal) => {
        impl v::Stored for $reader<'_> {
            const RESOURCE: &'static str = $resource;
        }

        impl v::Stored for $editor<'_> {
            const RESOURCE: &'static str = $resource;
        }
    };
}

/// The views, in a module for each group and version, such as `core_v1`. Methods are the JSON names in snake case,
/// with `_` after a keyword (`type_`).
#[allow(missing_docs, clippy::all)]
pub mod views {
    include!(concat!(env!("OUT_DIR"), "/views.rs"));
}
