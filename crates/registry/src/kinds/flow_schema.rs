//! FlowSchemas, which sort requests into priority levels.
//!
//! Upstream: `pkg/apis/flowcontrol/validation`, `pkg/registry/flowcontrol/flowschema`.

use crate::{
    check::{FieldCheck, SPEC, STATUS, Seen, TERSE_MESSAGES, quoted, same},
    rules::{GenerationRule, Rules, keep_metadata},
};
use kadmit_api::{
    Editor, View,
    field::{BadValue, Path},
    go, names,
    view::List,
    views::flowcontrol_v1::*,
};
use serde_json::{Value, json};

const VERBS: &[&str] = &["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];
const LAST_PRECEDENCE: i64 = 10_000;

pub(super) static RULES: Rules = Rules {
    generation: GenerationRule::Spec,
    default: |object, _| FlowSchemaMut::of(object).spec().matching_precedence().or(1000),
    prepare_status: |object, old, _| keep_metadata(object, old),
    validate,
    validate_status,
    ..Rules::NONE
};

fn validate(object: &Value, _: Option<&Value>, check: &mut FieldCheck) {
    let schema = FlowSchema::of(object);
    let name = schema.metadata().name();
    let spec = schema.spec();
    check.metadata(object, names::dns_subdomain);
    precedence(spec.matching_precedence(), name, check);
    if let Some(method) = spec.distinguisher_method().present() {
        distinguisher(method.type_(), check);
    }

    let level_at = SPEC.child("priorityLevelConfiguration.name");
    match spec.priority_level_configuration().name() {
        "" => check.required(level_at, "must reference a priority level"),
        level => check.format(level_at, level, names::dns_subdomain),
    }
    for (index, rule) in spec.rules().iter().enumerate() {
        validate_rule(rule, SPEC.item("rules", index), check);
    }
    if mandatory_spec(name).is_some_and(|fixed| !same(&fixed, spec.json())) {
        check.invalid(SPEC, quoted(spec.json()), format!("spec of '{name}' must equal the fixed value"));
    }
}

/// A priority level's status has the same form and rules.
pub(super) fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, condition) in FlowSchema::of(object).status().conditions().iter().enumerate() {
        let at = STATUS.item("conditions", index);
        if seen.repeats(condition.type_()) {
            check.duplicate(at.child("type"), condition.type_());
        }
        if condition.type_().is_empty() {
            check.required_once_with(at.child("type"), "must not be empty");
        }
    }
}

fn precedence(precedence: i64, name: &str, check: &mut FieldCheck) {
    let at = SPEC.child("matchingPrecedence");
    if precedence <= 0 {
        check.invalid(at, precedence, "must be a positive value");
    } else if precedence > LAST_PRECEDENCE {
        check.invalid(at, precedence, format!("must not be greater than {LAST_PRECEDENCE}"));
    } else if precedence == 1 && name != "exempt" {
        check.invalid(at, precedence, "only the schema named 'exempt' may have matchingPrecedence 1");
    }
}

fn distinguisher(method: &str, check: &mut FieldCheck) {
    let supported = ["ByNamespace", "ByUser"];
    if !supported.contains(&method) {
        let as_go = format!("flowcontrol.FlowDistinguisherMethod{{Type:{}}}", go::quote(method));
        let shown = check.since(TERSE_MESSAGES, json!({"Type": method}).into(), BadValue::Raw(as_go));
        check.not_supported(SPEC.child("distinguisherMethod.type"), shown, &supported);
    }
}

fn validate_rule(rule: PolicyRulesWithSubjects, at: Path, check: &mut FieldCheck) {
    if rule.subjects().is_empty() {
        check.required(at.child("subjects"), "subjects must contain at least one value");
    }
    for (index, subject) in rule.subjects().iter().enumerate() {
        validate_subject(subject, at.item("subjects", index), check);
    }
    if rule.resource_rules().is_empty() && rule.non_resource_rules().is_empty() {
        check.required(at, "at least one of resourceRules and nonResourceRules has to be non-empty");
    }
    for (index, rule) in rule.resource_rules().iter().enumerate() {
        resource_rule(rule, at.item("resourceRules", index), check);
    }
    for (index, rule) in rule.non_resource_rules().iter().enumerate() {
        non_resource_rule(rule, at.item("nonResourceRules", index), check);
    }
}

fn validate_subject(subject: Subject, at: Path, check: &mut FieldCheck) {
    let members = [
        ("ServiceAccount", "serviceAccount", subject.service_account().present().map(|it| it.name())),
        ("User", "user", subject.user().present().map(|it| it.name())),
        ("Group", "group", subject.group().present().map(|it| it.name())),
    ];
    let Some(&(kind, field, name)) = members.iter().find(|(kind, ..)| *kind == subject.kind()) else {
        return check.not_supported(at.child("kind"), subject.kind(), &["Group", "ServiceAccount", "User"]);
    };

    match name {
        None => check.required(at.child(field), format!("{field} is required when subject kind is '{kind}'")),
        Some(_) if kind == "ServiceAccount" => service_account(subject.service_account(), at.child(field), check),
        Some("") => check.required(at.child(field).child("name"), ""),
        Some(_) => {}
    }
    for (other, field, name) in members {
        if other != kind && name.is_some() {
            check.forbidden(at.child(field), format!("{field} is forbidden when subject kind is not '{other}'"));
        }
    }
}

fn service_account(account: ServiceAccountSubject, at: Path, check: &mut FieldCheck) {
    if account.name() != "*" {
        check.required_format(at.child("name"), account.name(), names::dns_subdomain);
    }
    match account.namespace() {
        "" => check.required(at.child("namespace"), "must specify namespace for service account"),
        namespace => check.format(at.child("namespace"), namespace, names::dns_label),
    }
}

fn resource_rule(rule: ResourcePolicyRule, at: Path, check: &mut FieldCheck) {
    verbs(rule.verbs(), at.child("verbs"), check);
    for (field, items, noun) in
        [("apiGroups", rule.api_groups(), "api group"), ("resources", rule.resources(), "resource")]
    {
        if items.is_empty() {
            check.required(at.child(field), format!("resource rules must supply at least one {noun}"));
        } else if items.contains("*") {
            wildcard_is_alone(items, at.child(field), noun, check);
        }
    }

    let at = at.child("namespaces");
    if rule.namespaces().is_empty() && !rule.cluster_scope() {
        return check.required(at, "resource rules that are not cluster scoped must supply at least one namespace");
    }
    if rule.namespaces().contains("*") {
        return wildcard_is_alone(rule.namespaces(), at, "namespace", check);
    }

    for (index, namespace) in rule.namespaces().iter().enumerate() {
        for complaint in names::dns_label(namespace) {
            let why = format!("each member of this list must be '*' or a DNS-1123 label; {complaint}");
            check.invalid(at.index(index), namespace, why);
        }
    }
}

fn non_resource_rule(rule: NonResourcePolicyRule, at: Path, check: &mut FieldCheck) {
    verbs(rule.verbs(), at.child("verbs"), check);
    let at = at.child("nonResourceURLs");
    let urls = rule.non_resource_urls();
    if urls.is_empty() {
        return check.required(at, "nonResourceURLs must contain at least one value");
    }
    if urls.contains("*") {
        return wildcard_is_alone(urls, at, "non-resource URL", check);
    }
    for (index, url) in urls.iter().enumerate() {
        if let Some(why) = url_error(url) {
            check.invalid(at.index(index), url, why);
        }
    }
}

fn url_error(url: &str) -> Option<&'static str> {
    if url.is_empty() {
        Some("must not be empty")
    } else if !url.starts_with('/') {
        Some("must start with slash")
    } else if url.contains(' ') {
        Some("must not contain white-space")
    } else if url.contains("//") {
        Some("must not contain double slash")
    } else if url.strip_suffix("/*").unwrap_or(url).contains('*') {
        Some("wildcard can only do suffix matching")
    } else {
        None
    }
}

fn verbs(verbs: List<&str>, at: Path, check: &mut FieldCheck) {
    if verbs.is_empty() {
        check.required(at, "verbs must contain at least one value");
    } else if verbs.contains("*") {
        wildcard_is_alone(verbs, at, "verb", check);
    } else if verbs.iter().any(|verb| !VERBS.contains(&verb)) {
        check.not_supported(at, quoted(verbs.json()), VERBS);
    }
}

fn wildcard_is_alone(items: List<&str>, at: Path, noun: &str, check: &mut FieldCheck) {
    if items.len() > 1 {
        check.invalid(at, quoted(items.json()), format!("if '*' is present, must not specify other {noun}s"));
    }
}

/// The two schemas that the server cannot do without.
fn mandatory_spec(name: &str) -> Option<Value> {
    let (precedence, groups): (i64, &[&str]) = match name {
        "exempt" => (1, &["system:masters"]),
        "catch-all" => (LAST_PRECEDENCE, &["system:unauthenticated", "system:authenticated"]),
        _ => return None,
    };
    let subjects = Value::from_iter(groups.iter().map(|group| json!({"kind": "Group", "group": {"name": group}})));
    let any = ["*"];
    let mut spec = json!({
        "matchingPrecedence": precedence,
        "priorityLevelConfiguration": {"name": name},
        "rules": [{
            "subjects": subjects,
            "resourceRules": [
                {"verbs": any, "apiGroups": any, "resources": any, "namespaces": any, "clusterScope": true},
            ],
            "nonResourceRules": [{"verbs": any, "nonResourceURLs": any}],
        }],
    });
    if name == "catch-all" {
        FlowSchemaSpecMut::of(&mut spec).distinguisher_method().set(json!({"type": "ByUser"}));
    }
    Some(spec)
}
