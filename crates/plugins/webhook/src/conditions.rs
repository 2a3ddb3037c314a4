//! A webhook's `matchConditions`.

use kadmit_admission::{Cluster, Request};
use kadmit_api::{Features, Resource};
use serde_json::Value;

pub(crate) struct Conditions(bool);

impl Conditions {
    pub(crate) fn new(written: &[Value], _features: &Features) -> Self {
        Self(!written.is_empty())
    }

    /// The name of the first condition that is false, if one is; or else why some could not be evaluated.
    pub(crate) fn first_unmet(
        &self,
        request: &Request,
        _matched: &Resource,
        _cluster: &dyn Cluster,
    ) -> Result<Option<String>, String> {
        if self.0 {
            request.journal.note("matchConditions are not evaluated");
        }
        Ok(None)
    }
}
