//! ClusterTrustBundles.
//!
//! Upstream: `pkg/apis/certificates/validation`, `pkg/registry/certificates/clustertrustbundle`.

use crate::{
    check::{FieldCheck, METADATA, SPEC},
    pem,
    rules::{NEEDS_VERSION, Rules},
};
use kadmit_api::{View, go, names, view::metadata, views::certificates_v1beta1::ClusterTrustBundle};
use serde_json::Value;
use x509_parser::parse_x509_certificate;

pub(super) static RULES: Rules = Rules { endpoint_options: NEEDS_VERSION, validate, ..Rules::NONE };

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = ClusterTrustBundle::of(object).spec();
    let name = metadata(object).name();
    let signer = spec.signer_name();
    let prefix = if signer.is_empty() { String::new() } else { signer.replace('/', ":") + ":" };
    let complaints = match name.strip_prefix(&prefix) {
        Some(_) if signer.is_empty() && name.contains(':') => {
            vec!["ClusterTrustBundle without signer name must not have \":\" in its name".to_owned()]
        }
        Some(rest) => names::dns_subdomain(rest),
        None => vec![format!("ClusterTrustBundle for signerName {signer} must be named with prefix {prefix}")],
    };

    check.invalid_each(METADATA.child("name"), name, complaints);
    check.metadata(object, |_| Vec::new());
    if !signer.is_empty() {
        check.signer_name(SPEC.child("signerName"), signer);
    }
    if old.is_none_or(|old| ClusterTrustBundle::of(old).spec().trust_bundle() != spec.trust_bundle()) {
        check.invalid_each(SPEC.child("trustBundle"), "<value omitted>", anchors(spec.trust_bundle()));
    }
    if let Some(old) = old {
        check.metadata_update(object, old);
        check.immutable(
            SPEC.child("signerName"),
            &signer.into(),
            &ClusterTrustBundle::of(old).spec().signer_name().into(),
        );
    }
}

fn anchors(bundle: &str) -> Vec<String> {
    let blocks = pem::blocks(bundle.as_bytes());
    let mut complaints = Vec::new();
    let mut anchors = std::collections::BTreeMap::<&[u8], Vec<usize>>::new();
    for (index, block) in blocks.iter().enumerate() {
        let why = match parse_x509_certificate(&block.der) {
            _ if block.label != "CERTIFICATE" => format!("has bad block type: {}", block.label),
            _ if block.has_headers => "has PEM block headers".to_owned(),
            Err(_) => "does not parse as X.509".to_owned(),
            Ok((_, certificate)) if !certificate.is_ca() => "does not have the CA bit set".to_owned(),
            Ok(_) => {
                anchors.entry(&block.der).or_default().push(index);
                continue;
            }
        };
        complaints.push(format!("entry {index} {why}"));
    }

    if anchors.is_empty() {
        complaints.push("at least one trust anchor must be provided".to_owned());
    }
    let repeated = anchors.values().filter(|places| places.len() > 1);
    complaints.extend(repeated.map(|places| format!("duplicate trust anchor (indices {})", go::list(places))));
    complaints
}
