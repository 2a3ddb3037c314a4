//! Public keys, and the signatures that they verify.

use p521::ecdsa::signature::hazmat::PrehashVerifier;
use ring::{digest, signature as algorithms, signature::UnparsedPublicKey, signature::VerificationAlgorithm};
use x509_parser::{
    oid_registry::{
        OID_EC_P256, OID_KEY_TYPE_EC_PUBLIC_KEY, OID_NIST_EC_P384, OID_NIST_EC_P521, OID_PKCS1_RSAENCRYPTION,
        OID_SIG_ED25519,
    },
    prelude::{FromDer, SubjectPublicKeyInfo},
};

/// The kinds of key that Go's TLS takes.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyType {
    Rsa,
    P256,
    P384,
    P521,
    Ed25519,
}

/// The digest that is signed. Go refuses SHA-1.
#[derive(Clone, Copy)]
pub(crate) enum Hash {
    Sha256,
    Sha384,
    Sha512,
}

/// How a signature was made.
#[derive(Clone, Copy)]
pub(crate) enum Scheme {
    RsaPkcs1(Hash),
    RsaPss(Hash),
    Ecdsa(Hash),
    Ed25519,
}

/// A public key.
#[derive(Clone, Debug)]
pub struct PublicKey {
    /// What kind it is.
    pub key_type: KeyType,
    /// The point on the curve, or the RSA key in PKCS #1.
    pub bytes: Vec<u8>,
}

impl PublicKey {
    /// Reads a SubjectPublicKeyInfo.
    pub fn from_der(der: &[u8]) -> Option<Self> {
        let (_, info) = SubjectPublicKeyInfo::from_der(der).ok()?;
        let algorithm = &info.algorithm.algorithm;
        let key_type = if *algorithm == OID_PKCS1_RSAENCRYPTION {
            KeyType::Rsa
        } else if *algorithm == OID_SIG_ED25519 {
            KeyType::Ed25519
        } else if *algorithm == OID_KEY_TYPE_EC_PUBLIC_KEY {
            let curve = info.algorithm.parameters()?.as_oid().ok()?;
            let curves =
                [(OID_EC_P256, KeyType::P256), (OID_NIST_EC_P384, KeyType::P384), (OID_NIST_EC_P521, KeyType::P521)];
            curves.into_iter().find(|(known, _)| *known == curve)?.1
        } else {
            return None;
        };
        Some(Self { key_type, bytes: info.subject_public_key.data.to_vec() })
    }

    pub(crate) fn verifies(&self, scheme: Scheme, message: &[u8], signature: &[u8]) -> bool {
        use {Hash::*, KeyType::*};
        let algorithm: &dyn VerificationAlgorithm = match (self.key_type, scheme) {
            (Rsa, Scheme::RsaPkcs1(Sha256)) => &algorithms::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY,
            (Rsa, Scheme::RsaPkcs1(Sha384)) => &algorithms::RSA_PKCS1_2048_8192_SHA384,
            (Rsa, Scheme::RsaPkcs1(Sha512)) => &algorithms::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY,
            (Rsa, Scheme::RsaPss(Sha256)) => &algorithms::RSA_PSS_2048_8192_SHA256,
            (Rsa, Scheme::RsaPss(Sha384)) => &algorithms::RSA_PSS_2048_8192_SHA384,
            (Rsa, Scheme::RsaPss(Sha512)) => &algorithms::RSA_PSS_2048_8192_SHA512,
            (P256, Scheme::Ecdsa(Sha256)) => &algorithms::ECDSA_P256_SHA256_ASN1,
            (P256, Scheme::Ecdsa(Sha384)) => &algorithms::ECDSA_P256_SHA384_ASN1,
            (P384, Scheme::Ecdsa(Sha256)) => &algorithms::ECDSA_P384_SHA256_ASN1,
            (P384, Scheme::Ecdsa(Sha384)) => &algorithms::ECDSA_P384_SHA384_ASN1,
            (P256 | P384 | P521, Scheme::Ecdsa(hash)) => {
                return self.verify_rare_ecdsa(hash, message, signature).is_ok();
            }
            (Ed25519, Scheme::Ed25519) => &algorithms::ED25519,
            _ => return false,
        };
        UnparsedPublicKey::new(algorithm, &self.bytes).verify(message, signature).is_ok()
    }

    /// ring lacks P-521, and SHA-512 with any curve.
    fn verify_rare_ecdsa(&self, hash: Hash, message: &[u8], signature: &[u8]) -> Result<(), p521::ecdsa::Error> {
        let algorithm = match hash {
            Hash::Sha256 => &digest::SHA256,
            Hash::Sha384 => &digest::SHA384,
            Hash::Sha512 => &digest::SHA512,
        };
        let digest = digest::digest(algorithm, message);
        match self.key_type {
            KeyType::P256 => p256::ecdsa::VerifyingKey::from_sec1_bytes(&self.bytes)?
                .verify_prehash(digest.as_ref(), &p256::ecdsa::Signature::from_der(signature)?),
            KeyType::P384 => p384::ecdsa::VerifyingKey::from_sec1_bytes(&self.bytes)?
                .verify_prehash(digest.as_ref(), &p384::ecdsa::Signature::from_der(signature)?),
            _ => {
                // A digest is read as a number, and this crate refuses one that is written with fewer than 33 bytes.
                let padded = [&[0], digest.as_ref()].concat();
                let key = p521::ecdsa::VerifyingKey::from_sec1_bytes(&self.bytes)?;
                key.verify_prehash(&padded, &p521::ecdsa::Signature::from_der(signature)?)
            }
        }
    }
}
