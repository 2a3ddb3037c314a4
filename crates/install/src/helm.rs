//! `helm upgrade --install --wait`, of Helm 3 and 4.
//!
//! Upstream: `pkg/action/install.go` and `upgrade.go` of helm/helm.

pub mod record;

mod chart;
mod client;
mod history;
mod hooks;
mod ownership;
mod wait;

pub(crate) use chart::INSTALL_ORDER;

use crate::{
    ObjectRole,
    session::{Item, Session},
};
use chart::Chart;
use client::Method;
use history::{History, Previous};
use ownership::Owner;
use serde_json::json;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    Three,
    Four,
}

/// One run of Helm.
struct Helm<'a> {
    version: Version,
    method: Method,
    owner: &'a Owner,
    chart: &'a Chart,
}

pub(crate) fn install(session: &mut Session, version: Version) {
    let chart = Chart::sort(&session.release.manifests, version);
    let owner = Owner::of(session, &chart);
    let history = History::read(session, &owner, &chart);
    // Helm 4 goes on patching a release that was not installed by server-side apply.
    let method = match &history.previous {
        _ if version == Version::Three => Method::Patch,
        Some(previous) if !previous.was_applied => Method::Patch,
        _ => Method::Apply,
    };
    session.installation.release_name = Some(owner.name.clone());
    session.installation.is_upgrade = history.previous.is_some();
    session.stop_if_failed("before it sends anything");
    let helm = Helm { version, method, owner: &owner, chart: &chart };
    match &history.previous {
        Some(previous) => helm.upgrade(session, &history, previous),
        None => helm.install(session, &history),
    }
}

impl Helm<'_> {
    fn install(&self, session: &mut Session, history: &History) {
        for index in &self.chart.definitions {
            if let Some(item) = session.build_manifest(*index, ObjectRole::Release) {
                session.write(&item, |task| task.send_unless(client::create(&item, self.method), "AlreadyExists"));
            }
            session.stop_if_failed("while it installs crds/");
        }
        let mut items = self.build(session);
        items.retain(|item| self.owner.may_take(session, item, self.version));
        session.stop_if_failed("before it sends any of the chart's templates");
        if session.release.creates_namespace {
            self.create_namespace(session);
        }
        let record = history.add_record(session, self, "pending-install");
        session.stop_if_failed("before it sends any of the chart's templates");
        hooks::run(session, self, "pre-install");

        let adopted: Vec<Item> = items.iter().filter(|item| session.stored(item).is_some()).cloned().collect();
        if adopted.is_empty() {
            for item in &items {
                session.write(item, |task| client::send_create(task, self.method));
            }
        } else {
            self.update(session, &items, &adopted, true);
        }
        self.finish(session, &items, "post-install");
        history.mark_deployed(session, record);
    }

    fn upgrade(&self, session: &mut Session, history: &History, previous: &Previous) {
        for index in &self.chart.definitions {
            session.skip(&session.release.manifests[*index].node.value);
        }
        let mut items = self.build(session);
        session.assume_secrets(&items);
        let last = previous.items(session, &items);
        let known: HashSet<_> = last.iter().map(Item::identity).collect();
        items.retain(|item| known.contains(&item.identity()) || self.owner.may_take(session, item, self.version));
        session.stop_if_failed("before it sends anything");
        let record = history.add_record(session, self, "pending-upgrade");
        session.stop_if_failed("before it sends any of the chart's templates");
        hooks::run(session, self, "pre-upgrade");

        self.update(session, &items, &last, false);
        session.stop_if_failed("before it deletes what has left the chart, and before the post-upgrade hooks");
        let wanted: HashSet<_> = items.iter().map(Item::identity).collect();
        for item in last.iter().filter(|item| !wanted.contains(&item.identity())) {
            session.delete(item, |task| client::delete_unless_kept(task, self.version));
        }
        self.finish(session, &items, "post-upgrade");
        history.mark_deployed(session, record);
    }

    /// Looks up the kind of every template's object, before the first is sent, and marks each as the release's.
    fn build(&self, session: &mut Session) -> Vec<Item> {
        let mut items = Vec::new();
        for index in &self.chart.resources {
            if let Some(mut item) = session.build_manifest(*index, ObjectRole::Release) {
                self.owner.mark(&mut item.object);
                items.push(item);
            }
        }
        items
    }

    /// Creates what is missing and updates the rest. `last` is what the release had before.
    fn update(&self, session: &mut Session, items: &[Item], last: &[Item], is_adoption: bool) {
        let last: HashMap<_, &Item> = last.iter().map(|item| (item.identity(), item)).collect();
        for item in items {
            let is_new = session.stored(item).is_none();
            // An object that Helm adopts counts as having been installed as it now is in the chart.
            let last = &last.get(&item.identity()).unwrap_or(&item).object;
            if !session.write(item, |task| client::update(task, last, self.method, is_adoption)) && is_new {
                session.stop_if_failed("at the first object that it cannot create");
            }
        }
    }

    fn create_namespace(&self, session: &mut Session) {
        let name = &session.release.namespace;
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"name": name}}});
        if let Some(item) = session.build(&namespace, None, ObjectRole::Own) {
            let request = client::create(&item, self.method);
            session.write(&item, |task| task.send_unless(request, "AlreadyExists"));
        }
    }

    fn finish(&self, session: &mut Session, items: &[Item], event: &str) {
        session.stop_if_failed("before it waits for the workloads, and before the hooks that follow");
        wait::check_access(session, self.version, items);
        session.stop_if_failed("when --wait begins, before the hooks that follow");
        session.wait();
        session.stop_if_failed("when --wait times out, before the hooks that follow");
        hooks::run(session, self, event);
    }
}
