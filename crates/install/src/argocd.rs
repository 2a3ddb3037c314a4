//! A sync of an Argo CD Application. It goes phase by phase and wave by wave, and waits for each wave to be healthy. In
//! a wave it first prunes, and then applies. This model follows the source, and was not compared with a recording.
//!
//! Upstream: `pkg/sync` of argoproj/gitops-engine.

mod application;
mod plan;
mod write;

use crate::{
    ObjectRole, kubectl,
    session::{Item, Session},
};
use application::Application;
use kadmit_api::view::metadata_mut;
use kadmit_server::ApiRequest;
use plan::{Action, SyncTask, annotation_words};

pub(crate) const MANAGER: &str = "argocd-controller";
/// It keeps a hook until its outcome has been seen.
const HOOK_FINALIZER: &str = "argocd.argoproj.io/hook-finalizer";

pub(crate) fn sync(session: &mut Session) {
    let application = Application::find(session);
    let removed = session.left_behind(|object| application.tracks(object) && !plan::is_hook(object));
    session.installation.release_name = Some(application.name.clone());
    session.installation.is_upgrade = !removed.is_empty() || session.find_in_stored(|_| Some(())).is_some();
    let tasks = plan::tasks(session, &application, removed);
    session.stop_if_failed("before it sends anything");
    if session.release.creates_namespace || application.has_option(None, "CreateNamespace=true") {
        kubectl::create_namespace(session);
    }

    let mut hooks = Vec::new();
    for wave in tasks.chunk_by(|one, other| one.wave == other.wave) {
        let started = run_wave(session, &application, wave);
        session.stop_if_failed("after the wave in which an object is refused");
        session.wait();
        session.stop_if_failed("at the wave that does not become healthy");
        for hook in &started {
            release(session, hook);
        }
        hooks.extend(started);
    }
    // Hooks hold their quota until the whole sync has ended.
    for hook in hooks {
        if delete_policies(&hook).iter().any(|policy| policy == "HookSucceeded" || policy == "hook-succeeded") {
            delete(session, &Item { role: ObjectRole::Own, ..hook });
        }
    }
}

/// It returns the hooks that it has created.
fn run_wave(session: &mut Session, application: &Application, wave: &[SyncTask]) -> Vec<Item> {
    for task in wave {
        if let Action::Prune(item) = &task.action {
            delete(session, item);
        }
    }
    session.stop_if_failed("when it cannot prune");

    let mut hooks = Vec::new();
    for task in wave {
        let (index, role) = match task.action {
            Action::Apply(index) => (index, ObjectRole::Release),
            Action::Hook(index) => (index, ObjectRole::Hook),
            Action::Prune(_) => continue,
        };
        let Some(mut item) = session.build_manifest(index, role) else { continue };
        if role == ObjectRole::Hook {
            prepare_hook(session, &mut item, task);
        } else if session.installation.is_upgrade {
            session.assume_secrets([&item]);
        }
        application.mark(&mut item);
        if write::write(session, application, &item) && role == ObjectRole::Hook {
            hooks.push(item);
        }
    }
    hooks
}

fn prepare_hook(session: &mut Session, hook: &mut Item, task: &SyncTask) {
    let mut identity = metadata_mut(&mut hook.object);
    if identity.view().name().is_empty() {
        // The zeros stand for the start of the commit's hash.
        let suffix = format!("0000000-{:?}-{}", task.wave.phase, kadmit_admission::Cluster::now(session.server).unix());
        let name = format!("{}{}", identity.view().generate_name(), suffix.to_lowercase());
        identity.name().set(name);
    }
    identity.finalizers().push(HOOK_FINALIZER);
    let policies = delete_policies(hook);
    let is_renewed =
        policies.is_empty() || policies.iter().any(|it| it == "BeforeHookCreation" || it == "before-hook-creation");
    if is_renewed && session.stored(hook).is_some() {
        release(session, hook);
        delete(session, &Item { role: ObjectRole::Own, ..hook.clone() });
    }
}

/// Takes the finalizer off a hook.
fn release(session: &mut Session, hook: &Item) {
    let Some(stored) = session.stored(hook) else { return };
    let others: Vec<&str> =
        kadmit_api::view::metadata(&stored).finalizers().iter().filter(|it| *it != HOOK_FINALIZER).collect();
    let mut released = serde_json::Value::clone(&stored);
    metadata_mut(&mut released).finalizers().set(serde_json::json!(others));
    if released != *stored {
        session.precheck(hook, |task| task.send(ApiRequest::update(released)).map(drop));
    }
}

/// Argo CD deletes in the foreground, so dependents go first.
fn delete(session: &mut Session, item: &Item) -> bool {
    let options = serde_json::json!({"propagationPolicy": "Foreground"});
    session.delete(item, |task| task.send_unless(ApiRequest::delete(&item.object).delete_options(options), "NotFound"))
}

fn delete_policies(hook: &Item) -> Vec<String> {
    let own = annotation_words(&hook.object, "argocd.argoproj.io/hook-delete-policy");
    own.chain(annotation_words(&hook.object, "helm.sh/hook-delete-policy")).map(String::from).collect()
}
