//! A Scale has no owners of its own. It borrows those of the scaled object's replicas, and gives them back.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/managedfields/scalehandler.go`.

use super::{
    fields::Fields,
    managers::{ManagerEntry, Managers},
};
use kadmit_api::view::read;
use serde_json::Value;

const SCALE_REPLICAS: [&str; 2] = ["spec", "replicas"];

/// Gives a Scale the owners of the field at `replicas` in the scaled object.
pub fn lend_to_scale(scaled: &Value, replicas: &[&str], scale: &mut Value) {
    let mut managers = Managers::of(scaled).unwrap_or_default();
    managers.0.retain(|entry| entry.fields.contains(replicas));
    for entry in &mut managers.0 {
        entry.fields = Fields::only(&SCALE_REPLICAS);
        entry.api_version = read::<&str>(scale, "apiVersion").to_owned();
    }
    managers.write(scale);
}

/// Makes the owners of a Scale the owners of the field at `replicas` in the scaled object.
pub fn take_from_scale(scale: &Value, replicas: &[&str], scaled: &mut Value) {
    let mut managers = Managers::of(scaled).unwrap_or_default();
    let mut owners = Managers::of(scale).unwrap_or_default().0;
    owners.retain(|owner| owner.fields.contains(&SCALE_REPLICAS));
    for entry in &mut managers.0 {
        if !entry.fields.contains(replicas) {
            continue;
        }
        // An updater is known by its version too, so it is never found again, and gets a second entry.
        match owners.iter().position(|owner| owner.is(entry)) {
            Some(index) => {
                owners.remove(index);
            }
            None => entry.fields.subtract(&Fields::only(replicas)),
        }
    }
    for owner in owners {
        let time = managers.0.iter().find(|entry| entry.is(&owner)).map(|entry| entry.time.clone());
        managers.0.retain(|entry| !entry.is(&owner));
        managers.0.push(ManagerEntry {
            api_version: read::<&str>(scaled, "apiVersion").to_owned(),
            fields: Fields::only(replicas),
            time: time.unwrap_or_default(),
            ..owner
        });
    }
    managers.write(scaled);
}
