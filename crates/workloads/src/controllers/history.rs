//! The ControllerRevisions in which a StatefulSet or a DaemonSet keeps its templates.
//!
//! Upstream: `pkg/controller/history`, and `pkg/controller/daemon/update.go`.

use crate::{
    client::{Client, Sender},
    informer::PodSummary,
    journal::Synced,
    key::REVISIONS,
    template,
};
use kadmit_api::{
    Editor, Object, View,
    view::{metadata, metadata_mut, read},
    views::apps_v1::{ControllerRevision, ControllerRevisionMut},
};
use serde_json::{Value, json};
use std::sync::Arc;

const LONGEST_NAME: usize = 234;

/// One template of a workload.
#[derive(Clone)]
pub(super) struct Revision {
    pub(super) name: String,
    pub(super) hash: String,
    pub(super) template: Value,
    object: Object,
}

impl Revision {
    fn of(workload: &Value, object: Object) -> Self {
        let mut template = template::of(ControllerRevision::of(&object).data()).clone();
        if let Some(fields) = template.as_object_mut() {
            fields.remove("$patch");
        }
        let identity = metadata(&object);
        let hash = identity.labels().get(hash_label(workload)).unwrap_or_default().to_owned();
        Self { name: identity.name().to_owned(), hash, template, object }
    }

    /// A StatefulSet's pod is labelled with the name of its revision, and a DaemonSet's with the hash.
    pub(super) fn has_made(&self, pod: &PodSummary) -> bool {
        pod.revision == self.name || pod.revision == self.hash
    }

    fn number(&self) -> i64 {
        ControllerRevision::of(&self.object).revision()
    }
}

/// A workload's revisions.
pub(super) struct History {
    /// That of the present template.
    pub(super) latest: Revision,
    /// The others, oldest first.
    pub(super) earlier: Vec<Revision>,
}

impl History {
    /// Finds or creates the revision of the present template, and gives it the highest number.
    pub(super) fn update(client: &mut Client, sender: &Sender, workload: &Value) -> Synced<Self> {
        client.adopt(sender, workload, REVISIONS)?;
        let stored = client.controlled(workload, REVISIONS);
        let mut earlier: Vec<Revision> = stored.into_iter().map(|object| Revision::of(workload, object)).collect();
        earlier.sort_by_key(Revision::number);
        let found = earlier.iter().rposition(|revision| is_same(&revision.template, template::of(workload)));
        let found = found.map(|index| earlier.remove(index));
        let next = earlier.last().map_or(1, |last| last.number().saturating_add(1));
        let Some(latest) = found else {
            let created = client.create(sender, new_revision(workload, next), "Failed to create a revision")?;
            return Ok(Self { latest: Revision::of(workload, created), earlier });
        };
        if latest.number() < next {
            client
                .update(sender, &latest.object, "", |object| ControllerRevisionMut::of(object).revision().set(next))?;
        }
        Ok(Self { latest, earlier })
    }

    /// Deletes the oldest revisions that no pod is made from, until `limit` of those are left.
    pub(super) fn truncate(
        &self,
        client: &mut Client,
        sender: &Sender,
        pods: &[Arc<PodSummary>],
        limit: usize,
    ) -> Synced {
        if self.earlier.len() <= limit {
            return Ok(());
        }
        let unused: Vec<&Revision> =
            self.earlier.iter().filter(|it| !pods.iter().any(|pod| it.has_made(pod))).collect();
        for revision in &unused[..unused.len().saturating_sub(limit)] {
            client.delete(sender, &revision.object, json!({}))?;
        }
        Ok(())
    }
}

pub(crate) fn hash_label(workload: &Value) -> &'static str {
    if read::<&str>(workload, "kind") == "StatefulSet" {
        "controller.kubernetes.io/hash"
    } else {
        template::REVISION_LABEL
    }
}

/// A revision of the workload's present template.
pub(crate) fn new_revision(workload: &Value, number: i64) -> Value {
    let pod_template = template::of(workload);
    let hash = template::hash(pod_template);
    let mut patch = pod_template.clone();
    patch["$patch"] = "replace".into();
    let mut revision = template::controlled_by(workload, &Value::Null, "apps/v1", "ControllerRevision");
    let mut editor = ControllerRevisionMut::of(&mut revision);
    editor.metadata().name().set(template::hashed_name(workload, &hash, LONGEST_NAME));
    editor.metadata().labels().set(metadata(pod_template).labels().json().clone());
    editor.metadata().labels().insert(hash_label(workload), hash);
    editor.metadata().annotations().set(metadata(workload).annotations().json().clone());
    editor.data().set(json!({"spec": {"template": patch}}));
    editor.revision().set(number);
    revision
}

/// Before 1.34 a template was printed with `creationTimestamp: null`, which stays in the revisions of that time.
fn is_same(recorded: &Value, present: &Value) -> bool {
    let without_time = |template: &Value| {
        let mut template = template.clone();
        if let Some(fields) = metadata_mut(&mut template).json().as_object_mut() {
            fields.remove("creationTimestamp");
        }
        template
    };
    without_time(recorded) == without_time(present)
}
