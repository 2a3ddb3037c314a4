//! The roles and bindings that each release's server makes for itself, from a generated table.
//!
//! Upstream: `plugin/pkg/auth/authorizer/rbac/bootstrappolicy`.

use kadmit_api::Release;
use serde_json::Value;

/// One role or binding, in the server's form.
pub(crate) struct BootstrapObject {
    pub(crate) resource: &'static str,
    name: &'static str,
    json: &'static str,
}

impl BootstrapObject {
    pub(crate) fn parse(&self) -> Value {
        serde_json::from_str(self.json).expect("the table holds JSON")
    }
}

pub(crate) fn all(release: Release) -> impl Iterator<Item = BootstrapObject> {
    let release = release.to_string();
    include_str!("../../data/roles.tsv").lines().filter_map(move |line| {
        let mut cells = line.splitn(5, '\t');
        let releases = cells.next()?;
        if releases != "all" && !releases.contains(&release) {
            return None;
        }
        let resource = cells.next()?;
        let _namespace = cells.next()?;
        Some(BootstrapObject { resource, name: cells.next()?, json: cells.next()? })
    })
}

/// A ClusterRole as the release has it, whatever has become of the stored one.
pub(super) fn cluster_role(name: &str, release: Release) -> Value {
    let role = all(release).find(|object| object.resource == "clusterroles" && object.name == name);
    role.map(|role| role.parse()).unwrap_or_default()
}
