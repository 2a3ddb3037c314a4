//! A request in a few words.

use kadmit_api::view;
use serde::Serialize;
use serde_json::Value;
use std::fmt;

/// What a request does to what. It prints as `create Pod shop/web`.
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub verb: &'static str,
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    /// Whether the name is only the prefix of one that the server generates.
    #[serde(skip)]
    pub is_generated: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subresource: String,
    /// Empty for the default user.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
}

impl Target {
    /// A request by the default user about that object.
    pub fn new(verb: &'static str, object: &Value) -> Self {
        let metadata = view::metadata(object);
        let is_generated = metadata.name().is_empty();
        let name = if is_generated { metadata.generate_name() } else { metadata.name() };
        Self {
            verb,
            api_version: view::read::<&str>(object, "apiVersion").to_owned(),
            kind: view::read::<&str>(object, "kind").to_owned(),
            namespace: metadata.namespace().to_owned(),
            name: name.to_owned(),
            is_generated,
            ..Self::default()
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.kind)?;
        if !self.name.is_empty() {
            let slash = if self.namespace.is_empty() { "" } else { "/" };
            write!(f, " {}{slash}{}", self.namespace, self.name)?;
        }
        if !self.subresource.is_empty() {
            write!(f, " ({})", self.subresource)?;
        }
        if !self.user.is_empty() {
            write!(f, " as {}", self.user)?;
        }
        Ok(())
    }
}
