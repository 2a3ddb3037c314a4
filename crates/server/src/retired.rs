//! Hints about names that Kubernetes once had.

use kadmit_api::Release;

/// When a plugin that `release` lacks went or came, and what replaced it.
pub fn plugin(_name: &str, _release: Release) -> Option<String> {
    None
}

/// When a version of a kind, or of a resource, that `release` does not serve went, and what replaced it.
pub fn api(_api_version: &str, _kind: &str, _release: Release) -> Option<String> {
    None
}
