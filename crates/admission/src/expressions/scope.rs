//! Gives expressions their variables, and holds them to a budget.

use super::Expression;
use crate::{Cluster, Request};
use kadmit_api::{Access, Decision, Object, Resource, User, go, view::Stored, views::core_v1::Namespace};
use kadmit_cel::{Activation, Authorizer, Inquiry, Outcome, Program, Val};
use serde_json::Value;
use std::{
    cell::{Cell, OnceCell},
    fmt,
};

/// What all the validations of one binding may cost.
const BUDGET: u64 = 10_000_000;
/// Variables that use each other run inside each other, on one stack.
const MOST_DEPTH: usize = 1_000;

/// A request as expressions see it, in the version that matched.
pub struct Subject<'a> {
    request: &'a Request<'a>,
    cluster: &'a dyn Cluster,
    matched: &'a Resource,
    /// The value of `object`.
    pub object: Option<Object>,
    old: Option<Object>,
    described: OnceCell<Value>,
    namespace: OnceCell<Option<Value>>,
    is_for_mutation: bool,
}

impl<'a> Subject<'a> {
    /// Nothing is copied unless the version is another than the request's.
    pub fn new(request: &'a Request, matched: &'a Resource, cluster: &'a dyn Cluster) -> Self {
        let is_own = matched.kind == request.resource.kind;
        let shown = |object: &Object| if is_own { object.clone() } else { cluster.convert(object, matched) };
        let object = request.object.as_ref().map(shown);
        let old = request.old.as_ref().map(shown);
        let described = OnceCell::new();
        let namespace = OnceCell::new();
        Self { request, cluster, matched, object, old, described, namespace, is_for_mutation: false }
    }

    /// A mutation sees the namespace's owners, and a validation does not (`untyped-request-and-namespace`).
    pub fn for_mutation(self) -> Self {
        Self { is_for_mutation: true, ..self }
    }

    /// An AdmissionRequest in which the uid and the objects are left blank.
    fn described(&self) -> &Value {
        self.described.get_or_init(|| {
            let mut request = self.request.to_json(self.matched);
            request["uid"] = "".into();
            request["object"] = Value::Null;
            request["oldObject"] = Value::Null;
            request
        })
    }

    fn namespace(&self) -> Option<&Value> {
        let name = Some(&self.request.namespace).filter(|_| self.request.resource() != Namespace::RESOURCE);
        let shown = || {
            let stored = self.cluster.get(Namespace::RESOURCE, "", name?)?;
            let mut namespace = stored.as_object()?.clone();
            namespace.retain(|key, _| key != "apiVersion" && key != "kind");
            let metadata = namespace.get_mut("metadata")?.as_object_mut()?;
            metadata.retain(|key, _| key != "managedFields" && (self.is_for_mutation || key != "ownerReferences"));
            Some(Value::Object(namespace))
        };
        self.namespace.get_or_init(shown).as_ref()
    }

    fn access(&self) -> Access<'_> {
        let Request { resource, namespace, name, .. } = self.request;
        let group = resource.group;
        let subresource = resource.subresource;
        Access { group, resource: resource.name, subresource, namespace, name, ..Access::default() }
    }
}

impl Authorizer for Subject<'_> {
    fn authorize(&self, service_account: Option<&str>, access: &Access) -> Decision {
        let account = service_account.map(|name| {
            let mut user = User::impersonated(name, [""; 0]);
            user.groups.retain(|group| group != "system:authenticated");
            user
        });
        self.cluster.authorize(account.as_ref().unwrap_or(self.request.user), access)
    }
}

/// Why an expression gave nothing. It prints in the server's words.
pub enum Failure {
    /// It is in error, and the next may still run.
    Error(String),
    /// The budget is spent.
    Budget,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error(why) => why,
            Self::Budget => {
                "validation failed due to running out of cost budget, no further validation rules will be run"
            }
        })
    }
}

/// One run of a group of expressions, which share a budget and the values of their variables.
pub struct Scope<'a> {
    subject: &'a Subject<'a>,
    params: Option<&'a Value>,
    variables: &'a [(String, Expression)],
    values: Vec<OnceCell<Outcome<'a>>>,
    has_authorizer: bool,
    has_namespace: bool,
    /// None once it is overdrawn.
    budget: Cell<Option<u64>>,
    depth: Cell<usize>,
}

impl<'a> Scope<'a> {
    /// With every variable, and a binding's whole budget.
    pub fn new(subject: &'a Subject, params: Option<&'a Value>, variables: &'a [(String, Expression)]) -> Self {
        let values = vec![OnceCell::new(); variables.len()];
        let budget = Cell::new(Some(BUDGET));
        Self {
            subject,
            params,
            variables,
            values,
            has_authorizer: true,
            has_namespace: true,
            budget,
            depth: Cell::new(0),
        }
    }

    /// For messages and annotations, where even a variable that asks the authorizer fails.
    pub fn without_authorizer(self) -> Self {
        Self { has_authorizer: false, ..self }
    }

    /// In match conditions `namespaceObject` is declared, and null.
    pub(super) fn without_namespace(self) -> Self {
        Self { has_namespace: false, ..self }
    }

    /// With another budget.
    pub fn with_budget(self, budget: u64) -> Self {
        Self { budget: Cell::new(Some(budget)), ..self }
    }

    /// What is left of the budget.
    pub fn budget(&self) -> u64 {
        self.budget.get().unwrap_or_default()
    }

    /// Runs an expression.
    pub fn run(&self, expression: &'a Expression) -> Result<Val<'a>, Failure> {
        let program = expression.program.as_ref().map_err(|why| Failure::Error(format!("compilation error: {why}")))?;
        let outcome = self.charged(program);
        self.budget.get().ok_or(Failure::Budget)?;
        outcome.map_err(|why| Failure::Error(format!("expression '{}' resulted in error: {why}", expression.source)))
    }

    fn charged(&self, program: &'a Program) -> Outcome<'a> {
        let outer = self.depth.get();
        if self.budget.get().is_none() {
            return Err(kadmit_cel::Error::CostLimit);
        } else if outer + program.depth() > MOST_DEPTH {
            return Err(format!("variables nest more than {MOST_DEPTH} levels deep, which is kadmit's limit").into());
        }
        self.depth.set(outer + program.depth());
        let evaluation = program.run(self);
        self.depth.set(outer);
        self.budget.update(|budget| budget?.checked_sub(evaluation.cost));
        evaluation.outcome
    }
}

impl<'a> Activation<'a> for Scope<'a> {
    fn variable(&self, name: &str) -> Option<Val<'a>> {
        let subject = self.subject;
        let json = match name {
            "object" => subject.object.as_deref(),
            "oldObject" => subject.old.as_deref(),
            "params" => self.params,
            "request" => Some(subject.described()),
            "namespaceObject" => subject.namespace().filter(|_| self.has_namespace),
            "variables" => return Some(Val::Deferred),
            _ if !self.has_authorizer => return None,
            _ => return Some(Inquiry::begin(subject, (name != "authorizer").then(|| subject.access()))),
        };
        Some(json.map_or(Val::Null, Val::json))
    }

    fn deferred(&self, name: &str) -> Outcome<'a> {
        let index = self.variables.iter().rposition(|variable| variable.0 == name);
        let index = index.ok_or_else(|| format!("no such key: {name}"))?;
        if let Some(known) = self.values[index].get() {
            return known.clone();
        }
        let failed = |verb: &str, why: &dyn fmt::Display| {
            format!("composited variable {} fails to {verb}: {why}", go::quote(name)).into()
        };
        let outcome = match &self.variables[index].1.program {
            Ok(program) => self.charged(program).map_err(|why| failed("evaluate", &why)),
            Err(why) => Err(failed("compile", why)),
        };
        self.values[index].get_or_init(|| outcome).clone()
    }
}
