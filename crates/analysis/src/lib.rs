//! Questions about requests that one answer does not settle: who wrote which field, what caused a refusal, what depends
//! on order, and what a suite never tried. The answers are data; nothing here knows a format of output.

pub mod chain;
pub mod check;
pub mod coverage;
pub mod diagnosis;
pub mod diff;
pub mod draft;
pub mod explain;
pub mod fields;
pub mod impact;
pub mod interactions;
pub mod lint;
pub mod simulation;
pub mod story;
pub mod unknown;

mod replay;
