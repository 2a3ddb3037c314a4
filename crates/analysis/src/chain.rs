//! A server's chain as a whole: what runs, in what order, and why.

use kadmit_admission::{
    Link, Phase,
    flags::{Enablement, Selection},
};
use kadmit_api::view::{self, List, metadata};
use kadmit_server::Server;
use serde::Serialize;
use serde_json::Value;

/// Each dispatcher, and the resource that holds its webhooks or policies.
const DISPATCHERS: [(&str, &str); 4] = [
    ("MutatingAdmissionWebhook", "mutatingwebhookconfigurations.admissionregistration.k8s.io"),
    ("ValidatingAdmissionWebhook", "validatingwebhookconfigurations.admissionregistration.k8s.io"),
    ("MutatingAdmissionPolicy", "mutatingadmissionpolicies.admissionregistration.k8s.io"),
    ("ValidatingAdmissionPolicy", "validatingadmissionpolicies.admissionregistration.k8s.io"),
];

/// The effective chain.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// The Kubernetes release.
    pub version: String,
    /// Whether plugins run in an order that no real server has.
    pub what_if: bool,
    /// The mutating phase, in order.
    pub mutating: Vec<Place>,
    /// The validating phase, in order.
    pub validating: Vec<Place>,
    /// The plugins that do not run.
    pub off: Vec<Place>,
    /// The order in which a flag lists plugins, if they do not run in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed_order: Option<TypedOrder>,
    /// What was not modelled.
    pub notes: Vec<String>,
}

/// One plugin.
#[derive(Debug, Serialize)]
pub struct Place {
    /// Its name.
    pub name: String,
    /// Why it is on or off.
    #[serde(rename = "why")]
    pub enablement: Enablement,
    /// Its webhooks or policies, in the order of their calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Member>,
}

/// A webhook or a policy.
#[derive(Debug, Serialize)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// A webhook's configuration, whose name decides its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configuration: Option<String>,
    /// Whether it may be called again in round two.
    pub reinvoked: bool,
}

/// Plugins as a flag lists them, and as they first run.
#[allow(missing_docs)]
#[derive(Debug, Serialize)]
pub struct TypedOrder {
    pub typed: Vec<String>,
    pub runs: Vec<String>,
}

impl Overview {
    /// The chain of a server, with the webhooks and policies that it holds just now.
    pub fn of(server: &Server, notes: Vec<String>) -> Self {
        let chain = server.chain();
        let places = |is_wanted: fn(&Link) -> bool| -> Vec<Place> {
            chain.links().iter().filter(|link| is_wanted(link)).map(|link| Place::of(server, link)).collect()
        };
        Self {
            version: server.release().to_string(),
            what_if: chain.is_what_if(),
            mutating: places(|link| link.runs_in(Phase::Mutating)),
            validating: places(|link| link.runs_in(Phase::Validating)),
            off: places(|link| !link.enablement.is_on()),
            typed_order: typed_order(server),
            notes,
        }
    }
}

impl Place {
    fn of(server: &Server, link: &Link) -> Self {
        Self { name: link.name.clone(), enablement: link.enablement, members: members(server, &link.name) }
    }
}

impl Member {
    fn new(name: &str, settings: &Value, configuration: Option<&str>) -> Self {
        let reinvoked = view::read::<&str>(settings, "reinvocationPolicy") == "IfNeeded";
        Self { name: name.to_owned(), configuration: configuration.map(String::from), reinvoked }
    }
}

fn typed_order(server: &Server) -> Option<TypedOrder> {
    let selection = Selection::new(server.flags());
    let running = [Phase::Mutating, Phase::Validating].map(|phase| server.chain().names(phase)).concat();
    let place = |name: &String| running.iter().position(|own| own == name);
    let typed: Vec<String> =
        selection.typed().iter().map(|name| (*name).to_owned()).filter(|name| place(name).is_some()).collect();
    let mut runs = typed.clone();
    runs.sort_by_key(place);
    if runs == typed { None } else { Some(TypedOrder { typed, runs }) }
}

fn members(server: &Server, plugin: &str) -> Vec<Member> {
    let mut members = Vec::new();
    let Some((_, resource)) = DISPATCHERS.iter().find(|(name, _)| *name == plugin) else { return members };
    for stored in server.store().list(resource, "") {
        let object = stored.object();
        let name = metadata(&object).name();
        for webhook in view::read::<List<&Value>>(&object, "webhooks") {
            members.push(Member::new(view::read(webhook, "name"), webhook, Some(name)));
        }
        if let Some(spec) = object.get("spec") {
            members.push(Member::new(name, spec, None));
        }
    }
    members
}
