//! The answers that a file's scenarios gave when `--update` last ran, kept beside it as `FILE.snap`.

use crate::{
    Failure, Outcome, Scenario, StepResult,
    format::{self, API_VERSION},
    print,
    read::{self, Node, Problem, Source},
    save, stable,
};
use serde_json::{Value, json};
use std::{
    collections::{HashMap, VecDeque},
    path::{Path, PathBuf},
};

const HEADER: &str =
    "# Written by `kadmit run --update`. `kadmit run` fails when an answer differs from the one here.\n";
const HINT: &str = "if the change is meant, run again with --update";

/// A file's snapshots, one for each of its scenarios.
pub struct Snapshots {
    path: PathBuf,
    kept: Vec<Option<Value>>,
}

/// The answers of one scenario as it runs, and those that they should equal.
pub struct Recording {
    /// By step name; none while updating.
    wanted: Option<HashMap<String, VecDeque<Value>>>,
    steps: Vec<Value>,
}

impl Snapshots {
    /// The snapshots beside a file: none if there is no such file and none is to be written.
    pub fn beside(file: &Path, scenarios: &[Scenario], updates: bool) -> Result<Option<Self>, Problem> {
        let path = file.with_added_extension("snap");
        let mut named: HashMap<String, VecDeque<Value>> = HashMap::new();
        if path.exists() {
            let unreadable = |problem: Problem| problem.hint("mend the file, or delete it and run with --update");
            for document in Source::open(&path).and_then(|it| read::documents(&it, "")).map_err(unreadable)? {
                format::SNAPSHOT.check(&document.head).map_err(unreadable)?;
                let Node { value, .. } = document.head;
                named
                    .entry(value["metadata"]["name"].as_str().unwrap_or_default().to_owned())
                    .or_default()
                    .push_back(value);
            }
        } else if !updates {
            return Ok(None);
        }
        let kept = scenarios.iter().map(|scenario| named.get_mut(&scenario.name)?.pop_front()).collect();
        Ok(Some(Self { path, kept }))
    }

    /// Begins the recording of the file's scenario at that index.
    pub fn record(&self, index: usize, updates: bool) -> Recording {
        let mut wanted: HashMap<String, VecDeque<Value>> = HashMap::new();
        for step in self.kept[index].iter().filter_map(|kept| kept["steps"].as_array()).flatten() {
            wanted.entry(step["name"].as_str().unwrap_or_default().to_owned()).or_default().push_back(step.clone());
        }
        Recording { wanted: (!updates).then_some(wanted), steps: Vec::new() }
    }

    /// Writes the file, with these new snapshots in place of the old ones at their indexes. Says whether it changed.
    pub fn update(self, new: impl IntoIterator<Item = (usize, Value)>) -> Result<bool, Problem> {
        let mut all = self.kept;
        new.into_iter().for_each(|(index, snapshot)| all[index] = Some(snapshot));
        let documents: Vec<String> = all.iter().flatten().map(print::yaml).collect();
        let text = HEADER.to_owned() + &documents.join("---\n");
        if documents.is_empty() || std::fs::read(&self.path).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(false);
        }
        save(&self.path, &text).map(|()| true)
    }
}

impl Recording {
    /// Adds a step, whose response has a trace, and fails it if it differs from its snapshot.
    pub fn step(&mut self, step: &mut StepResult) {
        let actual = answer(step);
        let Some(wanted) = &mut self.wanted else { return self.steps.push(actual) };
        let wanted = wanted.get_mut(&step.name).and_then(VecDeque::pop_front);
        if wanted.as_ref() != Some(&actual) {
            let message =
                if wanted.is_some() { "the answer differs from its snapshot" } else { "this step has no snapshot" };
            step.failures.push(Failure {
                problem: step.place.problem(message).hint(HINT),
                wanted: wanted.as_ref().map(print::yaml).unwrap_or_default(),
                actual: print::yaml(&actual),
                is_long: true,
            });
        }
    }

    /// Fails a scenario that has lost a step. While updating, gives the new snapshot of one that ran to its end.
    pub fn finish(self, scenario: &Scenario, outcome: &mut Outcome) -> Option<Value> {
        if outcome.problem.is_some() {
            return None;
        }
        let Some(wanted) = self.wanted else {
            let metadata = json!({"name": scenario.name});
            return Some(
                json!({"apiVersion": API_VERSION, "kind": "Snapshot", "metadata": metadata, "steps": self.steps}),
            );
        };
        let mut lost: Vec<String> =
            wanted.into_iter().filter(|(_, left)| !left.is_empty()).map(|(name, _)| name).collect();
        lost.sort();
        if !lost.is_empty() {
            let problem = scenario.place.problem("the snapshot has steps that did not run").hint(HINT);
            outcome.failures.push(Failure {
                problem,
                wanted: lost.join("\n"),
                actual: "no such step".to_owned(),
                is_long: false,
            });
        }
        None
    }
}

fn answer(StepResult { name, target, response, rollout, .. }: &StepResult) -> Value {
    let mut answer = json!({"name": name, "code": response.code});
    let mutated_by = response.trace.as_ref().map(|trace| trace.mutated_by()).unwrap_or_default();
    let warnings: Vec<String> = response.warnings.iter().map(|warning| stable::text(warning, target)).collect();
    for (key, list) in
        [("deniedBy", json!(response.denied_by())), ("mutatedBy", json!(mutated_by)), ("warnings", json!(warnings))]
    {
        if list != json!([]) {
            answer[key] = list;
        }
    }
    if let Some(rollout) = rollout {
        answer["pods"] = rollout.created.into();
    }
    if response.is_allowed() {
        answer["object"] = stable::object(&response.body, target);
    } else {
        answer["message"] = stable::text(response.message(), target).into();
    }
    answer
}
