//! A scenario's server, as the site's controls need it.

use crate::editor::Editor;
use kadmit_analysis::{
    chain::Overview,
    diff::{Pair, Sides},
};
use kadmit_report::diff;
use kadmit_scenario::{Overrides, Scenario, ScenarioResult};
use kadmit_server::{Server, registrations};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ServerView {
    #[serde(flatten)]
    chain: Overview,
    /// The release's plugins, in the order of a real server.
    plugins: Vec<PluginView>,
    /// All plugins, in the one order that both phases follow.
    order: Vec<String>,
    /// For a what-if, what `kadmit diff` says of it beside the real order.
    difference: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PluginView {
    name: &'static str,
    purpose: &'static str,
    is_on_by_default: bool,
}

impl ServerView {
    /// The server as the last step left it or, if a given object was refused, as it starts. There is none if it refuses
    /// to start.
    pub(crate) fn of(editor: &Editor, scenario: &Scenario, result: &ScenarioResult) -> Option<Self> {
        let Some(server) = &result.server else {
            let server = scenario.server.start(&editor.overrides).ok()?;
            return Some(Self::new(&server, None));
        };
        let difference = if result.is_what_if() { difference_from_real_order(editor) } else { None };
        Some(Self::new(server, difference))
    }

    fn new(server: &Server, difference: Option<String>) -> Self {
        let mut plugins = Vec::new();
        for (plugin, is_on_by_default) in registrations(server.release()) {
            plugins.push(PluginView { name: plugin.name, purpose: plugin.about.purpose, is_on_by_default });
        }
        let order = server.chain().links().iter().map(|link| link.name.clone()).collect();
        Self { chain: Overview::of(server, Vec::new()), plugins, order, difference }
    }
}

fn difference_from_real_order(editor: &Editor) -> Option<String> {
    let scenario = editor.scenarios().ok()?.into_iter().next()?;
    let real_order = Overrides { constraints: Some(Vec::new()), ..editor.overrides.clone() };
    let sides = Sides { overrides: Pair { from: real_order, to: editor.overrides.clone() }, compares_objects: true };
    let comparison = sides.scenario(scenario).ok()?;
    Some(editor.render(diff::differences(&comparison).into()))
}
