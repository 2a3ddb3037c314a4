//! The viewer: what it is told about traces, and the one self-contained page that holds both. Its script is in
//! `html/page`, and the playground uses the same files.
//!
//! Users' text reaches the viewer only as JSON, which its script puts into the page as text nodes. The page's content
//! policy lets it load nothing.

mod lines;
mod request;
mod stages;

use crate::Output;
use kadmit_admission::About;
use kadmit_analysis::explain::{Explanation, Pods};
use kadmit_scenario::{Failure, Target};
use kadmit_secrets::Secrets;
use kadmit_server::{Response, Server, registrations};
use request::RequestView;
use serde::Serialize;
use std::{collections::BTreeMap, fmt::Write};

/// The colours and type of every page of kadmit's.
pub(crate) const THEME: &str = include_str!("html/page/theme.css");
const STYLES: [&str; 3] = [THEME, include_str!("html/page/viewer.css"), include_str!("html/page/page.css")];
/// Each comes after those that it imports.
const MODULES: [&str; 7] = [
    include_str!("html/page/dom.js"),
    include_str!("html/page/words.js"),
    include_str!("html/page/objects.js"),
    include_str!("html/page/chain.js"),
    include_str!("html/page/answer.js"),
    include_str!("html/page/viewer.js"),
    include_str!("html/page/page.js"),
];

/// What the viewer shows. `html/page/data.d.ts` describes its JSON to the script.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Html {
    scenarios: Vec<ScenarioView>,
    requests: Vec<RequestView>,
    plugins: BTreeMap<&'static str, About>,
    /// Whether it opens on the author of each line, and not on the chain.
    pub opens_on_blame: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ScenarioView {
    name: String,
    description: String,
    version: String,
    is_what_if: bool,
    notes: Vec<String>,
    /// What does not hold of it as a whole.
    failures: Vec<Failure>,
}

impl Html {
    /// Begins a scenario, to which the requests that follow belong.
    pub fn add_scenario(&mut self, name: &str, description: &str, server: &Server, notes: &[String]) {
        for (plugin, _) in registrations(server.release()) {
            self.plugins.insert(plugin.name, plugin.about);
        }
        self.scenarios.push(ScenarioView {
            name: name.to_owned(),
            description: description.to_owned(),
            version: server.release().to_string(),
            is_what_if: server.chain().is_what_if(),
            notes: notes.to_vec(),
            failures: Vec::new(),
        });
    }

    /// Adds what does not hold of the last scenario as a whole.
    pub fn add_failures(&mut self, failures: &[Failure]) {
        if let Some(scenario) = self.scenarios.last_mut() {
            scenario.failures.extend_from_slice(failures);
        }
    }

    /// Adds a scenario's step of that number, and then the requests of its workload's controller.
    pub fn add_step(&mut self, number: usize, explanation: &Explanation, pods: Option<&Pods>) {
        let scenario = self.last_scenario();
        self.requests.push(RequestView::of_step(scenario, number, explanation, pods));
        for (index, request) in pods.iter().flat_map(|pods| &pods.requests).enumerate() {
            self.requests.push(RequestView::of_controller(scenario, number, index + 1, request));
        }
    }

    /// Adds a traced response that is no scenario's step.
    pub fn add_response(&mut self, target: &Target, response: &Response) {
        let number = self.requests.len() + 1;
        self.requests.push(RequestView::new(self.last_scenario(), number, target, response, &[]));
    }

    /// The data alone, for a page that has the viewer already.
    pub fn data(&self) -> Output {
        Output::json_with_exemption(self.json(), Box::new(is_own_text))
    }

    pub(crate) fn document(&self, secrets: &Secrets) -> String {
        let data = escape_for_script(&secrets.hide_json(self.json(), &is_own_text));
        format!(include_str!("html/page/page.html"), style = STYLES.concat(), script = script(), data = data)
    }

    fn json(&self) -> String {
        serde_json::to_string(self).expect("all keys are strings")
    }

    fn last_scenario(&self) -> usize {
        self.scenarios.len().saturating_sub(1)
    }
}

/// What is said about plugins comes from no user, so a short value of a Secret is not hidden in it.
fn is_own_text(path: &[String]) -> bool {
    path == ["plugins"]
}

/// The modules as one, which has no need of their imports.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}

/// JSON that cannot end the `<script>` element that holds it.
fn escape_for_script(json: &str) -> String {
    let mut escaped = String::new();
    for character in json.chars() {
        if character == '<' || character == '&' || character.is_control() {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
