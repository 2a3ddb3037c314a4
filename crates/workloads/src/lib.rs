//! Models of the programs that turn a workload into running pods: kube-controller-manager's workload controllers and
//! garbage collector, the scheduler and the kubelet. Each is a client. It reads as an informer does, and sends the
//! requests that its original sends, as the same user and field manager, through `Server::handle`.
//!
//! [`Controllers`] follows a server's changes, and [`Controllers::roll_out`] says how far one workload came.

mod assumed;
mod client;
mod conditions;
mod controllers;
mod informer;
mod journal;
mod key;
mod manager;
mod next_pod;
mod node;
mod options;
mod rollout;
mod template;

pub use journal::Attempt;
pub use key::is_workload;
pub use manager::Controllers;
pub use next_pod::{try_next_pod, wants_no_pods};
pub use options::{Audit, Options, PodLifecycle};
pub use rollout::Rollout;
