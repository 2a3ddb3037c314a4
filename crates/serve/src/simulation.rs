//! Stands in for the controllers and kubelets that clients wait for. One thread follows the store's changes, notes the
//! objects that they bear on, and brings each of those to rest.

mod collector;
mod kubelet;
mod namespaces;
mod workloads;

use crate::{
    api::Api,
    listening::STACK_SIZE,
    sent::{Sent, Verb},
};
use kadmit_api::{Object, User, view::metadata, views::meta_v1::OwnerReference};
use kadmit_server::PatchType;
use kadmit_store::{Event, Key, Stored};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

/// How often what was refused is tried again.
const RETRY: Duration = Duration::from_secs(2);
const EVENTS_AT_ONCE: usize = 1000;

/// An object's resource, with its group, and its key.
type Address = (&'static str, Key);

/// The simulation ends when this is dropped.
pub(crate) struct Running(mpsc::Sender<Option<Event>>);

struct Simulation {
    api: Arc<Api>,
    /// By their owner's uid.
    dependants: HashMap<String, BTreeSet<Address>>,
    /// What is to be looked at, each with what it was before it changed.
    due: BTreeMap<Address, Option<Object>>,
    /// The uids of owners that have gone, by their dependants.
    bereaved: BTreeMap<Address, Vec<String>>,
    /// The last refusal of each object's controller.
    refused: BTreeMap<Address, String>,
}

pub(crate) fn start(api: Arc<Api>) -> io::Result<Running> {
    let (sender, events) = mpsc::channel();
    let (feed, store) = (sender.clone(), api.server.store());
    store.watch(Box::new(move |event| feed.send(Some(event.clone())).is_ok()));
    let (dependants, due, bereaved, refused) = Default::default();
    let simulation = Simulation { api, dependants, due, bereaved, refused };
    thread::Builder::new().stack_size(STACK_SIZE).spawn(move || simulation.run(&events))?;
    Ok(Running(sender))
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.send(None);
    }
}

impl Simulation {
    fn run(mut self, events: &mpsc::Receiver<Option<Event>>) -> Option<()> {
        let (server, mut retried) = (self.api.server.clone(), Instant::now());
        for resource in server.store().resources() {
            for (key, stored) in server.store().entries(resource, "") {
                self.note((resource, key), None, Some(stored.object()));
            }
        }
        loop {
            while let Some((address, before)) = self.due.pop_first() {
                self.settle(&address, before);
            }
            for event in events.recv_timeout(RETRY).into_iter().chain(events.try_iter().take(EVENTS_AT_ONCE)) {
                let Event { resource, key, before, after, .. } = event?;
                self.note((resource, key), before.as_ref().map(Stored::object), after.as_ref().map(Stored::object));
            }
            if retried.elapsed() >= RETRY {
                retried = Instant::now();
                self.refused.keys().for_each(|address| _ = self.due.entry(address.clone()).or_default());
            }
        }
    }

    fn note(&mut self, address: Address, before: Option<Object>, after: Option<Object>) {
        self.note_owners(&address, before.as_deref(), after.as_deref());
        self.note_workloads(&address, before.as_ref(), after.as_deref());
        self.note_namespace(&address, after.is_some());
        let is_deleted = after.as_ref().is_some_and(|it| metadata(it).deletion_timestamp().is_some());
        if is_deleted || matches!(address.0, kubelet::PODS | kubelet::CLAIMS) {
            self.wake(address);
        }
    }

    fn wake(&mut self, address: Address) {
        self.due.entry(address).or_default();
    }

    fn settle(&mut self, address: &Address, before: Option<Object>) {
        let (last_refusal, gone) = (self.refused.remove(address), self.bereaved.remove(address));
        let Some(object) = self.get(address) else { return };
        let settled = if metadata(&object).deletion_timestamp().is_some() {
            self.release_dependants(address, &object)
                .and_then(|()| self.empty_namespace(address, &object))
                .and_then(|()| self.stop_pod(address, &object))
        } else if let Some(gone) = gone {
            self.collect(address, &object, &gone).inspect_err(|_| _ = self.bereaved.insert(address.clone(), gone))
        } else {
            self.start_up(address, &object).and_then(|()| self.expand(&object, before))
        };
        if let Err(mut refusal) = settled {
            // A retry that ends as the last did is no news.
            let gist = kadmit_scenario::stable::text(refusal.1.message(), &refusal.0);
            if last_refusal.as_ref() != Some(&gist) {
                self.api.tell(refusal.0, &mut refusal.1);
            }
            self.refused.insert(address.clone(), gist);
        }
    }

    fn get(&self, (resource, (namespace, name)): &Address) -> Option<Object> {
        self.api.server.store().get(resource, namespace, name)
    }

    fn owner(&self, (_, (namespace, _)): &Address, reference: OwnerReference) -> Option<Address> {
        let resource = self.api.server.catalog().kind(reference.api_version(), reference.kind())?.resource;
        let namespace = if resource.namespaced { namespace.clone() } else { Arc::default() };
        Some((resource.qualified, (namespace, reference.name().into())))
    }

    fn delete(&self, controller: &str, address: &Address, options: Value) -> Settled {
        self.send(controller, Verb::Delete, address, "", options)
    }

    /// A merge patch, which is void if the object has changed meanwhile: that change will bring it up again.
    fn patch(
        &self,
        controller: &str,
        address: &Address,
        subresource: &str,
        object: &Value,
        mut patch: Value,
    ) -> Settled {
        patch["metadata"]["resourceVersion"] = metadata(object).resource_version().into();
        self.send(controller, Verb::Patch(PatchType::Merge), address, subresource, patch)
    }

    /// Sends a request through the chain. Of those that succeed, only deletes are worth telling.
    fn send(&self, controller: &str, verb: Verb, address: &Address, subresource: &str, body: Value) -> Settled {
        let (catalog, (resource, (namespace, name))) = (self.api.server.catalog(), address);
        let Some(served) = catalog.preferred(resource) else { return Ok(()) };
        let user = Arc::new(User::impersonated(controller, ["system:masters"]));
        let (subresource, agent) = (subresource.to_owned(), "kube-controller-manager".to_owned());
        let sent = Sent { subresource, body, agent, ..Sent::new(verb, served, [namespace, name], &user) };
        let target = sent.target();
        let mut response = self.api.server.handle(sent.request().traced(self.api.options.observer.is_some()));
        match response.code {
            404 => {}
            409 if verb != Verb::Delete => {}
            300.. => return Err(Box::new((target, response))),
            _ if verb == Verb::Delete => self.api.tell(target, &mut response),
            _ => {}
        }
        Ok(())
    }
}

/// The error is a request that was refused.
type Settled = Result<(), Box<(kadmit_scenario::Target, kadmit_server::Response)>>;
