//! The ValidatingAdmissionPolicy and MutatingAdmissionPolicy plugins. A policy says what holds or what to change; a
//! binding says for which requests, with which parameters and to what effect. Upstream runs policies in no fixed order.
//! Here they run by name, and a note says when that decides the answer.

mod library;
mod mutating;
mod mutation;
mod params;
mod refusals;
mod validating;
mod validation;

pub use mutating::MUTATING;
pub use validating::VALIDATING;
