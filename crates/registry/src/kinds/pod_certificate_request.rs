//! PodCertificateRequests, in which a kubelet asks a signer for a pod's certificate.
//!
//! Upstream: `pkg/apis/certificates/validation`, `pkg/registry/certificates/podcertificaterequest`.

use crate::{
    check::{FieldCheck, SPEC, STATUS, same, same_except},
    formats,
    pod::volumes::longest_certificate,
    rules::{NEEDS_VERSION, Rules, keep_metadata},
};
use kadmit_api::{Editor, View, field::BadValue, names, views::certificates_v1::*};
use serde_json::Value;
use x509_parser::{certification_request::X509CertificationRequest, prelude::FromDer};

const OUTCOMES: [&str; 3] = ["Issued", "Denied", "Failed"];
const HOUR: i64 = 3600;

pub(super) static RULES: Rules = Rules {
    endpoint_options: NEEDS_VERSION,
    default: |object, _| PodCertificateRequestMut::of(object).spec().max_expiration_seconds().or(24 * HOUR),
    prepare_status: |object, old, _| keep_metadata(object, old),
    validate,
    validate_status,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = PodCertificateRequest::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    if let Some(old) = old {
        return check.immutable(SPEC, spec.json(), PodCertificateRequest::of(old).spec().json());
    }

    check.signer_name(SPEC.child("signerName"), spec.signer_name());
    check.user_annotations(SPEC.child("unverifiedUserAnnotations"), spec.unverified_user_annotations());
    reference("pod", spec.pod_name(), spec.pod_uid(), check);
    reference("serviceAccount", spec.service_account_name(), spec.service_account_uid(), check);
    reference("node", spec.node_name(), spec.node_uid(), check);

    let seconds = spec.max_expiration_seconds().unwrap_or_default();
    let most = longest_certificate(spec.signer_name());
    if !(HOUR..=most).contains(&seconds) {
        check.invalid(SPEC.child("maxExpirationSeconds"), seconds, format!("must be in the range [{HOUR}, {most}]"));
    }
    stub_request(&formats::bytes(spec.stub_pkcs10_request()), check);
}

fn reference(prefix: &str, name: &str, uid: &str, check: &mut FieldCheck) {
    check.format(SPEC.child(&format!("{prefix}Name")), name, names::dns_subdomain);
    let field = format!("{prefix}UID");
    if uid.is_empty() {
        check.invalid(SPEC.child(&field), uid, "must not be empty");
    }
    check.at_most_bytes(SPEC.child(&field), uid, 128);
}

fn stub_request(bytes: &[u8], check: &mut FieldCheck) {
    if bytes.is_empty() {
        let why = "exactly one of (stubPKCS10Request) or (pkixPublicKey, proofOfPossession) must be set";
        return check.invalid(SPEC, BadValue::Omitted, why);
    }
    if X509CertificationRequest::from_der(bytes).is_err() {
        return check.invalid(SPEC.child("stubPKCS10Request"), BadValue::Omitted, "must be a valid PKCS#10 CSR");
    }
    (check.context.note)("the key and the signature in a PodCertificateRequest are not checked".to_owned());
}

fn validate_status(object: &Value, old: &Value, check: &mut FieldCheck) {
    let status = PodCertificateRequest::of(object).status();
    let before = PodCertificateRequest::of(old).status();
    outcomes(status, check);
    check.conditions(STATUS.child("conditions"), status.conditions());
    if !check.is_empty() {
        return;
    }

    let is_same = same(status.json(), before.json());
    let why = match status.conditions().get(0).map(|outcome| outcome.type_()) {
        _ if is_same => return,
        _ if !before.conditions().is_empty() => "immutable after PodCertificateRequest is issued, denied, or failed",
        Some("Issued") => {
            return (check.context.note)("the certificate in a PodCertificateRequest is not checked".to_owned());
        }
        Some(_) if same_except(status.json(), &Value::Null, &["conditions"]) => return,
        Some(_) => "non-condition status fields must be empty when denying or failing the PodCertificateRequest",
        None => "status is immutable unless transitioning to \"Issued\", \"Denied\", or \"Failed\"",
    };
    check.invalid(STATUS, BadValue::Omitted, why);
}

fn outcomes(status: PodCertificateRequestStatus, check: &mut FieldCheck) {
    let mut has_outcome = false;
    for (index, condition) in status.conditions().iter().enumerate() {
        // The dot before the index is upstream's.
        let at = format!("status.conditions.[{index}]");
        if !OUTCOMES.contains(&condition.type_()) {
            check.not_supported(format!("{at}.type"), condition.type_(), &OUTCOMES);
            continue;
        }
        if has_outcome {
            let why = r#"There may be at most one condition with type "Issued", "Denied", or "Failed""#;
            check.invalid(format!("{at}.type"), condition.type_(), why);
        }
        has_outcome = true;
        if condition.status() != "True" {
            check.not_supported(format!("{at}.status"), condition.status(), &["True"]);
        }
    }
}
