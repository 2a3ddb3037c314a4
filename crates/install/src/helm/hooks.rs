//! Runs the hooks of one event, one after another, and deletes them as their policies say.
//!
//! Upstream: `pkg/action/hooks.go` of helm/helm.

use super::{Helm, chart::HOOK, client};
use crate::{
    ObjectRole,
    session::{Item, Session},
};
use kadmit_api::view::metadata;
use serde_json::Value;

/// Helm drops a hook that names any other event.
const EVENTS: [&str; 10] = [
    "pre-install",
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    "pre-delete",
    "post-delete",
    "pre-rollback",
    "post-rollback",
    "test",
    "test-success",
];
const STOPPED: &str = "at the hook that fails";

/// `event` is one of `pre-install`, `post-install`, `pre-upgrade` and `post-upgrade`.
pub(super) fn run(session: &mut Session, helm: &Helm, event: &str) {
    let manifests = &session.release.manifests;
    let object = |index: usize| &manifests[index].node.value;
    if let Some(occasion) = event.strip_prefix("pre-") {
        for index in &helm.chart.hooks {
            if !runs_on(object(*index), event) && !runs_on(object(*index), &format!("post-{occasion}")) {
                session.skip(object(*index));
            }
        }
    }
    let mut hooks: Vec<usize> =
        helm.chart.hooks.iter().copied().filter(|index| runs_on(object(*index), event)).collect();
    hooks.sort_by_key(|index| (weight(object(*index)), metadata(object(*index)).name()));

    let mut succeeded = Vec::new();
    for index in hooks {
        if let Some(hook) = session.build_manifest(index, ObjectRole::Hook)
            && run_one(session, helm, &hook)
        {
            succeeded.push(hook);
        }
        session.stop_if_failed(STOPPED);
    }
    for hook in succeeded.iter().rev() {
        delete_by_policy(session, hook, "hook-succeeded");
    }
    session.stop_if_failed(STOPPED);
}

/// Says whether the hook has succeeded. Helm waits only for a Job or a pod.
fn run_one(session: &mut Session, helm: &Helm, hook: &Item) -> bool {
    let is_awaited = matches!(hook.kind(), "Job" | "Pod");
    let is_created = delete_by_policy(session, hook, "before-hook-creation")
        && session.write(hook, |task| {
            client::send_create(task, helm.method)?;
            if is_awaited {
                task.permit("list")?;
            }
            Ok(())
        });
    if !is_created || !is_awaited || session.wait_for_last() {
        return is_created;
    }
    session.stop_if_failed(STOPPED);
    delete_by_policy(session, hook, "hook-failed");
    false
}

/// Deletes a hook that has that policy, and waits until it is gone. It says whether all went well.
fn delete_by_policy(session: &mut Session, hook: &Item, policy: &str) -> bool {
    let policies = words(hook.annotation("helm.sh/hook-delete-policy").unwrap_or("before-hook-creation"));
    if hook.kind() == "CustomResourceDefinition" || !policies.iter().any(|own| own == policy) {
        return true;
    }
    let own = Item { role: ObjectRole::Own, ..hook.clone() };
    let is_deleted = session.delete(&own, |task| {
        if metadata(&hook.object).name().is_empty() {
            return Err(task.refuse(400, "resource name may not be empty"));
        }
        task.send_unless(task.delete_request(), "NotFound")
    });
    let Some(left) = session.stored(hook) else { return is_deleted };
    let finalizers = kadmit_api::go::join(metadata(&left).finalizers(), ", ");
    let why = format!("Helm deletes this hook and waits for it to go, but its finalizers keep it: {finalizers}");
    is_deleted && session.precheck(hook, |task| Err(task.refuse(504, why)))
}

fn runs_on(object: &Value, event: &str) -> bool {
    let events = words(metadata(object).annotations().get(HOOK).unwrap_or_default());
    events.iter().all(|own| EVENTS.contains(&own.as_str())) && events.iter().any(|own| own == event)
}

fn weight(object: &Value) -> i64 {
    metadata(object).annotations().get("helm.sh/hook-weight").and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn words(list: &str) -> Vec<String> {
    list.split(',').map(|word| word.trim().to_lowercase()).collect()
}
