//! Which requests a webhook, policy or binding is for: its rules and selectors.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/predicates`, `plugin/policy/matching`.

mod label_index;
mod rule;

pub use label_index::LabelIndex;

use crate::{Cluster, Operation, Request, Skip};
use kadmit_api::{
    Resource, Status, View,
    selector::Selector,
    view::{Map, Stored, metadata},
    views::{
        admissionregistration_v1::{MatchResources, ValidatingWebhook},
        core_v1::Namespace,
        meta_v1::LabelSelector,
    },
};
use rule::Rule;
use serde_json::Value;
use std::sync::Arc;

/// Compiled rules and selectors.
#[derive(Debug)]
pub struct Matcher {
    /// None for any request.
    rules: Option<Vec<Rule>>,
    excluded: Vec<Rule>,
    equivalent: bool,
    namespaces: CompiledSelector,
    objects: CompiledSelector,
}

/// A `namespaceSelector` or an `objectSelector`.
#[derive(Debug)]
struct CompiledSelector {
    /// Only a cluster's dump can hold one that does not compile.
    selector: Result<Selector, String>,
    /// For the reason of a skip.
    text: Arc<str>,
}

/// The labels that selectors look at, found once for a request.
pub struct Labels<'a> {
    objects: Vec<Map<'a, &'a str>>,
    namespace: Option<Map<'a, &'a str>>,
}

impl<'a> Labels<'a> {
    /// Those of the request's objects, and of the stored namespace that it is in, if any.
    pub fn new(request: &'a Request, namespace: Option<&'a Value>) -> Self {
        let objects = objects_of(request).map(|object| metadata(object).labels()).collect();
        if request.resource() == Namespace::RESOURCE {
            return Self { objects, namespace: None };
        }
        Self { objects, namespace: namespace.map(|namespace| metadata(namespace).labels()) }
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
            namespaces: CompiledSelector::new(webhook.namespace_selector()),
            objects: CompiledSelector::new(webhook.object_selector()),
        }
    }

    /// For a policy's `matchConstraints` or a binding's `matchResources`, where no rules mean any request.
    pub fn of_policy(resources: &Value) -> Self {
        let resources = MatchResources::of(resources);
        let rules = resources.resource_rules().items();
        Self {
            rules: if rules.is_empty() { None } else { Some(rules.iter().map(Rule::new).collect()) },
            excluded: resources.exclude_resource_rules().items().iter().map(Rule::new).collect(),
            equivalent: resources.match_policy() == Some("Equivalent"),
            namespaces: CompiledSelector::new(resources.namespace_selector()),
            objects: CompiledSelector::new(resources.object_selector()),
        }
    }

    /// Whether any rule could match some version of that resource, such as `apps` and `deployments`.
    pub fn concerns(&self, resource: &Resource) -> bool {
        self.rules.as_ref().is_none_or(|rules| rules.iter().any(|rule| rule.concerns(resource)))
    }

    /// The same, for one operation.
    pub fn could_match(&self, resource: &Resource, operation: Operation) -> bool {
        let could = |rule: &Rule| rule.has_operation(operation) && rule.concerns(resource);
        self.rules.as_ref().is_none_or(|rules| rules.iter().any(could))
    }

    /// Whether its expressions can be given objects of this very version of the resource, in that operation.
    pub fn evaluates(&self, resource: &Resource, operation: Operation) -> bool {
        let covers = |rule: &Rule| rule.has_operation(operation) && rule.covers(resource);
        let is_excluded = self.excluded.iter().any(|rule| covers(rule) && !rule.has_names());
        !is_excluded && self.rules.as_ref().is_none_or(|rules| rules.iter().any(covers))
    }

    /// False only if a selector certainly does not match: a quick way past many matchers.
    pub fn could_select(&self, labels: &Labels) -> bool {
        let could_select_namespace = labels.namespace.is_none_or(|namespace| self.namespaces.could_match(&[namespace]));
        could_select_namespace && self.objects.could_match(&labels.objects)
    }

    /// Matches a request. A selector that cannot be evaluated is an error only if all else matches.
    pub fn matches<'a>(&self, request: &Request<'a>, cluster: &dyn Cluster) -> Result<Match<'a>, Status> {
        let matched = match &self.rules {
            Some(rules) => self.matched_version(rules, request),
            None => Some(request.resource),
        };
        let Some(matched) = matched else { return Ok(Match::No(Skip::NoRule)) };
        if self.matched_version(&self.excluded, request).is_some() {
            return Ok(Match::No(Skip::Excluded));
        }
        match (self.selects_namespace(request, cluster), self.selects_object(request)) {
            (Ok(false), _) => Ok(Match::No(Skip::NamespaceSelector(self.namespaces.text.clone()))),
            (_, Ok(false)) => Ok(Match::No(Skip::ObjectSelector(self.objects.text.clone()))),
            (Err(status), _) | (_, Err(status)) => Err(status),
            (Ok(true), Ok(true)) => Ok(Match::As(matched)),
        }
    }

    /// The request's own version if a rule names it, or else, under `matchPolicy: Equivalent`, another that one does.
    fn matched_version<'a>(&self, rules: &[Rule], request: &Request<'a>) -> Option<&'a Resource> {
        if rules.iter().any(|rule| rule.matches(request, request.resource)) {
            return Some(request.resource);
        }
        if !self.equivalent {
            return None;
        }
        rules.iter().find_map(|rule| request.equivalents.iter().find(|other| rule.matches(request, other)))
    }

    fn selects_namespace(&self, request: &Request, cluster: &dyn Cluster) -> Result<bool, Status> {
        if request.namespace.is_empty() && request.resource() != Namespace::RESOURCE {
            return Ok(true);
        }
        let selector = self.namespaces.selector.as_ref().map_err(Status::internal)?;
        if selector.matches_everything() {
            return Ok(true);
        }
        // A namespace that is being written is matched by the labels that it is about to have.
        if request.is::<Namespace>()
            && let Some(written) = request.object()
        {
            return Ok(selector.matches(metadata(written).labels()));
        }
        match cluster.get(Namespace::RESOURCE, "", &request.namespace) {
            Some(stored) => Ok(selector.matches(metadata(&stored).labels())),
            None => Err(Status::not_found(Namespace::RESOURCE, &request.namespace)),
        }
    }

    /// The options of a connection have no metadata, and so match no selector but the empty one.
    fn selects_object(&self, request: &Request) -> Result<bool, Status> {
        let selector = self.objects.selector.as_ref().map_err(Status::internal)?;
        if selector.matches_everything() {
            return Ok(true);
        }
        let mut with_metadata = objects_of(request).filter_map(|object| metadata(object).present());
        Ok(with_metadata.any(|metadata| selector.matches(metadata.labels())))
    }
}

impl CompiledSelector {
    fn new(written: LabelSelector) -> Self {
        let selector = match written.present() {
            Some(written) => Selector::compile(written),
            None => Ok(Selector::default()),
        };
        let text = selector.as_ref().map(Selector::to_string).unwrap_or_default().into();
        Self { selector, text }
    }

    fn could_match(&self, label_sets: &[Map<&str>]) -> bool {
        let Ok(selector) = &self.selector else { return true };
        selector.matches_everything() || label_sets.iter().any(|labels| selector.matches(*labels))
    }

    /// The key of a label that it cannot match without, and the values that will do.
    fn required_label(&self) -> Option<(&str, &[String])> {
        self.selector.as_ref().ok()?.needs()
    }
}

/// The new object and the old one, as far as the request has them.
fn objects_of<'a>(request: &'a Request) -> impl Iterator<Item = &'a Value> {
    request.object().into_iter().chain(request.old_object())
}
