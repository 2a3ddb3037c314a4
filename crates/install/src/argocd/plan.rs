//! The tasks of a sync, in their order: by phase, wave, kind and name.
//!
//! Upstream: `sync_tasks.go`, `hook` and `syncwaves` in `pkg/sync` of argoproj/gitops-engine.

use super::application::Application;
use crate::{
    ObjectRole,
    helm::INSTALL_ORDER,
    session::{Item, Session},
};
use kadmit_api::{
    Kind,
    view::{metadata, read},
};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};

const HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(clippy::enum_variant_names, reason = "these are Argo CD's names")]
pub(super) enum SyncPhase {
    PreSync,
    Sync,
    PostSync,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wave {
    pub(super) phase: SyncPhase,
    number: i64,
}

pub(super) struct SyncTask {
    pub(super) wave: Wave,
    pub(super) action: Action,
}

/// An index is that of a manifest.
pub(super) enum Action {
    Apply(usize),
    Hook(usize),
    Prune(Box<Item>),
}

/// An object of a kind that the server does not have, and that the Application does not define, is refused here.
pub(super) fn tasks(session: &mut Session, application: &Application, removed: Vec<Item>) -> Vec<SyncTask> {
    let manifests = &session.release.manifests;
    let defined: BTreeSet<_> = manifests.iter().filter_map(|manifest| defined_kind(&manifest.node.value)).collect();
    let mut planned: Vec<(SyncTask, &Value)> = Vec::new();
    for index in last_of_each(session) {
        let object = &manifests[index].node.value;
        let may_come = defined.contains(&kind_of(object))
            || application.has_option(Some(object), "SkipDryRunOnMissingResource=true");
        let phases = phases(object);
        if phases.is_empty() {
            session.skip(object);
        } else if may_come || session.build_manifest(index, ObjectRole::Release).is_some() {
            for phase in phases {
                let action = if is_hook(object) { Action::Hook(index) } else { Action::Apply(index) };
                planned.push((SyncTask { wave: Wave { phase, number: wave_number(object) }, action }, object));
            }
        }
    }
    bring_prerequisites_forward(&mut planned, &session.release.namespace);
    planned.sort_by_key(|(task, object)| (task.wave, rank(object), metadata(object).name()));

    let mut tasks: Vec<SyncTask> = planned.into_iter().map(|(task, _)| task).collect();
    let last_wave = tasks.iter().filter(|task| task.wave.phase == SyncPhase::Sync).map(|task| task.wave.number).max();
    tasks.extend(prune_tasks(application, removed, last_wave.unwrap_or(0)));
    tasks.sort_by_key(|task| task.wave);
    tasks
}

pub(super) fn is_hook(object: &Value) -> bool {
    let annotations = metadata(object).annotations();
    annotations.contains_key(HOOK) || annotations.get(HELM_HOOK).is_some_and(|events| events != "crd-install")
}

pub(super) fn annotation_words<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    metadata(object)
        .annotations()
        .get(key)
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty())
}

/// Of an object that is there twice, the later one counts.
fn last_of_each(session: &Session) -> Vec<usize> {
    let mut last = HashMap::new();
    let mut indexes = Vec::new();
    for (index, manifest) in session.release.manifests.iter().enumerate() {
        let identity = metadata(&manifest.node.value);
        let namespace = if identity.namespace().is_empty() { &session.release.namespace } else { identity.namespace() };
        if identity.name().is_empty() {
            indexes.push(index);
        } else {
            last.insert((kind_of(&manifest.node.value), namespace, identity.name()), index);
        }
    }
    indexes.extend(last.into_values());
    indexes.sort_unstable();
    indexes
}

/// Helm's hooks for an install and for an upgrade both run on every sync.
fn phases(object: &Value) -> BTreeSet<SyncPhase> {
    if !is_hook(object) {
        return [SyncPhase::Sync].into();
    }
    let key = if metadata(object).annotations().contains_key(HOOK) { HOOK } else { HELM_HOOK };
    let phase = |word: &str| match word {
        "PreSync" | "pre-install" | "pre-upgrade" => Some(SyncPhase::PreSync),
        "Sync" => Some(SyncPhase::Sync),
        "PostSync" | "post-install" | "post-upgrade" => Some(SyncPhase::PostSync),
        _ => None,
    };
    annotation_words(object, key).filter_map(phase).collect()
}

fn wave_number(object: &Value) -> i64 {
    let number = |key: &str| metadata(object).annotations().get(key)?.parse().ok();
    number("argocd.argoproj.io/sync-wave").or_else(|| number("helm.sh/hook-weight")).unwrap_or(0)
}

/// It is Helm's order, from before Helm put PriorityClasses first. A definition always comes before its objects.
fn rank(object: &Value) -> usize {
    let kind: &str = read(object, "kind");
    INSTALL_ORDER.iter().position(|known| *known == kind && kind != "PriorityClass").unwrap_or(usize::MAX)
}

/// A Namespace or a definition moves to the first wave that needs it.
fn bring_prerequisites_forward(planned: &mut [(SyncTask, &Value)], default_namespace: &str) {
    let mut first_in_namespace: HashMap<&str, Wave> = HashMap::new();
    let mut first_of_kind: HashMap<(&str, &str), Wave> = HashMap::new();
    for (task, object) in planned.iter() {
        let own = metadata(object).namespace();
        let first = first_in_namespace.entry(if own.is_empty() { default_namespace } else { own }).or_insert(task.wave);
        *first = task.wave.min(*first);
        let first = first_of_kind.entry(kind_of(object)).or_insert(task.wave);
        *first = task.wave.min(*first);
    }
    for (task, object) in planned {
        let needed = match defined_kind(object) {
            Some(kind) => first_of_kind.get(&kind),
            None if kind_of(object) == ("", "Namespace") => first_in_namespace.get(metadata(object).name()),
            None => None,
        };
        if let Some(needed) = needed {
            task.wave = task.wave.min(*needed);
        }
    }
}

/// Objects are pruned in the reverse of the order of their waves.
fn prune_tasks(application: &Application, mut removed: Vec<Item>, last_wave: i64) -> Vec<SyncTask> {
    removed.retain(|item| !Application::object_has_option(&item.object, "Prune=false"));
    let numbers: BTreeSet<i64> = removed.iter().map(|item| wave_number(&item.object)).collect();
    let mirrored: HashMap<i64, i64> = numbers.iter().copied().zip(numbers.iter().rev().copied()).collect();
    let mut tasks = Vec::new();
    for item in removed {
        let is_last = application.has_option(Some(&item.object), "PruneLast=true");
        let number = if is_last { last_wave.saturating_add(1) } else { mirrored[&wave_number(&item.object)] };
        tasks.push(SyncTask { wave: Wave { phase: SyncPhase::Sync, number }, action: Action::Prune(Box::new(item)) });
    }
    tasks
}

fn kind_of(object: &Value) -> (&str, &str) {
    (Kind::split(read(object, "apiVersion")).0, read(object, "kind"))
}

/// The group and kind that a CustomResourceDefinition defines.
fn defined_kind(object: &Value) -> Option<(&str, &str)> {
    if read::<&str>(object, "kind") != "CustomResourceDefinition" {
        return None;
    }
    Some((object.pointer("/spec/group")?.as_str()?, object.pointer("/spec/names/kind")?.as_str()?))
}
