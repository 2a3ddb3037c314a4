//! The sources of a projected volume.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::{downward_file, file_path, key_to_path, mode};
use crate::{
    check::{FieldCheck, Seen, quoted},
    formats,
};
use kadmit_api::{
    Change, Release, View,
    field::Path,
    names,
    view::{List, read},
    views::core_v1::*,
};

/// A token's path must lie inside its volume. Case: `objects/more-pod-rules`.
const TOKEN_PATH_CHECKED: Change = Change::since(Release::V1_30);
/// The complaint about a projection of two sorts says that it is about one source. Case: `objects/more-pod-rules`.
const PER_SOURCE: Change = Change::since(Release::V1_31);

const KEY_TYPES: &[&str] = &["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"];
const HOUR: i64 = 3600;

pub(super) fn validate(volume: ProjectedVolumeSource, volume_at: Path, check: &mut FieldCheck) {
    mode(volume.json(), "defaultMode", volume_at, check);
    let mut paths = Seen::new();
    for (index, projection) in volume.sources().iter().enumerate() {
        let source_at = volume_at.item("sources", index);
        let mut count = 0;
        for kind in
            ["secret", "configMap", "downwardAPI", "serviceAccountToken", "clusterTrustBundle", "podCertificate"]
        {
            let Some(source) = projection.json().get(kind) else { continue };
            let at = source_at.child(kind);
            count += 1;
            match kind {
                "secret" | "configMap" => check.all_given(at, source, &["name"]),
                "serviceAccountToken" => token(ServiceAccountTokenProjection::of(source), at, volume_at, check),
                "clusterTrustBundle" => trust_bundle(ClusterTrustBundleProjection::of(source), at, check),
                "podCertificate" => certificate(View::of(source), &mut paths, at, volume_at, check),
                _ => {}
            }
            for (index, item) in read::<List<KeyToPath>>(source, "items").iter().enumerate() {
                match kind {
                    "downwardAPI" => downward_file(View::of(item.json()), at, check),
                    _ => key_to_path(item, at.item("items", index), check),
                }
                if !item.path().is_empty() && paths.repeats(item.path()) {
                    let culprit = if kind == "downwardAPI" { item.path() } else { read(source, "name") };
                    check.invalid(volume_at, culprit, "conflicting duplicate paths");
                }
            }
            if kind == "clusterTrustBundle" && paths.repeats(read(source, "path")) {
                check.invalid(volume_at, read::<&str>(source, "path"), "conflicting duplicate paths");
            }
        }
        if count > 1 {
            let per = check.since(PER_SOURCE, " per source", "");
            check.forbidden(source_at, format!("may not specify more than 1 volume type{per}"));
        }
    }
}

fn token(token: ServiceAccountTokenProjection, at: Path, volume_at: Path, check: &mut FieldCheck) {
    check.token_lifetime(at.child("expirationSeconds"), token.expiration_seconds().unwrap_or_default());
    if check.given(volume_at.child("path"), token.path()) && check.has(TOKEN_PATH_CHECKED) {
        file_path(token.path(), volume_at, check);
    }
}

fn trust_bundle(bundle: ClusterTrustBundleProjection, at: Path, check: &mut FieldCheck) {
    match (bundle.name(), bundle.signer_name()) {
        (Some(_), Some(_)) => check.invalid(at, quoted(bundle.json()), "only one of name and signerName may be used"),
        (Some(""), None) => check.required(at.child("name"), "must be a valid object name"),
        (Some(name), None) => {
            let after_signer = name.rsplit(':').next().unwrap_or(name);
            for why in names::dns_subdomain(after_signer) {
                check.invalid(at.child("name"), name, format!("not a valid clustertrustbundlename: {why}"));
            }
            if let Some(selector) = bundle.label_selector().present() {
                let why = "labelSelector must be unset if name is specified";
                check.invalid(at.child("labelSelector"), quoted(selector.json()), why);
            }
        }
        (None, Some(signer)) => {
            if signer.is_empty() {
                check.required(at.child("signerName"), "must be a valid signer name");
            }
            check.signer_name(at.child("signerName"), signer);
            check.selector(at.child("labelSelector"), bundle.label_selector());
        }
        (None, None) => check.required(at, "either name or signerName must be specified"),
    }
    check.given(at.child("path"), bundle.path());
    file_path(bundle.path(), at, check);
}

fn certificate<'a>(
    source: PodCertificateProjection<'a>,
    paths: &mut Seen<&'a str>,
    at: Path,
    volume_at: Path,
    check: &mut FieldCheck,
) {
    check.signer_name(at.child("signerName"), source.signer_name());
    check.user_annotations(at.child("userAnnotations"), source.user_annotations());
    check.one_of(at.child("keyType"), source.key_type(), KEY_TYPES);
    if let Some(seconds) = source.max_expiration_seconds() {
        let at = at.child("maxExpirationSeconds");
        let most = longest_certificate(source.signer_name());
        if seconds < HOUR {
            check.invalid(at, seconds, format!("if provided, maxExpirationSeconds must be >= {HOUR}"));
        } else if seconds > most {
            check.invalid(at, seconds, format!("if provided, maxExpirationSeconds must be <= {most}"));
        }
    }

    let files = [
        ("credentialBundlePath", source.credential_bundle_path()),
        ("keyPath", source.key_path()),
        ("certificateChainPath", source.certificate_chain_path()),
    ];
    for (field, path) in files {
        check.optional_format(at.child(field), path, formats::file_in_volume);
        if !path.is_empty() && paths.repeats(path) {
            check.invalid(volume_at, path, "conflicting duplicate paths");
        }
    }
    if files.iter().all(|(_, path)| path.is_empty()) {
        check.required(at, "specify at least one of credentialBundlePath, keyPath, and certificateChainPath");
    }
}

/// The most seconds for which a pod's certificate may be asked of that signer.
pub(crate) fn longest_certificate(signer: &str) -> i64 {
    let domain = signer.split('/').next().unwrap_or_default();
    let is_built_in = domain == "kubernetes.io" || domain.ends_with(".kubernetes.io");
    if is_built_in { 24 * HOUR } else { 91 * 24 * HOUR }
}
