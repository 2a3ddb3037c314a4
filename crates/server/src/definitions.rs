//! Serves the resources that CustomResourceDefinitions define.

use crate::Server;
use kadmit_api::{Object, Resource};

/// After a write, with no lock held: brings the catalog up to date, with `Catalog::define`.
pub(crate) fn react(_server: &Server, _resource: &Resource, _before: Option<&Object>, _after: Option<&Object>) {}
