//! The label and annotations by which Helm knows an object to be a release's.
//!
//! Upstream: `pkg/action/validate.go` of helm/helm.

use super::{Version, chart::Chart};
use crate::{
    ObjectRole,
    session::{Item, Session},
};
use kadmit_api::{
    go::quote,
    view::{Map, metadata, metadata_mut},
};
use serde_json::Value;

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
/// What `helm template` calls a release that is given no name.
const DEFAULT_NAME: &str = "release-name";

/// A release, as its objects name it.
pub(super) struct Owner {
    pub(super) name: String,
    pub(super) namespace: String,
}

impl Owner {
    /// Without a name from the user, the release has that of the chart's usual labels, or else that of its stored
    /// objects.
    pub(super) fn of(session: &Session, chart: &Chart) -> Self {
        let release = session.release;
        let objects = || chart.resources.iter().map(|index| &release.manifests[*index].node.value);
        let labelled =
            |label: &str| objects().find_map(|object| metadata(object).labels().get(label)).map(String::from);
        let annotated = || {
            let stored =
                objects().filter_map(|object| session.stored(&session.locate(object, None, ObjectRole::Release)?));
            stored.filter_map(|object| metadata(&object).annotations().get(RELEASE_NAME).map(String::from)).next()
        };
        let name =
            release.name.clone().or_else(|| labelled("app.kubernetes.io/instance")).or_else(|| labelled("release"));
        Self { name: name.or_else(annotated).unwrap_or(DEFAULT_NAME.to_owned()), namespace: release.namespace.clone() }
    }

    pub(super) fn mark(&self, object: &mut Value) {
        let mut identity = metadata_mut(object);
        identity.labels().insert(MANAGED_BY, "Helm");
        identity.annotations().insert(RELEASE_NAME, self.name.as_str());
        identity.annotations().insert(RELEASE_NAMESPACE, self.namespace.as_str());
    }

    pub(super) fn owns(&self, object: &Value) -> bool {
        self.objections(object).is_empty()
    }

    /// Whether an object that is new to the release is either not there yet, or marked as the release's.
    pub(super) fn may_take(&self, session: &mut Session, item: &Item, version: Version) -> bool {
        let identity = metadata(&item.object);
        session.precheck(item, |task| {
            if version == Version::Four && !identity.generate_name().is_empty() {
                return match identity.name() {
                    "" => Ok(()),
                    _ => Err(task.refuse(400, "metadata.name and metadata.generateName cannot both be set")),
                };
            }
            let objections = task.get()?.map(|live| self.objections(&live)).unwrap_or_default();
            if objections.is_empty() {
                return Ok(());
            }
            let object =
                format!("{} {} in namespace {}", item.kind(), quote(identity.name()), quote(identity.namespace()));
            let why = format!("invalid ownership metadata; {}", objections.join("; "));
            Err(task.refuse(409, format!("{object} exists and cannot be imported into the current release: {why}")))
        })
    }

    fn objections(&self, object: &Value) -> Vec<String> {
        let identity = metadata(object);
        let objections = [
            objection("label", identity.labels(), MANAGED_BY, "Helm"),
            objection("annotation", identity.annotations(), RELEASE_NAME, &self.name),
            objection("annotation", identity.annotations(), RELEASE_NAMESPACE, &self.namespace),
        ];
        objections.into_iter().flatten().collect()
    }
}

fn objection(sort: &str, entries: Map<&str>, key: &str, wanted: &str) -> Option<String> {
    let why = match entries.get(key) {
        Some(value) if value == wanted => return None,
        Some(value) => format!("key {} must equal {}: current value is {}", quote(key), quote(wanted), quote(value)),
        None => format!("missing key {}: must be set to {}", quote(key), quote(wanted)),
    };
    Some(format!("{sort} validation error: {why}"))
}
