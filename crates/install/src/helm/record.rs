//! The Secret in which Helm records one revision of a release: JSON, gzipped, in base64.
//!
//! Upstream: `pkg/storage/driver` of helm/helm.

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use kadmit_api::{View, views::core_v1::Secret};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::Read;

/// The `type` of the Secret.
pub const SECRET_TYPE: &str = "helm.sh/release.v1";
/// A Secret holds 1 MiB, and manifests shrink to about a tenth.
const MOST_BYTES: u64 = 64 << 20;

/// What an upgrade needs of a record. Helm's also has the chart and its values.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Record {
    /// The YAML of all that the revision installed, apart from hooks and `crds/`.
    pub manifest: String,
    /// `ssa` if it was installed by server-side apply.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub apply_method: String,
}

impl Record {
    /// Reads the record in a stored Secret.
    pub fn of(secret: &Value) -> Result<Self, String> {
        let data = Secret::of(secret).data().get("release").ok_or("it has no key `release`")?;
        Self::decode(data)
    }

    /// Reads the value of `data.release`, which has the Secret's base64 around Helm's own.
    pub fn decode(data: &str) -> Result<Self, String> {
        let packed = BASE64_STANDARD.decode(data).and_then(|text| BASE64_STANDARD.decode(text));
        let packed = packed.map_err(|error| format!("it is not base64: {error}"))?;
        let mut json = Vec::new();
        let unpacked = GzDecoder::new(packed.as_slice()).take(MOST_BYTES + 1).read_to_end(&mut json);
        if unpacked.map_err(|error| format!("it is not gzipped: {error}"))? as u64 > MOST_BYTES {
            return Err(format!("it holds more than {} MiB, which is kadmit's limit", MOST_BYTES >> 20));
        }
        // serde's words could quote a value.
        serde_json::from_slice(&json).map_err(|_| "it is not the JSON of a release".to_owned())
    }

    /// The value for `data.release`.
    pub fn encode(&self) -> String {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        let json = serde_json::to_vec(self).expect("a record can be written to memory");
        let packed = std::io::Write::write_all(&mut packer, &json).and_then(|()| packer.finish());
        BASE64_STANDARD.encode(BASE64_STANDARD.encode(packed.expect("a record can be written to memory")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_read_back_and_a_damaged_one_is_refused() {
        let encoded = Record { manifest: "kind: Pod".to_owned(), apply_method: "ssa".to_owned() }.encode();
        assert_eq!(Record::decode(&encoded).unwrap().manifest, "kind: Pod");
        assert!(Record::decode(&encoded[..encoded.len() / 32 * 16]).unwrap_err().contains("not gzipped"));
        assert!(Record::decode("?").unwrap_err().contains("not base64"));
    }
}
