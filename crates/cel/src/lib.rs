//! Kubernetes' dialect of the Common Expression Language. An [`Environment`] declares variables and checks an
//! expression once, into a [`Program`]; that then runs against borrowed JSON, within the server's cost limit. Errors of
//! both steps are in the server's words. [`Assertion`] is the short way, for scenarios.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel`.

mod check;
mod estimate;
mod eval;
mod evidence;
mod inspect;
mod library;
mod pattern;
mod program;
mod schema;
mod syntax;
mod tree;
mod types;
mod value;

pub use estimate::Extent;
pub use evidence::Evidence;
pub use inspect::{Inspection, Inspector, JsonSchema, NodeId, Observation, ObservationKind, Property};
pub use library::{Authorizer, Inquiry, formats};
pub use pattern::Pattern;
pub use program::{Activation, Assertion, CompileError, Environment, Evaluation, Program};
pub use schema::{ListKind, SchemaType, is_identifier, spellings};
pub use types::Type;
pub use value::{Error, EvalResult, Val};
