//! A request, as a client sends it.

use kadmit_api::{Object, User, decode::Location, view};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::{Arc, LazyLock};

static ADMIN: LazyLock<Arc<User>> = LazyLock::new(|| Arc::new(User::admin()));

/// These kinds are posted to a subresource of the object that they name.
const SUBRESOURCE_KINDS: [(&str, &str, &str); 3] =
    [("Binding", "pods", "binding"), ("Eviction", "pods", "eviction"), ("TokenRequest", "serviceaccounts", "token")];

/// One request to a [`Server`](crate::Server). Each constructor takes the target from an object's `apiVersion`, `kind`
/// and `metadata`; a namespaced object without a namespace goes to `default`.
#[derive(Clone)]
#[must_use]
pub struct ApiRequest {
    /// What it does.
    pub verb: Verb,
    /// The object, the patch, or the options of a delete or a connect.
    pub body: Value,
    pub(crate) api_version: String,
    pub(crate) address: Address,
    /// Empty for the object itself.
    pub subresource: String,
    /// The namespace in the URL.
    pub namespace: String,
    /// The name in the URL or, for a new object, in the body.
    pub name: String,
    /// Who sends it.
    pub user: Arc<User>,
    /// Whether its options ask that nothing be stored.
    pub dry_run: bool,
    /// What is to become of unknown fields, if it says.
    pub field_validation: Option<FieldValidation>,
    /// The owner of the fields that it writes, if it names one.
    pub field_manager: Option<String>,
    /// The client, which owns those fields otherwise.
    pub user_agent: Option<String>,
    /// Whether an apply takes fields from other managers.
    pub force: bool,
    pub(crate) traced: bool,
    pub(crate) past_refusals: bool,
    pub(crate) in_collection: bool,
    pub(crate) is_measured: bool,
    /// How many writes of the server's own controllers have led to this one.
    pub(crate) controller_depth: u8,
    pub(crate) replaced: Option<Object>,
    pub(crate) order: Option<InputOrder>,
}

/// Gives the position, in the text that was sent, of a place in the body. The server reports errors in that order.
pub type InputOrder = Arc<dyn Fn(&Location) -> usize + Send + Sync>;

/// What an [`ApiRequest`] does.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Update,
    Patch(PatchType),
    Apply,
    Delete,
    Get,
    Connect,
}

#[derive(Clone, Debug)]
pub(crate) enum Address {
    Kind(String),
    Resource(String),
}

/// The language of a patch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PatchType {
    /// Kubernetes' own, which merges lists by key.
    #[default]
    Strategic,
    /// RFC 7386.
    Merge,
    /// RFC 6902.
    #[serde(skip)]
    Json,
}

/// What the server does about unknown fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FieldValidation {
    /// Drops them.
    Ignore,
    /// Drops them, with a warning.
    #[default]
    Warn,
    /// Refuses the request, as kubectl asks.
    Strict,
}

impl ApiRequest {
    /// POST. A `Binding`, `Eviction` or `TokenRequest` goes to its subresource of the object that it names.
    pub fn create(object: Value) -> Self {
        let mut request = Self::new(Verb::Create, &object);
        for (kind, resource, subresource) in SUBRESOURCE_KINDS {
            if view::read::<&str>(&object, "kind") == kind {
                request = request.at("v1", resource).subresource(subresource);
            }
        }
        request.with_body(object)
    }

    /// PUT. Without a `resourceVersion` it is unconditional, where the resource allows that.
    pub fn update(object: Value) -> Self {
        Self::new(Verb::Update, &object).with_body(object)
    }

    /// PATCH.
    pub fn patch(target: &Value, patch_type: PatchType, patch: Value) -> Self {
        Self::new(Verb::Patch(patch_type), target).with_body(patch)
    }

    /// Server-side apply, by the manager `kadmit` unless another is named.
    pub fn apply(object: Value) -> Self {
        Self::new(Verb::Apply, &object).with_body(object).field_manager("kadmit")
    }

    /// DELETE.
    pub fn delete(target: &Value) -> Self {
        Self::new(Verb::Delete, target)
    }

    /// GET.
    pub fn get(target: &Value) -> Self {
        Self::new(Verb::Get, target)
    }

    /// CONNECT to a pod's `exec`, `attach` or `portforward`, with the fields of its options, such as `command`. Only
    /// admission is simulated.
    pub fn connect(target: &Value, subresource: impl Into<String>, options: Value) -> Self {
        Self::new(Verb::Connect, target).subresource(subresource).with_body(options)
    }

    /// Sends it to a subresource, such as `status` or `scale`.
    pub fn subresource(self, subresource: impl Into<String>) -> Self {
        Self { subresource: subresource.into(), ..self }
    }

    /// Sends it as that user, and not as `kubernetes-admin`.
    pub fn user(self, user: impl Into<Arc<User>>) -> Self {
        Self { user: user.into(), ..self }
    }

    /// Stores nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Says what to do about unknown fields.
    pub fn field_validation(self, field_validation: FieldValidation) -> Self {
        Self { field_validation: Some(field_validation), ..self }
    }

    /// Names the owner of the fields that it writes.
    pub fn field_manager(self, manager: impl Into<String>) -> Self {
        Self { field_manager: Some(manager.into()), ..self }
    }

    /// Lets an apply take fields from other managers.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Gives a delete its `DeleteOptions`.
    pub fn delete_options(self, options: Value) -> Self {
        if self.verb == Verb::Delete { self.with_body(options) } else { self }
    }

    /// Asks for a [`Trace`](kadmit_admission::Trace) in the response.
    pub fn traced(self, traced: bool) -> Self {
        Self { traced, ..self }
    }

    /// Goes on past a refusal, to find those that wait behind it. The answer is still the first, and nothing is stored.
    pub fn past_refusals(self, past_refusals: bool) -> Self {
        Self { past_refusals, ..self }
    }

    /// Addresses a resource, such as `deployments` in `apps/v1`, whatever kind the body says it is.
    pub fn at(self, api_version: &str, resource: &str) -> Self {
        Self {
            api_version: api_version.to_owned(),
            address: Address::Resource(resource.to_owned()),
            subresource: String::new(),
            ..self
        }
    }

    /// Sets the namespace and name in the URL, whatever the body says.
    pub fn named(self, namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned(), ..self }
    }

    /// Makes a delete one of those of a `deletecollection`, which is the verb that its sender needs.
    pub fn in_collection(self, in_collection: bool) -> Self {
        Self { in_collection, ..self }
    }

    /// Says that the body came as bytes, and that those were within the server's limit.
    pub fn measured(self) -> Self {
        Self { is_measured: true, ..self }
    }

    /// Names the client, which owns the fields of a request that names no manager.
    pub fn user_agent(self, product: impl Into<String>) -> Self {
        Self { user_agent: Some(product.into()), ..self }
    }

    /// Says in what order the body's fields were written. They count as sorted otherwise, as kubectl sends them.
    pub fn input_order(self, order: InputOrder) -> Self {
        Self { order: Some(order), ..self }
    }

    /// Asks, as a dry run, what the answer would be once that stored object is gone: its name and its quota are free.
    pub fn in_place_of(self, replaced: Option<Object>) -> Self {
        Self { replaced, dry_run: true, ..self }
    }

    /// Who sends it.
    pub fn sender(&self) -> &User {
        &self.user
    }

    /// Whether it stores nothing.
    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// What it sends.
    pub fn body(&self) -> &Value {
        &self.body
    }

    /// A request about that object, without a body.
    pub fn new(verb: Verb, target: &Value) -> Self {
        let metadata = view::metadata(target);
        Self {
            verb,
            body: Value::Null,
            api_version: view::read::<&str>(target, "apiVersion").to_owned(),
            address: Address::Kind(view::read::<&str>(target, "kind").to_owned()),
            subresource: String::new(),
            namespace: metadata.namespace().to_owned(),
            name: metadata.name().to_owned(),
            user: ADMIN.clone(),
            dry_run: false,
            field_validation: None,
            field_manager: None,
            user_agent: None,
            force: false,
            traced: false,
            past_refusals: false,
            in_collection: false,
            is_measured: false,
            controller_depth: 0,
            replaced: None,
            order: None,
        }
    }

    fn with_body(self, body: Value) -> Self {
        Self { body, ..self }
    }
}

impl Verb {
    /// The verb as discovery and RBAC name it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Create | Self::Connect => "create",
            Self::Update => "update",
            Self::Patch(_) | Self::Apply => "patch",
            Self::Delete => "delete",
            Self::Get => "get",
        }
    }
}
