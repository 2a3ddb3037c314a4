//! What each kind does for itself, apart from admission: its defaults, what the server sets or drops before storing it,
//! its validation and its warnings. A kind is a module with a [`Strategy`]; [`prepare`] and [`validate`] add what all
//! kinds share.

pub mod custom;

mod check;
mod conditions;
mod cron;
mod declarative;
mod diff;
mod embedded_json;
mod formats;
mod ip;
mod kinds;
mod lifecycle;
mod match_conditions;
mod metadata;
mod node_labels;
mod pem;
mod pod;
mod resources;
mod rules;
mod selectors;
mod strategy;
mod unvalidated;
mod workload;

pub use kinds::strategy_of;
pub use lifecycle::{errors_of, prepare, validate};
pub use strategy::{Context, DEFAULT_SERVICE_RANGE, EndpointOptions, Objects, Settings, Strategy};
