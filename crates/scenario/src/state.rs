//! A cluster's stored objects, from a dump or written by hand.

mod deferral;
mod description;

pub use description::{Coverage, Description};

use crate::read::{self, Document, Manifests, Node, Problem, Source};
use deferral::deferrables;
use kadmit_api::view;
use kadmit_server::{Loaded, Loading, Server};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

const RBAC: &str = "rbac.authorization.k8s.io/";
const UNKNOWN_FIELDS_SHOWN: usize = 5;

/// The files of a state, read once to be loaded into any number of servers. The default is empty.
#[derive(Debug, Default)]
pub struct State {
    sources: Vec<Arc<Source>>,
    documents: Vec<Document>,
    description: Option<Description>,
}

impl State {
    /// Reads files, folders and `-`.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Problem> {
        Self::read_showing(paths, &|_| {})
    }

    /// As [`Self::read`]. `opened` is given each source before it is parsed, to follow [`Source::parsed`].
    pub fn read_showing(paths: &[PathBuf], opened: &dyn Fn(&Arc<Source>)) -> Result<Self, Problem> {
        let mut state = Self::default();
        for path in paths {
            let known = state.documents.len();
            for file in read::files_in(path) {
                state.open(&file?, opened).map_err(confidential)?;
            }
            if state.documents.len() == known {
                let problem = Problem::in_file(&path.display().to_string(), "this state is empty");
                return Err(problem.hint("`kadmit dump --context NAME` prints a cluster's state"));
            }
        }
        Ok(state)
    }

    /// Reads a state that is in no file.
    pub fn from_source(source: Arc<Source>) -> Result<Self, Problem> {
        let mut state = Self::default();
        state.add_source(source).map_err(confidential)?;
        Ok(state)
    }

    fn open(&mut self, file: &Path, opened: &dyn Fn(&Arc<Source>)) -> Result<(), Problem> {
        let source = Source::open(file)?;
        opened(&source);
        self.add_source(source)
    }

    fn add_source(&mut self, source: Arc<Source>) -> Result<(), Problem> {
        if source.text().starts_with("Warning: ") {
            let problem =
                Problem::in_file(source.name(), "the first line is a warning of kubectl's, and no part of the state");
            return Err(problem.hint("remove it, or take the dump again without `2>&1`"));
        }
        for document in read::documents(&source, "items")? {
            let head = &document.head;
            if document.items.is_some() && !view::read::<&str>(&head.value, "kind").ends_with("List") {
                let problem =
                    Problem::in_file(source.name(), "this has `items` but no `kind: List`, so it may be cut short");
                return Err(problem.hint("kubectl prints the `kind` after the items: take the dump again"));
            }
            if let Some(description) = Description::read(head)? {
                match &mut self.description {
                    Some(first) => first.merge(description).map_err(|why| head.place.problem(why))?,
                    None => self.description = Some(description),
                }
            }
            self.documents.push(document);
        }
        self.sources.push(source);
        Ok(())
    }

    /// What `kadmit dump` wrote about it; none for a state from kubectl or from an editor.
    pub fn description(&self) -> Option<&Description> {
        self.description.as_ref()
    }

    /// Whether no state was given.
    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// Whether it has a role or a binding.
    pub fn has_rbac(&self) -> bool {
        let is_rbac = |node: &Node| view::read::<&str>(&node.value, "apiVersion").starts_with(RBAC);
        for Document { head, items } in &self.documents {
            let mut candidates = items.iter().flatten().filter(|item| item.json().contains(RBAC));
            if is_rbac(head) || candidates.any(|item| item.node().is_ok_and(|node| is_rbac(&node))) {
                return true;
            }
        }
        false
    }

    /// The files that it was read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().filter_map(|source| source.path())
    }

    /// About how many objects it has.
    pub fn size(&self) -> usize {
        self.documents.iter().map(|document| document.items.as_ref().map_or(1, Vec::len)).sum()
    }

    /// Stores its objects in a server, without admission.
    pub fn load(&self, server: &Server) -> Result<Loaded, Problem> {
        self.load_showing(server, &|| {})
    }

    /// As [`Self::load`], calling `tick` for each object.
    pub fn load_showing(&self, server: &Server, tick: &dyn Fn()) -> Result<Loaded, Problem> {
        if self.documents.is_empty() {
            return Ok(Loaded::default());
        }
        let mut loading = server.load();
        let mut dropped = Vec::new();
        for Document { head, items } in &self.documents {
            let Some(items) = items else {
                add(&mut loading, Document { head: head.clone(), items: None }, &mut dropped)?;
                tick();
                continue;
            };
            let kind = view::read::<&str>(&head.value, "kind").strip_suffix("List").unwrap_or_default();
            // The items of a plain `List` must say what they are.
            let listed = if kind.is_empty() { ("", "") } else { (view::read(&head.value, "apiVersion"), kind) };
            for (item, deferrable) in items.iter().zip(deferrables(server, items, listed)) {
                match deferrable {
                    Some(deferrable) => loading.defer(item.clone(), deferrable),
                    None => {
                        let single = Document { head: head.clone(), items: Some(vec![item.clone()]) };
                        add(&mut loading, single, &mut dropped)?;
                    }
                }
                tick();
            }
        }
        Ok(Loaded { unknown_fields: dropped, ..loading.finish() })
    }

    /// What reading and loading it have lost so far, such as the first of two equal keys.
    pub fn take_warnings(&self) -> Vec<Problem> {
        self.sources.iter().flat_map(|source| source.take_warnings()).map(confidential).collect()
    }
}

/// A dump holds credentials in ConfigMaps and pods too, so no problem quotes a line of it.
fn confidential(problem: Problem) -> Problem {
    problem.with_secret_excerpt(true)
}

/// `dropped` gets a sentence for each of the first few unknown fields.
fn add(loading: &mut Loading, document: Document, dropped: &mut Vec<String>) -> Result<(), Problem> {
    for object in Manifests::of(vec![document]) {
        let Node { value, place } = object.map_err(confidential)?;
        let kind = view::read::<&str>(&value, "kind").to_owned();
        let unloadable = |why| confidential(place.problem(format!("this {kind} cannot be loaded: {why}")));
        for field in loading.add(value).map_err(unloadable)? {
            if dropped.len() < UNKNOWN_FIELDS_SHOWN {
                let position = format!("{}:{}", place.source().name(), place.join(&field.0).line());
                dropped.push(format!("{position}: a {kind} has no field `{field}`, so it is dropped"));
            }
        }
    }
    Ok(())
}
