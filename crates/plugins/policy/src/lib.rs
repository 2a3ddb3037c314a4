//! The ValidatingAdmissionPolicy and MutatingAdmissionPolicy plugins. A policy says what holds or what to change; a
//! binding says for which requests, with which parameters and to what effect. Upstream runs policies in no fixed order.
//! Here they run by name, and a note says when that decides the answer.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy`.

mod cache;
mod mutating;
mod mutation;
mod params;
mod policy;
mod refusals;
mod validating;
mod validation;

pub use mutating::MUTATING;
pub use validating::VALIDATING;
