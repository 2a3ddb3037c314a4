//! `--record`: the file, and the check that it replays.

use crate::cli::console;
use kadmit_report::terminal::count;
use kadmit_scenario::{
    Overrides, Readers, RunOptions, Scenario, State,
    read::{Problem, Source},
    save, save_new,
};
use kadmit_serve::Recording;
use kadmit_server::Config;
use serde_json::{Value, json};
use std::{
    path::{Path, PathBuf, absolute},
    sync::Arc,
};

pub(super) struct RecordingFile {
    path: PathBuf,
    pub(super) recording: Arc<Recording>,
}

impl RecordingFile {
    /// A recording that starts as the server does.
    pub(super) fn new(path: &Path, scenario: &Scenario, config: &Config, states: &[State]) -> Result<Self, Problem> {
        let mut flags = config.flags.arguments();
        flags.retain(|flag| !flag.starts_with("--admission-control-config-file="));
        let server = json!({
            "version": config.release.to_string(),
            "flags": flags,
            "admissionConfig": config.admission_config,
            "chain": config.constraints,
        });
        let given: Value = scenario.given()?.into_iter().map(|node| node.value).collect();
        let stubs = scenario.stubs.json().clone();
        let state = state_files(states, path).into();
        let keys = [("server", server), ("stubs", stubs), ("state", state), ("given", given)];
        let recording = Recording::new(keys, console::secrets().clone());
        Ok(Self { path: path.to_owned(), recording: Arc::new(recording) })
    }

    /// Makes the file now, so that no one finds out at the end that it cannot be written.
    pub(super) fn reserve(&self) -> Result<(), Problem> {
        save_new(&self.path, &self.recording.text(), Readers::Owner)
    }

    pub(super) fn save(&self, overrides: &Overrides) -> Result<(), Problem> {
        save(&self.path, &self.recording.text(), Readers::Owner)?;
        let name = self.path.display().to_string();
        if overrides.live.is_some() {
            console::remark(&format!("recorded in {name}; run it with the same --webhook, or give it stubs"));
            return Ok(());
        }
        let mut replay = self.replay()?;
        if !replay.pod_refusals.is_empty() {
            for (step, refusal) in &replay.pod_refusals {
                self.recording.expect_pod_refusal(*step, refusal);
            }
            save(&self.path, &self.recording.text(), Readers::Owner)?;
            replay = self.replay()?;
        }
        let Replay { steps, failures, .. } = replay;
        console::remark(&format!("recorded {} in {name}", count(steps, "step")));
        if let Some(first) = failures.first() {
            let hint = "a replay has other uids, pod names and values of Secrets, and removes no dependants: \
                edit the steps that rely on those";
            let summary = format!("the recording replays with {}", count(failures.len(), "failure"));
            console::warning(&first.clone().hint(summary).hint(hint));
        }
        Ok(())
    }

    fn replay(&self) -> Result<Replay, Problem> {
        let mut replay = Replay::default();
        let overrides = Overrides { secrets: console::secrets().clone(), ..Overrides::default() };
        let options = RunOptions { overrides, ..RunOptions::default() };
        for scenario in Scenario::read_all(&Source::open(&self.path)?)? {
            let result = scenario.run(&options, &mut |step, _| {
                if let Some(failure) = step.failures.first() {
                    replay.failures.push(failure.problem.clone());
                }
                if let Some(refusal) = step.rollout.as_ref().and_then(|rollout| rollout.reason()) {
                    replay.pod_refusals.push((replay.steps, refusal.to_owned()));
                }
                replay.steps += 1;
            });
            replay.failures.extend(result.failures.into_iter().map(|failure| failure.problem));
            replay.failures.extend(result.problem);
        }
        Ok(replay)
    }
}

/// The files of the states, relative to the recording if they are under its folder.
fn state_files(states: &[State], recording: &Path) -> Vec<String> {
    let mut folder = absolute(recording).unwrap_or_default();
    folder.pop();
    let mut files = Vec::new();
    for file in states.iter().flat_map(State::files) {
        if let Ok(file) = absolute(file) {
            files.push(file.strip_prefix(&folder).unwrap_or(&file).to_string_lossy().into_owned());
        }
    }
    files
}

/// What running the recording showed.
#[derive(Default)]
struct Replay {
    steps: usize,
    failures: Vec<Problem>,
    /// Each with its step's index.
    pod_refusals: Vec<(usize, String)>,
}
