//! A policy can leak its parameters through its messages, so whoever writes or binds one must be able to read them.
//!
//! Upstream: `pkg/registry/admissionregistration/validatingadmissionpolicy{,binding}/authz.go`.

use crate::check::{FieldCheck, SPEC};
use kadmit_api::{
    Access, Kind, View, go,
    views::admissionregistration_v1::{ParamKind, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding},
};
use serde_json::Value;

pub(super) fn policy(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let kind = param_kind(object);
    let is_unchanged = old.is_some_and(|old| param_kind(old) == kind);
    if kind.present().is_none() || is_unchanged || may(kind, "get", "*", "*", check) {
        return;
    }
    let user = user(check);
    let name = kind.kind();
    let version = kind.api_version();
    let why = format!(
        "user {user} must have \"get\" permission on all objects of the referenced paramKind (kind={name}, \
         apiVersion={version})"
    );
    check.forbidden(SPEC.child("paramKind"), why);
}

/// `policies` is the resource of the policy that it names.
pub(super) fn binding(object: &Value, old: Option<&Value>, policies: &str, check: &mut FieldCheck) {
    let spec = ValidatingAdmissionPolicyBinding::of(object).spec();
    let reference = spec.param_ref();
    let name = spec.policy_name();
    let old = old.map(|old| ValidatingAdmissionPolicyBinding::of(old).spec());
    if reference.present().is_none() || old.is_some_and(|old| old.param_ref() == reference && old.policy_name() == name)
    {
        return;
    }

    let policy = check.context.objects.get(policies, "", name);
    let kind = param_kind(policy.as_deref().unwrap_or(&Value::Null));
    let verb = if reference.name().is_empty() { "list" } else { "get" };
    if may(kind, verb, reference.namespace(), reference.name(), check) {
        return;
    }
    let user = user(check);
    let needs = format!("does not have \"{verb}\" permission");
    let for_anything = |why: String| {
        format!(
            "unable to {why} to determine minimum required permissions and user {user} {needs} for all groups, \
             versions and resources"
        )
    };

    let why = match (&policy, kind.api_version(), kind.kind()) {
        (None, ..) => for_anything(format!("get policy {name}")),
        (_, version, name) if kind.present().is_some() && check.context.objects.resource(version, name).is_none() => {
            for_anything(format!("resolve paramKind &{{{version} {name}}}"))
        }
        _ => format!("user {user} {needs} on the object referenced by paramRef"),
    };
    check.forbidden(SPEC.child("paramRef"), why);
}

/// An object that is refused anyway is not asked about. What is not known of the kind counts as `*`.
fn may(kind: ParamKind, verb: &str, namespace: &str, name: &str, check: &FieldCheck) -> bool {
    let context = check.context;
    let version = if kind.api_version().is_empty() { None } else { Some(kind.api_version()) };
    let resource = version.and_then(|version| context.objects.resource(version, kind.kind()));
    let group = version.map_or("*", |it| Kind::split(it).0);
    let resource = resource.map_or("*", |it| it.name);
    let access = Access { verb, group, resource, namespace, name, ..Access::default() };
    !check.is_empty() || context.objects.permit(context.user, &access).is_ok()
}

fn user(check: &FieldCheck) -> String {
    let user = check.context.user;
    let extra = user.extra.iter().map(|(key, values)| format!("{key}:{}", go::list(values)));
    format!("&{{{} {} {} map{}}}", user.username, user.uid, go::list(&user.groups), go::list(extra))
}

fn param_kind(policy: &Value) -> ParamKind<'_> {
    ValidatingAdmissionPolicy::of(policy).spec().param_kind()
}
