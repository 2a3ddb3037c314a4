//! Users' files, and what they ask for. [`read`] turns YAML and JSON into values that remember where they were written.
//! A [`Scenario`] starts a server, sends its steps and checks the answers. Nothing here knows a format of output.

pub mod format;
pub mod print;
pub mod read;
pub mod stable;

mod expect;
mod failure;
mod given;
mod objects;
mod overrides;
mod partial;
mod run;
mod save;
mod scenario;
mod server_spec;
mod snapshot;
mod start_error;
mod state;
mod static_manifests;
mod static_pod;
mod step;
mod step_result;
mod stubs;
mod target;
mod unknown_fields;
mod webhooks;

pub use expect::Expect;
pub use failure::Failure;
pub use given::{Started, provide};
pub use overrides::{Overrides, read_constraints};
pub use run::{RunOptions, ScenarioResult};
pub use save::{Readers, save, save_new, unwritable};
pub use scenario::{Scenario, missing_namespaces};
pub use server_spec::{ServerSpec, StartError};
pub use snapshot::{SnapshotRun, Snapshots};
pub use state::{Coverage, Description, State};
pub use static_pod::StaticPod;
pub use step::ScenarioStep;
pub use step_result::StepResult;
pub use stubs::{Stubs, review_request};
pub use target::Target;
pub use webhooks::{Webhooks, webhook_names};
