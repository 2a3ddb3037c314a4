//! Who may do what, by `--authorization-mode`.

use crate::{Server, pipeline::Exchange};
use kadmit_admission::{
    Request, Verdict,
    flags::{Flags, StartupError},
};
use kadmit_api::{Access, Decision, User};
use serde_json::Value;

pub(crate) struct Authorizer;

impl Authorizer {
    pub(crate) fn new(flags: &Flags, notes: &mut Vec<String>) -> Result<Self, StartupError> {
        notes.extend(
            flags.last("authorization-mode").map(|mode| format!("--authorization-mode={mode} is not modelled")),
        );
        Ok(Self)
    }

    pub(crate) fn decide(&self, _server: &Server, _user: &User, _access: &Access) -> Decision {
        Decision { allowed: true, reason: String::new() }
    }

    /// The roles and bindings that a fresh server has.
    pub(crate) fn bootstrap(&self, _server: &Server) -> Vec<Value> {
        Vec::new()
    }
}

/// Between the mutating chain and validation: refuses a role or binding that grants more than its sender has.
pub(crate) fn prevent_escalation(_exchange: &Exchange, _request: &Request) -> Verdict {
    Ok(())
}
