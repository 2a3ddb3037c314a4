//! The issuer of service account tokens: its flags, and the signing and checking of JSON Web Tokens.
//!
//! The built-in key is Ed25519, whose signatures are the same on every run. It is derived from a public phrase, so a
//! token proves nothing outside a simulation.
//!
//! Upstream: `pkg/serviceaccount`.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use kadmit_admission::{StartupError, flags::Flags};
use ring::{
    digest::{SHA256, digest},
    signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey},
};
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock};

/// No token lasts longer than this.
pub(crate) const MAX_SECONDS: i64 = 1 << 32;
const DEFAULT_ISSUER: &str = "https://kubernetes.default.svc.cluster.local";
const KEY_ID: &str = "kadmit";

static KEY: LazyLock<Ed25519KeyPair> = LazyLock::new(|| {
    let seed = digest(&SHA256, b"kadmit service account tokens");
    Ed25519KeyPair::from_seed_unchecked(seed.as_ref()).expect("a SHA-256 digest is as long as a seed")
});

/// The keys of service account tokens.
pub trait TokenKeys: Send + Sync {
    /// A JSON Web Token with these claims.
    fn sign(&self, claims: &Value) -> Result<String, String>;

    /// The claims of a token that one of the keys has signed.
    fn verify(&self, token: &str) -> Option<Value>;

    /// The JSON Web Key Set.
    fn key_set(&self) -> Value;
}

struct BuiltInKey;

impl TokenKeys for BuiltInKey {
    fn sign(&self, claims: &Value) -> Result<String, String> {
        Ok(sign(claims))
    }

    fn verify(&self, token: &str) -> Option<Value> {
        verify(token)
    }

    fn key_set(&self) -> Value {
        key_set()
    }
}

/// The flags about tokens.
pub(crate) struct Issuer {
    pub(crate) name: String,
    /// The issuers whose tokens pass: this one, and any earlier names of it.
    pub(crate) accepted: Vec<String>,
    pub(crate) keys: Arc<dyn TokenKeys>,
    /// Whether the keys are the user's, so that a token is a real credential.
    pub(crate) has_own_keys: bool,
    pub(crate) audiences: Vec<String>,
    pub(crate) max_seconds: i64,
    pub(crate) extends_expiration: bool,
}

impl Issuer {
    pub(crate) fn new(flags: &Flags, keys: Option<Arc<dyn TokenKeys>>) -> Result<Self, StartupError> {
        let max_seconds = match flags.seconds("service-account-max-token-expiration")? {
            None | Some(0) => MAX_SECONDS,
            Some(seconds @ 3600..=MAX_SECONDS) => seconds,
            Some(_) => {
                let why = "the service-account-max-token-expiration must be between 1 hour and 2^32 seconds";
                return Err(StartupError::in_flags(why));
            }
        };
        let mut issuers = flags.list("service-account-issuer");
        if issuers.is_empty() {
            issuers.push(DEFAULT_ISSUER);
        }
        let mut audiences = flags.list("api-audiences");
        if audiences.is_empty() {
            audiences.clone_from(&issuers);
        }
        Ok(Self {
            name: issuers[0].to_owned(),
            accepted: issuers.into_iter().map(String::from).collect(),
            has_own_keys: keys.is_some(),
            keys: keys.unwrap_or_else(|| Arc::new(BuiltInKey)),
            audiences: audiences.into_iter().map(String::from).collect(),
            max_seconds,
            extends_expiration: flags.switch("service-account-extend-token-expiration")?.unwrap_or(true),
        })
    }
}

fn sign(claims: &Value) -> String {
    let header = json!({"alg": "EdDSA", "kid": KEY_ID});
    let signed = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
    format!("{signed}.{}", BASE64.encode(KEY.sign(signed.as_bytes())))
}

/// The claims of a token that [`sign`] made.
fn verify(token: &str) -> Option<Value> {
    let (signed, signature) = token.rsplit_once('.')?;
    let signature = BASE64.decode(signature).ok()?;
    UnparsedPublicKey::new(&ED25519, KEY.public_key()).verify(signed.as_bytes(), &signature).ok()?;
    let (_header, claims) = signed.split_once('.')?;
    serde_json::from_slice(&BASE64.decode(claims).ok()?).ok()
}

fn key_set() -> Value {
    let x = BASE64.encode(KEY.public_key());
    json!({"keys": [{"alg": "EdDSA", "crv": "Ed25519", "kid": KEY_ID, "kty": "OKP", "use": "sig", "x": x}]})
}
