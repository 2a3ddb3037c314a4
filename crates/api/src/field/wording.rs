//! Explanations that upstream has reworded. Rules give the newest words, and older releases get theirs here.

use crate::{Change, Features, Release, names};

/// A DNS label with dots gets a complaint of its own. Case: `versions/corners-1-24`.
const DOTS_ARE_NAMED: Change = Change::since(Release::V1_29);
/// A port's name needs a letter, and the complaint no longer says that a digit would do. Case: `objects/services`.
const PORT_NAME_NEEDS_A_LETTER: Change = Change::since(Release::V1_29);
/// The complaint about a claim template's metadata no longer mentions ephemeral volumes. Case: `objects/devices`.
const TEMPLATE_METADATA_IS_GENERAL: Change = Change::since(Release::V1_29);

pub(super) fn in_release(detail: &str, features: &Features) -> String {
    match detail {
        "must not contain dots" if !features.has(DOTS_ARE_NAMED) => names::dns_label("-").concat(),
        "must contain at least one letter (a-z)" if !features.has(PORT_NAME_NEEDS_A_LETTER) => {
            "must contain at least one letter or number (a-z, 0-9)".to_owned()
        }
        "cannot be set" if !features.has(TEMPLATE_METADATA_IS_GENERAL) => {
            "cannot be set for an ephemeral volume".to_owned()
        }
        _ => names::in_release(detail, features.release()),
    }
}
