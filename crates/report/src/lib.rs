//! Renders results for people and for programs. It does not know how they were made. Whatever came from a user's file
//! goes through the escaping of its format, so that it stays text. A finished report is an [`Output`], which becomes
//! text only by way of [`Output::render`], where the values of Secrets are hidden.

pub mod chain;
pub mod check;
pub mod diff;
pub mod draft;
pub mod explain;
pub mod html;
pub mod impact;
pub mod interactions;
pub mod lint;
pub mod run;
pub mod serve;
pub mod terminal;
pub mod trace;

mod junit;
mod markup;
mod output;
mod sarif;
mod unknown;

pub use output::Output;

/// The mark of a reordered chain, in every format for people.
const WHAT_IF: &str = "what-if: no real server runs its plugins in this order";
