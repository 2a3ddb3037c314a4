//! What mutators did to an object in earlier steps, which can decide a later one.

use super::words::sentence;
use crate::story::Story;
use kadmit_admission::Change;
use kadmit_api::{
    decode::Step,
    go,
    view::{Stored, metadata},
    views::core_v1::Pod,
};
use kadmit_scenario::{StepResult, Target};
use kadmit_server::Server;
use serde_json::Value;
use std::collections::HashMap;

#[derive(Default)]
pub(super) struct History(HashMap<[String; 3], Vec<(Change, String)>>);

impl History {
    pub(super) fn remember(&mut self, step: &StepResult) {
        let Some(trace) = step.response.trace.as_ref().filter(|_| step.response.is_allowed()) else { return };
        let changes = self.0.entry(key(&step.target)).or_default();
        if step.response.code == 201 {
            changes.clear();
        }
        let credit = |name: &str| format!("{name} in the step {}", go::quote(&step.name));
        changes.extend(
            Story::of(trace).mutations().map(|(name, edit)| (edit.change.clone(), sentence(edit, &credit(name)))),
        );
    }

    /// The earlier changes that a refused update would undo, and whatever keeps a deleted object from going.
    pub(super) fn recall(&self, server: &Server, step: &StepResult) -> Vec<String> {
        let target = &step.target;
        let response = &step.response;
        let earlier = self.0.get(&key(target)).map_or(&[][..], Vec::as_slice);
        if response.code == 422 && target.verb != "create" {
            let sent = response.trace.as_ref().map(|trace| Story::of(trace).object).unwrap_or_default();
            let undone = earlier.iter().filter(|(change, _)| {
                let stored = stored(server, target);
                change.after.is_some()
                    && at(&stored, change) == change.after.as_ref()
                    && at(&sent, change) != change.after.as_ref()
            });
            return undone.map(|(_, sentence)| format!("{sentence}, and this request would undo that")).collect();
        }
        let object = stored(server, target);
        let own = metadata(&object);
        if own.deletion_timestamp().is_none() || own.finalizers().is_empty() {
            return Vec::new();
        }
        let mut sentences =
            vec![format!("it is being deleted, and waits for {}", go::join(own.finalizers().iter(), ", "))];
        let is_finalizer = |change: &Change| change.path.0.contains(&Step::Key("finalizers".to_owned()));
        sentences
            .extend(earlier.iter().filter(|(change, _)| is_finalizer(change)).map(|(_, sentence)| sentence.clone()));
        if target.kind == "PersistentVolumeClaim" {
            let users = server.store().find(Pod::RESOURCE, &format!("claim:{}/{}", own.namespace(), own.name()));
            let pods = users.iter().filter_map(|(namespace, name)| server.store().get(Pod::RESOURCE, namespace, name));
            for pod in pods.filter(|pod| pod["spec"]["nodeName"].is_string()) {
                let name = metadata(&pod).name();
                let phase = pod["status"]["phase"].as_str().unwrap_or_default();
                sentences.push(format!(
                    "pod `{name}` ({phase}) holds it: a pod on a node counts until it is deleted, finished or not"
                ));
            }
        }
        sentences
    }
}

fn key(target: &Target) -> [String; 3] {
    let namespace = if target.namespace.is_empty() { "default" } else { &target.namespace };
    [target.kind.clone(), namespace.to_owned(), target.name.clone()]
}

fn stored(server: &Server, target: &Target) -> kadmit_api::Object {
    let [_, namespace, name] = key(target);
    let catalog = server.catalog();
    let resource = catalog.kind(&target.api_version, &target.kind).map(|served| served.resource);
    resource
        .and_then(|it| server.store().get(it.qualified, if it.namespaced { &namespace } else { "" }, &name))
        .unwrap_or_default()
}

fn at<'a>(object: &'a Value, change: &Change) -> Option<&'a Value> {
    change.path.0.iter().try_fold(object, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.get(index),
    })
}
