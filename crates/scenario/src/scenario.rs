//! A scenario, and the server that it starts.

use crate::{
    Overrides, ServerSpec, State, Step, Stubs, Target, Webhooks, expect, format,
    read::{self, Document, Item, Node, Place, Problem, Source},
    step::{names_file, objects_of},
    unknown_fields::{self, UnknownField},
};
use kadmit_admission::{Reply, StartupError};
use kadmit_api::view;
use kadmit_server::{ApiRequest, PatchType, Response, Server};
use serde_json::{Value, json};
use std::{collections::BTreeSet, path::Path, sync::Arc};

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
    pub(crate) startup_error: Node,
    state: Node,
    given: Node,
    steps: Vec<Item>,
    /// The objects of a plain manifest, each of which is a step.
    creations: Vec<Node>,
}

/// A server that holds a scenario's `given`.
pub struct Started {
    /// The server.
    pub server: Server,
    /// Its way to webhooks.
    pub webhooks: Webhooks,
    /// What was not modelled so far.
    pub notes: Vec<String>,
    /// The keys of given objects that no release has, and that the server has dropped.
    pub misspellings: Vec<Problem>,
}

impl Scenario {
    /// The scenarios of a source; none if no document in it looks like one.
    pub fn read_all(source: &Arc<Source>) -> Result<Vec<Self>, Problem> {
        let documents = read::documents(source, "steps")?;
        if !documents.iter().any(looks_like_one) {
            return Ok(Vec::new());
        }
        documents.into_iter().map(Self::new).collect()
    }

    /// Whether a file holds a scenario, or has a mistake that keeps anyone from knowing.
    pub fn may_be_in(file: &Path) -> bool {
        let scenarios = Source::open(file).and_then(|source| Self::read_all(&source));
        !scenarios.is_ok_and(|scenarios| scenarios.is_empty())
    }

    /// The scenarios of a source or, for a plain manifest, one that creates its objects in order.
    pub fn read_or_wrap(source: &Arc<Source>) -> Result<Vec<Self>, Problem> {
        let scenarios = Self::read_all(source)?;
        if !scenarios.is_empty() {
            return Ok(scenarios);
        }
        source.take_warnings();
        let creations: Vec<Node> = read::objects(source)?.collect::<Result<_, _>>()?;
        let Some(place) = creations.first().map(|first| first.place.clone()) else { return Ok(scenarios) };
        let value = json!({"apiVersion": format::API_VERSION, "kind": "Scenario"});
        let empty = Self::new(Document { head: Node { value, place }, items: None })?;
        Ok(vec![Self {
            server: ServerSpec::default(),
            given: missing_namespaces(&creations, &empty.place),
            creations,
            ..empty
        }])
    }

    fn new(Document { mut head, items }: Document) -> Result<Self, Problem> {
        if !looks_like_head(&head.value) && head.value.get("apiVersion").is_some() && items.is_none() {
            return Err(head
                .place
                .problem("this is no scenario, though others in its file are")
                .hint("put objects under `given`"));
        }
        format::SCENARIO.check(&head)?;
        if head.value["expect"]["startupError"] == "" {
            return Err(expect::tests_nothing(&head.place.key("expect").key("startupError"), "startupError"));
        }
        let stem = head.place.source().path().and_then(|path| path.file_stem()).map(|stem| stem.to_string_lossy());
        let name = head.value["metadata"]["name"].as_str().or(stem.as_deref()).unwrap_or("scenario").to_owned();
        Ok(Self {
            name,
            description: view::read::<&str>(&head.value, "description").to_owned(),
            server: ServerSpec::new(head.take("server"))?,
            stubs: Stubs::new(head.take("stubs"))?,
            startup_error: head.take("expect").take("startupError"),
            state: head.take("state"),
            given: head.take("given"),
            steps: items.unwrap_or_default(),
            creations: Vec::new(),
            place: head.place,
        })
    }

    /// Its steps, each read when its turn comes.
    pub fn steps(&self) -> impl Iterator<Item = Result<Step, Problem>> {
        self.steps
            .iter()
            .map(|item| Step::read(item.node()?))
            .chain(self.creations.iter().cloned().map(Step::create).map(Ok))
    }

    /// Whether all that its server can come to hold is written in its own file.
    pub fn is_self_contained(&self, overrides: &Overrides) -> bool {
        if overrides.live.is_some() || !self.state.value.is_null() {
            return false;
        }
        if self.given.value.as_array().is_some_and(|entries| entries.iter().any(names_file)) {
            return false;
        }
        // Few steps need to be parsed to know.
        for item in self.steps.iter().filter(|item| item.json().contains("file") || item.json().contains("\\u")) {
            let Ok(step) = item.node() else { return false };
            if format::VERBS.iter().any(|verb| names_file(&step.value[verb])) {
                return false;
            }
        }
        true
    }

    /// The objects that it starts with.
    pub fn given(&self) -> Result<Vec<Node>, Problem> {
        let entries: Result<Vec<Vec<Node>>, Problem> = self.given.clone().into_items().map(objects_of).collect();
        Ok(entries?.into_iter().flatten().collect())
    }

    /// The stored objects that it starts with.
    pub fn state(&self) -> Result<State, Problem> {
        let written = self.state.clone();
        let entries = if written.value.is_string() { vec![written] } else { written.into_items().collect() };
        let mut files = Vec::new();
        for Node { value, place } in entries {
            let found = read::matching(place.source().folder(), value.as_str().unwrap_or_default());
            files.extend(found.map_err(|why| place.problem(why))?.into_iter().map(read::not_standard_input));
        }
        State::read(&files)
    }

    /// Takes those objects out, for a caller that creates them itself and goes on past a refusal.
    pub fn take_given(&mut self) -> Result<Vec<Node>, Problem> {
        self.given().inspect(|_| self.given.value = Value::Null)
    }

    /// Starts its server, or gives the server's refusal to start.
    pub fn start(&self, overrides: &Overrides) -> Result<Result<Started, StartupError>, Problem> {
        let given = self.given()?;
        let assumed = given.iter().filter(|_| !self.creations.is_empty()).map(|it| view::metadata(&it.value).name());
        let assumed: Vec<String> = assumed
            .map(|name| format!("the namespace {name:?} is taken to exist, without labels, limits or quota"))
            .collect();
        let webhooks =
            Webhooks { stubs: self.stubs.clone(), live: overrides.live.clone(), otherwise: Reply::Unreachable };
        let server = self.server.config(overrides)?.and_then(|mut config| {
            config.webhooks = Arc::new(webhooks.clone());
            Server::start(config)
        });
        match server {
            Ok(server) => {
                let state = self.state()?;
                let loaded = state.load(&server)?;
                state.take_warnings().into_iter().for_each(|warning| self.place.source().warn(|| warning));
                Started::new(server, webhooks, given)
                    .map(|it| Ok(Started { notes: [assumed, loaded, it.notes].concat(), ..it }))
            }
            Err(error) => Ok(Err(error)),
        }
    }
}

impl Started {
    /// Creates the objects on that server, in order and through its chain.
    pub fn new(server: Server, webhooks: Webhooks, given: Vec<Node>) -> Result<Self, Problem> {
        let mut notes = server.notes().to_vec();
        let mut misspellings = Vec::new();
        for object in given {
            for field in unknown_fields::find(&server, &object.value, &object.place) {
                match field {
                    UnknownField::Misspelt(problem) => misspellings.push(problem),
                    UnknownField::Dropped(problem) => notes.push(problem.to_string()),
                }
            }
            let Node { value, place } = object;
            let target = Target::new("given", &value);
            let response = provide(&server, value, false);
            if !response.is_allowed() {
                let problem = place.problem(format!("the {target} is {}", expect::verdict(&response)));
                let is_custom = response.notes.is_empty() && response.denied_by() == ["routing"];
                let order =
                    is_custom.then(|| "a custom kind needs its CustomResourceDefinition earlier in `given`".to_owned());
                return Err(problem.hints(response.notes).hints(order));
            }
            notes.extend(response.notes);
        }
        Ok(Self { server, webhooks, notes, misspellings })
    }
}

/// Creates a given object, and then patches its `status` on. The answer is the creation's, or a refusal of the status.
pub fn provide(server: &Server, object: Value, traced: bool) -> Response {
    let has_status = object["status"].as_object().is_some_and(|status| !status.is_empty());
    let status = has_status.then(|| json!({"status": object["status"]}));
    let mut created = server.handle(ApiRequest::create(object).traced(traced));
    let Some(status) = status.filter(|_| created.is_allowed()) else { return created };
    let patched = server.handle(ApiRequest::patch(&created.body, PatchType::Merge, status).subresource("status"));
    created.notes.extend(patched.notes.iter().cloned());
    if patched.is_allowed() { created } else { patched }
}

/// A manifest is written for a cluster that has its namespaces.
fn missing_namespaces(objects: &[Node], place: &Place) -> Node {
    let own = objects.iter().filter(|it| it.value["kind"] == "Namespace").map(|it| view::metadata(&it.value).name());
    let known: BTreeSet<&str> = own.chain(["", "default", "kube-system", "kube-public", "kube-node-lease"]).collect();
    let used: BTreeSet<&str> = objects.iter().map(|object| view::metadata(&object.value).namespace()).collect();
    let namespace = |name: &&str| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    Node { value: used.difference(&known).map(namespace).collect(), place: place.clone() }
}

fn looks_like_one(document: &Document) -> bool {
    looks_like_head(&document.head.value)
        || (document.items.is_some() && document.head.value.get("kind").is_none() && is_unversioned(document))
}

/// A recording has steps too, and so have the files of many CI systems.
fn is_unversioned(document: &Document) -> bool {
    let first = document.items.iter().flatten().next().and_then(|item| item.node().ok());
    first.is_some_and(|step| format::VERBS.iter().any(|verb| step.value[verb].is_object()))
}

fn looks_like_head(head: &Value) -> bool {
    let version = view::read::<&str>(head, "apiVersion");
    version.starts_with("kadmit") || (head["kind"] == "Scenario" && !version.contains('.'))
}
