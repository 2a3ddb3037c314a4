//! A request about one object, in a form that can be sent, named and recorded.

use kadmit_api::{User, view::metadata};
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, FieldValidation, InputOrder, PatchType, Served};
use serde_json::Value;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verb {
    Create,
    Update,
    Patch(PatchType),
    Apply,
    Delete,
    /// The delete of one object of a collection.
    DeleteAmong,
    Get,
    Connect,
}

#[derive(Clone)]
pub(crate) struct Sent {
    pub(crate) verb: Verb,
    /// The resource itself, even if a subresource is asked for.
    pub(crate) served: Arc<Served>,
    pub(crate) subresource: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) user: Arc<User>,
    /// The object, the patch, or the options of a delete or a connect.
    pub(crate) body: Value,
    pub(crate) order: Option<InputOrder>,
    pub(crate) dry_run: bool,
    pub(crate) force: bool,
    pub(crate) field_validation: Option<FieldValidation>,
    pub(crate) field_manager: Option<String>,
    /// The client's name, which owns what it writes unless it names a manager.
    pub(crate) agent: String,
}

impl Sent {
    pub(crate) fn new(verb: Verb, served: &Arc<Served>, [namespace, name]: [&str; 2], user: &Arc<User>) -> Self {
        Self {
            verb,
            served: served.clone(),
            subresource: String::new(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            user: user.clone(),
            body: Value::Null,
            order: None,
            dry_run: false,
            force: false,
            field_validation: None,
            field_manager: None,
            agent: String::new(),
        }
    }

    pub(crate) fn request(self) -> ApiRequest {
        let name = self.object_name().to_owned();
        let resource = &self.served.resource;
        let mut request = match self.verb {
            Verb::Create => ApiRequest::create(self.body),
            Verb::Update => ApiRequest::update(self.body),
            Verb::Patch(patch_type) => ApiRequest::patch(&Value::Null, patch_type, self.body),
            Verb::Apply => ApiRequest::apply(self.body),
            Verb::Delete | Verb::DeleteAmong => ApiRequest::delete(&Value::Null).delete_options(self.body),
            Verb::Get => ApiRequest::get(&Value::Null),
            Verb::Connect => ApiRequest::connect(&Value::Null, "", self.body),
        };
        request = request.at(&resource.api_version(), resource.name).subresource(self.subresource);
        request = request.named(&self.namespace, &name).user(self.user).user_agent(self.agent);
        request = self.order.into_iter().fold(request, ApiRequest::input_order);
        request = self.field_validation.into_iter().fold(request, ApiRequest::field_validation);
        request = self.field_manager.into_iter().fold(request, ApiRequest::field_manager);
        request.dry_run(self.dry_run).force(self.force).in_collection(self.verb == Verb::DeleteAmong)
    }

    /// A delete may say so in its body.
    pub(crate) fn is_dry_run(&self) -> bool {
        self.dry_run || (matches!(self.verb, Verb::Delete | Verb::DeleteAmong) && self.body["dryRun"][0] == "All")
    }

    /// The name in the URL or, for a new object, in the body.
    pub(crate) fn object_name(&self) -> &str {
        if self.name.is_empty() && self.verb == Verb::Create { metadata(&self.body).name() } else { &self.name }
    }

    pub(crate) fn target(&self) -> Target {
        let kind = self.served.resource.kind;
        let name = self.object_name();
        Target {
            verb: match self.verb {
                Verb::Create => "create",
                Verb::Update => "update",
                Verb::Patch(_) => "patch",
                Verb::Apply => "apply",
                Verb::Delete | Verb::DeleteAmong => "delete",
                Verb::Get => "get",
                Verb::Connect => "connect",
            },
            api_version: kind.api_version(),
            kind: kind.name.to_owned(),
            namespace: self.namespace.clone(),
            name: if name.is_empty() { metadata(&self.body).generate_name() } else { name }.to_owned(),
            is_generated: name.is_empty(),
            subresource: self.subresource.clone(),
            user: if *self.user == User::admin() { String::new() } else { self.user.username.clone() },
        }
    }
}
