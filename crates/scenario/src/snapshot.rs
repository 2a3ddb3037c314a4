//! The answers that a file's scenarios gave when `--update` last ran, kept beside it as `FILE.snap`.

mod comparison;
mod run;

pub use run::SnapshotRun;

use crate::{
    format::{self, API_VERSION, SnapshotKeys},
    overrides::Overrides,
    print,
    read::{self, Node, Problem, Source},
    save::{Readers, save},
    scenario::Scenario,
};
use kadmit_api::view::{self, List, metadata};
use kadmit_secrets::Secrets;
use run::UPDATE_HINT;
use serde_json::Value;
use std::{
    collections::{BTreeMap, VecDeque},
    path::{Path, PathBuf},
};

const HEADER: &str =
    "# Written by `kadmit run --update`. `kadmit run` fails when an answer differs from the one here.\n";

/// A file's snapshots, one for each of its scenarios.
pub struct Snapshots {
    path: PathBuf,
    /// In the order of the scenarios.
    kept: Vec<Option<Value>>,
    /// Those whose scenario is gone.
    orphans: Vec<Node>,
    /// Whether they are to be written again, and not compared.
    updates: bool,
}

impl Snapshots {
    /// The snapshots beside a file: none if there is no such file and none is to be written.
    pub fn beside(file: &Path, scenarios: &[Scenario], updates: bool) -> Result<Option<Self>, Problem> {
        let path = file.with_added_extension("snap");
        let mut by_name = BTreeMap::new();
        if path.exists() {
            by_name = read_by_name(&path)
                .map_err(|problem| problem.hint("correct the file, or delete it and run with --update"))?;
        } else if !updates {
            return Ok(None);
        }

        let mut kept = Vec::new();
        for scenario in scenarios {
            let snapshot = by_name.get_mut(&scenario.name).and_then(VecDeque::pop_front);
            kept.push(snapshot.map(|node| node.value));
        }
        Ok(Some(Self { path, kept, orphans: by_name.into_values().flatten().collect(), updates }))
    }

    /// The problem with a `FILE.snap` that no scenario goes with, unless it is absent or another tool's.
    pub fn check_lone_file(path: &Path) -> Result<(), Problem> {
        let file = path.with_extension("");
        if !Source::open(path).is_ok_and(|source| source.text().contains(API_VERSION)) {
            return Ok(());
        }
        let message = format!("this snapshot tests nothing, since no scenario is at {}", file.display());
        Err(Problem::in_file(&path.display().to_string(), message).hint("rename it as its scenario was, or delete it"))
    }

    /// The problem, if a snapshot's scenario is no longer in the file.
    pub fn check_no_orphan(&self) -> Result<(), Problem> {
        let Some(Node { value, place }) = self.orphans.first() else { return Ok(()) };
        let message = format!("this snapshot tests nothing, since no scenario is called {:?}", metadata(value).name());
        Err(place.problem(message).hint(UPDATE_HINT))
    }

    /// Begins to follow the file's scenario at that index, which must then run with [`SnapshotRun::secrets`].
    pub fn begin(&self, index: usize, scenario: &Scenario, overrides: &Overrides) -> SnapshotRun {
        let steps = self.kept[index].as_ref().map(steps_of).unwrap_or_default();
        for step in steps {
            // An older snapshot has its Secrets in the clear, and a failure would show them.
            overrides.secrets.learn_object(&step["object"]);
        }
        SnapshotRun::new(if self.updates { None } else { Some(steps) }, scenario, overrides)
    }

    /// Writes the file, with these new snapshots in place of the old ones at their indexes. Says whether it changed.
    pub fn update(self, new: impl IntoIterator<Item = (usize, Value)>) -> Result<bool, Problem> {
        let mut all = self.kept;
        for snapshot in all.iter_mut().flatten() {
            hide_kept(snapshot);
        }
        for (index, snapshot) in new {
            all[index] = Some(snapshot);
        }
        let documents: Vec<String> = all.iter().flatten().map(print::yaml).collect();
        let text = HEADER.to_owned() + &documents.join("---\n");
        if documents.is_empty() || std::fs::read(&self.path).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(false);
        }
        save(&self.path, &text, Readers::Usual)?;
        Ok(true)
    }
}

/// Several scenarios of a file may have one name.
fn read_by_name(path: &Path) -> Result<BTreeMap<String, VecDeque<Node>>, Problem> {
    let mut by_name: BTreeMap<String, VecDeque<Node>> = BTreeMap::new();
    for document in read::documents(&Source::open(path)?, "")? {
        format::parse::<SnapshotKeys>(&document.head)?;
        let name = metadata(&document.head.value).name().to_owned();
        by_name.entry(name).or_default().push_back(document.head);
    }
    Ok(by_name)
}

fn steps_of(snapshot: &Value) -> &[Value] {
    view::read::<List<&Value>>(snapshot, "steps").items()
}

/// Hides the Secrets in a snapshot that is not taken anew, as under `--filter`.
fn hide_kept(snapshot: &mut Value) {
    let secrets = Secrets::default();
    for step in steps_of(snapshot) {
        secrets.learn_object(&step["object"]);
    }
    snapshot["steps"] = steps_of(snapshot).iter().map(|step| secrets.hide_value(step)).collect();
}
