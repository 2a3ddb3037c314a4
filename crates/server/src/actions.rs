//! The endpoints that do something other than store what they are sent.

use crate::pipeline::{Answer, Exchange};
use kadmit_admission::Request;
use kadmit_api::{Resource, Status};
use serde_json::Value;

/// Whether a POST to this resource is an action.
pub(crate) fn is_action(resource: &Resource) -> bool {
    !resource.subresource.is_empty() || resource.verbs == ["create"]
}

/// Takes over after the mutating chain. `Exchange::judge` runs the validating one.
pub(crate) fn perform(exchange: &Exchange, _request: &mut Request) -> Answer {
    Err(Status::internal(format_args!("kadmit does not model {}", exchange.served.resource.kind.name)))
}

/// Admits a connection to a pod. `options` has the fields of the endpoint's kind, such as `PodExecOptions`.
pub(crate) fn connect(exchange: &Exchange, _options: Value) -> Answer {
    Err(Status::internal(format_args!("kadmit does not model {}", exchange.served.resource.kind.name)))
}
