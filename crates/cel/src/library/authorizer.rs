//! `authorizer.group('').resource('pods').check('get').allowed()`.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/library/authz.go`.

use super::{Arguments, Cost, Function, member};
use crate::{Error, EvalResult, Val};
use kadmit_api::{Access, Decision, names};
use std::rc::Rc;

const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
const PATH: &str = "kubernetes.authorization.PathCheck";
const GROUP: &str = "kubernetes.authorization.GroupCheck";
const RESOURCE: &str = "kubernetes.authorization.ResourceCheck";
const DECISION: &str = "kubernetes.authorization.Decision";
const REFINEMENT: &str = "ResourceCheck string ResourceCheck";
/// So that one expression can afford two checks.
const CHECK_COST: u64 = 350_000;

pub(super) const FUNCTIONS: &[Function] = &[
    member("serviceAccount", "Authorizer string string Authorizer", |it| {
        let namespace = it.str(1)?;
        let name = it.str(2)?;
        if !names::dns_subdomain(name).is_empty() {
            return Err("Invalid service account name".into());
        }
        if !names::dns_label(namespace).is_empty() {
            return Err("Invalid service account namespace".into());
        }
        step(it, AUTHORIZER, |own, _| own.account = Some(format!("system:serviceaccount:{namespace}:{name}")))
    }),
    member("path", "Authorizer string PathCheck", |it| {
        require(it, "path")?;
        step(it, PATH, |own, path| own.path = path)
    }),
    member("group", "Authorizer string GroupCheck", |it| step(it, GROUP, |own, group| own.group = group)),
    member("resource", "GroupCheck string ResourceCheck", |it| {
        require(it, "resource")?;
        step(it, RESOURCE, |own, resource| own.resource = resource)
    }),
    member("subresource", REFINEMENT, |it| step(it, RESOURCE, |own, subresource| own.subresource = subresource)),
    member("namespace", REFINEMENT, |it| step(it, RESOURCE, |own, namespace| own.namespace = namespace)),
    member("name", REFINEMENT, |it| step(it, RESOURCE, |own, name| own.name = name)),
    member("check", "PathCheck string Decision; ResourceCheck string Decision", |it| {
        step(it, DECISION, |own, verb| {
            let Inquiry { group, resource, subresource, namespace, name, path, field_selector, .. } = &*own;
            let access = Access { verb: &verb, group, resource, subresource, namespace, name, path, field_selector };
            own.decision = own.authorizer.authorize(own.account.as_deref(), &access);
        })
    })
    .costing(Cost::Library(|_| CHECK_COST)),
    member("allowed", "Decision bool", |it| Ok(inquiry(it)?.decision.allowed.into())),
    member("reason", "Decision string", |it| Ok(Val::text(&inquiry(it)?.decision.reason))),
    // Only an authorizer that makes calls can fail.
    member("errored", "Decision bool", |it| inquiry(it).map(|_| false.into())),
    member("error", "Decision string", |it| inquiry(it).map(|_| "".into())),
];

/// Only the Node authorizer heeds a selector, and only one of fields.
pub(super) const SELECTORS: &[Function] = &[
    member("fieldSelector", REFINEMENT, |it| step(it, RESOURCE, |own, selector| own.field_selector = selector)),
    member("labelSelector", REFINEMENT, |it| step(it, RESOURCE, |_, _| {})),
];

/// Who answers an expression's questions.
pub trait Authorizer {
    /// Decides for the request's user or, if its user name is given, for a service account.
    fn authorize(&self, service_account: Option<&str>, access: &Access) -> Decision;
}

/// A question for the authorizer, as far as it has been put.
#[derive(Clone)]
pub struct Inquiry<'a> {
    authorizer: &'a dyn Authorizer,
    type_name: &'static str,
    account: Option<String>,
    group: String,
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
    path: String,
    field_selector: String,
    decision: Decision,
}

impl<'a> Inquiry<'a> {
    /// The value of `authorizer` or, given what the request is about, of `authorizer.requestResource`.
    pub fn begin(authorizer: &'a dyn Authorizer, about: Option<Access>) -> Val<'a> {
        let access = about.unwrap_or_default();
        Val::Inquiry(Rc::new(Self {
            authorizer,
            type_name: if about.is_some() { RESOURCE } else { AUTHORIZER },
            account: None,
            group: access.group.to_owned(),
            resource: access.resource.to_owned(),
            subresource: access.subresource.to_owned(),
            namespace: access.namespace.to_owned(),
            name: access.name.to_owned(),
            path: String::new(),
            field_selector: String::new(),
            decision: Decision::default(),
        }))
    }

    pub(crate) fn type_name(&self) -> &'static str {
        self.type_name
    }
}

fn inquiry<'v, 'a>(arguments: Arguments<'v, 'a>) -> Result<&'v Inquiry<'a>, Error> {
    if let Val::Inquiry(inquiry) = &arguments.values[0] { Ok(inquiry) } else { Err(Error::Mismatch) }
}

fn require(arguments: Arguments, what: &str) -> Result<(), Error> {
    if arguments.str(1)?.trim().is_empty() { Err(format!("{what} must not be empty").into()) } else { Ok(()) }
}

fn step<'a>(
    arguments: Arguments<'_, 'a>,
    type_name: &'static str,
    add: impl Fn(&mut Inquiry<'a>, String),
) -> EvalResult<'a> {
    let mut next = Inquiry { type_name, ..inquiry(arguments)?.clone() };
    add(&mut next, arguments.str(1)?.to_owned());
    Ok(Val::Inquiry(Rc::new(next)))
}
