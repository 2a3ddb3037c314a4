//! Sends a release's objects, one after another.

use super::{
    Check, Checked, Options, assumptions,
    fault::Inquiry,
    plan::{self, Part},
    quota::Ledger,
    upgrade,
};
use kadmit_admission::{Cluster, Internals};
use kadmit_api::{Object, Resource, view::metadata};
use kadmit_scenario::{Target, read::Node};
use kadmit_server::{ApiRequest, FieldValidation, Server};
use kadmit_workloads::{Controllers, is_workload};
use serde_json::{Value, json};
use std::collections::HashMap;

struct Install<'a> {
    server: &'a Server,
    options: &'a Options,
    check: Check,
    ledger: Ledger,
    /// The index of each object that was admitted, by resource, namespace and name.
    admitted: HashMap<(&'static str, String, String), usize>,
    /// The workloads that are short of pods, and may get them once more objects exist.
    waiting: Vec<usize>,
    controllers: Controllers<'a>,
    /// The stored objects whose update was refused.
    unchanged: Vec<Object>,
}

pub(super) fn run(server: &Server, objects: &[Node], options: &Options) -> Check {
    let is_upgrade = is_upgrade(server, objects, options);
    let notes = [server.notes(), &assumptions::make(server, objects, options, is_upgrade)].concat();
    let is_what_if = server.chain().is_what_if();
    let release = server.release();
    let check = Check { notes, is_upgrade, is_what_if, strict: options.strict, release, ..Check::default() };
    let (ledger, admitted, waiting, unchanged) = Default::default();
    let pods = kadmit_workloads::PodLifecycle::FirstStarts;
    let controllers = Controllers::new(server, kadmit_workloads::Options { pods, ..Default::default() });
    let mut install = Install { server, options, check, ledger, admitted, waiting, controllers, unchanged };
    for part in plan::ordered(objects, is_upgrade).chunk_by(|one, other| one.0 == other.0) {
        part.iter().for_each(|(part, node)| install.send(*part, node));
        install.try_again();
    }
    install.finish()
}

/// An object with the namespace that it goes to, and its resource if the server has one.
pub(super) fn locate(server: &Server, object: &Value, options: &Options) -> (Target, Option<Resource>) {
    let mut target = Target::new("create", object);
    let resource = server.resource(&target.api_version, &target.kind);
    if resource.is_some_and(|resource| !resource.namespaced) {
        target.namespace.clear();
    } else if target.namespace.is_empty() {
        target.namespace.push_str(if options.namespace.is_empty() { "default" } else { &options.namespace });
    }
    (target, resource)
}

pub(super) fn stored(server: &Server, target: &Target) -> Option<Object> {
    let served = server.catalog().kind(&target.api_version, &target.kind).filter(|_| !target.is_generated)?.clone();
    let object = server.get(served.resource.qualified, &target.namespace, &target.name)?;
    Some(served.convert(&object, server.features()))
}

/// A release is there already if one of its workloads is or, if it has none, one of its objects in a namespace.
fn is_upgrade(server: &Server, objects: &[Node], options: &Options) -> bool {
    let own = objects.iter().filter(|node| Part::of(&node.value, false) == Part::Release);
    let targets = own.map(|node| locate(server, &node.value, options).0).filter(|it| !it.namespace.is_empty());
    let (workloads, others): (Vec<Target>, Vec<Target>) =
        targets.partition(|it| is_workload(&it.api_version, &it.kind));
    if workloads.is_empty() { others } else { workloads }.iter().any(|target| stored(server, target).is_some())
}

impl Install<'_> {
    fn send(&mut self, part: Part, Node { value, place }: &Node) {
        let server = self.server;
        let (mut target, resource) = locate(self.server, value, self.options);
        if part == Part::Skipped {
            return self.check.skipped.push(target);
        }
        self.open_ledger(&target);
        let key = (resource.map_or("", |it| it.qualified), target.namespace.clone(), target.name.clone());
        let twin = self.admitted.get(&key).filter(|_| !part.is_hook() && !target.is_generated).copied();
        let mut before = stored(server, &target).filter(|_| twin.is_none());
        if part.is_hook() && before.as_ref().is_some_and(|hook| self.delete_hook(hook)) {
            before = None;
        }
        let request = match before.as_ref().zip(resource) {
            Some((stored, resource)) => {
                target.verb = "update";
                upgrade::request(value, stored, &resource)
            }
            None => ApiRequest::create(value.clone()),
        };
        let is_explained = self.options.explained.iter().any(|wanted| is_named(wanted, &target, resource));
        let traced = self.options.traced || is_explained;
        let request =
            request.named(&target.namespace, metadata(value).name()).field_validation(FieldValidation::Strict);
        let response = server.handle(request.clone().traced(traced));
        let inquiry = Inquiry { server, target: &target, place };
        let mut rollout = None;
        let index = self.check.objects.len();
        let mut fault = if resource.is_none() {
            Some(inquiry.of_unserved(&response))
        } else if response.is_allowed() {
            self.admitted.insert(key, index);
            self.open_ledger(&target);
            self.check.notes.extend(before.as_ref().and_then(|before| assumptions::lost_pods(server, before)));
            self.controllers.set_traced(traced);
            if part.is_hook() {
                self.controllers.let_finish(&response.body);
            }
            rollout = self.controllers.roll_out(&response.body, before.as_deref());
            self.controllers.settle();
            if !part.is_hook() && rollout.as_ref().is_some_and(|rollout| rollout.refusal.is_some()) {
                self.waiting.push(index);
            }
            rollout.as_ref().and_then(|rollout| inquiry.of_rollout(rollout))
        } else {
            self.unchanged.extend(before.filter(|_| response.code != 409));
            Some(inquiry.of_object(&request, &response))
        };
        if let Some(fault) = &mut fault {
            let twin = twin.map(|twin| &self.check.objects[twin].place);
            fault
                .hints
                .extend(twin.map(|it| format!("the release has it twice: see {}:{}", it.source().name(), it.line())));
            let blocks = part == Part::Before && rollout.is_some();
            fault
                .hints
                .extend(blocks.then(|| "Helm waits for this hook before it sends the rest of the release".to_owned()));
        }
        let is_served = resource.is_some();
        self.check.objects.push(Checked {
            target,
            place: place.clone(),
            response,
            is_served,
            is_explained,
            rollout,
            fault,
        });
    }

    fn open_ledger(&mut self, target: &Target) {
        if !target.namespace.is_empty() {
            self.ledger.open(self.server, &target.namespace);
        }
    }

    /// Helm deletes a hook before it creates it again. It says whether the hook is gone.
    fn delete_hook(&mut self, hook: &Value) -> bool {
        let options = json!({"propagationPolicy": "Background", "gracePeriodSeconds": 0});
        if hook["kind"] != "CustomResourceDefinition" && hook["kind"] != "Namespace" {
            self.server.handle(ApiRequest::delete(hook).delete_options(options));
            self.controllers.settle();
        }
        stored(self.server, &Target::new("delete", hook)).is_none()
    }

    fn try_again(&mut self) {
        self.controllers.retry();
        for index in &self.waiting {
            let Checked { target, place, response, rollout, fault, .. } = &mut self.check.objects[*index];
            *rollout = self.controllers.rollout(&response.body);
            *fault = rollout.as_ref().and_then(|it| Inquiry { server: self.server, target, place }.of_rollout(it));
        }
    }

    fn finish(self) -> Check {
        let Self { server, mut check, ledger, unchanged, .. } = self;
        let faults = check.objects.iter().filter_map(|object| object.fault.as_ref());
        let lacking = faults.flat_map(|fault| &fault.unmet).map(|(object, count)| (object, *count as i128));
        let leaving = check.workloads().flat_map(|(_, rollout)| &rollout.outdated).chain(&unchanged);
        let unmet: Vec<(&Value, i128)> = lacking.chain(leaving.map(|object| (&**object, -1))).collect();
        let quotas = ledger.close(server, &unmet);
        for Checked { response, rollout, .. } in check.objects.iter().filter(|object| object.is_served) {
            check.notes.extend(response.notes.iter().chain(rollout.iter().flat_map(|it| &it.notes)).cloned());
            let passed_over = response.not_evaluated.iter().chain(rollout.iter().flat_map(|it| &it.not_evaluated));
            check.not_evaluated.extend(passed_over.cloned());
        }
        for texts in [&mut check.notes, &mut check.not_evaluated] {
            let mut seen = std::collections::HashSet::new();
            texts.retain(|text| seen.insert(text.clone()));
        }
        Check { quotas, ..check }
    }
}

/// `wanted` gives the kind in any of the ways that kubectl takes.
fn is_named(wanted: &str, target: &Target, resource: Option<Resource>) -> bool {
    let (kind, name) = wanted.split_once('/').unwrap_or_default();
    let others =
        resource.iter().flat_map(|it| [it.name, it.qualified].into_iter().chain(it.short_names.iter().copied()));
    name == target.name && others.chain([target.kind.as_str()]).any(|own| own.eq_ignore_ascii_case(kind))
}
