//! A trace played back on its input: each change with a name that people can follow, and the author of every field.

mod blame;

pub use blame::{Author, Blame};

use kadmit_admission::{Change, Entry, Stage, Trace};
use kadmit_api::{decode::Step, view::metadata_mut};
use serde_json::Value;

/// What happened to one object. The record of field ownership is left out.
pub struct Story<'a> {
    /// Every entry of the trace, each before its children.
    pub moments: Vec<Moment<'a>>,
    /// The object after the last stage that ran; null for a request that has none.
    pub object: Value,
    /// The authors of its fields.
    pub blame: Blame<'a>,
    /// Why the mutating chain ran a second time, if it did.
    pub second_round: Option<&'a str>,
}

/// One entry of a trace.
pub struct Moment<'a> {
    /// The entry.
    pub entry: &'a Entry,
    /// How many entries enclose it.
    pub depth: usize,
    /// Who answers for its changes.
    pub author: Author<'a>,
    /// Its own changes.
    pub edits: Vec<Edit<'a>>,
}

/// One change.
pub struct Edit<'a> {
    /// Its place, with list items by name: `spec.containers[app].image`.
    pub field: String,
    /// For each step of its path, the name of the list item there, if that has one.
    pub item_names: Vec<Option<String>>,
    /// The change.
    pub change: &'a Change,
    /// The mutators whose values it replaces or removes.
    pub overwrites: Vec<&'a str>,
}

impl<'a> Story<'a> {
    /// Plays a trace back.
    pub fn of(trace: &'a Trace) -> Self {
        Self::watched(trace, &mut |_| {})
    }

    /// Plays a trace back, and shows `watcher` the story at its start and after each moment.
    pub fn watched(trace: &'a Trace, watcher: &mut dyn FnMut(&Self)) -> Self {
        let mut input = trace.input.as_deref().cloned().unwrap_or_default();
        if input.pointer("/metadata/managedFields").is_some() {
            metadata_mut(&mut input).managed_fields().clear();
        }
        let is_patch = trace.entries.iter().any(|entry| entry.stage == Stage::Patch);
        let blame = Blame::new(if is_patch { Author::Stored } else { Author::User });
        let second_round = trace.second_round.as_deref();
        let mut story = Self { object: input, moments: Vec::new(), blame, second_round };
        watcher(&story);
        for entry in trace.entries.iter().filter(|entry| entry.stage != Stage::Ownership || entry.refusal.is_some()) {
            story.play(entry, 0, Author::User, watcher);
        }
        story
    }

    /// Each change by a plugin, webhook or policy, with its author's name.
    pub fn mutations(&self) -> impl Iterator<Item = (&'a str, &Edit<'a>)> {
        let by_mutators = self.moments.iter().filter_map(|moment| Some((moment.author.mutator()?, moment)));
        by_mutators.flat_map(|(name, moment)| moment.edits.iter().map(move |edit| (name, edit)))
    }

    fn play(&mut self, entry: &'a Entry, depth: usize, outer: Author<'a>, watcher: &mut dyn FnMut(&Self)) {
        let author = match entry.stage {
            Stage::Patch => Author::User,
            Stage::Mutating | Stage::Webhook | Stage::Policy => Author::Mutator(&entry.name),
            Stage::Binding | Stage::Rule => outer,
            _ => Author::Server(&entry.name),
        };
        let mut edits = Vec::new();
        for change in entry.changes.iter().filter(|change| !is_ownership(&change.path.0)) {
            let mut edit = Edit::make(&mut self.object, change);
            // Decoding only respells what the sender wrote, as when `0.5` becomes `500m`.
            let is_respelt = entry.stage == Stage::Decoding && change.before.is_some() && change.after.is_some();
            if !is_respelt {
                edit.overwrites = self.blame.record(change, author);
            }
            edits.push(edit);
        }
        self.moments.push(Moment { entry, depth, author, edits });
        watcher(self);
        for child in &entry.children {
            self.play(child, depth + 1, author, watcher);
        }
    }
}

impl<'a> Edit<'a> {
    /// Makes these changes to the object, one after another.
    pub(crate) fn in_turn(object: &mut Value, changes: &'a [Change]) -> Vec<Self> {
        changes.iter().map(|change| Self::make(object, change)).collect()
    }

    fn make(object: &mut Value, change: &'a Change) -> Self {
        let item_names = item_names(object, change);
        change.apply(object);
        Self { field: join_path(&change.path.0, &item_names), item_names, change, overwrites: Vec::new() }
    }
}

fn item_names(object: &Value, change: &Change) -> Vec<Option<String>> {
    let mut names = Vec::new();
    let mut value = object;
    for (index, step) in change.path.0.iter().enumerate() {
        value = match step {
            _ if index + 1 == change.path.0.len() => change.after.as_ref().or(change.before.as_ref()).unwrap_or(value),
            Step::Key(key) => &value[key],
            Step::Index(index) => &value[index],
        };
        names.push(match step {
            Step::Key(_) => None,
            Step::Index(_) => value.get("name").and_then(Value::as_str).map(String::from),
        });
    }
    names
}

fn join_path(path: &[Step], item_names: &[Option<String>]) -> String {
    let mut text = String::new();
    for (step, item_name) in path.iter().zip(item_names) {
        text += &match (step, item_name) {
            (Step::Key(key), _) if key.contains(['.', '[', ' ']) || key.is_empty() => format!("[{key:?}]"),
            (Step::Key(key), _) if text.is_empty() => key.clone(),
            (Step::Key(key), _) => format!(".{key}"),
            (Step::Index(_), Some(name)) => format!("[{name}]"),
            (Step::Index(index), None) => format!("[{index}]"),
        };
    }
    text
}

fn is_ownership(path: &[Step]) -> bool {
    matches!(path, [Step::Key(outer), Step::Key(inner), ..] if outer == "metadata" && inner == "managedFields")
}
