//! The keys of `--service-account-signing-key-file` and `--service-account-key-file`.
//!
//! Upstream: `pkg/serviceaccount/{jwt,openidmetadata}.go`.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use kadmit_server::TokenKeys;
use kadmit_x509::{KeyType, PublicKey};
use ring::{
    digest::{SHA256, digest},
    signature::{self, UnparsedPublicKey, VerificationAlgorithm},
};
use rustls::{
    SignatureScheme,
    pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer, pem::PemObject},
    sign::{Signer, SigningKey},
};
use serde_json::{Value, json};
use std::sync::Arc;
use x509_parser::{prelude::FromDer, public_key::RSAPublicKey, signature_value::EcdsaSigValue};

const UNSUPPORTED: &str = "kadmit takes RSA keys of 2,048 bits or more, and P-256 and P-384 keys";

/// One of the algorithms of JSON Web Tokens.
struct Algorithm {
    name: &'static str,
    key_type: KeyType,
    signing: SignatureScheme,
    verifying: &'static dyn VerificationAlgorithm,
}

static ALGORITHMS: [Algorithm; 3] = [
    Algorithm {
        name: "RS256",
        key_type: KeyType::Rsa,
        signing: SignatureScheme::RSA_PKCS1_SHA256,
        verifying: &signature::RSA_PKCS1_2048_8192_SHA256,
    },
    Algorithm {
        name: "ES256",
        key_type: KeyType::P256,
        signing: SignatureScheme::ECDSA_NISTP256_SHA256,
        verifying: &signature::ECDSA_P256_SHA256_FIXED,
    },
    Algorithm {
        name: "ES384",
        key_type: KeyType::P384,
        signing: SignatureScheme::ECDSA_NISTP384_SHA384,
        verifying: &signature::ECDSA_P384_SHA384_FIXED,
    },
];

pub(crate) struct KeyFiles {
    signer: Box<dyn Signer>,
    /// The signer's own public key.
    signing: VerifyingKey,
    verifying: Vec<VerifyingKey>,
}

struct VerifyingKey {
    id: String,
    algorithm: &'static Algorithm,
    key: PublicKey,
}

impl KeyFiles {
    /// Keys that sign with the private key in that PEM, and verify nothing yet.
    pub(crate) fn signing_with(pem: &[u8]) -> Result<Self, String> {
        let key = load(PrivateKeyDer::from_pem_slice(pem).map_err(|_| "it holds no PEM private key")?)?;
        let signing = VerifyingKey::new(&key.public_key().ok_or(UNSUPPORTED)?)?;
        let signer = key.choose_scheme(&[signing.algorithm.signing]).ok_or(UNSUPPORTED)?;
        Ok(Self { signer, signing, verifying: Vec::new() })
    }

    /// Accepts the tokens of each certificate, public key and private key in that PEM.
    pub(crate) fn trust(&mut self, pem: &[u8]) -> Result<(), String> {
        let known = self.verifying.len();
        for der in CertificateDer::pem_slice_iter(pem).flatten() {
            let (_, certificate) = x509_parser::parse_x509_certificate(&der).map_err(|error| error.to_string())?;
            self.verifying.push(VerifyingKey::new(certificate.public_key().raw)?);
        }
        for der in SubjectPublicKeyInfoDer::pem_slice_iter(pem).flatten() {
            self.verifying.push(VerifyingKey::new(&der)?);
        }
        for der in PrivateKeyDer::pem_slice_iter(pem).flatten() {
            self.verifying.push(VerifyingKey::new(&load(der)?.public_key().ok_or(UNSUPPORTED)?)?);
        }
        if self.verifying.len() == known { Err("it holds no PEM key or certificate".to_owned()) } else { Ok(()) }
    }
}

fn load(der: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, &'static str> {
    kadmit_x509::provider().key_provider.load_private_key(der).map_err(|_| UNSUPPORTED)
}

impl TokenKeys for KeyFiles {
    fn sign(&self, claims: &Value) -> Result<String, String> {
        let header = json!({"alg": self.signing.algorithm.name, "kid": self.signing.id});
        let signed = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
        let mut signature = self.signer.sign(signed.as_bytes()).map_err(|error| error.to_string())?;
        if self.signing.key.key_type != KeyType::Rsa {
            signature = side_by_side(&signature, self.signing.key.bytes.len() / 2)?;
        }
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }

    fn verify(&self, token: &str) -> Option<Value> {
        let (signed, signature) = token.rsplit_once('.')?;
        let (_header, claims) = signed.split_once('.')?;
        let signature = BASE64.decode(signature).ok()?;
        if !self.verifying.iter().any(|key| key.verifies(signed.as_bytes(), &signature)) {
            return None;
        }
        serde_json::from_slice(&BASE64.decode(claims).ok()?).ok()
    }

    fn key_set(&self) -> Value {
        json!({"keys": self.verifying.iter().map(VerifyingKey::to_jwk).collect::<Value>()})
    }
}

/// TLS writes the two numbers of an ECDSA signature in DER, and a token writes each in `width` bytes.
fn side_by_side(der: &[u8], width: usize) -> Result<Vec<u8>, String> {
    let (_, signature) = EcdsaSigValue::from_der(der).map_err(|error| error.to_string())?;
    let mut bytes = Vec::new();
    for number in [&signature.r, &signature.s] {
        let digits = without_leading_zero(number.as_ref());
        bytes.resize(bytes.len() + width - digits.len(), 0);
        bytes.extend(digits);
    }
    Ok(bytes)
}

/// DER puts one before a number whose first bit is set.
fn without_leading_zero(number: &[u8]) -> &[u8] {
    number.strip_prefix(&[0]).unwrap_or(number)
}

impl VerifyingKey {
    /// From a SubjectPublicKeyInfo.
    fn new(der: &[u8]) -> Result<Self, &'static str> {
        let key = PublicKey::from_der(der).ok_or(UNSUPPORTED)?;
        let algorithm = ALGORITHMS.iter().find(|algorithm| algorithm.key_type == key.key_type).ok_or(UNSUPPORTED)?;
        Ok(Self { id: BASE64.encode(digest(&SHA256, der)), algorithm, key })
    }

    fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(self.algorithm.verifying, &self.key.bytes).verify(message, signature).is_ok()
    }

    fn to_jwk(&self) -> Value {
        let mut jwk = json!({"alg": self.algorithm.name, "kid": self.id, "use": "sig"});
        if let Ok((_, key)) = RSAPublicKey::from_der(&self.key.bytes) {
            jwk["kty"] = "RSA".into();
            jwk["n"] = BASE64.encode(without_leading_zero(key.modulus)).into();
            jwk["e"] = BASE64.encode(key.exponent).into();
        } else if let Some((_format, point)) = self.key.bytes.split_first() {
            let (x, y) = point.split_at(point.len() / 2);
            jwk["kty"] = "EC".into();
            jwk["crv"] = if self.key.key_type == KeyType::P256 { "P-256" } else { "P-384" }.into();
            jwk["x"] = BASE64.encode(x).into();
            jwk["y"] = BASE64.encode(y).into();
        }
        jwk
    }
}
