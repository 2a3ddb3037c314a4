//! Bindings, Evictions and TokenRequests, which ask for something and are not stored.
//!
//! Upstream: `pkg/registry/core/pod/storage`, `pkg/registry/core/serviceaccount/storage`.

use crate::{
    check::{FieldCheck, SPEC},
    rules::Rules,
};
use kadmit_api::{
    Editor, View,
    field::Path,
    views::{authentication_v1::*, core_v1::Binding},
};
use serde_json::Value;

pub(super) static BINDING: Rules = Rules { validate: validate_binding, ..Rules::NONE };
pub(super) static EVICTION: Rules = Rules::NONE;
pub(super) static TOKEN_REQUEST: Rules = Rules {
    default: |object, _| TokenRequestMut::of(object).spec().expiration_seconds().or(3600),
    validate: |object, _, check| {
        let seconds = TokenRequest::of(object).spec().expiration_seconds().unwrap_or_default();
        check.token_lifetime(SPEC.child("expirationSeconds"), seconds);
    },
    ..Rules::NONE
};

fn validate_binding(object: &Value, _: Option<&Value>, check: &mut FieldCheck) {
    let at = Path::new("target");
    let target = Binding::of(object).target();
    if !matches!(target.kind(), "" | "Node") {
        check.not_supported(at.child("kind"), target.kind(), &["Node", "<empty>"]);
    }
    check.given(at.child("name"), target.name());
}
