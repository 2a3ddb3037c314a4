//! The differences found so far.

use super::difference::Difference;
use crate::unknown::UnknownCause;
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
    /// What was out of reach on either side, and could hide a difference.
    #[serde(skip)]
    pub unknowns: Vec<UnknownCause>,
}

impl Comparison {
    pub(super) fn add(&mut self, name: &str, place: &Place, mut difference: Difference) {
        self.requests += 1;
        if difference.is_empty() {
            return;
        }
        let mut authors: Vec<String> = Vec::new();
        if let Some(verdicts) = &difference.verdict {
            authors.extend(verdicts.both().map(|verdict| verdict.denied_by.join(" > ")));
        }
        authors.extend(difference.warnings.iter().map(|warning| warning.by.clone()));
        authors.extend(difference.fields.iter().map(|field| field.by.clone()));
        for author in authors {
            if !author.is_empty() && !difference.responsible.contains(&author) {
                difference.responsible.push(author);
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
