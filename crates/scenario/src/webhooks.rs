//! The webhooks of a server, and who answers for each.

use crate::stubs::Stubs;
use kadmit_admission::{Call, Cluster, Phase, Reply, WebhookTransport};
use kadmit_api::{
    View,
    view::Stored,
    views::{
        admissionregistration_v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
        apiextensions_v1::CustomResourceDefinition,
    },
};
use kadmit_server::Server;
use serde_json::Value;
use std::{collections::BTreeSet, sync::Arc};

/// The plugin whose backend is stubbed under the plugin's own name.
const IMAGE_POLICY_WEBHOOK: &str = "ImagePolicyWebhook";

/// The way to webhooks: a live server if the command line names one, or else a stub.
#[derive(Clone)]
pub struct Webhooks {
    /// The stubs.
    pub stubs: Stubs,
    /// The way to live servers, which answers [`Reply::Unreachable`] for a webhook that has none.
    pub live: Option<Arc<dyn WebhookTransport>>,
    /// What becomes of a call to any other webhook.
    pub otherwise: Reply,
}

impl WebhookTransport for Webhooks {
    fn send(&self, calls: &[Call]) -> Vec<Reply> {
        let mut replies = match &self.live {
            Some(live) => live.send(calls),
            None => vec![Reply::Unreachable; calls.len()],
        };
        for (reply, call) in replies.iter_mut().zip(calls) {
            if *reply == Reply::Unreachable {
                *reply = self.stubs.answer(call).unwrap_or_else(|| self.otherwise.clone());
            }
        }
        replies
    }
}

/// The names of the webhooks that a server could call now.
pub fn webhook_names(server: &Server) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let resources = [
        MutatingWebhookConfiguration::RESOURCE,
        ValidatingWebhookConfiguration::RESOURCE,
        CustomResourceDefinition::RESOURCE,
    ];
    for resource in resources {
        for object in server.static_objects(resource) {
            names.extend(configured_webhooks(&object));
        }
        for stored in server.store().list(resource, "") {
            names.extend(configured_webhooks(&stored.object()));
        }
    }
    if server.chain().names(Phase::Validating).contains(&IMAGE_POLICY_WEBHOOK) {
        names.insert(IMAGE_POLICY_WEBHOOK.to_owned());
    }
    names
}

/// The names of an object's webhooks, if it is a webhook configuration of either kind. A conversion webhook has the
/// name of its CustomResourceDefinition.
pub(crate) fn configured_webhooks(object: &Value) -> Vec<String> {
    let definition = CustomResourceDefinition::of(object);
    if definition.spec().conversion().strategy() == "Webhook" {
        return vec![definition.metadata().name().to_owned()];
    }
    ValidatingWebhookConfiguration::of(object).webhooks().iter().map(|webhook| webhook.name().to_owned()).collect()
}
