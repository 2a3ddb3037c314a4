//! Finds someone to answer for each webhook, and remembers the calls that failed.

use kadmit_admission::{Call, Reply, WebhookTransport};
use kadmit_scenario::Webhooks;
use parking_lot::Mutex;
use std::{collections::BTreeMap, sync::Arc};

pub(super) struct Calls {
    /// The user's live servers and stubs.
    given: Webhooks,
    cluster: Option<Arc<dyn WebhookTransport>>,
    /// The first error of each webhook.
    failures: Mutex<BTreeMap<String, String>>,
}

impl Calls {
    pub(super) fn new(given: Webhooks, cluster: Option<Arc<dyn WebhookTransport>>) -> Self {
        Self { given, cluster, failures: Mutex::default() }
    }

    pub(super) fn failures(&self) -> Vec<(String, String)> {
        self.failures.lock().clone().into_iter().collect()
    }

    fn remember(&self, call: &Call, why: &str) {
        self.failures.lock().entry(call.webhook.to_owned()).or_insert_with(|| why.to_owned());
    }

    /// That kadmit cannot reach a webhook does not mean that the cluster's server cannot, so `failurePolicy` has no
    /// say.
    fn ask_cluster(&self, call: &Call) -> Reply {
        let Some(cluster) = &self.cluster else { return Reply::NotEvaluated };
        match cluster.send(&[*call]).pop() {
            Some(Reply::Failed(why)) => {
                self.remember(call, &why);
                Reply::NotEvaluated
            }
            reply => reply.unwrap_or(Reply::NotEvaluated),
        }
    }
}

impl WebhookTransport for Calls {
    fn send(&self, calls: &[Call]) -> Vec<Reply> {
        let mut replies = self.given.send(calls);
        for (call, reply) in calls.iter().zip(&mut replies) {
            match reply {
                Reply::Failed(why) => self.remember(call, why),
                Reply::NotEvaluated if !call.is_conversion() => *reply = self.ask_cluster(call),
                _ => {}
            }
        }
        replies
    }
}
