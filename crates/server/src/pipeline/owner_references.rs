//! An owner reference that repeats an earlier one in every field is dropped, with a warning.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/handlers/rest.go`.

use super::scope::RequestScope;
use kadmit_admission::{Request, Stage, Verdict};
use kadmit_api::view::{metadata, metadata_mut};
use std::collections::HashSet;

const ADVICE: &str = "API server dedups owner references in 1.20+, and may reject such requests as early as 1.24; \
                      please fix your requests";

impl RequestScope<'_> {
    /// For a POST or a PUT. The mutating chain does see the duplicates of a patch.
    pub(super) fn dedup_sent_owner_references(&self, request: &mut Request) -> Verdict {
        let Some(uids) = duplicate_uids(request) else { return Ok(()) };
        self.warn_of_duplicates("duplicate entries", &uids);
        request.changing(Stage::Decoding, "decoding", drop_duplicates)
    }

    /// For whatever leaves the mutating chain.
    pub(super) fn dedup_mutated_owner_references(&self, request: &mut Request) -> Verdict {
        let Some(uids) = duplicate_uids(request) else { return Ok(()) };
        self.warn_of_duplicates("duplicate entries after mutating admission happens", &uids);
        request.changing(Stage::Preparation, "preparation", drop_duplicates)
    }

    fn warn_of_duplicates(&self, what: &str, uids: &str) {
        self.journal
            .warn(format!(".metadata.ownerReferences contains {what}; {ADVICE}; duplicate UID(s) observed: {uids}"));
    }
}

fn duplicate_uids(request: &Request) -> Option<String> {
    let references = metadata(request.view()).owner_references();
    if references.len() < 2 {
        return None;
    }
    let mut seen = HashSet::new();
    let mut uids = Vec::new();
    for reference in references {
        if !seen.insert(reference.json()) {
            uids.push(reference.uid());
        }
    }
    if uids.is_empty() { None } else { Some(uids.join(", ")) }
}

fn drop_duplicates(request: &mut Request) -> Verdict {
    request.because("an owner reference is listed twice");
    if let Some(object) = request.object_mut() {
        let mut seen = HashSet::new();
        metadata_mut(object).owner_references().retain(|reference| seen.insert(reference.clone()));
    }
    Ok(())
}
