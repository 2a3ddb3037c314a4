//! The two plugins that call admission webhooks. They decide who is called, in what order and with what, and what each
//! answer means; a `WebhookTransport` carries the calls.

mod account;
mod answer;
mod mutating;
mod validating;
mod webhook;

pub use mutating::MUTATING;
pub use validating::VALIDATING;
