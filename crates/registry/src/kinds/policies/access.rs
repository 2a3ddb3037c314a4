//! A policy can leak its parameters through its messages, so whoever writes one or binds one must be able to read them.

use crate::check::{Check, SPEC};
use kadmit_api::{Access, Kind, go, view::read};
use serde_json::Value;

pub(super) fn policy(object: &Value, old: Option<&Value>, check: &mut Check) {
    let kind = &object["spec"]["paramKind"];
    if kind.is_null() || old.is_some_and(|old| old["spec"]["paramKind"] == *kind) || may(kind, "get", "*", "*", check) {
        return;
    }
    let user = user(check);
    let name = read::<&str>(kind, "kind");
    let version = read::<&str>(kind, "apiVersion");
    let why = format!(
        "user {user} must have \"get\" permission on all objects of the referenced paramKind (kind={name}, apiVersion={version})"
    );
    check.forbidden(SPEC.child("paramKind"), why);
}

/// `policies` is the resource of the policy that it names.
pub(super) fn binding(object: &Value, old: Option<&Value>, policies: &str, check: &mut Check) {
    let reference = &object["spec"]["paramRef"];
    let spec = &object["spec"];
    let is_same = |old: &Value| ["paramRef", "policyName"].iter().all(|field| old["spec"][field] == spec[field]);
    if reference.is_null() || old.is_some_and(is_same) {
        return;
    }
    let name: &str = read(spec, "policyName");
    let policy = check.context.objects.get(policies, "", name);
    let kind = policy.as_ref().map_or(&Value::Null, |policy| &policy["spec"]["paramKind"]);
    let verb = if reference["name"].is_null() { "list" } else { "get" };
    if may(kind, verb, read(reference, "namespace"), read(reference, "name"), check) {
        return;
    }
    let user = user(check);
    let needs = format!("does not have \"{verb}\" permission");
    let for_anything = |why: String| {
        format!(
            "unable to {why} to determine minimum required permissions and user {user} {needs} for all groups, versions and resources"
        )
    };
    let why = match (&policy, read(kind, "apiVersion"), read(kind, "kind")) {
        (None, ..) => for_anything(format!("get policy {name}")),
        (_, version, name) if !kind.is_null() && check.context.objects.resource(version, name).is_none() => {
            for_anything(format!("resolve paramKind &{{{version} {name}}}"))
        }
        _ => format!("user {user} {needs} on the object referenced by paramRef"),
    };
    check.forbidden(SPEC.child("paramRef"), why);
}

/// An object that is refused anyway is not asked about. What is not known of the kind counts as `*`.
fn may(kind: &Value, verb: &str, namespace: &str, name: &str, check: &Check) -> bool {
    let context = check.context;
    let version = kind["apiVersion"].as_str();
    let resource = version.and_then(|version| context.objects.resource(version, read(kind, "kind")));
    let group = version.map_or("*", |it| Kind::split(it).0);
    let resource = resource.map_or("*", |it| it.name);
    let access = Access { verb, group, resource, namespace, name, ..Access::default() };
    !check.is_empty() || context.objects.allows(context.user, &access)
}

fn user(check: &Check) -> String {
    let user = check.context.user;
    let extra = user.extra.iter().map(|(key, values)| format!("{key}:{}", go::list(values)));
    format!("&{{{} {} {} map{}}}", user.username, user.uid, go::list(&user.groups), go::list(extra))
}
