//! The differences found so far.

use super::Difference;
use kadmit_scenario::read::Place;
use serde::Serialize;

/// What differs in one scenario, or in one set of manifests.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The scenario's name.
    pub name: String,
    /// Whether either chain runs in an order that no real server has.
    pub what_if: bool,
    /// How many requests were compared.
    pub requests: usize,
    /// Those that differ.
    pub differences: Vec<Difference>,
    /// What was not modelled, on either side.
    pub notes: Vec<String>,
}

impl Comparison {
    pub(super) fn add(&mut self, name: &str, place: &Place, mut difference: Difference) {
        self.requests += 1;
        let Difference { verdict, warnings, fields, reordered_lists, responsible, .. } = &mut difference;
        if verdict.is_none() && warnings.is_empty() && fields.is_empty() && reordered_lists.is_empty() {
            return;
        }
        let refusers = verdict.iter().flat_map(|it| [&it.from, &it.to]).map(|verdict| verdict.denied_by.join(" > "));
        for author in
            refusers.chain(warnings.iter().map(|it| it.by.clone())).chain(fields.iter().map(|it| it.by.clone()))
        {
            if !author.is_empty() && !responsible.contains(&author) {
                responsible.push(author);
            }
        }
        let name = name.to_owned();
        let file = place.source().name().to_owned();
        self.differences.push(Difference { name, file, line: place.line(), ..difference });
    }

    pub(super) fn note(&mut self, notes: &[String]) {
        for note in notes {
            if !self.notes.contains(note) {
                self.notes.push(note.clone());
            }
        }
    }
}
