//! A state that has no Secrets at all has left them out, though its quotas count them. Created again, the Secrets of an
//! upgrade would be counted twice.

use super::{Item, Session};
use crate::InstallGap;
use kadmit_admission::Cluster;
use kadmit_api::{
    View,
    view::{Stored, metadata},
    views::core_v1::{ResourceQuota, Secret},
};

impl Session<'_> {
    /// For an upgrade: adds its Secrets to a state that leaves Secrets out, wherever a quota counts them.
    pub(crate) fn assume_secrets<'i>(&mut self, items: impl IntoIterator<Item = &'i Item>) {
        if self.release.state_has_secrets {
            return;
        }
        let mut names = Vec::new();
        let mut least_room = i128::MAX;
        for item in items.into_iter().filter(|item| item.resource.qualified == Secret::RESOURCE) {
            let identity = metadata(&item.object);
            if !identity.name().is_empty()
                && let Some(room) = self.room_for_secrets(identity.namespace())
            {
                self.server.assume(item.object.clone());
                names.push(identity.name().to_owned());
                least_room = least_room.min(room);
            }
        }
        if least_room < names.len() as i128 {
            self.installation.gaps.push(InstallGap::SecretsAssumed(names));
        }
    }

    /// How many more Secrets fit in a namespace whose quotas have counted some.
    fn room_for_secrets(&self, namespace: &str) -> Option<i128> {
        const NANOS: i128 = 1_000_000_000;
        let mut rooms = Vec::new();
        for quota in self.server.list(ResourceQuota::RESOURCE, namespace) {
            let status = ResourceQuota::of(&quota).status();
            for name in ["secrets", "count/secrets"] {
                if let Some((hard, used)) = status.hard().get(name).zip(status.used().get(name))
                    && !used.is_zero()
                {
                    rooms.push(hard.nanos().saturating_sub(used.nanos()) / NANOS);
                }
            }
        }
        rooms.into_iter().min()
    }
}
