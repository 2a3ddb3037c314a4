//! The mistakes in policies, bindings and webhook configurations that can be found before they meet a request.

mod containers;
mod controller;
mod expressions;
mod finding;
mod inspection;
mod openapi;
mod own_pods;
mod references;
mod rules;
mod schemas;

pub use finding::{Finding, Level, Rule};

use finding::Findings;
use kadmit_admission::Matcher;
use kadmit_api::{
    ObjectRef, RefusalKind, View,
    view::read,
    views::admissionregistration_v1::{
        ValidatingAdmissionPolicy as Policy, ValidatingAdmissionPolicyBinding as Binding,
        ValidatingAdmissionPolicySpec as PolicySpec, ValidatingWebhookConfiguration,
    },
};
use kadmit_scenario::read::{Node, Problem};
use kadmit_server::{ApiRequest, FieldValidation, Server};
use schemas::Schemas;
use serde_json::Value;

const GROUP: &str = "admissionregistration.k8s.io";
const KINDS: [&str; 6] = [
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
    "MutatingWebhookConfiguration",
];

/// What was found in some files.
#[derive(Debug)]
pub struct Lint {
    /// How many policies, bindings and webhook configurations they hold.
    pub checked: usize,
    /// In the order of the objects.
    pub findings: Vec<Finding>,
}

impl Lint {
    /// Checks the policies, bindings and webhook configurations among `objects`. The rest, such as definitions and
    /// parameters, count as part of the cluster.
    pub fn of(cluster: &Server, objects: &[Node]) -> Result<Self, Problem> {
        let server = cluster.fork();
        let mut loading = server.load();
        for Node { value, place } in objects {
            // What is wrong with an object that is checked is a finding.
            if let Err(why) = loading.add(value.clone())
                && !is_checked(value)
            {
                return Err(place.problem(format!("this {} cannot be loaded: {why}", read::<&str>(value, "kind"))));
            }
        }
        loading.finish();

        let schemas = Schemas::new(&server);
        let mut lint = Self { checked: 0, findings: Vec::new() };
        for Node { value, place } in objects.iter().filter(|node| is_checked(&node.value)) {
            let mut findings = Findings::about(value, Some(place));
            check_validity(cluster, value, &mut findings);
            check_wiring(&server, value, &mut findings);
            expressions::check(&schemas, value, &mut findings);
            own_pods::check(&server, value, &mut findings);
            lint.checked += 1;
            lint.findings.extend(findings.into_sorted());
        }
        Ok(lint)
    }

    /// How many findings have that level.
    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.rule.level == level).count()
    }
}

/// Why some of a server's policies and webhooks do nothing, or less than they say, without anyone being told.
pub fn inert(server: &Server) -> Vec<Finding> {
    let schemas = Schemas::new(server);
    let mut inert = Vec::new();
    for resource in server.store().resources().into_iter().filter(|resource| resource.ends_with(GROUP)) {
        for stored in server.store().list(resource, "") {
            let object = stored.object();
            let mut findings = Findings::about(&object, None);
            check_wiring(server, &object, &mut findings);
            // A mistake in any other policy shows as soon as a request meets it.
            let policy = Policy::of(&object).spec();
            if ignores_failures(policy.json()) && is_quickly_checked(&schemas, policy) {
                expressions::check(&schemas, &object, &mut findings);
            }
            inert.extend(findings.into_sorted().into_iter().filter(|finding| finding.is_inert));
        }
    }
    inert
}

/// A policy with a wildcard would be inspected for every kind that there is, which is for `lint` to do.
fn is_quickly_checked(schemas: &Schemas, policy: PolicySpec) -> bool {
    const MAX_REQUESTS: usize = 30;
    rules::matched(&schemas.catalog, &Matcher::of_policy(policy.match_constraints().json())).len() <= MAX_REQUESTS
}

fn is_checked(object: &Value) -> bool {
    read::<&str>(object, "apiVersion").starts_with(GROUP) && KINDS.contains(&read::<&str>(object, "kind"))
}

fn ignores_failures(policy_or_webhook: &Value) -> bool {
    read::<&str>(policy_or_webhook, "failurePolicy") == "Ignore"
}

/// Whether the server would take the object at all.
fn check_validity(server: &Server, object: &Value, findings: &mut Findings) {
    let ObjectRef { kind, .. } = ObjectRef::of(object);
    let api_version = read::<&str>(object, "apiVersion");
    if server.catalog().kind(api_version, &kind).is_none() {
        let message = format!(
            "Kubernetes {} does not serve {kind} in {api_version} with these flags; see --runtime-config",
            server.release()
        );
        findings.add(&Rule::NOT_SERVED, "apiVersion", message);
        return;
    }

    let request = ApiRequest::create(object.clone()).dry_run(true).field_validation(FieldValidation::Strict);
    let Err(status) = server.handle(request).into_result() else { return };
    match status.grounds.kind {
        RefusalKind::InvalidFields => {
            for cause in status.details.iter().flat_map(|details| &details.causes) {
                findings.add(&Rule::INVALID, &cause.field, &cause.message);
            }
        }
        RefusalKind::Undecodable => {
            let field = status.grounds.fields.first().map(ToString::to_string).unwrap_or_default();
            findings.add(&Rule::INVALID, &field, &status.message);
        }
        _ => {}
    }
}

/// Whether it can meet any request.
fn check_wiring(server: &Server, object: &Value, findings: &mut Findings) {
    let catalog = server.catalog();
    if catalog.kind(read(object, "apiVersion"), read(object, "kind")).is_some() {
        references::check(server, object, findings);
    }
    // The mutating kinds have these fields too, and a kind that lacks one has no rules there.
    let of_policy = Policy::of(object).spec().match_constraints().resource_rules();
    rules::check(&catalog, of_policy.json(), "spec.matchConstraints.resourceRules", findings);
    let of_binding = Binding::of(object).spec().match_resources().resource_rules();
    rules::check(&catalog, of_binding.json(), "spec.matchResources.resourceRules", findings);
    for (index, webhook) in ValidatingWebhookConfiguration::of(object).webhooks().iter().enumerate() {
        rules::check(&catalog, webhook.rules().json(), &format!("webhooks[{index}].rules"), findings);
    }
}
