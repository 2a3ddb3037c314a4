//! The garbage collector. It acts when an owner is deleted, and leaves alone an object whose owner it never saw, since a
//! dump may lack that.

use super::{Address, Settled, Simulation};
use kadmit_api::view::metadata;
use serde_json::{Value, json};

const COLLECTOR: &str = "system:serviceaccount:kube-system:generic-garbage-collector";
const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

impl Simulation {
    pub(super) fn note_owners(&mut self, address: &Address, before: Option<&Value>, after: Option<&Value>) {
        for reference in before.into_iter().flat_map(|it| metadata(it).owner_references()) {
            self.dependants.get_mut(reference.uid()).map(|dependants| dependants.remove(address));
            // An owner that is deleted in the foreground may have waited for this.
            let is_deleted =
                |owner: &Address| self.get(owner).is_some_and(|it| metadata(&it).deletion_timestamp().is_some());
            if let Some(owner) = self.owner(address, reference).filter(is_deleted) {
                self.wake(owner);
            }
        }
        for reference in after.into_iter().flat_map(|it| metadata(it).owner_references()) {
            self.dependants.entry(reference.uid().to_owned()).or_default().insert(address.clone());
        }
        if let Some(uid) = before.filter(|_| after.is_none()).map(|it| metadata(it).uid()) {
            for dependant in self.dependants.remove(uid).into_iter().flatten() {
                self.bereaved.entry(dependant.clone()).or_default().push(uid.to_owned());
                self.wake(dependant);
            }
        }
    }

    /// Deletes an object whose owners have all gone. One that has another only forgets those.
    pub(super) fn collect(&self, address: &Address, object: &Value, gone: &[String]) -> Settled {
        self.disown(address, object, gone, Some("Background"))
    }

    /// Does what the finalizer of a deleted owner asks for, and then takes it off.
    pub(super) fn release_dependants(&self, address: &Address, owner: &Value) -> Settled {
        let (own, uid) = (metadata(owner).finalizers(), metadata(owner).uid());
        let Some(finalizer) = [ORPHAN, FOREGROUND].into_iter().find(|name| own.contains(name)) else { return Ok(()) };
        let mut must_wait = false;
        for dependant in self.dependants.get(uid).into_iter().flatten() {
            let Some(object) = self.get(dependant) else { continue };
            let Some(reference) = metadata(&object).owner_references().iter().find(|it| it.uid() == uid) else {
                continue;
            };
            must_wait |= finalizer == ORPHAN || reference.block_owner_deletion() == Some(true);
            self.disown(dependant, &object, &[uid.to_owned()], (finalizer == FOREGROUND).then_some("Foreground"))?;
        }
        let others: Vec<&str> = own.iter().filter(|name| *name != finalizer).collect();
        if must_wait {
            Ok(())
        } else {
            self.patch(COLLECTOR, address, "", owner, json!({"metadata": {"finalizers": others}}))
        }
    }

    /// Takes those owners from an object. If they are its last, and there is a `propagation`, it is deleted instead.
    fn disown(&self, address: &Address, object: &Value, owners: &[String], propagation: Option<&str>) -> Settled {
        let (own, all) = (metadata(object), metadata(object).owner_references());
        let left: Value =
            all.iter().filter(|it| !owners.iter().any(|uid| uid == it.uid())).map(|it| it.json().clone()).collect();
        match propagation.filter(|_| left == json!([])) {
            _ if left == *all.json() || all.is_empty() => Ok(()),
            Some(_) if own.deletion_timestamp().is_some() => Ok(()),
            Some(policy) => self.delete(
                COLLECTOR,
                address,
                json!({"propagationPolicy": policy, "preconditions": {"uid": own.uid()}}),
            ),
            None => self.patch(COLLECTOR, address, "", object, json!({"metadata": {"ownerReferences": left}})),
        }
    }
}
