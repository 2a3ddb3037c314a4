//! The little that the store must know of an object in order to keep it unread.

use kadmit_api::Resource;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Skim<'a> {
    pub(super) api_version: Option<&'a str>,
    pub(super) kind: Option<&'a str>,
    pub(super) metadata: Metadata<'a>,
    #[serde(default)]
    spec: Spec<'a>,
}

#[derive(Deserialize)]
pub(super) struct Metadata<'a> {
    pub(super) name: &'a str,
    #[serde(default)]
    pub(super) namespace: &'a str,
    uid: &'a str,
    #[serde(rename = "resourceVersion")]
    resource_version: &'a str,
    #[serde(default, borrow, rename = "ownerReferences")]
    owners: Vec<Owner<'a>>,
}

#[derive(Deserialize, Serialize)]
struct Owner<'a> {
    name: &'a str,
    controller: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    node_name: &'a str,
    #[serde(borrow)]
    volumes: Vec<Volume<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Volume<'a> {
    name: &'a str,
    persistent_volume_claim: Option<Value>,
    ephemeral: Option<IgnoredAny>,
}

impl<'a> Skim<'a> {
    /// None unless a server has stored the object.
    pub(super) fn of(json: &'a str) -> Option<Self> {
        let skim: Self = serde_json::from_str(json).ok()?;
        let Metadata { name, uid, resource_version, .. } = skim.metadata;
        if name.is_empty() || uid.is_empty() || resource_version.is_empty() { None } else { Some(skim) }
    }

    /// A Service is found by its addresses and ports, which are not skimmed.
    pub(super) fn has_all_indexed(&self, resource: &Resource) -> bool {
        resource.qualified != "services"
    }

    /// The part of the object that its index terms come from.
    pub(super) fn indexed(&self) -> Value {
        let claims =
            self.spec.volumes.iter().filter(|it| it.persistent_volume_claim.is_some() || it.ephemeral.is_some());
        let volume = |volume: &Volume| {
            let claim = &volume.persistent_volume_claim;
            json!({"name": volume.name, "persistentVolumeClaim": claim, "ephemeral": {}})
        };
        let Metadata { name, namespace, owners, .. } = &self.metadata;
        json!({
            "metadata": {"name": name, "namespace": namespace, "ownerReferences": owners},
            "spec": {"nodeName": self.spec.node_name, "volumes": claims.map(volume).collect::<Value>()},
        })
    }
}
