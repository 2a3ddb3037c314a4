//! The table of built-in kinds.

use crate::{Context, Strategy};
use kadmit_api::{Resource, field::Errors};
use serde_json::Value;

/// The strategy of a built-in resource or subresource.
pub fn strategy_of(_resource: &Resource) -> &'static dyn Strategy {
    &Unmodelled
}

/// A served kind whose own rules kadmit does not have.
struct Unmodelled;

impl Strategy for Unmodelled {
    fn validate(&self, _: &Value, _: Option<&Value>, context: &Context, _: &mut Errors) {
        (context.note)(format!(
            "the defaults and validation of {} are not modelled",
            context.resource.kind.qualified()
        ));
    }
}
