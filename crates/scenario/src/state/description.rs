//! What a dump says about itself, under the key `kadmit` of its List. It tells "the cluster has none" from
//! "not dumped".

use crate::read::{Node, Problem};
use kadmit_api::{ObjectRef, Release};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The cluster that a dump is of, and how much of it the dump holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Description {
    /// [`Self::FORMAT`].
    pub format: u32,
    /// The kubectl context that it was read through.
    pub context: String,
    /// As the server gives it, such as `v1.34.3-eks-1`.
    pub kubernetes_version: String,
    /// Those of kube-apiserver's flags that bear on admission.
    pub flags: Vec<String>,
    /// Where they were found: `static pod`, `flagz`, `metrics` or `discovery`.
    pub flags_from: String,
    /// The path on the cluster's node of an admission configuration, which no client can read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admission_config_file: Option<String>,
    /// Every resource that the cluster can list, with its group.
    pub resources: BTreeMap<String, Coverage>,
    /// The resources that the user was not allowed to read wherever they were asked for.
    pub forbidden: BTreeSet<String>,
    /// The objects, other than Secrets, from which a Secret's value was removed, as `KIND/NAMESPACE/NAME`.
    pub redacted: BTreeSet<String>,
}

/// Where a resource was read: the names of namespaces, or `*` for the whole cluster. For Namespaces, it has their
/// own names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage(pub BTreeSet<String>);

impl Coverage {
    /// The whole cluster.
    pub fn all() -> Self {
        Self(["*".to_owned()].into())
    }

    /// Whether it has that namespace. An empty name stands for the whole cluster.
    pub fn has(&self, namespace: &str) -> bool {
        self.0.contains("*") || self.0.contains(namespace)
    }
}

impl Description {
    /// The version of this format.
    pub const FORMAT: u32 = 1;
    /// What a dump has in the place of a Secret's value. It is valid base64, and may stand in a name or a label too.
    pub const STAND_IN: &str = "redacted";

    /// Reads the head of a List.
    pub(super) fn read(head: &Node) -> Result<Option<Self>, Problem> {
        let Some(written) = head.value.get("kadmit") else { return Ok(None) };
        let place = head.place.key("kadmit");
        if written["format"].as_u64() > Some(Self::FORMAT.into()) {
            return Err(place.problem("a later version of kadmit wrote this dump").hint("upgrade kadmit"));
        }
        let damaged =
            |why| place.problem(format!("the dump's description is damaged: {why}")).hint("take the dump again");
        Self::deserialize(written).map(Some).map_err(damaged)
    }

    /// Adds another dump of the same cluster, such as that of a second namespace.
    pub(super) fn merge(&mut self, other: Self) -> Result<(), String> {
        if other.context != self.context {
            return Err(format!(
                "this dump is of the context {:?}, and the one before of {:?}",
                other.context, self.context
            ));
        }
        for (resource, coverage) in other.resources {
            self.resources.entry(resource).or_default().0.extend(coverage.0);
        }
        self.forbidden.extend(other.forbidden);
        self.redacted.extend(other.redacted);
        Ok(())
    }

    /// The cluster's release or, if kadmit does not have that, the nearest as an error.
    pub fn release(&self) -> Result<Release, Release> {
        self.kubernetes_version.parse().map_err(|_| {
            let minor = self.kubernetes_version.split('.').nth(1).and_then(|minor| minor.parse().ok());
            let distance = |release: &Release| release.minor().abs_diff(minor.unwrap_or(u32::MAX));
            Release::all().rev().min_by_key(distance).unwrap_or_default()
        })
    }

    /// Whether the dump has all the objects of a resource in a namespace. It does if the cluster has no such resource.
    pub fn covers(&self, resource: &str, namespace: &str) -> bool {
        self.resources.get(resource).is_none_or(|coverage| coverage.has(namespace))
    }

    /// How [`Self::redacted`] names an object.
    pub fn key(object: &ObjectRef) -> String {
        format!("{}/{}/{}", object.kind, object.namespace, object.name)
    }
}
