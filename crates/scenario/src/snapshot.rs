//! The answers that a file's scenarios gave when `--update` last ran, kept beside it as `FILE.snap`.

mod comparison;

use crate::{
    Failure, Outcome, Overrides, Readers, Scenario, StepResult,
    format::{self, API_VERSION},
    print,
    read::{self, Node, Problem, Source},
    save, stable,
};
use kadmit_api::view::metadata_mut;
use kadmit_secrets::Secrets;
use kadmit_workloads::is_workload;
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    path::{Path, PathBuf},
};

const HEADER: &str =
    "# Written by `kadmit run --update`. `kadmit run` fails when an answer differs from the one here.\n";
const HINT: &str = "if the change is meant, run again with --update";

/// A file's snapshots, one for each of its scenarios.
pub struct Snapshots {
    path: PathBuf,
    kept: Vec<Option<Value>>,
    /// Those whose scenario is gone.
    orphans: Vec<Node>,
}

/// The answers of one scenario as it runs, and those that they should equal.
pub struct Recording {
    /// By step name; none while updating.
    wanted: Option<HashMap<String, VecDeque<Value>>>,
    steps: Vec<Value>,
    /// Of this scenario alone, so that its snapshot does not depend on which others run.
    secrets: Secrets,
    is_self_contained: bool,
    /// Whether a step so far had `simulateWorkloads`.
    has_simulated: bool,
}

impl Snapshots {
    /// The snapshots beside a file: none if there is no such file and none is to be written.
    pub fn beside(file: &Path, scenarios: &[Scenario], updates: bool) -> Result<Option<Self>, Problem> {
        let path = file.with_added_extension("snap");
        let mut named: BTreeMap<String, VecDeque<Node>> = BTreeMap::new();
        if path.exists() {
            let unreadable = |problem: Problem| problem.hint("mend the file, or delete it and run with --update");
            for document in Source::open(&path).and_then(|it| read::documents(&it, "")).map_err(unreadable)? {
                format::SNAPSHOT.check(&document.head).map_err(unreadable)?;
                named.entry(name_of(&document.head.value).to_owned()).or_default().push_back(document.head);
            }
        } else if !updates {
            return Ok(None);
        }
        let kept = scenarios.iter().map(|scenario| Some(named.get_mut(&scenario.name)?.pop_front()?.value)).collect();
        Ok(Some(Self { path, kept, orphans: named.into_values().flatten().collect() }))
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
        let message = format!("this snapshot tests nothing, since no scenario is called {:?}", name_of(value));
        Err(place.problem(message).hint(HINT))
    }

    /// Begins the recording of the file's scenario at that index. The scenario must run with [`Recording::secrets`].
    pub fn record(&self, index: usize, scenario: &Scenario, overrides: &Overrides, updates: bool) -> Recording {
        let mut wanted: HashMap<String, VecDeque<Value>> = HashMap::new();
        for step in self.kept[index].iter().flat_map(steps_of) {
            // An older snapshot has its Secrets in the clear, and a failure would show them.
            overrides.secrets.learn_object(&step["object"]);
            wanted.entry(step["name"].as_str().unwrap_or_default().to_owned()).or_default().push_back(step.clone());
        }
        Recording {
            wanted: if updates { None } else { Some(wanted) },
            steps: Vec::new(),
            secrets: overrides.secrets.scope(),
            is_self_contained: scenario.is_self_contained(overrides),
            has_simulated: false,
        }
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
        save(&self.path, &text, Readers::Usual).map(|()| true)
    }
}

fn name_of(snapshot: &Value) -> &str {
    snapshot["metadata"]["name"].as_str().unwrap_or_default()
}

fn steps_of(snapshot: &Value) -> &[Value] {
    snapshot["steps"].as_array().map_or(&[], Vec::as_slice)
}

/// Hides the Secrets in a snapshot that is not taken anew, as under `--filter`.
fn hide_kept(snapshot: &mut Value) {
    let secrets = Secrets::default();
    for step in steps_of(snapshot) {
        secrets.learn_object(&step["object"]);
    }
    snapshot["steps"] = steps_of(snapshot).iter().map(|step| secrets.hide_value(step)).collect();
}

impl Recording {
    /// What the scenario's server must tell of its Secrets.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Adds a step, whose response has a trace, and fails it if it differs from its snapshot.
    pub fn step(&mut self, step: &mut StepResult) {
        let mut actual = answer(step);
        self.has_simulated |= step.rollout.is_some();
        let is_simulated = self.has_simulated && is_workload(&step.target.api_version, &step.target.kind);
        if is_simulated {
            remove_controllers_writes(&mut actual);
        }
        let Some(wanted) = &mut self.wanted else { return self.steps.push(actual) };
        let Some(mut wanted) = wanted.get_mut(&step.name).and_then(VecDeque::pop_front) else {
            return step.failures.push(self.failure(step, "this step has no snapshot", None, &actual));
        };
        if is_simulated {
            remove_controllers_writes(&mut wanted);
        }
        let digest = wanted.as_object_mut().and_then(|keys| keys.remove("digest"));
        let is_alike = comparison::matches(&wanted, &actual) || wanted == self.secrets.hide_value(&actual);
        if !is_alike || digest.is_some_and(|digest| digest != comparison::digest(&actual)) {
            step.failures.push(self.failure(step, "the answer differs from its snapshot", Some(&wanted), &actual));
        }
    }

    fn failure(&self, step: &StepResult, message: &str, wanted: Option<&Value>, actual: &Value) -> Failure {
        let wanted = wanted.map(|wanted| print::yaml(&self.secrets.hide_value(wanted))).unwrap_or_default();
        let actual = print::yaml(&self.secrets.hide_value(actual));
        if wanted == actual {
            return Failure::of(step.place.problem(format!("{message} in the value of a Secret")).hint(HINT));
        }
        Failure { problem: step.place.problem(message).hint(HINT), wanted, actual, is_long: true }
    }

    /// A step as it is written. A digest pins what is hidden, but only where it gives away nothing that the scenario's
    /// own file does not: a weak password can be guessed from its digest.
    fn hidden(&self, answer: &Value) -> Value {
        let mut hidden = self.secrets.hide_value(answer);
        if self.is_self_contained && hidden != *answer {
            hidden["digest"] = comparison::digest(answer).into();
        }
        hidden
    }

    /// Fails a scenario that has lost a step. While updating, gives the new snapshot of one that ran to its end.
    pub fn finish(self, scenario: &Scenario, outcome: &mut Outcome) -> Option<Value> {
        if outcome.problem.is_some() {
            return None;
        }
        let Some(wanted) = self.wanted else {
            let steps: Vec<Value> = self.steps.iter().map(|answer| self.hidden(answer)).collect();
            let metadata = json!({"name": scenario.name});
            return Some(json!({"apiVersion": API_VERSION, "kind": "Snapshot", "metadata": metadata, "steps": steps}));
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

/// What a simulated controller has written to its workload is the simulation's, and not what a snapshot is to pin.
fn remove_controllers_writes(answer: &mut Value) {
    let Some(object) = answer.get_mut("object").filter(|object| object.is_object()) else { return };
    metadata_mut(object).annotations().remove("deployment.kubernetes.io/revision");
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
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
