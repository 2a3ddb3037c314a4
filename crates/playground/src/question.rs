//! What the site may ask.

use crate::{commands, completion::Cursor, diagnostic, editor::Editor, trace};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Question {
    /// The traces for the viewer, the server's chain, and the mistakes that running finds.
    Trace { text: String },
    /// The mistakes in CEL expressions, which take longer to find than a trace.
    Expressions { text: String },
    /// The report of a command, as a terminal shows it.
    Report { text: String, command: commands::Command },
    /// What `kadmit run --output json --trace` prints.
    Results { text: String },
    /// A scenario that does what plain manifests do.
    Scenario { text: String },
    /// What may be typed at a place.
    Completions(Cursor),
}

/// Answers a question. Both are JSON. A mistake in the editor's text is part of the answer, so the only error is a
/// question that the site should never ask.
#[cfg_attr(target_family = "wasm", wasm_bindgen::prelude::wasm_bindgen)]
pub fn answer(question: &str) -> Result<String, String> {
    let question = serde_json::from_str(question).map_err(|error| format!("this is no question: {error}"))?;
    Ok(match question {
        Question::Trace { text } => trace::answer(&Editor::new(&text)),
        Question::Expressions { text } => diagnostic::of_expressions(&Editor::new(&text)),
        Question::Report { text, command } => commands::report(&Editor::new(&text), command),
        Question::Results { text } => commands::results(&Editor::new(&text)),
        Question::Scenario { text } => Editor::new(&text).as_scenario().to_string(),
        Question::Completions(cursor) => cursor.completions().to_string(),
    })
}
