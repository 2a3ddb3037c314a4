//! The revisions of a release that Helm finds in the cluster, and the record that it adds.
//!
//! Upstream: `pkg/storage/storage.go` of helm/helm.

use super::{
    Helm,
    chart::Chart,
    client::{MANAGER, Method},
    ownership::Owner,
    record::{Record, SECRET_TYPE},
};
use crate::{
    InstallGap, Manifest, ObjectRole,
    session::{Item, Session},
};
use kadmit_admission::Cluster;
use kadmit_api::{
    Object, names,
    view::{Stored, metadata, metadata_mut},
    views::core_v1::Secret,
};
use kadmit_scenario::{print, read::Source};
use kadmit_server::ApiRequest;
use serde_json::{Value, json};

/// The default of `--history-max`.
const MOST_RECORDS: usize = 10;
const LONGEST_NAME: usize = 53;
/// A record also holds the chart's templates, which take about as much room as what they render to, and often more. So
/// from this many bytes of base64 on, the whole may be more than the 1 MiB of a Secret.
const DOUBTFUL_SIZE: usize = 600_000;

pub(super) struct History {
    /// The Secrets of the release's revisions, oldest first.
    records: Vec<Object>,
    /// What an upgrade starts from; none for an install.
    pub(super) previous: Option<Previous>,
}

/// The revision that is in the cluster.
pub(super) struct Previous {
    /// Its objects; none if the state lacks its record.
    manifests: Option<Vec<Manifest>>,
    /// Whether the last revision was installed by server-side apply.
    pub(super) was_applied: bool,
}

impl History {
    pub(super) fn read(session: &mut Session, owner: &Owner, chart: &Chart) -> Self {
        let is_own = |secret: &Object| label(secret, "owner") == "helm" && label(secret, "name") == owner.name;
        let mut records = session.server.list(Secret::RESOURCE, &owner.namespace);
        records.retain(is_own);
        records.sort_by_key(|secret| version(secret));
        let mut history = Self { records, previous: None };
        history.check_may_start(session, owner);
        history.previous = match history.records.last() {
            Some(last) if label(last, "status") == "uninstalled" => None,
            Some(last) => Some(history.recorded(session, last)),
            None if session.release.state_has_secrets => None,
            None => inferred(session, owner, chart),
        };
        history
    }

    fn check_may_start(&self, session: &mut Session, owner: &Owner) {
        let Some(item) = self.next_secret(session, owner, "") else { return };
        session.precheck(&item, |task| {
            if owner.name.len() > LONGEST_NAME || !names::dns_subdomain(&owner.name).is_empty() {
                return Err(task.refuse(400, format!("release name is invalid: {}", owner.name)));
            }
            task.permit("list")?;
            if self.records.last().is_some_and(|last| label(last, "status").starts_with("pending-")) {
                return Err(task.refuse(409, "another operation (install/upgrade/rollback) is in progress"));
            }
            Ok(())
        });
    }

    /// After a failed upgrade, the next one starts from the revision before it.
    fn recorded(&self, session: &mut Session, last: &Object) -> Previous {
        let current = self.deployed().unwrap_or(last);
        let was_applied = Record::of(last).is_ok_and(|record| record.apply_method == "ssa");
        let record = Record::of(current).ok();
        let manifests = record.and_then(|record| Manifest::read_all(&Source::new("record", record.manifest)).ok());
        if manifests.is_none() {
            session.installation.gaps.push(InstallGap::UnreadableHelmRecord(metadata(current).name().to_owned()));
        }
        Previous { manifests, was_applied }
    }

    fn deployed(&self) -> Option<&Object> {
        self.records.iter().rfind(|secret| label(secret, "status") == "deployed")
    }

    /// Creates the Secret of the new revision, after making room for it in the history. It returns the Secret.
    pub(super) fn add_record(&self, session: &mut Session, helm: &Helm, status: &str) -> Option<Item> {
        if self.previous.is_some() {
            self.forget_oldest(session);
        }
        let manifests = session.release.manifests.iter().map(|manifest| print::yaml(&manifest.node.value));
        let record = Record {
            manifest: manifests.collect::<Vec<String>>().join("---\n"),
            apply_method: if helm.method == Method::Apply { "ssa".to_owned() } else { String::new() },
        };
        let mut item = self.next_secret(session, helm.owner, status)?;
        let data = record.encode();
        let size = data.len() / 4 * 3;
        item.object["data"] = json!({"release": data});
        let is_created = session.write(&item, |task| task.send(ApiRequest::create(item.object.clone())).map(drop));
        if is_created && size > DOUBTFUL_SIZE {
            session.installation.gaps.push(InstallGap::HelmRecordMayBeTooLarge);
        }
        if is_created { Some(item) } else { None }
    }

    /// Only an upgrade fails if its record cannot be updated.
    pub(super) fn mark_deployed(&self, session: &mut Session, record: Option<Item>) {
        let Some(mut item) = record else { return };
        let mut identity = metadata_mut(&mut item.object);
        identity.labels().insert("status", "deployed");
        let time = identity.labels().remove("createdAt");
        identity.labels().insert("modifiedAt", time);
        let request = ApiRequest::update(item.object.clone());
        session.write(&item, |task| {
            if self.previous.is_some() {
                return task.send(request).map(drop);
            }
            task.send_or_warn(request, "record the release, which therefore stays pending");
            Ok(())
        });
    }

    fn forget_oldest(&self, session: &mut Session) {
        let surplus = (self.records.len() + 1).saturating_sub(MOST_RECORDS);
        for secret in self.records.iter().filter(|secret| Some(*secret) != self.deployed()).take(surplus) {
            if let Some(item) = session.locate(secret, None, ObjectRole::Own) {
                session.delete(&item, |task| task.send(ApiRequest::delete(secret)).map(drop));
            }
        }
    }

    fn next_secret(&self, session: &Session, owner: &Owner, status: &str) -> Option<Item> {
        let last = self.records.last().map_or(u64::from(self.previous.is_some()), |last| version(last));
        let version = last.saturating_add(1).to_string();
        let time = session.server.now().unix().to_string();
        let labels =
            json!({"createdAt": time, "name": owner.name, "owner": "helm", "status": status, "version": version});
        let identity = json!({"name": format!("sh.helm.release.v1.{}.v{version}", owner.name), "labels": labels});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": identity, "type": SECRET_TYPE});
        session.locate(&secret, None, ObjectRole::Own)
    }
}

impl Previous {
    /// The objects of the last manifest. Without its record, a stored workload's pod template is taken to be from it,
    /// and all else to have been as it now is in the chart.
    pub(super) fn items(&self, session: &mut Session, new: &[Item]) -> Vec<Item> {
        if let Some(manifests) = &self.manifests {
            return manifests
                .iter()
                .filter_map(|old| session.build(&old.node.value, None, ObjectRole::Removed))
                .collect();
        }
        let mut items = Vec::new();
        for item in new.iter().filter(|item| matches!(item.kind(), "Deployment" | "StatefulSet" | "DaemonSet")) {
            let Some(stored) = session.stored(item) else { continue };
            let mut last = item.clone();
            if let Some(template) = last.object.pointer_mut("/spec/template") {
                template.clone_from(&stored["spec"]["template"]);
            }
            items.push(last);
        }
        items
    }
}

/// A state without Secrets has no record, but shows by its objects that the release is there.
fn inferred(session: &mut Session, owner: &Owner, chart: &Chart) -> Option<Previous> {
    let objects = chart.resources.iter().map(|index| &session.release.manifests[*index].node.value);
    let stored = objects.filter_map(|object| session.stored(&session.locate(object, None, ObjectRole::Release)?));
    let owned: Vec<Object> = stored.filter(|object| owner.owns(object)).collect();
    let has_entry = |object: &Value, operation: &str| {
        let mut entries = metadata(object).managed_fields().iter();
        entries.any(|entry| entry.manager() == MANAGER && entry.operation() == operation)
    };
    // An object that someone else has marked as the release's waits to be adopted.
    let may_be_helms = |object: &Object| {
        metadata(object).managed_fields().is_empty() || has_entry(object, "Apply") || has_entry(object, "Update")
    };
    if !owned.iter().any(may_be_helms) {
        return None;
    }
    session.installation.gaps.push(InstallGap::NoHelmRecord(owner.name.clone()));
    Some(Previous { manifests: None, was_applied: owned.iter().any(|object| has_entry(object, "Apply")) })
}

fn label<'a>(secret: &'a Value, key: &str) -> &'a str {
    metadata(secret).labels().get(key).unwrap_or_default()
}

fn version(secret: &Value) -> u64 {
    label(secret, "version").parse().unwrap_or_default()
}
