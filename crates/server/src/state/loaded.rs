//! What loading a state has skipped or assumed.

use kadmit_api::{ObjectRef, go};
use std::collections::BTreeSet;

const NAMES_SHOWN: usize = 8;

/// What loading a state has skipped or assumed.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    /// The `apiVersion` and `kind` of the objects that the server does not serve.
    pub skipped_kinds: BTreeSet<(String, String)>,
    /// The namespaces that objects are in, and that the state does not have. They are taken to have no labels.
    pub missing_namespaces: BTreeSet<String>,
    /// The objects that need a namespace and name none. They are taken to be in `default`.
    pub without_namespace: Vec<ObjectRef>,
    /// The first few fields that were dropped as unknown, each as a sentence with its file and line.
    pub unknown_fields: Vec<String>,
    /// What the controllers could not do.
    pub controller_notes: Vec<String>,
}

impl Loaded {
    /// All of it that a scenario's reader should know, as sentences.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.unknown_fields.clone();
        if !self.skipped_kinds.is_empty() {
            let kinds = self.skipped_kinds.iter().map(|(api_version, kind)| format!("{kind} ({api_version})"));
            let why = "the state's objects of these kinds are skipped, since the server does not serve them";
            notes.push(format!("{why}: {}", first_few(kinds.collect())));
        }
        if !self.missing_namespaces.is_empty() {
            let why =
                "the state has objects in these namespaces but not the namespaces, which are taken to have no labels";
            notes.push(format!("{why}: {}", first_few(self.missing_namespaces.iter().cloned().collect())));
        }
        notes.extend(self.controller_notes.iter().cloned());
        notes
    }
}

fn first_few(names: Vec<String>) -> String {
    let shown = go::join(names.iter().take(NAMES_SHOWN), ", ");
    if names.len() > NAMES_SHOWN { format!("{shown} and {} more", names.len() - NAMES_SHOWN) } else { shown }
}
