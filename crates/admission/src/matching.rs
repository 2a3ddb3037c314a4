//! Which requests a webhook, policy or binding is for: its rules and selectors.

mod label_index;

pub use label_index::LabelIndex;

use crate::{Cluster, Operation, Request, Skip};
use kadmit_api::{
    Resource, Status, View,
    selector::Selector,
    view::{Map, Stored, metadata},
    views::{
        admissionregistration_v1::{MatchResources, NamedRuleWithOperations, ValidatingWebhook},
        core_v1::Namespace,
        meta_v1::LabelSelector,
    },
};
use serde_json::Value;
use std::sync::Arc;

/// Compiled rules and selectors.
#[derive(Debug)]
pub struct Matcher {
    /// None for any request.
    rules: Option<Vec<Rule>>,
    excluded: Vec<Rule>,
    equivalent: bool,
    namespaces: Result<Selector, String>,
    objects: Result<Selector, String>,
    /// The two selectors as text, for the reason of a skip.
    namespaces_text: Arc<str>,
    objects_text: Arc<str>,
}

/// The labels that selectors look at, found once for a request.
pub struct Labels<'a> {
    objects: Vec<Map<'a, &'a str>>,
    namespace: Option<Map<'a, &'a str>>,
}

impl<'a> Labels<'a> {
    /// Those of the request's objects, and of the stored namespace that it is in, if any.
    pub fn new(request: &'a Request, namespace: Option<&'a Value>) -> Self {
        let objects = [request.object(), request.old_object()].into_iter().flatten();
        let namespace = namespace.filter(|_| request.resource() != Namespace::RESOURCE);
        Self {
            objects: objects.map(|it| metadata(it).labels()).collect(),
            namespace: namespace.map(|it| metadata(it).labels()),
        }
    }
}

/// Whether a request matches.
#[derive(Clone, Debug)]
pub enum Match<'a> {
    /// It does, as this version of its resource.
    As(&'a Resource),
    /// It does not, for this reason.
    No(Skip),
}

impl Matcher {
    /// For a mutating or validating webhook.
    pub fn of_webhook(webhook: &Value) -> Self {
        let webhook = ValidatingWebhook::of(webhook);
        Self {
            rules: Some(webhook.rules().items().iter().map(Rule::new).collect()),
            excluded: Vec::new(),
            equivalent: webhook.match_policy() == Some("Equivalent"),
            namespaces: selector(webhook.namespace_selector()),
            objects: selector(webhook.object_selector()),
            namespaces_text: selector_text(webhook.namespace_selector()),
            objects_text: selector_text(webhook.object_selector()),
        }
    }

    /// For a policy's `matchConstraints` or a binding's `matchResources`, where no rules mean any request.
    pub fn of_policy(resources: &Value) -> Self {
        let resources = MatchResources::of(resources);
        let rules = resources.resource_rules().items();
        Self {
            rules: (!rules.is_empty()).then(|| rules.iter().map(Rule::new).collect()),
            excluded: resources.exclude_resource_rules().items().iter().map(Rule::new).collect(),
            equivalent: resources.match_policy() == Some("Equivalent"),
            namespaces: selector(resources.namespace_selector()),
            objects: selector(resources.object_selector()),
            namespaces_text: selector_text(resources.namespace_selector()),
            objects_text: selector_text(resources.object_selector()),
        }
    }

    /// Whether any rule could match some version of that resource, such as `apps` and `deployments`.
    pub fn concerns(&self, resource: &Resource) -> bool {
        self.rules.as_ref().is_none_or(|rules| rules.iter().any(|rule| rule.concerns(resource)))
    }

    /// The same, for one operation.
    pub fn could_match(&self, resource: &Resource, operation: Operation) -> bool {
        let could = |rule: &Rule| rule.operations.contains(&operation) && rule.concerns(resource);
        self.rules.as_ref().is_none_or(|rules| rules.iter().any(could))
    }

    /// False only if a selector certainly does not match: a quick way past many matchers.
    pub fn could_select(&self, labels: &Labels) -> bool {
        let could = |selector: &Result<Selector, String>, labels: &[Map<&str>]| match selector {
            Ok(selector) if !selector.matches_everything() => labels.iter().any(|labels| selector.matches(*labels)),
            _ => true,
        };
        could(&self.objects, &labels.objects) && labels.namespace.is_none_or(|it| could(&self.namespaces, &[it]))
    }

    /// Matches a request. A selector that cannot be evaluated is an error only if all else matches.
    pub fn matches<'a>(&self, request: &Request<'a>, cluster: &dyn Cluster) -> Result<Match<'a>, Status> {
        let Some(matched) = self.rules.as_ref().map_or(Some(request.resource), |rules| self.first(rules, request))
        else {
            return Ok(Match::No(Skip::NoRule));
        };
        if self.first(&self.excluded, request).is_some() {
            return Ok(Match::No(Skip::Excluded));
        }
        match (self.selects_namespace(request, cluster), self.selects_object(request)) {
            (Ok(false), _) => Ok(Match::No(Skip::NamespaceSelector(self.namespaces_text.clone()))),
            (_, Ok(false)) => Ok(Match::No(Skip::ObjectSelector(self.objects_text.clone()))),
            (namespace, object) => namespace.and(object).map(|_| Match::As(matched)),
        }
    }

    fn first<'a>(&self, rules: &[Rule], request: &Request<'a>) -> Option<&'a Resource> {
        if rules.iter().any(|rule| rule.matches(request, request.resource)) {
            return Some(request.resource);
        }
        let others = if self.equivalent { request.equivalents } else { &[] };
        rules.iter().find_map(|rule| others.iter().find(|other| rule.matches(request, other)))
    }

    fn selects_namespace(&self, request: &Request, cluster: &dyn Cluster) -> Result<bool, Status> {
        if request.namespace.is_empty() && request.resource() != Namespace::RESOURCE {
            return Ok(true);
        }
        let selector = self.namespaces.as_ref().map_err(Status::internal)?;
        if selector.matches_everything() {
            return Ok(true);
        }
        // A namespace that is being written is judged by the labels that it is about to have.
        let written = request.object.clone().filter(|_| request.is::<Namespace>());
        let namespace = written.or_else(|| cluster.get(Namespace::RESOURCE, "", &request.namespace));
        let namespace = namespace.ok_or_else(|| Status::not_found(Namespace::RESOURCE, &request.namespace))?;
        Ok(selector.matches(metadata(&namespace).labels()))
    }

    fn selects_object(&self, request: &Request) -> Result<bool, Status> {
        let selector = self.objects.as_ref().map_err(Status::internal)?;
        let mut labelled =
            [request.object(), request.old_object()].into_iter().flatten().filter_map(|it| metadata(it).present());
        Ok(selector.matches_everything() || labelled.any(|metadata| selector.matches(metadata.labels())))
    }
}

fn selector(written: LabelSelector) -> Result<Selector, String> {
    written.present().map_or(Ok(Selector::default()), Selector::compile)
}

fn selector_text(written: LabelSelector) -> Arc<str> {
    selector(written).unwrap_or_default().to_string().into()
}

#[derive(Debug)]
struct Rule {
    operations: Vec<Operation>,
    groups: Vec<String>,
    versions: Vec<String>,
    /// Each resource with its subresource.
    resources: Vec<(String, String)>,
    names: Vec<String>,
    /// None for either scope.
    namespaced: Option<bool>,
}

impl Rule {
    fn new(rule: &Value) -> Self {
        const OPERATIONS: [(&str, Operation); 4] = [
            ("CREATE", Operation::Create),
            ("UPDATE", Operation::Update),
            ("DELETE", Operation::Delete),
            ("CONNECT", Operation::Connect),
        ];
        let rule = NamedRuleWithOperations::of(rule);
        let is_listed = |name: &str| rule.operations().contains("*") || rule.operations().contains(name);
        let resources = rule.resources().iter().map(|path| path.split_once('/').unwrap_or((path, "")));
        Self {
            operations: OPERATIONS
                .iter()
                .filter(|(name, _)| is_listed(name))
                .map(|(_, operation)| *operation)
                .collect(),
            groups: rule.api_groups().iter().map(String::from).collect(),
            versions: rule.api_versions().iter().map(String::from).collect(),
            resources: resources.map(|(resource, subresource)| (resource.to_owned(), subresource.to_owned())).collect(),
            names: rule.resource_names().iter().map(String::from).collect(),
            namespaced: rule.scope().filter(|scope| *scope != "*").map(|scope| scope == "Namespaced"),
        }
    }

    fn concerns(&self, resource: &Resource) -> bool {
        self.resources.iter().any(|(name, sub)| covers(name, resource.name) && covers(sub, resource.subresource))
            && self.groups.iter().any(|group| covers(group, resource.group))
    }

    fn matches(&self, request: &Request, resource: &Resource) -> bool {
        self.operations.contains(&request.operation)
            && self.concerns(resource)
            && self.versions.iter().any(|version| covers(version, resource.version))
            && self.namespaced.is_none_or(|namespaced| namespaced == resource.namespaced)
            && (self.names.is_empty() || self.names.contains(&request.name))
    }
}

fn covers(pattern: &str, name: &str) -> bool {
    pattern == name || pattern == "*"
}
