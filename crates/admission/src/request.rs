//! A write, as plugins see it.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/attributes.go`.

use crate::{Journal, Reason, Stage, Verdict};
use kadmit_api::{
    Editor, Object, ObjectRef, Resource, Status, User, View,
    decode::Empties,
    view::{Stored, metadata, metadata_mut},
};
use serde::Serialize;
use serde_json::{Value, json};
use std::{any::Any, fmt, sync::Arc};

/// What a request does. A patch is an update, and so is an apply, unless it creates.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

/// One request on its way through the chain.
pub struct Request<'a> {
    /// What it does.
    pub operation: Operation,
    /// The namespace in the URL. A Namespace is its own; other cluster-scoped objects have none.
    pub namespace: String,
    /// The object's name, which is empty until one is generated.
    pub name: String,
    /// Who sent it.
    pub user: &'a User,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    /// The resource or subresource that it was sent to.
    pub resource: &'a Resource,
    /// The same resource in its other served versions.
    pub equivalents: &'a [Resource],
    /// The fields of its `CreateOptions`, `UpdateOptions` or `DeleteOptions`.
    pub options: &'a Value,
    /// The object as it now stands.
    pub object: Option<Object>,
    /// The stored object.
    pub old: Option<Object>,
    /// Whether the sender owns any field, so that `managedFields` has an entry with a time in it.
    pub owns_fields: bool,
    /// The lists and maps that the object, as last decoded, had empty.
    pub empties: Empties,
    /// A stored object that is taken to be gone, so that quota does not count it beside this one.
    pub replaced: Option<Object>,
    /// Where its warnings, notes and trace go.
    pub journal: &'a Journal,
    pub(crate) second_round: bool,
    pub(crate) wants_second_round: bool,
    /// The one webhook or policy whose turn it is, when an analysis has given each a turn of its own.
    pub(crate) member: Option<String>,
    /// The object as it was before it was first replaced.
    unpatched: Option<Object>,
    memory: Vec<Box<dyn Any>>,
}

impl Request<'_> {
    /// The resource with its group, such as `pods` or `deployments.apps`.
    pub fn resource(&self) -> &str {
        self.resource.qualified
    }

    /// The subresource, such as `status`; empty for the object itself.
    pub fn subresource(&self) -> &str {
        self.resource.subresource
    }

    /// The object as it now stands. A delete has none.
    pub fn object(&self) -> Option<&Value> {
        self.object.as_deref()
    }

    /// The object, to change it.
    pub fn object_mut(&mut self) -> Option<&mut Value> {
        self.object.as_mut().map(Arc::make_mut)
    }

    /// The stored object that an update or a delete is about.
    pub fn old_object(&self) -> Option<&Value> {
        self.old.as_deref()
    }

    /// Whether this is the second round of the mutating chain.
    pub fn is_reinvocation(&self) -> bool {
        self.second_round
    }

    /// The usual refusal: `pods "web" is forbidden: WHY`.
    pub fn forbidden(&self, why: impl fmt::Display) -> Status {
        let metadata = metadata(self.object().unwrap_or(&Value::Null));
        let name = [&self.name, metadata.name(), metadata.generate_name()].into_iter().find(|name| !name.is_empty());
        Status::forbidden(self.resource.qualified, name.unwrap_or("Unknown"), why)
    }

    /// Sends the client a warning.
    pub fn warn(&self, warning: impl Into<String>) {
        self.journal.warn(warning);
    }

    /// Adds an annotation to the request's audit event.
    pub fn annotate(&self, key: impl Into<String>, value: impl Into<String>) {
        self.journal.annotate(key, value);
    }

    /// Tells the trace why the plugin acts as it does, or where a value came from. It is printed only if a trace is
    /// wanted, so pass `format_args!`.
    pub fn because(&self, reason: impl fmt::Display) {
        self.journal.because(reason);
    }
}

/// What only built-in plugins and the pipeline need.
impl<'a> Request<'a> {
    /// Whether it is a question that stores nothing, such as a TokenReview.
    pub fn is_review(&self) -> bool {
        matches!(self.resource.group, "authentication.k8s.io" | "authorization.k8s.io")
    }

    /// A request that is yet to be given its name and objects.
    pub fn new(operation: Operation, resource: &'a Resource, user: &'a User, journal: &'a Journal) -> Self {
        Self {
            operation,
            namespace: String::new(),
            name: String::new(),
            user,
            dry_run: false,
            resource,
            equivalents: &[],
            options: &Value::Null,
            object: None,
            old: None,
            owns_fields: false,
            replaced: None,
            empties: Empties::default(),
            journal,
            second_round: false,
            wants_second_round: false,
            member: None,
            unpatched: None,
            memory: Vec::new(),
        }
    }

    /// Tells the trace which stored object the plugin follows.
    pub fn because_of(&self, source: &Value) {
        self.journal.reason(|| Reason::Source(ObjectRef::of(source)));
    }

    /// Tells the trace what the plugin found out about a stored object, such as "is the global default".
    pub fn because_object(&self, source: &Value, finding: impl fmt::Display) {
        self.journal.reason(|| Reason::Finding(ObjectRef::of(source), finding.to_string()));
    }

    /// Tells the trace that an object which the plugin needs does not exist.
    pub fn because_missing(&self, object: &ObjectRef) {
        self.journal.reason(|| Reason::Missing(object.clone()));
    }

    /// Whether the request is for that resource itself, and not a subresource.
    pub fn is<T: Stored>(&self) -> bool {
        self.resource.subresource.is_empty() && self.resource.qualified == T::RESOURCE
    }

    /// Whether it creates or updates.
    pub fn writes(&self) -> bool {
        matches!(self.operation, Operation::Create | Operation::Update)
    }

    /// Whether it is an update of nothing but owners and finalizers, which the garbage collector must be free to make.
    pub fn only_serves_garbage_collection(&self) -> bool {
        match (self.object(), self.old_object()) {
            (Some(new), Some(old)) => without_collector_fields(new) == without_collector_fields(old),
            _ => false,
        }
    }

    /// Whether it creates a `T`.
    pub fn creates<T: Stored>(&self) -> bool {
        self.operation == Operation::Create && self.is::<T>()
    }

    /// Whether it updates a `T`.
    pub fn updates<T: Stored>(&self) -> bool {
        self.operation == Operation::Update && self.is::<T>()
    }

    /// Says that something was not modelled.
    pub fn note(&self, note: impl Into<String>) {
        self.journal.note(note);
    }

    /// The object, if this request creates a `T`.
    pub fn creating<'r, T: Stored + View<'r>>(&'r self) -> Option<T> {
        if self.creates::<T>() { Some(self.view()) } else { None }
    }

    /// The object to edit, if this request creates a `T`.
    pub fn creating_mut<'r, T: Stored + Editor<'r>>(&'r mut self) -> Option<T> {
        if self.creates::<T>() { self.edit() } else { None }
    }

    /// The new and the old object, if this request updates a `T`.
    pub fn updating<'r, T: Stored + View<'r>>(&'r self) -> Option<(T, T)> {
        if self.updates::<T>() { Some((self.view(), self.old_view())) } else { None }
    }

    /// The object as a `T`, whatever it is.
    pub fn view<'r, T: View<'r>>(&'r self) -> T {
        T::of(self.object().unwrap_or(&Value::Null))
    }

    /// The old object as a `T`, whatever it is.
    pub fn old_view<'r, T: View<'r>>(&'r self) -> T {
        T::of(self.old_object().unwrap_or(&Value::Null))
    }

    /// The object to edit as a `T`, whatever it is.
    pub fn edit<'r, T: Editor<'r>>(&'r mut self) -> Option<T> {
        self.object_mut().map(T::of)
    }

    /// Asks for the second round of the mutating chain.
    pub fn reinvoke(&mut self, why: impl fmt::Display) {
        if !self.second_round && !self.wants_second_round {
            self.wants_second_round = true;
            self.journal.second_round_because(why);
        }
    }

    /// Whether a mutating dispatcher is to run this webhook or policy now.
    pub fn is_turn_of(&self, member: &str) -> bool {
        self.member.as_ref().is_none_or(|only| only == member)
    }

    /// What a dispatcher keeps from one round to the next.
    pub fn memory<T: Any + Default>(&mut self) -> &mut T {
        if !self.memory.iter().any(|kept| kept.is::<T>()) {
            self.memory.push(Box::new(T::default()));
        }
        self.memory.iter_mut().find_map(|kept| kept.downcast_mut()).expect("it is there by now")
    }

    /// Puts what a webhook, a policy or a caller's plugin has made in the place of the object.
    pub fn replace_object(&mut self, patched: Object) {
        let earlier = self.object.replace(patched);
        if self.unpatched.is_none() {
            self.unpatched = earlier;
        }
    }

    /// The object before the first [`Self::replace_object`]. Only built-in plugins have changed that one.
    pub fn unpatched(&self) -> &Value {
        self.unpatched.as_deref().unwrap_or(self.view())
    }

    /// The object to edit, with the record of its empty lists and maps.
    pub fn object_and_empties(&mut self) -> Option<(&mut Value, &mut Empties)> {
        Some((Arc::make_mut(self.object.as_mut()?), &mut self.empties))
    }

    /// Runs a stage that may change the object, as an entry of the trace. Entries nest.
    pub fn changing<T>(
        &mut self,
        stage: Stage,
        name: &str,
        run: impl FnOnce(&mut Self) -> Result<T, Status>,
    ) -> Result<T, Status> {
        self.journal.open(stage, name, self.object.as_ref());
        let result = run(self);
        self.journal.close(stage, name, result.as_ref().err(), self.object.as_ref());
        result
    }

    /// Runs a stage that can only refuse, as an entry of the trace. Entries nest.
    pub fn checking(&self, stage: Stage, name: &str, run: impl FnOnce() -> Verdict) -> Verdict {
        self.journal.stage(stage, name, run)
    }

    /// The `request` of an AdmissionReview, less its uid and objects, for one who matched it as `matched`.
    pub fn to_json(&self, matched: &Resource) -> Value {
        let kind = |it: &Resource| json!({"group": it.kind.group, "version": it.kind.version, "kind": it.kind.name});
        let resource = |it: &Resource| json!({"group": it.group, "version": it.version, "resource": it.name});
        let mut request = json!({
            "kind": kind(matched),
            "resource": resource(matched),
            "requestKind": kind(self.resource),
            "requestResource": resource(self.resource),
            "operation": self.operation,
            "userInfo": self.user,
            "dryRun": self.dry_run,
            "options": null,
        });
        let subresource = self.subresource();
        let optional = [
            ("name", &*self.name),
            ("namespace", &self.namespace),
            ("subResource", subresource),
            ("requestSubResource", subresource),
        ];
        for (key, text) in optional {
            if !text.is_empty() {
                request[key] = text.into();
            }
        }
        if self.operation != Operation::Connect {
            let options = &mut request["options"];
            *options = self.options.clone();
            options["apiVersion"] = "meta.k8s.io/v1".into();
            options["kind"] = format!("{:?}Options", self.operation).into();
        }
        request
    }
}

fn without_collector_fields(object: &Value) -> Value {
    let mut object = object.clone();
    let mut metadata = metadata_mut(&mut object);
    metadata.owner_references().clear();
    metadata.finalizers().clear();
    metadata.managed_fields().clear();
    object
}
