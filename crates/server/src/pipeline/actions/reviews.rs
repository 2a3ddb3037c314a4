//! The reviews, which ask who someone is or what they may do, and are answered in their `status`.
//!
//! Upstream: `pkg/registry/authorization`, `pkg/registry/authentication`.

use crate::{
    Server,
    pipeline::scope::{Answer, RequestScope},
};
use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::{
    Access, Editor, Features, Gate, Kind, Status, User, View,
    field::{BadValue, Errors, Path},
    field_selector, go,
    label_selector::LabelQuery,
    names,
    view::metadata_mut,
    views::{
        authentication_v1::TokenReview,
        authorization_v1::{
            FieldSelectorAttributes, ResourceAttributes, SelfSubjectRulesReview, SubjectAccessReview,
            SubjectAccessReviewMut,
        },
    },
};
use kadmit_api::{Change, Release};
use serde_json::{Value, json};

/// A review with two questions, or none, gets one error about its spec. Case: `versions/v1-37-access-reviews`.
const QUESTION_IS_A_UNION: Change = Change::since(Release::V1_37);

pub(super) fn answer(scope: &RequestScope, request: &mut Request) -> Answer {
    let server = scope.server;
    let kind = request.resource.kind.name;
    if kind.ends_with("AccessReview")
        && !server.features().on(Gate::AuthorizeWithSelectors)
        && let Some(review) = request.object_mut()
        && let Some(mut attributes) = SubjectAccessReviewMut::of(review).spec().resource_attributes().present()
    {
        attributes.field_selector().clear();
        attributes.label_selector().clear();
    }
    request.checking(Stage::Validation, "validation", || validate(server, request))?;
    scope.run_validating_chain(request)?;

    let status = match kind {
        "SelfSubjectReview" => json!({"userInfo": request.user}),
        "SelfSubjectRulesReview" => {
            let namespace = request.view::<SelfSubjectRulesReview>().spec().namespace();
            server.fixed.authorizer.review_rules(&server.store, request.user, namespace)
        }
        "TokenReview" => {
            let spec = request.view::<TokenReview>().spec();
            match server.authenticate(spec.token(), &Vec::from_iter(spec.audiences())) {
                Ok(token) => json!({"audiences": token.audiences, "authenticated": true, "user": token.user}),
                Err(why) => json!({"error": why, "user": {}}),
            }
        }
        _ => review_access(server, request),
    };
    if let Some(review) = request.object_mut() {
        review["status"] = status;
        match kind {
            // These two are answered with a new object.
            "SelfSubjectReview" => {
                metadata_mut(review).managed_fields().clear();
                metadata_mut(review).creation_timestamp().set(server.now());
            }
            "SelfSubjectRulesReview" => {
                metadata_mut(review).managed_fields().clear();
                review["spec"] = json!({});
            }
            _ => {}
        }
    }
    Ok((201, request.object.take().unwrap_or_default()))
}

fn review_access(server: &Server, request: &Request) -> Value {
    let spec = request.view::<SubjectAccessReview>().spec();
    let groups = spec.groups().iter().map(String::from).collect();
    let named = User { username: spec.user().to_owned(), groups, ..User::default() };
    let attributes = spec.resource_attributes();
    let url = spec.non_resource_attributes();
    let access = Access {
        verb: url.present().map_or(attributes.verb(), |url| url.verb()),
        group: attributes.group(),
        resource: attributes.resource(),
        subresource: attributes.subresource(),
        namespace: attributes.namespace(),
        name: attributes.name(),
        path: url.path(),
        field_selector: &selector_text(attributes.field_selector()),
    };
    let decision = server.authorize(if is_about_sender(request) { request.user } else { &named }, &access);

    let mut status = json!({"allowed": decision.allowed});
    if !decision.reason.is_empty() {
        status["reason"] = decision.reason.into();
    }
    let ignored = ignored_selectors(attributes);
    if !ignored.is_empty() {
        status["evaluationError"] = ignored.join("; ").into();
    }
    status
}

/// A selector only narrows a request, so what cannot be read of it is ignored. Case: `gaps/review-selector-errors`.
fn ignored_selectors(attributes: ResourceAttributes) -> Vec<String> {
    // For each part of a selector, whether it can be read.
    let fields = attributes.field_selector();
    let mut field_parts = Vec::new();
    if !fields.raw_selector().is_empty() {
        field_parts.push(field_selector::parse(fields.raw_selector()).is_ok());
    }
    for requirement in fields.requirements() {
        field_parts.push(matches!(requirement.operator(), "In" | "NotIn") && requirement.values().len() == 1);
    }

    let labels = attributes.label_selector();
    let mut label_parts = Vec::new();
    if !labels.raw_selector().is_empty() {
        label_parts.push(LabelQuery::parse(labels.raw_selector()).is_ok());
    }
    for requirement in labels.requirements() {
        label_parts.push(matches!(requirement.operator(), "In" | "NotIn" | "Exists" | "DoesNotExist"));
    }

    let mut messages = Vec::new();
    for (name, parts) in [("fieldSelector", field_parts), ("labelSelector", label_parts)] {
        if parts.contains(&false) {
            let ignored = if parts.contains(&true) { "partially ignored" } else { "ignored" };
            messages.push(format!("spec.resourceAttributes.{name} {ignored} due to parse error"));
        }
    }
    messages
}

/// Of a list of requirements, only those that demand one value matter to an authorizer.
fn selector_text(selector: FieldSelectorAttributes<'_>) -> String {
    let mut terms = vec![selector.raw_selector().to_owned()];
    for requirement in selector.requirements() {
        if let ("In", [Value::String(value)]) = (requirement.operator(), requirement.values().items()) {
            terms.push(format!("{}={}", requirement.key(), field_selector::escape(value)));
        }
    }
    terms.join(",")
}

fn is_about_sender(request: &Request) -> bool {
    request.resource.kind.name.starts_with("Self")
}

fn validate(server: &Server, request: &Request) -> Verdict {
    match request.resource.kind.name {
        "TokenReview" if request.view::<TokenReview>().spec().token().is_empty() => {
            Err(Status::bad_request("token is required for TokenReview in authentication"))
        }
        "SelfSubjectRulesReview" if request.view::<SelfSubjectRulesReview>().spec().namespace().is_empty() => {
            Err(Status::bad_request("no namespace on request"))
        }
        kind if kind.ends_with("AccessReview") => match access_errors(request, server.features()) {
            errors if errors.is_empty() => Ok(()),
            errors => Err(Status::invalid(&Kind { name: "", ..request.resource.kind }, "", &errors, server.features())),
        },
        _ => Ok(()),
    }
}

fn access_errors(request: &Request, features: &Features) -> Errors {
    let review = request.view::<SubjectAccessReview>();
    let mut errors = Errors::default();
    let spec = review.spec();
    let is_local = request.resource.namespaced;
    let attributes = spec.resource_attributes().present();
    let url = spec.non_resource_attributes().present();
    let shown_url =
        || BadValue::Typed("authorization.NonResourceAttributes", spec.non_resource_attributes().json().clone());
    let one_of = "exactly one of nonResourceAttributes or resourceAttributes must be specified";
    if attributes.is_some() == url.is_some() && features.has(QUESTION_IS_A_UNION) {
        let shown = if url.is_some() { shown_url() } else { Value::Null.into() };
        errors.invalid("spec", shown, one_of);
    } else if attributes.is_some() && url.is_some() {
        errors.invalid(
            "spec.nonResourceAttributes",
            shown_url(),
            "cannot be specified in combination with resourceAttributes",
        );
    } else if attributes.is_none() && url.is_none() {
        errors.invalid("spec.resourceAttributes", Value::Null, one_of);
    }
    if !is_about_sender(request) && spec.user().is_empty() && spec.groups().is_empty() {
        errors.invalid("spec.user", "", "at least one of user or group must be specified");
    }
    if features.on(Gate::AuthorizeWithSelectors) {
        selector_errors(spec.resource_attributes(), &mut errors);
    }
    let mut stated = review.metadata().json().as_object().into_iter().flatten();
    if stated.any(|(key, value)| !go::is_empty(value) && !matches!(key.as_str(), "namespace" | "managedFields")) {
        let why = if is_local { "must be empty except for namespace" } else { "must be empty" };
        errors.invalid("metadata", BadValue::Typed("v1.ObjectMeta", review.metadata().json().clone()), why);
    }
    if is_local
        && let Some(attributes) = attributes
        && attributes.namespace() != request.namespace
    {
        errors.invalid("spec.resourceAttributes.namespace", attributes.namespace(), "must match metadata.namespace");
    }
    if is_local && url.is_some() {
        errors.invalid("spec.nonResourceAttributes", shown_url(), "disallowed on this kind of request");
    }
    errors
}

/// Any operator passes, since a newer client may know more of them.
fn selector_errors(attributes: ResourceAttributes, errors: &mut Errors) {
    let parent = Path::new("spec.resourceAttributes");
    let of_labels = FieldSelectorAttributes::of(attributes.label_selector().json());
    for (field, selector) in [("fieldSelector", attributes.field_selector()), ("labelSelector", of_labels)] {
        let at = parent.child(field);
        match (selector.raw_selector(), selector.requirements().len()) {
            ("", 0) if selector.present().is_some() => {
                let why = format!("when {at} is specified, requirements or rawSelector is required");
                errors.required(at.child("requirements"), why);
            }
            ("", _) | (_, 0) => {}
            (raw, _) => {
                errors.invalid(at.child("rawSelector"), raw, "may not specified at the same time as requirements")
            }
        }
        for (index, requirement) in selector.requirements().iter().enumerate() {
            let at = at.item("requirements", index);
            if field == "fieldSelector" && requirement.key().is_empty() {
                errors.required(at.child("key"), "must be specified");
            }
            match (requirement.operator(), requirement.values().len()) {
                ("In" | "NotIn", 0) => {
                    errors.required(at.child("values"), "must be specified when `operator` is 'In' or 'NotIn'");
                }
                ("Exists" | "DoesNotExist", 1..) => {
                    let why = "may not be specified when `operator` is 'Exists' or 'DoesNotExist'";
                    errors.forbidden(at.child("values"), why);
                }
                _ => {}
            }
            if field == "labelSelector" {
                errors.invalid_each(at.child("key"), requirement.key(), names::qualified_name(requirement.key()));
                for (index, value) in requirement.values().iter().enumerate() {
                    errors.invalid_each(at.item("values", index), value, names::label_value(value));
                }
            }
        }
    }
}
