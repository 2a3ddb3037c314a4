//! Signs and checks JSON Web Tokens.
//!
//! The key is Ed25519, whose signatures are the same on every run. It is derived from a public phrase, so a token proves
//! nothing outside a simulation.

use crate::Server;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::{
    digest::{SHA256, digest},
    signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey},
};
use serde_json::{Value, json};
use std::sync::LazyLock;

const KEY_ID: &str = "kadmit";

static KEY: LazyLock<Ed25519KeyPair> = LazyLock::new(|| {
    let seed = digest(&SHA256, b"kadmit service account tokens");
    Ed25519KeyPair::from_seed_unchecked(seed.as_ref()).expect("a SHA-256 digest is as long as a seed")
});

pub(super) fn sign(claims: &Value) -> String {
    let [header, claims] =
        [&json!({"alg": "EdDSA", "kid": KEY_ID}), claims].map(|part| BASE64.encode(part.to_string()));
    let signed = format!("{header}.{claims}");
    format!("{signed}.{}", BASE64.encode(KEY.sign(signed.as_bytes())))
}

/// The claims of a token that [`sign`] made.
pub(super) fn verify(token: &str) -> Option<Value> {
    let (signed, signature) = token.rsplit_once('.')?;
    UnparsedPublicKey::new(&ED25519, KEY.public_key())
        .verify(signed.as_bytes(), &BASE64.decode(signature).ok()?)
        .ok()?;
    serde_json::from_slice(&BASE64.decode(signed.split_once('.')?.1).ok()?).ok()
}

impl Server {
    /// The JSON Web Key Set that verifies its service account tokens, as `/openid/v1/jwks` serves it.
    pub fn token_keys(&self) -> Value {
        let x = BASE64.encode(KEY.public_key());
        json!({"keys": [{"alg": "EdDSA", "crv": "Ed25519", "kid": KEY_ID, "kty": "OKP", "use": "sig", "x": x}]})
    }
}
