//! GET of one object, or of its Scale.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/get.go`.

use super::scope::{Answer, RequestScope};
use kadmit_api::Status;

impl RequestScope<'_> {
    pub(super) fn get(&self) -> Answer {
        let shown = self.as_served(&self.existing()?)?;
        if self.is_scale()
            && let Some(path) = self.parent.strategy().missing_replicas(&shown)
        {
            return Err(Status::internal(format!("the spec replicas field \"{path}\" does not exist")));
        }
        Ok((200, shown))
    }
}
