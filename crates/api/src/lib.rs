//! Kubernetes as data. An object is a `serde_json::Value` in the form that the server would print: [`decode`] puts it
//! in that form, and the typed [`views`] read and edit it. What differs between releases is looked up in [`Features`]
//! and in the generated tables of [`schema`] and [`Resource`].

pub mod decode;
pub mod field;
pub mod field_selector;
pub mod go;
pub mod go_json;
pub mod label_selector;
pub mod names;
pub mod pod;
pub mod schema;
pub mod selector;
pub mod view;

mod features;
mod grounds;
mod quantity;
mod release;
mod resource;
mod status;
mod time;
mod user;

pub use features::{Change, Features, Gate, GateError};
pub use grounds::{Grounds, ObjectRef, RefusalKind};
pub use quantity::{Format, Quantity, QuantityError};
pub use release::{Release, Releases};
pub use resource::{BuiltIn, Kind, Resource, intern, intern_all, storage_key};
pub use status::{Details, Status, StatusCause};
pub use time::Time;
pub use user::{Access, Decision, User};
pub use view::{Editor, View, views};

/// An object, or any JSON, that is shared and not changed in place.
pub type Object = std::sync::Arc<serde_json::Value>;
