//! The order in which Helm sends a chart's objects. `helm template` has sorted them by kind, but prints the hooks last.

use kadmit_api::view::metadata;
use kadmit_scenario::read::Node;
use serde_json::Value;

/// The parts of an install or an upgrade, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Definitions,
    Before,
    Release,
    After,
    /// A hook for another occasion, such as a test.
    Skipped,
}

impl Part {
    pub(super) fn is_hook(self) -> bool {
        !matches!(self, Self::Definitions | Self::Release)
    }

    /// A hook for both before and after is sent once, before.
    pub(super) fn of(object: &Value, is_upgrade: bool) -> Self {
        let hooks = metadata(object).annotations().get("helm.sh/hook").unwrap_or_default();
        let has = |hook: &str| hooks.split(',').any(|own| own.trim().eq_ignore_ascii_case(hook));
        let [before, after] =
            if is_upgrade { ["pre-upgrade", "post-upgrade"] } else { ["pre-install", "post-install"] };
        match hooks.trim() {
            "" if object["kind"] == "CustomResourceDefinition" => Self::Definitions,
            "" => Self::Release,
            _ if has(before) => Self::Before,
            _ if has(after) => Self::After,
            _ => Self::Skipped,
        }
    }
}

pub(super) fn ordered(objects: &[Node], is_upgrade: bool) -> Vec<(Part, &Node)> {
    let mut plan: Vec<(Part, &Node)> = objects.iter().map(|node| (Part::of(&node.value, is_upgrade), node)).collect();
    plan.sort_by_key(|(part, node)| {
        let own = metadata(&node.value);
        let weight = own.annotations().get("helm.sh/hook-weight").and_then(|it| it.parse::<i64>().ok());
        (*part, part.is_hook().then(|| (weight.unwrap_or_default(), own.name())))
    });
    plan
}
