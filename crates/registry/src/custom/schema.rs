//! A view of one place in a definition's `openAPIV3Schema`.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/schema`.

use kadmit_api::{
    View,
    view::{List, Map, read},
    views::apiextensions_v1::{CustomResourceDefinitionVersion, ValidationRule},
};
use serde_json::Value;

pub(super) const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub(super) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub(super) const LIST_TYPE: &str = "x-kubernetes-list-type";
pub(super) const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
pub(super) const MAP_TYPE: &str = "x-kubernetes-map-type";
pub(super) const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
pub(super) const VALIDATIONS: &str = "x-kubernetes-validations";

/// An absent keyword reads as its zero value. The generated view does not serve, since `items` and
/// `additionalProperties` may each be of two types.
#[derive(Clone, Copy)]
pub(super) struct Schema<'a>(&'a Value);

impl<'a> View<'a> for Schema<'a> {
    fn of(value: &'a Value) -> Self {
        Self(value)
    }
}

impl<'a> Schema<'a> {
    pub const ABSENT: Self = Self(&Value::Null);

    pub fn of_version(version: CustomResourceDefinitionVersion<'a>) -> Self {
        Self(version.schema().open_apiv3_schema().json())
    }

    pub fn json(self) -> &'a Value {
        self.0
    }

    /// The view, unless the keyword is absent.
    pub fn present(self) -> Option<Self> {
        if self.0.is_null() { None } else { Some(self) }
    }

    /// False for an absent keyword, a boolean `additionalProperties`, and a list of `items`.
    pub fn is_schema(self) -> bool {
        self.0.is_object()
    }

    /// Any keyword, for the rules that treat several alike.
    pub fn keyword<T: View<'a>>(self, keyword: &str) -> T {
        read(self.0, keyword)
    }

    pub fn has(self, keyword: &str) -> bool {
        self.0.get(keyword).is_some()
    }

    pub fn type_(self) -> &'a str {
        self.keyword("type")
    }

    pub fn format(self) -> &'a str {
        self.keyword("format")
    }

    pub fn pattern(self) -> Option<&'a str> {
        self.keyword("pattern")
    }

    pub fn default(self) -> &'a Value {
        self.keyword("default")
    }

    pub fn enum_(self) -> &'a [Value] {
        self.keyword::<List<&Value>>("enum").items()
    }

    pub fn required(self) -> List<'a, &'a str> {
        self.keyword("required")
    }

    /// A keyword such as `maxLength` or `minItems`.
    pub fn bound(self, keyword: &str) -> Option<u64> {
        self.keyword::<&Value>(keyword).as_u64()
    }

    pub fn items(self) -> Self {
        self.keyword("items")
    }

    pub fn not(self) -> Self {
        self.keyword("not")
    }

    pub fn additional_properties(self) -> Self {
        self.keyword("additionalProperties")
    }

    pub fn properties(self) -> Map<'a, Self> {
        self.keyword("properties")
    }

    pub fn property(self, key: &str) -> Self {
        self.properties().get(key).unwrap_or(Self::ABSENT)
    }

    /// The schema of the value under a key, if the key is declared or any is allowed.
    pub fn field(self, key: &str) -> Option<Self> {
        self.properties().get(key).or_else(|| self.additional_properties().present())
    }

    pub fn is_nullable(self) -> bool {
        self.keyword("nullable")
    }

    pub fn is_embedded_resource(self) -> bool {
        self.keyword(EMBEDDED)
    }

    pub fn is_int_or_string(self) -> bool {
        self.keyword(INT_OR_STRING)
    }

    pub fn preserves_unknown_fields(self) -> bool {
        self.keyword(PRESERVES)
    }

    pub fn list_type(self) -> &'a str {
        self.keyword(LIST_TYPE)
    }

    pub fn map_keys(self) -> List<'a, &'a str> {
        self.keyword(MAP_KEYS)
    }

    pub fn map_type(self) -> &'a str {
        self.keyword(MAP_TYPE)
    }

    pub fn validations(self) -> List<'a, ValidationRule<'a>> {
        self.keyword(VALIDATIONS)
    }
}
