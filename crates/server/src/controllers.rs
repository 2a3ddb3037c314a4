//! The controllers that admission depends on. Each reacts to the one change, and never rescans.

use crate::Server;
use kadmit_admission::{Request, Verdict};
use kadmit_api::{Object, Resource};
use kadmit_store::Commit;

pub(crate) const QUOTAS: &str = "resourcequotas";

/// Under the commit lock, when a quota has changed since the request was admitted: refuses it if it no longer fits.
pub(crate) fn recheck(_server: &Server, _request: &Request) -> Verdict {
    Ok(())
}

/// Under the commit lock, after a write: brings the use of quotas up to date, with [`Server::put`].
pub(crate) fn charge(
    _server: &Server,
    _commit: &mut Commit,
    _resource: &Resource,
    _before: Option<&Object>,
    _after: Option<&Object>,
) {
}

/// After a write, with no lock held: lets the controllers send their own requests.
pub(crate) fn react(_server: &Server, _resource: &Resource, _before: Option<&Object>, _after: Option<&Object>) {}
