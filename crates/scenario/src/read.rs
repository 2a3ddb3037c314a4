//! Reads YAML and JSON as kubectl does, and keeps track of where each value was written.

pub(crate) mod scalar;

mod document;
mod events;
mod json;
mod json_value;
mod manifests;
mod messages;
mod node;
mod parse;
mod paths;
mod place;
mod problem;
mod source;
mod yaml;

pub use document::{Document, Item};
pub(crate) use manifests::check_object;
pub use manifests::{Manifests, objects};
pub use node::Node;
pub use parse::{documents, only_document};
pub(crate) use paths::files_matching;
pub use paths::{files_in, snapshots_in};
pub use place::Place;
pub use problem::Problem;
pub use source::Source;
