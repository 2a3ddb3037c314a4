//! What the rules of a policy or a webhook match, among the resources that are served.

use super::{Rule, finding::Findings};
use kadmit_admission::{Matcher, Operation, flags::nearest};
use kadmit_api::{Resource, View, view::List, views::admissionregistration_v1::NamedRuleWithOperations};
use kadmit_server::{Catalog, Served};
use serde_json::Value;
use std::sync::Arc;

/// One operation on one version of one resource.
#[derive(Clone)]
pub(super) struct Matched {
    pub(super) served: Arc<Served>,
    pub(super) operation: Operation,
}

pub(super) fn all_served(catalog: &Catalog) -> impl Iterator<Item = &Arc<Served>> {
    catalog.versions().iter().flat_map(|version| &version.served)
}

pub(super) fn matched(catalog: &Catalog, matcher: &Matcher) -> Vec<Matched> {
    let mut matched = Vec::new();
    for served in all_served(catalog) {
        for operation in operations(&served.resource) {
            if matcher.evaluates(&served.resource, operation) {
                matched.push(Matched { served: served.clone(), operation });
            }
        }
    }
    matched
}

/// The operations in which admission sees the resource.
fn operations(resource: &Resource) -> Vec<Operation> {
    if resource.kind.name.ends_with("Options") {
        return vec![Operation::Connect];
    }
    let by_verb = [("create", Operation::Create), ("update", Operation::Update), ("delete", Operation::Delete)];
    by_verb.into_iter().filter(|(verb, _)| resource.verbs.contains(verb)).map(|(_, operation)| operation).collect()
}

/// Finds the names in `rules` that stand for nothing.
pub(super) fn check(catalog: &Catalog, rules: &Value, field: &str, findings: &mut Findings) {
    let rules = List::<NamedRuleWithOperations>::of(rules);
    for (rule_index, rule) in rules.iter().enumerate() {
        let groups = rule.api_groups();
        let versions = rule.api_versions();
        for (index, name) in rule.resources().iter().enumerate() {
            if rules.iter().any(|other| serves(catalog, other, name)) {
                continue;
            }
            let field = format!("{field}[{rule_index}].resources[{index}]");
            let place = format!("apiGroups {} and apiVersions {}", quoted(groups), quoted(versions));
            let mut message = format!("`{name}` is not served in {place}, so it matches nothing");
            let correction = correction(catalog, groups, name);
            if let Some(correction) = &correction {
                message += &format!("; {correction}");
            }
            // A name that is like no other may be that of a custom resource which is installed later.
            findings.add(&Rule::UNKNOWN_RESOURCE, &field, message).is_inert = correction.is_some();
        }
    }
}

/// Whether the rule has that name among its resources, and it stands for something there.
fn serves(catalog: &Catalog, rule: NamedRuleWithOperations, name: &str) -> bool {
    let is_served = |resource: &Resource| {
        is_named(resource, name)
            && covers(rule.api_groups(), resource.group)
            && covers(rule.api_versions(), resource.version)
    };
    rule.resources().contains(name) && all_served(catalog).any(|it| is_served(&it.resource))
}

fn correction(catalog: &Catalog, groups: List<&str>, name: &str) -> Option<String> {
    let (in_groups, elsewhere): (Vec<Resource>, Vec<Resource>) =
        all_served(catalog).map(|served| served.resource).partition(|resource| covers(groups, resource.group));
    if let Some(resource) = in_groups.iter().find(|resource| is_named(resource, name)) {
        return Some(format!("its version is `{}`", resource.version));
    }

    let (plural, subresource) = name.split_once('/').unwrap_or((name, ""));
    let is_meant = |resource: &&Resource| {
        let mut spellings = [resource.name, resource.singular].into_iter().chain(resource.short_names.iter().copied());
        spellings.any(|spelling| spelling.eq_ignore_ascii_case(plural)) && subresource.is_empty()
    };
    if let Some(resource) = in_groups.iter().find(is_meant) {
        return Some(format!("did you mean `{}`?", resource.name));
    }
    // A group that is not known at all is taken for a custom one, unless it is short of a domain, as `core` is.
    let is_custom = in_groups.is_empty() && groups.iter().all(|group| group.contains('.'));
    if let Some(resource) = elsewhere.iter().find(is_meant)
        && !is_custom
    {
        return Some(format!("`{}` is in the group {:?}", resource.name, resource.group));
    }
    let siblings = in_groups.iter().filter(|resource| resource.name == plural);
    match nearest(subresource, siblings.map(|resource| resource.subresource)) {
        Some(near) if !subresource.is_empty() => Some(format!("did you mean `{plural}/{near}`?")),
        _ if groups.contains("*") => None,
        _ => {
            let near = nearest(name, in_groups.iter().map(|resource| resource.name))?;
            if near.len().abs_diff(name.len()) <= 1 { Some(format!("did you mean `{near}`?")) } else { None }
        }
    }
}

fn is_named(resource: &Resource, name: &str) -> bool {
    let (plural, subresource) = name.split_once('/').unwrap_or((name, ""));
    [resource.name, "*"].contains(&plural) && [resource.subresource, "*"].contains(&subresource)
}

fn covers(patterns: List<&str>, name: &str) -> bool {
    patterns.contains("*") || patterns.contains(name)
}

fn quoted(names: List<&str>) -> String {
    format!("{:?}", names.iter().collect::<Vec<&str>>())
}
