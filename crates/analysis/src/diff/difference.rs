//! How two answers to one request differ, and who wrote each part that does.

use super::summary::{Pair, ResponseSummary};
use crate::{
    fields::{self, Field},
    story::{Author, Story},
};
use kadmit_admission::Trace;
use kadmit_api::view::read;
use kadmit_scenario::{Target, stable};
use kadmit_server::Response;
use serde::Serialize;

/// The author of a field that no stage of either request wrote.
pub(crate) const EARLIER_REQUEST: &str = "an earlier request";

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
    pub verdict: Option<Pair<ResponseSummary>>,
    /// The warnings that only one side sends.
    pub warnings: Vec<OneSidedWarning>,
    /// The fields that differ between two allowed objects.
    pub fields: Vec<CreditedField>,
    /// The lists that hold the same items in another order.
    pub reordered_lists: Vec<String>,
}

/// A warning that only one side sends.
#[derive(Debug, Serialize)]
pub struct OneSidedWarning {
    /// Whether that side is the second.
    pub added: bool,
    /// Who sends it.
    pub by: String,
    /// Its text.
    pub text: String,
}

/// A field that differs, and who wrote it.
#[derive(Debug, Serialize)]
pub struct CreditedField {
    /// A plugin, webhook, policy or stage.
    pub by: String,
    /// The field, with its two values.
    #[serde(flatten)]
    pub field: Field,
}

impl Difference {
    pub(super) fn of_verdicts(verdicts: Pair<ResponseSummary>) -> Self {
        if verdicts.from == verdicts.to { Self::default() } else { Self { verdict: Some(verdicts), ..Self::default() } }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.verdict.is_none() && self.warnings.is_empty() && self.fields.is_empty() && self.reordered_lists.is_empty()
    }

    pub(crate) fn compare_warnings(&mut self, target: &Target, responses: Pair<&Response>) {
        for (by, text) in only_in(responses.from, responses.to, target) {
            self.warnings.push(OneSidedWarning { added: false, by, text });
        }
        for (by, text) in only_in(responses.to, responses.from, target) {
            self.warnings.push(OneSidedWarning { added: true, by, text });
        }
    }

    pub(crate) fn compare_objects(&mut self, target: &Target, responses: Pair<&Response>) {
        let objects = responses.map(|response| stable::object(&response.body, target));
        let (mut fields, reordered_lists) = fields::differences(&objects.from, &objects.to);
        self.reordered_lists = reordered_lists;
        // Releases differ in which unset fields they print, and in which kinds count their generations.
        fields.retain(|field| field.before.iter().chain(&field.after).any(|value| !value.is_null()));
        fields.retain(|field| field.field != "metadata.generation");
        if fields.is_empty() {
            return;
        }
        let no_trace = Trace::default();
        let stories = responses.map(|response| Story::of(response.trace.as_ref().unwrap_or(&no_trace)));
        let is_service = read::<&str>(&objects.from, "kind") == "Service";
        for field in fields {
            let by = match author_of(&field, &stories) {
                Some(Author::Mutator(name)) => name,
                _ if is_service && is_allocated(&field) => continue,
                Some(Author::Server(name)) => name,
                _ => EARLIER_REQUEST,
            };
            self.fields.push(CreditedField { by: by.to_owned(), field });
        }
    }
}

/// The sender and the text of each warning that the other response lacks.
fn only_in(response: &Response, other: &Response, target: &Target) -> Vec<(String, String)> {
    let others: Vec<String> = other.warnings.iter().map(|warning| stable::text(warning, target)).collect();
    let mut found = Vec::new();
    for warning in &response.warnings {
        let text = stable::text(warning, target);
        if !others.contains(&text) {
            let sender = response.trace.iter().flat_map(Trace::walk).find(|entry| entry.warnings.contains(warning));
            found.push((sender.map_or("the server", |entry| &entry.name).to_owned(), text));
        }
    }
    found
}

/// Of those who wrote or removed the field on either side, a mutator comes first, and then the server.
fn author_of<'a>(field: &Field, stories: &Pair<Story<'a>>) -> Option<Author<'a>> {
    let mut authors = Vec::new();
    if field.after.is_some() {
        authors.push(stories.to.blame.at(&field.path.0));
    }
    if field.before.is_some() {
        authors.push(stories.from.blame.at(&field.path.0));
    }
    for moment in stories.from.moments.iter().chain(&stories.to.moments) {
        if moment.edits.iter().any(|edit| edit.change.after.is_none() && edit.field == field.field) {
            authors.push(moment.author);
        }
    }
    let mutator = authors.iter().find(|author| matches!(author, Author::Mutator(_)));
    mutator.or_else(|| authors.iter().find(|author| matches!(author, Author::Server(_)))).copied()
}

/// Whether each server has allocated an address or a port of its own for this field of a Service.
fn is_allocated(field: &Field) -> bool {
    let name = field.field.rsplit('.').next().unwrap_or_default();
    field.before.is_some()
        && field.after.is_some()
        && ["clusterIP", "nodePort", "healthCheckNodePort"].iter().any(|allocated| name.starts_with(allocated))
}
