//! Gives field ownership a request's object in the version that each of its managers has used.
//!
//! Cases: `custom/conversion-for-ownership`, `custom/apply-across-built-in-versions`.

use super::scope::RequestScope;
use crate::Served;
use kadmit_admission::Cluster;
use kadmit_api::{Kind, view::metadata};
use kadmit_patch::apply::{Converter, Schema};
use serde_json::Value;

impl RequestScope<'_> {
    /// Whether a field may have another name or shape in another version of the resource.
    pub(super) fn versions_differ(&self) -> bool {
        if self.served.definition().is_some() {
            return self.served.webhook_conversion().is_some();
        }
        self.catalog.equivalents(self.served).iter().any(|other| other.group == self.served.resource.group)
    }

    /// The built-in resource in that version. One that is not served is taken to have the request's own fields.
    pub(super) fn built_in_version(&self, api_version: &str) -> &Served {
        let own = &self.served.resource;
        match self.catalog.resource(api_version, own.name, own.subresource) {
            Some(other) if other.resource.group == own.group => other,
            _ => self.served,
        }
    }
}

impl Converter for RequestScope<'_> {
    fn schema(&self, api_version: &str) -> Option<Schema<'_>> {
        let release = self.server.release();
        let Some(conversion) = self.served.webhook_conversion() else {
            return Some(Schema::built_in(self.built_in_version(api_version).resource.schema?, release));
        };
        if !conversion.has_version(api_version) {
            return None;
        }
        let (_, version) = Kind::split(api_version);
        Some(Schema::custom(self.served.definition()?, version, release))
    }

    fn convert(&self, object: &Value, api_version: &str) -> Result<Value, String> {
        let Some(conversion) = self.served.webhook_conversion() else {
            return Ok(self.built_in_version(api_version).without_defaults_in_version(object, self.server.features()));
        };
        // What an object is compared with before it exists has nothing to convert.
        if metadata(object).json().is_null() {
            return Ok(object.clone());
        }
        self.server.convert_by_webhook(conversion, object, api_version, self.journal)
    }
}
