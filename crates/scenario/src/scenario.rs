//! Reads a scenario, and starts its server.

use crate::{
    failure::tests_nothing,
    format::{self, ScenarioKeys},
    given::Started,
    objects::{names_file, objects_of},
    overrides::Overrides,
    read::{self, Document, Item, Node, Place, Problem, Source},
    server_spec::{ServerSpec, StartError},
    state::State,
    step::ScenarioStep,
    stubs::Stubs,
    webhooks::Webhooks,
};
use kadmit_admission::Reply;
use kadmit_api::view;
use kadmit_server::{Config, Server};
use serde_json::{Value, json};
use std::{collections::BTreeSet, path::Path, sync::Arc};

const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

/// One scenario of a file. Its steps are read as they are wanted.
#[derive(Debug)]
pub struct Scenario {
    /// Its name, or its file's.
    pub name: String,
    /// What it shows.
    pub description: String,
    /// Where it begins.
    pub place: Place,
    /// How its server is started.
    pub server: ServerSpec,
    /// What stands in for its webhooks.
    pub stubs: Stubs,
    /// The text that it expects in the server's refusal to start.
    pub(crate) startup_error: Option<String>,
    state: Node,
    given: Node,
    steps: Vec<Item>,
    /// The objects of a plain manifest, each of which is a step.
    creations: Vec<Node>,
}

impl Scenario {
    /// The scenarios of a source; none if no document in it looks like one.
    pub fn read_all(source: &Arc<Source>) -> Result<Vec<Self>, Problem> {
        let documents = read::documents(source, "steps")?;
        if !documents.iter().any(looks_like_scenario) {
            return Ok(Vec::new());
        }
        documents.into_iter().map(Self::new).collect()
    }

    /// Whether a file holds a scenario, or has a mistake that keeps anyone from knowing.
    pub fn may_be_in(file: &Path) -> bool {
        match Source::open(file).and_then(|source| Self::read_all(&source)) {
            Ok(scenarios) => !scenarios.is_empty(),
            Err(_) => true,
        }
    }

    /// The scenarios of a source or, for a plain manifest, one that creates its objects in order.
    pub fn read_or_wrap(source: &Arc<Source>) -> Result<Vec<Self>, Problem> {
        let scenarios = Self::read_all(source)?;
        if !scenarios.is_empty() {
            return Ok(scenarios);
        }

        // The second reading finds the same warnings again.
        source.take_warnings();
        let creations: Vec<Node> = read::objects(source)?.collect::<Result<_, _>>()?;
        let Some(first) = creations.first() else { return Ok(Vec::new()) };
        let value = json!({"apiVersion": format::API_VERSION, "kind": "Scenario"});
        let mut scenario =
            Self::new(Document { head: Node { value, place: first.place.clone() }, items: None })?.on_default_server();
        scenario.given = Node { value: missing_namespaces(&creations), place: scenario.place.clone() };
        scenario.creations = creations;
        Ok(vec![scenario])
    }

    /// The same scenario on the server that no file describes, which has the newest release.
    #[must_use]
    pub fn on_default_server(mut self) -> Self {
        self.server = ServerSpec::default();
        self
    }

    fn new(Document { mut head, items }: Document) -> Result<Self, Problem> {
        if !says_it_is_scenario(&head.value) && head.value.get("apiVersion").is_some() && items.is_none() {
            let problem = head.place.problem("this is no scenario, though others in its file are");
            return Err(problem.hint("put objects under `given`"));
        }
        let keys: ScenarioKeys = format::parse(&head)?;
        let startup_error = keys.expect.map(|expect| expect.startup_error);
        if startup_error.as_deref() == Some("") {
            return Err(tests_nothing(&head.place.key("expect").key("startupError"), "startupError"));
        }

        let name = keys.metadata.and_then(|metadata| metadata.name);
        Ok(Self {
            name: name.unwrap_or_else(|| name_of_file(head.place.source())),
            description: keys.description.unwrap_or_default(),
            server: ServerSpec::new(keys.server.unwrap_or_default(), head.place.key("server"))?,
            stubs: Stubs::new(head.take("stubs"))?,
            startup_error,
            state: head.take("state"),
            given: head.take("given"),
            steps: items.unwrap_or_default(),
            creations: Vec::new(),
            place: head.place,
        })
    }

    /// Its steps, each read when its turn comes.
    pub fn steps(&self) -> impl Iterator<Item = Result<ScenarioStep, Problem>> {
        let written = self.steps.iter().map(|item| ScenarioStep::read(item.node()?));
        let creations = self.creations.iter().map(|object| Ok(ScenarioStep::create(object.clone())));
        written.chain(creations)
    }

    /// Whether it stands for a plain manifest.
    pub fn is_manifest(&self) -> bool {
        !self.creations.is_empty()
    }

    /// Whether all that its server can come to hold is written in its own file.
    pub fn is_self_contained(&self, overrides: &Overrides) -> bool {
        if overrides.live.is_some() || overrides.state.is_some() || !self.state.value.is_null() {
            return false;
        }
        if self.given.value.as_array().is_some_and(|entries| entries.iter().any(names_file)) {
            return false;
        }
        !self.steps.iter().any(may_name_file)
    }

    /// The objects that it starts with.
    pub fn given(&self) -> Result<Vec<Node>, Problem> {
        let mut objects = Vec::new();
        for entry in self.given.clone().into_items() {
            objects.extend(objects_of(entry)?);
        }
        Ok(objects)
    }

    /// Takes those objects out, for a caller that creates them itself and goes on past a refusal.
    pub fn take_given(&mut self) -> Result<Vec<Node>, Problem> {
        let objects = self.given()?;
        self.given.value = Value::Null;
        Ok(objects)
    }

    /// The stored objects that it starts with.
    pub fn state(&self) -> Result<State, Problem> {
        let written = self.state.clone();
        let entries = if written.value.is_string() { vec![written] } else { written.into_items() };
        let mut files = Vec::new();
        for Node { value, place } in entries {
            files.extend(read::files_matching(value.as_str().unwrap_or_default(), &place)?);
        }
        State::read(&files)
    }

    /// Starts its server. A refusal to start is a problem at the place that caused it.
    pub fn start(&self, overrides: &Overrides) -> Result<Started, Problem> {
        self.try_start(overrides).map_err(|error| self.server.problem(error, overrides))
    }

    /// Starts its server, for a caller to whom a refusal to start is an answer.
    pub fn try_start(&self, overrides: &Overrides) -> Result<Started, StartError> {
        let mut given = self.given()?;
        let webhooks = self.webhooks(overrides);
        let server = Server::start(Config { webhooks: Arc::new(webhooks.clone()), ..self.server.config(overrides)? })?;

        let mut notes = Vec::new();
        for state in overrides.state.as_deref().into_iter().chain([&self.state()?]) {
            notes.extend(state.load(&server)?.notes());
            self.place.source().add_warnings(state.take_warnings());
        }
        if self.is_manifest() {
            given.retain(|namespace| {
                server.store().get("namespaces", "", view::metadata(&namespace.value).name()).is_none()
            });
            for namespace in &given {
                let name = view::metadata(&namespace.value).name();
                notes.push(format!("the namespace {name:?} is taken to exist, without labels, limits or quota"));
            }
        }

        let mut started = Started::new(server, webhooks, given)?;
        notes.append(&mut started.notes);
        Ok(Started { notes, ..started })
    }

    /// The way to its webhooks.
    pub fn webhooks(&self, overrides: &Overrides) -> Webhooks {
        let otherwise = if overrides.skips_unanswered_webhooks { Reply::NotEvaluated } else { Reply::Unreachable };
        Webhooks { stubs: self.stubs.clone(), live: overrides.live.clone(), otherwise }
    }
}

fn name_of_file(source: &Source) -> String {
    match source.path().and_then(Path::file_stem) {
        Some(stem) => stem.to_string_lossy().into_owned(),
        None => "scenario".to_owned(),
    }
}

fn may_name_file(step: &Item) -> bool {
    // Few steps need to be parsed to know.
    if !step.json().contains("\"file\"") && !step.json().contains("\\u") {
        return false;
    }
    let Ok(step) = step.node() else { return true };
    format::VERBS.iter().any(|verb| names_file(&step.value[verb]))
}

/// A list of the Namespaces that a manifest uses and does not create. It is written for a cluster that has them.
pub fn missing_namespaces(objects: &[Node]) -> Value {
    let mut missing: BTreeSet<&str> = objects.iter().map(|object| view::metadata(&object.value).namespace()).collect();
    missing.retain(|name| !name.is_empty() && !BUILT_IN_NAMESPACES.contains(name));
    for object in objects {
        if object.value["kind"] == "Namespace" {
            missing.remove(view::metadata(&object.value).name());
        }
    }
    missing.iter().map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).collect()
}

/// A scenario whose first lines are missing or misspelt must be an error, and not a file that is skipped.
fn looks_like_scenario(document: &Document) -> bool {
    let head = &document.head.value;
    says_it_is_scenario(head) || (!is_of_api_group(head) && begins_with_request(document))
}

fn says_it_is_scenario(head: &Value) -> bool {
    view::read::<&str>(head, "apiVersion").starts_with("kadmit")
        || (head["kind"] == "Scenario" && !is_of_api_group(head))
}

fn is_of_api_group(head: &Value) -> bool {
    view::read::<&str>(head, "apiVersion").contains('.')
}

/// Having `steps` is not enough: the recording of a conformance case has them, and so have the files of CI systems.
fn begins_with_request(document: &Document) -> bool {
    let Some([first, ..]) = document.items.as_deref() else { return false };
    first.node().is_ok_and(|step| format::VERBS.iter().any(|verb| step.value[verb].is_object()))
}
