//! A real cluster: [`dump`] reads its state, and [`ServiceProxy`] asks its webhooks. Both go through the user's own
//! kubectl, so every kubeconfig and credential plugin works as it does there. Nothing here writes to the cluster.

mod api;
mod discovery;
mod dump;
mod flags;
mod kubectl;
mod listing;
mod redact;
mod webhooks;

pub use dump::{Dump, Scope, dump};
pub use kubectl::{Connection, Purpose};
pub use redact::Repeats;
pub use webhooks::ServiceProxy;
