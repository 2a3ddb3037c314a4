//! A cluster's stored objects, from a dump or written by hand.

use crate::{
    read::{self, Document, Manifests, Node, Problem, Source},
    unknown_fields,
};
use kadmit_api::view;
use kadmit_server::{Loading, Server};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The files of a state, read once to be loaded into any number of servers. The default is empty.
#[derive(Debug, Default)]
pub struct State {
    sources: Vec<Arc<Source>>,
    documents: Vec<Document>,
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
                return Err(problem.hint("`kadmit dump-command` prints the command that takes a dump"));
            }
        }
        Ok(state)
    }

    fn open(&mut self, file: &Path, opened: &dyn Fn(&Arc<Source>)) -> Result<(), Problem> {
        let source = Source::open(file)?;
        opened(&source);
        self.documents.extend(read::documents(&source, "items")?);
        self.sources.push(source);
        Ok(())
    }

    /// The files that it was read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().filter_map(|source| source.path())
    }

    /// About how many objects it has.
    pub fn size(&self) -> usize {
        self.documents.iter().map(|document| document.items.as_ref().map_or(1, Vec::len)).sum()
    }

    /// Stores its objects in a server, without admission. It returns notes on what it skipped or assumed.
    pub fn load(&self, server: &Server) -> Result<Vec<String>, Problem> {
        self.load_showing(server, &|| {})
    }

    /// As [`Self::load`], calling `tick` for each object.
    pub fn load_showing(&self, server: &Server, tick: &dyn Fn()) -> Result<Vec<String>, Problem> {
        if self.documents.is_empty() {
            return Ok(Vec::new());
        }
        let mut loading = server.load();
        for Document { head, items } in &self.documents {
            let Some(items) = items else {
                add(server, &mut loading, Document { head: head.clone(), items: None })?;
                tick();
                continue;
            };
            let kind = view::read::<&str>(&head.value, "kind").strip_suffix("List").unwrap_or_default();
            // The items of a plain `List` must say what they are.
            let listed = if kind.is_empty() { ("", "") } else { (view::read(&head.value, "apiVersion"), kind) };
            for item in items {
                if !loading.defer(item.clone(), listed) {
                    add(server, &mut loading, Document { head: head.clone(), items: Some(vec![item.clone()]) })?;
                }
                tick();
            }
        }
        Ok(loading.finish())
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

fn add(server: &Server, loading: &mut Loading, document: Document) -> Result<(), Problem> {
    for object in Manifests::of(vec![document]) {
        let object = object.map_err(confidential)?;
        warn_of_misspelt_fields(server, &object);

        let Node { value, place } = object;
        let kind = view::read::<&str>(&value, "kind").to_owned();
        if let Err(why) = loading.add(value) {
            return Err(confidential(place.problem(format!("this {kind} cannot be loaded: {why}"))));
        }
    }
    Ok(())
}

/// Only in an object that was written by hand. One from a cluster may have the fields of a newer release.
fn warn_of_misspelt_fields(server: &Server, object: &Node) {
    if !view::metadata(&object.value).uid().is_empty() {
        return;
    }
    for field in unknown_fields::in_object(server, &object.value, &object.place) {
        if field.is_misspelt {
            object.place.source().warn(|| field.problem);
        }
    }
}
