//! The text in the editor: scenarios, or plain manifests.

use kadmit_api::Release;
use kadmit_report::Output;
use kadmit_scenario::{
    Overrides, RunOptions, Scenario, format, missing_namespaces, print,
    read::{self, Node, Problem, Source},
};
use serde_json::{Value, json};
use std::sync::Arc;

/// The name of the text in messages, and of the file that the site downloads.
pub(crate) const FILE_NAME: &str = "scenario.yaml";
/// In bytes.
const SIZE_LIMIT: usize = 2 << 20;

pub(crate) struct Editor {
    pub(crate) source: Arc<Source>,
    /// They override nothing, and learn the values of Secrets.
    pub(crate) overrides: Overrides,
}

impl Editor {
    pub(crate) fn new(text: &str) -> Self {
        // A byte order mark may be pasted along with a file's text.
        let text = text.trim_start_matches('\u{feff}');
        Self { source: Source::new(FILE_NAME, text), overrides: Overrides::default() }
    }

    /// Its scenarios or, for manifests, one that creates the objects in order.
    pub(crate) fn scenarios(&self) -> Result<Vec<Scenario>, Problem> {
        if self.source.text().len() > SIZE_LIMIT {
            let message = format!("this is larger than {} MiB, which is the playground's limit", SIZE_LIMIT >> 20);
            return Err(Problem::in_file(FILE_NAME, message).hint("the command line takes files of any size"));
        }
        let scenarios = Scenario::read_or_wrap(&self.source)?;
        if scenarios.is_empty() {
            return Err(Problem::in_file(FILE_NAME, "there is no scenario or object").hint("paste some manifests"));
        }
        Ok(scenarios)
    }

    pub(crate) fn run_options(&self) -> RunOptions {
        RunOptions { overrides: self.overrides.clone(), ..RunOptions::default() }
    }

    /// The text of an answer, without the values of Secrets.
    pub(crate) fn render(&self, output: Output) -> String {
        output.render(&self.overrides.secrets)
    }

    /// The text itself if it is a scenario, or else a scenario that creates its objects; null if it cannot be read.
    /// This goes back into the editor, so Secrets keep their values.
    pub(crate) fn as_scenario(&self) -> Value {
        let Ok(scenarios) = self.scenarios() else { return Value::Null };
        if !scenarios.iter().any(Scenario::is_manifest) {
            return self.source.text().into();
        }
        let Ok(objects) = self.manifests() else { return Value::Null };

        let steps: Value = objects.iter().map(|object| json!({"create": object.value})).collect();
        let scenario = json!({
            "apiVersion": format::API_VERSION,
            "kind": "Scenario",
            "server": {"version": Release::NEWEST.to_string()},
            "given": missing_namespaces(&objects),
            "steps": steps,
        });
        print::yaml(&scenario).into()
    }

    pub(crate) fn manifests(&self) -> Result<Vec<Node>, Problem> {
        read::objects(&self.source)?.collect()
    }
}

/// The whole objects that a scenario's steps send, each with its place.
pub(crate) fn sent_objects(scenario: &Scenario) -> Result<Vec<Node>, Problem> {
    let mut objects = Vec::new();
    for step in scenario.steps() {
        let step = step?;
        let verb = step.target.verb;
        if matches!(verb, "create" | "update" | "apply") && step.target.subresource.is_empty() {
            let place = if scenario.is_manifest() { step.place } else { step.place.key(verb) };
            objects.push(Node { value: step.request.body().clone(), place });
        }
    }
    Ok(objects)
}
