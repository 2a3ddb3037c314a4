//! ControllerRevisions.
//!
//! Upstream: `pkg/apis/apps/validation`, `pkg/registry/apps/controllerrevision`.

use crate::{check::FieldCheck, rules::Rules};
use kadmit_api::{Change, Release, View, field::Path, names, views::apps_v1::ControllerRevision};
use serde_json::Value;

/// New data must be a JSON object. Case: `versions/rare-kinds-1-30`.
const DATA_IS_AN_OBJECT: Change = Change::since(Release::V1_31);
const DATA: Path = Path::new("data");

pub(super) static RULES: Rules = Rules { validate, ..Rules::NONE };

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let revision = ControllerRevision::of(object);
    if let Some(old) = old {
        check.metadata_update(object, old);
    }
    check.metadata(object, names::dns_subdomain);
    check.non_negative(Path::new("revision"), revision.revision());
    if let Some(old) = old {
        check.immutable(DATA, revision.data(), ControllerRevision::of(old).data());
    } else if revision.data().is_null() {
        check.required(DATA, "data is mandatory");
    } else if !revision.data().is_object() && check.has(DATA_IS_AN_OBJECT) {
        check.required(DATA, "data must be a valid JSON object");
    }
}
