//! How two answers to one request differ, and who wrote each part that does.

use super::{Verdict, Verdicts};
use crate::{
    fields::{self, Field},
    story::{Author, Story},
};
use kadmit_admission::Trace;
use kadmit_scenario::{Target, stable};
use kadmit_server::Response;
use serde::Serialize;

/// One request that is answered differently.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    /// Its step's name, or what it does.
    pub name: String,
    /// Its file.
    pub file: String,
    /// Its line.
    pub line: usize,
    /// The stages, plugins, webhooks and policies that are responsible.
    pub responsible: Vec<String>,
    /// The two verdicts, if they differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdicts>,
    /// The warnings that only one side sends.
    pub warnings: Vec<Warning>,
    /// The fields that differ between two allowed objects.
    pub fields: Vec<Credited>,
    /// The lists that hold the same items in another order.
    pub reordered_lists: Vec<String>,
}

/// A warning that only one side sends.
#[derive(Debug, Serialize)]
pub struct Warning {
    /// Whether that side is the second.
    pub added: bool,
    /// Who sends it.
    pub by: String,
    /// Its text.
    pub text: String,
}

/// A field that differs, and who wrote it.
#[allow(missing_docs)]
#[derive(Debug, Serialize)]
pub struct Credited {
    pub by: String,
    #[serde(flatten)]
    pub field: Field,
}

impl Difference {
    pub(super) fn of_verdicts(from: Verdict, to: Verdict) -> Self {
        Self { verdict: (from != to).then_some(Verdicts { from, to }), ..Self::default() }
    }

    pub(super) fn compare_warnings(&mut self, target: &Target, responses: [&Response; 2]) {
        for (added, own, other) in [(false, responses[0], responses[1]), (true, responses[1], responses[0])] {
            let others: Vec<String> = other.warnings.iter().map(|warning| stable::text(warning, target)).collect();
            for warning in own.warnings.iter().filter(|warning| !others.contains(&stable::text(warning, target))) {
                let sender = own.trace.iter().flat_map(Trace::walk).find(|entry| entry.warnings.contains(warning));
                let by = sender.map_or("the server", |entry| &entry.name).to_owned();
                self.warnings.push(Warning { added, by, text: stable::text(warning, target) });
            }
        }
    }

    pub(super) fn compare_objects(&mut self, target: &Target, responses: [&Response; 2]) {
        let [from, to] = responses.map(|response| stable::object(&response.body, target));
        let (mut fields, reordered_lists) = fields::differences(&from, &to);
        // Releases differ in which unset fields they print.
        fields.retain(|field| [&field.before, &field.after].into_iter().flatten().any(|value| !value.is_null()));
        let none = Trace::default();
        let stories = responses.map(|response| Story::of(response.trace.as_ref().unwrap_or(&none)));
        let credit = |field: Field| {
            let edits = stories
                .iter()
                .flat_map(|story| &story.moments)
                .flat_map(|it| it.edits.iter().map(move |edit| (it.author, edit)));
            let removers = edits.filter(|(_, edit)| edit.change.after.is_none() && edit.field == field.field);
            let writers = [(&field.after, &stories[1]), (&field.before, &stories[0])];
            let writers =
                writers.iter().filter(|(value, _)| value.is_some()).map(|(_, story)| story.blame.at(&field.path.0));
            let authors = writers.chain(removers.map(|(author, _)| author));
            let by =
                match authors.min_by_key(|author| (author.mutator().is_none(), !matches!(author, Author::Server(_)))) {
                    Some(Author::Mutator(name)) => name,
                    _ if from["kind"] == "Service" && is_drawn(&field) => return None,
                    Some(Author::Server(name)) => name,
                    _ => "an earlier request",
                };
            Some(Credited { by: by.to_owned(), field })
        };
        (self.fields, self.reordered_lists) = (fields.into_iter().filter_map(credit).collect(), reordered_lists);
    }
}

/// Whether each server has allocated an address or a port of its own for this field of a Service.
fn is_drawn(field: &Field) -> bool {
    let name = field.field.rsplit('.').next().unwrap_or_default();
    field.before.is_some()
        && field.after.is_some()
        && ["clusterIP", "nodePort", "healthCheckNodePort"].iter().any(|drawn| name.starts_with(drawn))
}
