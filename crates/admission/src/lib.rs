//! The admission chain: what a [`Plugin`] is, what it sees of a [`Request`] and of the [`Cluster`], in what order
//! plugins run, and the [`Trace`] of what each did. This crate knows no plugin and no store.

pub mod expressions;
pub mod flags;

mod chain;
mod cluster;
mod compiled;
mod configuration;
mod journal;
mod matching;
mod plugin;
mod reason;
mod registration;
mod request;
mod startup_error;
mod static_manifests;
mod trace;
mod transport;

pub use chain::{Chain, Constraint, Link, Mutator, Undo};
pub use cluster::Cluster;
pub use compiled::Compiled;
pub use journal::{Journal, Record, Refusal, WebhookCall};
pub use matching::{LabelIndex, Labels, Match, Matcher};
pub use plugin::{Phase, Plugin, Verdict};
pub use reason::{Reason, Skip};
pub use registration::{About, InitError, Registration, Setup};
pub use request::{Operation, Request};
pub use startup_error::{StartupCause, StartupError};
pub use static_manifests::{STATIC_SUFFIX, is_static};
pub use trace::{Change, Entry, Outcome, Stage, Trace, diff};
pub use transport::{Call, Reply, Unreachable, WebhookTransport, http_error, webhook_url};
