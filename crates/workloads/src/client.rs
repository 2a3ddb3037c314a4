//! What a controller has while it works on one object: ways to read, and to send requests as itself.

mod owned;

use crate::{
    informer::{PodCache, RecentWrites},
    journal::{Activity, Attempt, ControllerLog, Obstacle, Synced},
    key::Key,
    options::Options,
};
use kadmit_admission::Cluster;
use kadmit_api::{
    Gate, Object, Time, User,
    view::{metadata, read},
};
use kadmit_server::{ApiRequest, PatchType, Server};
use serde_json::{Value, json};
use std::collections::HashSet;

/// Who sends a request.
pub(crate) struct Sender {
    user: User,
    /// The program, which is also the field manager.
    program: &'static str,
}

impl Sender {
    /// A controller of kube-controller-manager, as its own service account.
    pub(crate) fn controller(account: &str) -> Self {
        let user = User::impersonated(&format!("system:serviceaccount:kube-system:{account}"), [""; 0]);
        Self { user, program: "kube-controller-manager" }
    }

    pub(crate) fn new(user: User, program: &'static str) -> Self {
        Self { user, program }
    }

    pub(crate) fn sign(&self, request: ApiRequest) -> ApiRequest {
        request.user(self.user.clone()).user_agent(self.program)
    }
}

/// Lasts for one sync.
pub(crate) struct Client<'a> {
    pub(crate) server: &'a Server,
    pub(crate) options: &'a Options,
    pub(crate) journal: &'a mut ControllerLog,
    pub(crate) pods: &'a mut PodCache,
    pub(crate) recent: &'a mut RecentWrites,
    /// The pods, and the Jobs whose pods, are to run to their end.
    pub(crate) finishing: &'a HashSet<Key>,
    /// The object that is synced.
    pub(crate) key: &'a Key,
    /// The workload on whose behalf.
    pub(crate) top: &'a Key,
}

impl Client<'_> {
    pub(crate) fn now(&self) -> Time {
        self.server.now()
    }

    /// The controllers are taken to have the server's gates.
    pub(crate) fn is_on(&self, gate: Gate) -> bool {
        self.server.features().on(gate)
    }

    pub(crate) fn activity(&mut self) -> &mut Activity {
        self.journal.activities.entry(self.top.clone()).or_default()
    }

    /// Creates an object. `event` opens the message of a refusal, as in the controller's Event.
    pub(crate) fn create(&mut self, sender: &Sender, object: Value, event: &str) -> Synced<Object> {
        // The first pod stands for the others, and a ControllerRevision is only bookkeeping.
        let is_kept = self.activity().pods_created == 0 && read::<&str>(&object, "kind") != "ControllerRevision";
        let subject = subject(&object);
        let attempt = self.send("create", subject, "", sender.sign(ApiRequest::create(object)), is_kept);
        if !attempt.response.is_allowed() {
            return Err(Obstacle::new(format!("{event}: {}", attempt.response.message()), Some(attempt)));
        }
        let created = attempt.response.body.clone();
        if is_kept {
            self.activity().attempts.push(attempt);
        }
        Ok(created)
    }

    /// Replaces an object, or one of its subresources, with an edited copy, unless the edit changes nothing.
    pub(crate) fn update(
        &mut self,
        sender: &Sender,
        object: &Value,
        subresource: &'static str,
        edit: impl FnOnce(&mut Value),
    ) -> Synced {
        let mut edited = object.clone();
        edit(&mut edited);
        if edited == *object {
            return Ok(());
        }
        self.write("update", object, subresource, sender.sign(ApiRequest::update(edited))).map(drop)
    }

    pub(crate) fn patch(
        &mut self,
        sender: &Sender,
        object: &Value,
        subresource: &'static str,
        patch_type: PatchType,
        patch: Value,
    ) -> Synced {
        self.write("patch", object, subresource, sender.sign(ApiRequest::patch(object, patch_type, patch))).map(drop)
    }

    /// Deletes this very object, and not a later one of its name. `options` are further fields of `DeleteOptions`.
    pub(crate) fn delete(&mut self, sender: &Sender, object: &Value, mut options: Value) -> Synced<Attempt> {
        options["preconditions"] = json!({"uid": metadata(object).uid()});
        self.write("delete", object, "", sender.sign(ApiRequest::delete(object).delete_options(options)))
    }

    /// Sends a request about a stored object. One that finds the object changed or gone is no obstacle, since that
    /// change leads to another sync.
    pub(crate) fn write(
        &mut self,
        verb: &'static str,
        object: &Value,
        subresource: &'static str,
        request: ApiRequest,
    ) -> Synced<Attempt> {
        let attempt = self.send(verb, subject(object), subresource, request.subresource(subresource), verb == "delete");
        let has_lost_race = matches!(attempt.response.code, 404 | 409) && attempt.response.denied_by().len() <= 1;
        if attempt.response.is_allowed() || has_lost_race {
            return Ok(attempt);
        }
        let part = if subresource.is_empty() { String::new() } else { format!("the {subresource} of ") };
        let kind: &str = read(object, "kind");
        let name = metadata(object).name();
        let message = format!("Failed to {verb} {part}{kind} {name}: {}", attempt.response.message());
        Err(Obstacle::new(message, Some(attempt)))
    }

    fn send(
        &mut self,
        verb: &'static str,
        subject: Value,
        subresource: &'static str,
        request: ApiRequest,
        is_kept: bool,
    ) -> Attempt {
        let response = self.server.handle(request.clone().traced(self.options.traced && is_kept));
        self.recent.keep(&response.body);
        self.activity().take_remarks(&response);
        let attempt = Attempt { verb, subject, subresource, request, response };
        if let Some(audit) = &self.options.audit {
            audit(&attempt);
        }
        attempt
    }
}

pub(crate) fn subject(object: &Value) -> Value {
    let identity = metadata(object);
    json!({
        "apiVersion": read::<&str>(object, "apiVersion"),
        "kind": read::<&str>(object, "kind"),
        "metadata": {
            "namespace": identity.namespace(),
            "name": identity.name(),
            "generateName": identity.generate_name(),
        },
    })
}
