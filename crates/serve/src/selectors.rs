//! The `labelSelector` and `fieldSelector` of a query.

mod fields;
mod labels;

pub use fields::FieldSelector;
pub use labels::LabelSelector;
