//! APIServices. Nothing is proxied to the server that one names.
//!
//! Upstream: `staging/src/k8s.io/kube-aggregator/pkg/apis/apiregistration/validation`.

use crate::{
    Context,
    check::{FieldCheck, METADATA, SPEC, STATUS},
    formats,
    rules::{Rules, VALIDATED_ONCE},
};
use kadmit_api::{Editor, Features, Status, View, names, view::metadata, views::apiregistration_v1::*};
use serde_json::{Value, json};

pub(super) static RULES: Rules = Rules {
    default,
    prepare,
    validates_twice: |features| !features.has(VALIDATED_ONCE),
    validate,
    validate_status,
    ..Rules::NONE
};

fn default(object: &mut Value, _: &Features) {
    if let Some(mut service) = APIServiceMut::of(object).spec().service().present() {
        service.port().or(443);
    }
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    if old.is_none() && APIService::of(object).spec().service().present().is_none() {
        APIServiceMut::of(object).status().conditions().push(json!({
            "type": "Available", "status": "True", "reason": "Local",
            "message": "Local APIServices are always available",
            "lastTransitionTime": Value::from(context.now),
        }));
    }
    Ok(())
}

fn validate(object: &Value, _: Option<&Value>, check: &mut FieldCheck) {
    let name = metadata(object).name();
    let spec = APIService::of(object).spec();
    let wanted = format!("{}.{}", spec.version(), spec.group());
    if !name.is_empty() && name != wanted && formats::path_segment(name).is_empty() {
        check.invalid(METADATA.child("name"), name, format!(r#"must be `spec.version+"."+spec.group`: {wanted:?}"#));
    }
    crate::metadata::validate(metadata(object), formats::path_segment, check.context, check);
    if spec.group().is_empty() && spec.version() != "v1" {
        check.required(SPEC.child("group"), "only v1 may have an empty group and it better be legacy kube");
    }

    check.optional_format(SPEC.child("group"), spec.group(), names::dns_subdomain);
    check.format(SPEC.child("version"), spec.version(), names::dns_1035_label);
    for (field, priority, most) in [
        ("groupPriorityMinimum", spec.group_priority_minimum(), 20_000),
        ("versionPriority", spec.version_priority(), 1000),
    ] {
        if !(1..=most).contains(&priority) {
            check.invalid(SPEC.child(field), priority, format!("must be positive and less than {most}"));
        }
    }
    backend(spec, check);
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    for (index, condition) in APIService::of(object).status().conditions().iter().enumerate() {
        let at = STATUS.item("conditions", index);
        check.one_of(at.child("status"), condition.status(), &["True", "False", "Unknown"]);
    }
}

fn backend(spec: APIServiceSpec, check: &mut FieldCheck) {
    let bundle = formats::bytes(spec.ca_bundle()).len();
    let insecure_at = SPEC.child("insecureSkipTLSVerify");
    let Some(service) = spec.service().present() else {
        if bundle > 0 {
            check.invalid(
                SPEC.child("caBundle"),
                format!("{bundle} bytes"),
                "local APIServices may not have a caBundle",
            );
        }
        if spec.insecure_skip_tls_verify() {
            check.invalid(insecure_at, true, "local APIServices may not have insecureSkipTLSVerify");
        }
        return;
    };

    check.all_given(SPEC.child("service"), service.json(), &["namespace", "name"]);
    if let Some(port) = service.port()
        && !(1..=65_535).contains(&port)
    {
        check.invalid(SPEC.child("service.port"), port, "port is not valid: must be between 1 and 65535, inclusive");
    }
    if spec.insecure_skip_tls_verify() && bundle > 0 {
        check.invalid(insecure_at, true, "may not be true if caBundle is present");
    }
}
