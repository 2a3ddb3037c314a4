//! Explanations that upstream has reworded. Rules give the newest words, and older releases get theirs here.

use crate::{Change, Features, Release, names};

/// The change, the words since, and the words before.
type Rewording = (Change, &'static str, fn() -> String);

const REWORDED: &[Rewording] = &[
    (Change::since(Release::V1_29), "must not contain dots", || names::dns_label("-").concat()),
    (Change::since(Release::V1_29), "must contain at least one letter (a-z)", || {
        "must contain at least one letter or number (a-z, 0-9)".to_owned()
    }),
    (Change::since(Release::V1_29), "cannot be set", || "cannot be set for an ephemeral volume".to_owned()),
];

pub(super) fn in_release(detail: &str, features: &Features) -> String {
    let row = REWORDED.iter().find(|(change, since, _)| *since == detail && !features.has(*change));
    row.map_or_else(|| detail.to_owned(), |(_, _, before)| before())
}
