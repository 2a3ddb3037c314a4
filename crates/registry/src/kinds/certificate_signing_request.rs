//! CertificateSigningRequests, with their approval and their certificate.
//!
//! Upstream: `pkg/apis/certificates/validation`, `pkg/registry/certificates/certificates`.

use crate::{
    Context,
    check::{FieldCheck, SPEC, STATUS, Seen, TERSE_MESSAGES},
    formats, pem,
    rules::{Rules, copy_field},
};
use kadmit_api::{Editor, Status, View, field::BadValue, go, view::List, views::certificates_v1::*};
use serde_json::{Value, json};
use x509_parser::{
    certification_request::X509CertificationRequest, error::X509Error, oid_registry::OID_SIG_ED25519,
    parse_x509_certificate, prelude::FromDer, public_key::PublicKey,
};

const USAGES: &[&str] = &[
    "any",
    "cert sign",
    "client auth",
    "code signing",
    "content commitment",
    "crl sign",
    "data encipherment",
    "decipher only",
    "digital signature",
    "email protection",
    "encipher only",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "key agreement",
    "key encipherment",
    "microsoft sgc",
    "netscape sgc",
    "ocsp signing",
    "s/mime",
    "server auth",
    "signing",
    "timestamping",
];
/// The keys whose signatures can be verified.
const RSA_BITS: std::ops::RangeInclusive<usize> = 2048..=8192;
/// The conditions that only the `approval` subresource may set.
const DECISIONS: [&str; 2] = ["Approved", "Denied"];
const VERDICTS: [&str; 3] = ["Approved", "Denied", "Failed"];

pub(super) static RULES: Rules = Rules {
    writes_status: &["status", "approval"],
    prepare,
    prepare_status,
    validate: |object, _, check| validate(object, None, check),
    validate_status: |object, old, check| validate(object, Some(old), check),
    ..Rules::NONE
};

/// The spec says who asked, and never changes.
fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    if let Some(old) = old {
        copy_field(object, old, "spec");
        return Ok(());
    }
    let mut request = CertificateSigningRequestMut::of(object);
    let mut spec = request.spec();
    let user = context.user;
    spec.username().set(user.username.as_str());
    spec.uid().set(user.uid.as_str());
    spec.groups().set(user.groups.clone());
    spec.extra().set(json!(user.extra));
    Ok(())
}

/// Only `approval` approves or denies, and it does nothing else.
fn prepare_status(object: &mut Value, old: &Value, context: &Context) {
    let before = CertificateSigningRequest::of(old).status();
    let mut request = CertificateSigningRequestMut::of(object);
    let mut status = request.status();
    if context.resource.subresource == "approval" {
        copy_field(status.json(), before.json(), "certificate");
    } else {
        for type_ in &DECISIONS {
            let kept = of_type(before.conditions(), type_);
            // Validation refuses one that was added or removed.
            if of_type(status.view().conditions(), type_).len() == kept.len() {
                let sent = status.conditions().each().filter(|it| it.view().type_() == *type_);
                for (mut sent, kept) in sent.zip(kept) {
                    *sent.json() = kept.json().clone();
                }
            }
        }
    }

    for mut condition in status.conditions().each() {
        let same = |it: &CertificateSigningRequestCondition| {
            (it.type_(), it.status()) == (condition.view().type_(), condition.view().status())
        };
        let since =
            before.conditions().iter().find(same).map(|it| it.last_transition_time()).filter(|it| !it.is_empty());
        condition.last_update_time().or(context.now);
        condition.last_transition_time().or(since.map_or(context.now.into(), Value::from));
    }
}

fn of_type<'a>(
    conditions: List<'a, CertificateSigningRequestCondition<'a>>,
    type_: &str,
) -> Vec<CertificateSigningRequestCondition<'a>> {
    conditions.iter().filter(|it| it.type_() == type_).collect()
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let request = CertificateSigningRequest::of(object);
    let spec = request.spec();
    check.metadata(object, |_| Vec::new());
    let bytes = formats::bytes(spec.request());
    if let Some(why) = request_error(&bytes, check.context) {
        let dump = || format!("[]byte{{{}}}", go::join(bytes.iter().map(|byte| format!("{byte:#x}")), ", "));
        let written: &Value = kadmit_api::view::read(spec.json(), "request");
        let shown = if check.has(TERSE_MESSAGES) {
            written.clone().into()
        } else if written.is_null() {
            BadValue::Raw("[]byte(nil)".to_owned())
        } else {
            BadValue::Raw(dump())
        };
        check.invalid(SPEC.child("request"), shown, why);
    }

    if spec.usages().is_empty() {
        check.required(SPEC.child("usages"), "");
    }
    for (index, usage) in spec.usages().iter().enumerate() {
        check.one_of(SPEC.item("usages", index), usage, USAGES);
    }
    let mut seen = Seen::new();
    for (index, usage) in spec.usages().iter().enumerate() {
        if seen.repeats(usage) {
            check.duplicate(SPEC.item("usages", index), usage);
        }
    }

    if spec.signer_name() == "kubernetes.io/legacy-unknown" {
        check.invalid(
            SPEC.child("signerName"),
            spec.signer_name(),
            "the legacy signerName is not allowed via this API version",
        );
    } else {
        check.signer_name(SPEC.child("signerName"), spec.signer_name());
    }
    if let Some(seconds) = spec.expiration_seconds()
        && seconds < 600
    {
        check.invalid(
            SPEC.child("expirationSeconds"),
            seconds,
            "may not specify a duration less than 600 seconds (10 minutes)",
        );
    }

    if let Some(old) = old {
        status(request.status(), CertificateSigningRequest::of(old).status(), check);
    }
}

fn request_error(bytes: &[u8], context: &Context) -> Option<&'static str> {
    let blocks = pem::blocks(bytes);
    let Some(block) = blocks.first().filter(|block| block.label == "CERTIFICATE REQUEST") else {
        return Some("PEM block type must be CERTIFICATE REQUEST");
    };
    let Ok((_, request)) = X509CertificationRequest::from_der(&block.der) else {
        return Some("asn1: structure error: not a certificate request");
    };

    let key = request.certification_request_info.subject_pki.parsed();
    match (request.verify_signature(), key) {
        (Ok(()), _) => None,
        (Err(X509Error::SignatureVerificationError), Ok(PublicKey::RSA(key))) if RSA_BITS.contains(&key.key_size()) => {
            Some("crypto/rsa: verification error")
        }
        (Err(X509Error::SignatureVerificationError), Ok(PublicKey::EC(_))) => Some("x509: ECDSA verification failure"),
        (Err(X509Error::SignatureVerificationError), _) if request.signature_algorithm.algorithm == OID_SIG_ED25519 => {
            Some("x509: Ed25519 verification failure")
        }
        _ => {
            (context.note)("the signature of a signing request with this sort of key is not verified".into());
            None
        }
    }
}

fn status(status: CertificateSigningRequestStatus, old: CertificateSigningRequestStatus, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, condition) in status.conditions().iter().enumerate() {
        let at = STATUS.item("conditions", index);
        let type_ = condition.type_();
        check.given(at.child("type"), type_);
        let supported: &[&str] = if VERDICTS.contains(&type_) { &["True"] } else { &["False", "True", "Unknown"] };
        check.required_one_of(at.child("status"), condition.status(), supported);
        if type_ == "Approved" && seen.contains("Denied") || type_ == "Denied" && seen.contains("Approved") {
            check.invalid(STATUS.child("conditions"), type_, "Approved and Denied conditions are mutually exclusive");
        }
        if seen.repeats(type_) {
            check.duplicate(at.child("type"), type_);
        }
    }

    let changed = status.certificate() != old.certificate();
    if changed && let Some(why) = certificate_error(&formats::bytes(status.certificate())) {
        check.invalid(STATUS.child("certificate"), "<certificate data>", why);
    }
    for type_ in VERDICTS
        .into_iter()
        .filter(|type_| of_type(status.conditions(), type_).len() < of_type(old.conditions(), type_).len())
    {
        check.forbidden(STATUS.child("conditions"), format!("updates may not remove a condition of type \"{type_}\""));
    }

    for type_ in DECISIONS {
        let may_add = check.context.resource.subresource == "approval";
        if !may_add && of_type(status.conditions(), type_).len() > of_type(old.conditions(), type_).len() {
            check.forbidden(STATUS.child("conditions"), format!("updates may not add a condition of type \"{type_}\""));
        }
    }
    if changed && !old.certificate().is_empty() {
        check.forbidden(STATUS.child("certificate"), "updates may not modify existing certificate content");
    }
}

fn certificate_error(bytes: &[u8]) -> Option<String> {
    let blocks = pem::blocks(bytes);
    if blocks.is_empty() && !bytes.is_empty() {
        return Some("must contain at least one CERTIFICATE PEM block".to_owned());
    }
    blocks.iter().find_map(|block| match block.label.as_str() {
        "CERTIFICATE" if block.has_headers => Some("no PEM block headers are permitted".to_owned()),
        "CERTIFICATE" => parse_x509_certificate(&block.der).err().map(|_| "x509: malformed certificate".to_owned()),
        other => Some(format!("only CERTIFICATE PEM blocks are allowed, found {}", go::quote(other))),
    })
}
