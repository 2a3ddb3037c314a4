//! The two plugins that call admission webhooks. They decide who is called, in what order and with what, and what each
//! answer means; a `WebhookTransport` carries the calls.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook`.

mod answer;
mod configuration;
mod conversion;
mod decoding;
mod mutating;
mod patch;
mod validating;
mod webhook;

pub use mutating::MUTATING;
pub use validating::VALIDATING;
