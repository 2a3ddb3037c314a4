//! Users' files, and what they ask for. [`read`] turns YAML and JSON into values that remember where they were written;
//! a [`Scenario`] starts a server, sends its steps and judges the answers. Nothing here knows a format of output.

pub mod format;
pub mod print;
pub mod read;
pub mod stable;

mod expect;
mod partial;
mod run;
mod save;
mod scenario;
mod setup;
mod snapshot;
mod state;
mod static_pod;
mod step;
mod stubs;
mod unknown_fields;

pub use expect::{Expect, Failure};
pub use run::{Outcome, RunOptions, StepResult};
pub use save::{Readers, save, save_new};
pub use scenario::{Scenario, Started, provide};
pub use setup::{Overrides, ServerSpec, read_constraints};
pub use snapshot::{Recording, Snapshots};
pub use state::State;
pub use static_pod::StaticPod;
pub use step::{Step, Target};
pub use stubs::{Stubs, Webhooks, webhook_names};
