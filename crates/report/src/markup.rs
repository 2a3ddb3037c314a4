//! A page of HTML, in which markup and text stay apart until Secrets have been hidden and the text is escaped.

use kadmit_secrets::Secrets;

#[derive(Default)]
pub(crate) struct Markup(Vec<Part>);

enum Part {
    Tags(&'static str),
    Text(String),
}

impl Markup {
    pub(crate) fn tags(&mut self, tags: &'static str) -> &mut Self {
        self.0.push(Part::Tags(tags));
        self
    }

    pub(crate) fn text(&mut self, text: impl Into<String>) -> &mut Self {
        self.0.push(Part::Text(text.into()));
        self
    }

    pub(crate) fn document(&self, secrets: &Secrets) -> String {
        let mut document = String::new();
        for part in &self.0 {
            match part {
                Part::Tags(tags) => document.push_str(tags),
                Part::Text(text) => document.push_str(&html_escape::encode_safe(&secrets.hide_text(text))),
            }
        }
        document
    }
}
