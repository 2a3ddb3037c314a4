//! Reads a plugin's entry in the `AdmissionConfiguration`.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/config.go`.

use crate::{InitError, Setup};
use kadmit_api::{go::quote, view::read};
use serde::de::DeserializeOwned;
use serde_json::Value;

impl Setup<'_> {
    /// The configuration, which must be of that kind and of one of those `apiVersion`s; none if there is none.
    pub fn configured<T: DeserializeOwned>(&self, kind: &str, versions: &[&str]) -> Result<Option<T>, InitError> {
        let Some(configuration) = self.configuration else { return Ok(None) };
        let complaint = match (read(configuration, "kind"), read(configuration, "apiVersion")) {
            ("", _) => format!("Object 'Kind' is missing in '{configuration}'"),
            (_, "") => format!("Object 'apiVersion' is missing in '{configuration}'"),
            (found, version) if found != kind || !versions.contains(&version) => {
                format!("no kind {} is registered for version {}", quote(found), quote(version))
            }
            _ => return self.configured_without_kind(),
        };
        Err(InitError::Construct(complaint))
    }

    /// The configuration of a plugin that does not ask for a kind; none if there is none. A null is as good as absent.
    pub fn configured_without_kind<T: DeserializeOwned>(&self) -> Result<Option<T>, InitError> {
        let Some(mut configuration) = self.configuration.cloned() else { return Ok(None) };
        drop_nulls(&mut configuration);
        serde_json::from_value(configuration).map(Some).map_err(|error| InitError::Construct(error.to_string()))
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            for field in fields.values_mut() {
                drop_nulls(field);
            }
        }
        Value::Array(items) => {
            for item in items {
                drop_nulls(item);
            }
        }
        _ => {}
    }
}
