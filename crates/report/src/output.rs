//! The one way from a report to its text.

use crate::{html::Html, junit, markup::Markup, terminal::Page};
use kadmit_scenario::print;
use kadmit_secrets::Secrets;
use serde::Serialize;
use serde_json::Value;

/// Says whether the part of a JSON document at a path is shown as it is.
type Exemption = Box<dyn Fn(&[String]) -> bool>;

/// A finished report, in which the values of Secrets are not hidden yet. Nothing can read it but [`Self::render`].
pub struct Output(Format);

enum Format {
    Text(String),
    Dump(String),
    Json(String, Exemption),
    Yaml(Vec<Value>),
    Junit(Vec<junit::Suite>),
    Html(Html),
    Markup(Markup),
}

impl Output {
    /// Its text, without the values that `secrets` knows or that a Secret in it holds.
    pub fn render(self, secrets: &Secrets) -> String {
        match self.0 {
            Format::Text(text) => secrets.hide_text(&text).into_owned(),
            Format::Dump(text) => text,
            Format::Json(text, is_exempt) => secrets.hide_json(text, &is_exempt) + "\n",
            Format::Yaml(documents) => {
                let mut text = String::new();
                for document in &documents {
                    text.push_str("---\n");
                    text.push_str(&print::yaml(&secrets.hide_value(document)));
                }
                text
            }
            Format::Junit(suites) => junit::document(&suites, secrets),
            Format::Markup(markup) => markup.document(secrets),
            Format::Html(html) => html.document(secrets),
        }
    }

    /// Text in no format of its own, such as a graph or a command line.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Format::Text(text.into()))
    }

    /// A cluster's state, from which `Secrets` has removed the values already, in a way that leaves the objects valid.
    pub fn dump(text: String) -> Self {
        Self(Format::Dump(text))
    }

    /// Indented JSON.
    pub fn json(value: &impl Serialize) -> Self {
        let text = serde_json::to_string_pretty(value).expect("all keys are strings");
        Self::json_with_exemption(text, Box::new(|_| false))
    }

    pub(crate) fn json_with_exemption(text: String, is_exempt: Exemption) -> Self {
        Self(Format::Json(text, is_exempt))
    }

    /// A YAML document for each value.
    pub fn yaml(documents: Vec<Value>) -> Self {
        Self(Format::Yaml(documents))
    }

    pub(crate) fn markup(markup: Markup) -> Self {
        Self(Format::Markup(markup))
    }

    pub(crate) fn junit(suites: Vec<junit::Suite>) -> Self {
        Self(Format::Junit(suites))
    }
}

impl From<Page> for Output {
    fn from(page: Page) -> Self {
        Self::text(page.into_text())
    }
}

impl From<Html> for Output {
    fn from(html: Html) -> Self {
        Self(Format::Html(html))
    }
}
