//! PEM blocks, and what Go's TLS library says of a certificate with its key.

use crate::{Context, formats};
use base64::{Engine, engine::general_purpose::STANDARD};
use kadmit_api::{Change, Release, View, go, views::core_v1::Secret};
use serde_json::Value;
use x509_parser::parse_x509_certificate;

/// A TLS Secret whose certificate and key do not load gets a warning. Case: `objects/config-and-rbac`.
const KEY_PAIRS_CHECKED: Change = Change::since(Release::V1_29);

pub(crate) struct Block {
    pub label: String,
    pub has_headers: bool,
    pub der: Vec<u8>,
}

/// The well-formed blocks. Go skips all else.
pub(crate) fn blocks(bytes: &[u8]) -> Vec<Block> {
    let text = format!("\n{}", String::from_utf8_lossy(bytes));
    let block = |rest: &str| {
        let (first, rest) = rest.split_once('\n')?;
        let label = first.trim_end().strip_suffix("-----")?;
        let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
        let base64: String = body.lines().filter(|line| !line.contains(':')).flat_map(str::split_whitespace).collect();
        Some(Block { label: label.to_owned(), has_headers: body.contains(':'), der: STANDARD.decode(base64).ok()? })
    };
    text.split("\n-----BEGIN ").skip(1).filter_map(block).collect()
}

pub(crate) fn secret_warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let secret = Secret::of(object);
    if secret.type_() != "kubernetes.io/tls" || !context.features.has(KEY_PAIRS_CHECKED) {
        return Vec::new();
    }
    let certificates = blocks(&formats::bytes(secret.data().get("tls.crt").unwrap_or_default()));
    let keys = blocks(&formats::bytes(secret.data().get("tls.key").unwrap_or_default()));
    Vec::from_iter(key_pair_error(&certificates, &keys))
}

fn key_pair_error(certificates: &[Block], keys: &[Block]) -> Option<String> {
    let skipped = |blocks: &[Block]| go::list(blocks.iter().map(|block| &block.label));
    let Some(leaf) = certificates.iter().find(|block| block.label == "CERTIFICATE") else {
        return Some(match certificates {
            [] => "tls: failed to find any PEM data in certificate input".to_owned(),
            [only] if only.label.ends_with("PRIVATE KEY") => "tls: failed to find certificate PEM data in certificate \
                input, but did find a private key; PEM inputs may have been switched"
                .to_owned(),
            _ => format!(
                "tls: failed to find \"CERTIFICATE\" PEM block in certificate input after skipping PEM \
                blocks of the following types: {}",
                skipped(certificates)
            ),
        });
    };

    let Some(key) = keys.iter().find(|block| block.label.ends_with("PRIVATE KEY")) else {
        return Some(match keys {
            [] => "tls: failed to find any PEM data in key input".to_owned(),
            [only] if only.label == "CERTIFICATE" => {
                "tls: found a certificate rather than a key in the PEM for the private key".to_owned()
            }
            _ => format!(
                "tls: failed to find PEM block with type ending in \"PRIVATE KEY\" in key input after skipping PEM \
                 blocks of the following types: {}",
                skipped(keys)
            ),
        });
    };

    let Ok((_, leaf)) = parse_x509_certificate(&leaf.der) else {
        return Some("x509: malformed certificate".to_owned());
    };
    if x509_parser::der_parser::parse_der(&key.der).is_err() {
        return Some("tls: failed to parse private key".to_owned());
    }
    // An RSA key holds its modulus, so that much can be compared without arithmetic.
    let Ok(x509_parser::public_key::PublicKey::RSA(public)) = leaf.public_key().parsed() else { return None };
    let matches = key.der.windows(public.modulus.len().max(1)).any(|window| window == public.modulus);
    if matches { None } else { Some("tls: private key does not match public key".to_owned()) }
}
