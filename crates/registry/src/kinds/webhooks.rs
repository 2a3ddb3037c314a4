//! Mutating and validating webhook configurations. Both are read through the mutating kind's views, a superset.
//!
//! Upstream: `pkg/apis/admissionregistration/validation`.

use super::static_names;
use crate::{
    check::{FieldCheck, Seen, quoted},
    metadata,
    rules::{GenerationRule, NEEDS_VERSION, Rules},
};
use kadmit_admission::expressions::Compiler;
use kadmit_api::{Editor, View, field::Path, names, view::List, views::admissionregistration_v1::*};
use serde_json::Value;

const RULES: Rules = Rules {
    endpoint_options: NEEDS_VERSION,
    generation: GenerationRule::ExactSpec,
    validate,
    warnings: static_names::warnings,
    ..Rules::NONE
};
pub(super) static MUTATING: Rules = Rules { default: |object, _| default(object, true), ..RULES };
pub(super) static VALIDATING: Rules = Rules { default: |object, _| default(object, false), ..RULES };

fn default(object: &mut Value, mutating: bool) {
    for mut webhook in MutatingWebhookConfigurationMut::of(object).webhooks().each() {
        webhook.failure_policy().or("Fail");
        webhook.match_policy().or("Equivalent");
        webhook.namespace_selector().edit();
        webhook.object_selector().edit();
        webhook.timeout_seconds().or(10);
        if mutating {
            webhook.reinvocation_policy().or("Never");
        }
        if let Some(mut service) = webhook.client_config().service().present() {
            service.port().or(443);
        }
        for mut rule in webhook.rules().each() {
            rule.scope().or("*");
        }
    }
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let configuration = MutatingWebhookConfiguration::of(object);
    metadata::validate(configuration.metadata(), names::dns_subdomain, check.context, check);
    let compiler = Compiler::for_webhook(check.context.features);
    let root = Path::new("webhooks");
    let mut names = Seen::new();
    for (index, webhook) in configuration.webhooks().iter().enumerate() {
        let at = root.index(index);
        validate_webhook(webhook, at, check);
        check.match_conditions(at.child("matchConditions"), webhook.match_conditions(), &compiler);
        review_versions(webhook.admission_review_versions(), at.child("admissionReviewVersions"), check);
        if !webhook.name().is_empty() && names.repeats(webhook.name()) {
            check.duplicate(at.child("name"), webhook.name());
        }
    }
    static_names::validate(object, old, check);
}

fn validate_webhook(webhook: MutatingWebhook, at: Path, check: &mut FieldCheck) {
    let name = webhook.name();
    let complaints = names::dns_subdomain(name);
    if name.is_empty() {
        check.required(at.child("name"), "");
    } else if !complaints.is_empty() {
        check.invalid(at.child("name"), name, complaints.join(","));
    } else if name.split('.').count() < 3 {
        check.invalid(at.child("name"), name, "should be a domain with at least three segments separated by dots");
    }

    for (index, rule) in webhook.rules().iter().enumerate() {
        validate_rule(rule, at.item("rules", index), check);
    }
    check.one_of(at.child("failurePolicy"), webhook.failure_policy(), &["Fail", "Ignore"]);
    check.one_of(at.child("matchPolicy"), webhook.match_policy(), &["Equivalent", "Exact"]);
    if webhook.side_effects().is_none() {
        check.required(at.child("sideEffects"), "must specify one of None, NoneOnDryRun");
    }

    check.one_of(at.child("sideEffects"), webhook.side_effects(), &["None", "NoneOnDryRun"]);
    if let Some(seconds) = webhook.timeout_seconds()
        && !(1..=30).contains(&seconds)
    {
        check.invalid(at.child("timeoutSeconds"), seconds, "the timeout value must be between 1 and 30 seconds");
    }
    check.selector(at.child("namespaceSelector"), webhook.namespace_selector());
    check.selector(at.child("objectSelector"), webhook.object_selector());
    check.one_of(at.child("reinvocationPolicy"), webhook.reinvocation_policy(), &["IfNeeded", "Never"]);
    client_config(webhook.client_config(), at.child("clientConfig"), check);
}

/// Also the rule of an admission policy, whose fields are a superset.
pub(crate) fn validate_rule(rule: RuleWithOperations, at: Path, check: &mut FieldCheck) {
    let list = |field: &str, what: &str, check: &mut FieldCheck| {
        let items = List::<&str>::of(&rule.json()[field]);
        if items.is_empty() {
            check.required(at.child(field), "");
        } else if items.len() > 1 && items.contains("*") {
            check.invalid(
                at.child(field),
                quoted(items.json()),
                format!("if '*' is present, must not specify other {what}"),
            );
        }
    };

    list("operations", "operations", check);
    for (index, operation) in rule.operations().iter().enumerate() {
        check.one_of(at.item("operations", index), operation, &["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]);
    }
    list("apiGroups", "API groups", check);
    list("apiVersions", "API versions", check);
    for (index, version) in rule.api_versions().iter().enumerate() {
        check.given(at.item("apiVersions", index), version);
    }
    resources(rule.resources(), at.child("resources"), check);
    check.one_of(at.child("scope"), rule.scope(), &["*", "Cluster", "Namespaced"]);
}

fn resources(resources: List<&str>, at: Path, check: &mut FieldCheck) {
    if resources.is_empty() {
        check.required(at, "");
    }
    let mut earlier = Seen::new();
    let mut has_plain = false;
    for (index, text) in resources.iter().enumerate() {
        if !check.given(at.index(index), text) {
            continue;
        }
        let Some((resource, subresource)) = text.split_once('/') else {
            // Upstream looks only at the last entry without a subresource.
            has_plain = text != "*";
            continue;
        };
        for (wide_resource, wide_subresource) in [(resource, "*"), ("*", subresource)] {
            if earlier.contains((wide_resource, wide_subresource)) {
                let why = format!("if '{wide_resource}/{wide_subresource}' is present, must not specify {text}");
                check.invalid(at.index(index), text, why);
            }
        }
        earlier.repeats((resource, subresource));
    }

    if resources.len() > 1 && resources.contains("*/*") {
        check.invalid(at, quoted(resources.json()), "if '*/*' is present, must not specify other resources");
    }
    if has_plain && resources.contains("*") {
        check.invalid(
            at,
            quoted(resources.json()),
            "if '*' is present, must not specify other resources without subresources",
        );
    }
}

/// Also the client configuration of a conversion webhook.
pub(crate) fn client_config(config: WebhookClientConfig, at: Path, check: &mut FieldCheck) {
    match (config.url(), config.service().present()) {
        (Some(text), None) => url(text, at.child("url"), check),
        (None, Some(reference)) => service(reference, at.child("service"), check),
        _ => check.required(at, "exactly one of url or service is required"),
    }
}

fn url(text: &str, at: Path, check: &mut FieldCheck) {
    const FORM: &str = "; desired format: https://host[/path]";
    let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (scheme, rest) = rest.split_once(':').filter(|(scheme, _)| !scheme.contains('/')).unwrap_or(("", rest));
    let authority = rest.strip_prefix("//").and_then(|rest| rest.split('/').next()).unwrap_or_default();
    let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
    let port = match host.rsplit_once(':') {
        Some((_, port)) if !host.ends_with(']') => port,
        _ => "",
    };

    let problem = if text.split('#').next().is_some_and(|it| it.contains(|it: char| it.is_ascii_control())) {
        Some("net/url: invalid control character in URL".to_owned())
    } else if let Some(escape) = bad_escape(rest).or(bad_escape(fragment)) {
        Some(format!("invalid URL escape {}", kadmit_api::go::quote(&escape)))
    } else if !port.bytes().all(|byte| byte.is_ascii_digit()) {
        Some(format!("invalid port \":{port}\" after host"))
    } else {
        host.chars().find(|it| " \\^`{|}".contains(*it)).map(|it| format!("invalid character \"{it}\" in host name"))
    };
    if let Some(problem) = problem {
        return check
            .required(at, format!("url must be a valid URL: parse {}: {problem}{FORM}", kadmit_api::go::quote(text)));
    }

    if !scheme.eq_ignore_ascii_case("https") {
        check.invalid(at, scheme.to_lowercase(), format!("'https' is the only allowed URL scheme{FORM}"));
    }
    if host.is_empty() {
        check.invalid(at, "", format!("host must be specified{FORM}"));
    }
    if let Some(user) = user {
        check.invalid(at, user, "user information is not permitted in the URL");
    }

    for (part, what) in [(fragment, "fragments"), (query, "query parameters")] {
        if !part.is_empty() {
            check.invalid(at, part, format!("{what} are not permitted in the URL"));
        }
    }
}

/// The first `%` that two hexadecimal digits do not follow, with what does.
fn bad_escape(text: &str) -> Option<String> {
    let mut escapes = text.match_indices('%').map(|(start, _)| text[start..].chars().take(3).collect::<String>());
    escapes.find(|escape| escape.chars().filter(char::is_ascii_hexdigit).count() != 2)
}

fn service(service: ServiceReference, at: Path, check: &mut FieldCheck) {
    // Upstream has the two the wrong way round.
    for (field, text) in [("name", service.namespace()), ("namespace", service.name())] {
        if text.is_empty() {
            let why = check.since(crate::check::TERSE_MESSAGES, String::new(), format!("service {field} is required"));
            check.required(at.child(field), why);
        }
    }
    if let Some(port) = service.port()
        && !(1..=65535).contains(&port)
    {
        check.invalid(at.child("port"), port, "port is not valid: must be between 1 and 65535, inclusive");
    }

    let Some(path) = service.path().filter(|path| !matches!(*path, "" | "/")) else { return };
    if !path.starts_with('/') {
        check.invalid(at.child("path"), path, "must start with a '/'");
    }
    let rest = path.get(1..).unwrap_or_default();
    for (index, segment) in rest.strip_suffix('/').unwrap_or(rest).split('/').enumerate() {
        if check.has_too_many_errors() {
            return;
        }
        if segment.is_empty() {
            check.invalid(at.child("path"), path, format!("segment[{index}] may not be empty"));
            continue;
        }
        for complaint in names::dns_subdomain(segment) {
            check.invalid(at.child("path"), path, format!("segment[{index}]: {complaint}"));
        }
    }
}

fn review_versions(versions: List<&str>, at: Path, check: &mut FieldCheck) {
    if versions.is_empty() {
        return check.required(at, "must specify one of v1, v1beta1");
    }
    let mut seen = Seen::new();
    for (index, version) in versions.iter().enumerate() {
        if seen.repeats(version) {
            check.invalid(at.index(index), version, "duplicate version");
        } else {
            check.format(at.index(index), version, names::dns_1035_label);
        }
    }
    if !versions.contains("v1") && !versions.contains("v1beta1") {
        check.invalid(at, quoted(versions.json()), "must include at least one of v1, v1beta1");
    }
}
