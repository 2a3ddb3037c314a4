//! `--record`: the file, and the check that it replays.

use super::console;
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

pub(super) struct Record {
    path: PathBuf,
    pub(super) recording: Arc<Recording>,
}

impl Record {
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
        let folder = absolute(path).ok().and_then(|path| Some(path.parent()?.to_owned())).unwrap_or_default();
        let files = states.iter().flat_map(State::files).filter_map(|file| absolute(file).ok());
        let state = files.map(|file| file.strip_prefix(&folder).unwrap_or(&file).to_string_lossy().into_owned());
        let given: Value = scenario.given()?.into_iter().map(|node| node.value).collect();
        let stubs = scenario.stubs.json().clone();
        let keys = [("server", server), ("stubs", stubs), ("state", state.collect()), ("given", given)];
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
            replay.pod_refusals.iter().for_each(|(index, refusal)| self.recording.expect_pod_refusal(*index, refusal));
            save(&self.path, &self.recording.text(), Readers::Owner)?;
            replay = self.replay()?;
        }
        let Replay { steps, failures, .. } = replay;
        console::remark(&format!("recorded {} in {name}", count(steps, "step")));
        if let Some(first) = failures.first() {
            let hint = "a replay has other uids, pod names and values of Secrets, and removes no dependants: \
                edit the steps that rely on those";
            console::warning(
                &first
                    .clone()
                    .hint(format!("the recording replays with {}", count(failures.len(), "failure")))
                    .hint(hint),
            );
        }
        Ok(())
    }

    fn replay(&self) -> Result<Replay, Problem> {
        let mut replay = Replay::default();
        let overrides = Overrides { secrets: console::secrets().clone(), ..Overrides::default() };
        let options = RunOptions { overrides, ..RunOptions::default() };
        for scenario in Scenario::read_all(&Source::open(&self.path)?)? {
            let outcome = scenario.run(&options, &mut |step, _| {
                replay.failures.extend(step.failures.first().map(|failure| failure.problem.clone()));
                replay
                    .pod_refusals
                    .extend(step.rollout.take().and_then(|it| Some((replay.steps, it.reason()?.to_owned()))));
                replay.steps += 1;
            });
            replay.failures.extend(outcome.failures.into_iter().map(|failure| failure.problem));
            replay.failures.extend(outcome.problem);
        }
        Ok(replay)
    }
}

/// What running the recording showed.
#[derive(Default)]
struct Replay {
    steps: usize,
    failures: Vec<Problem>,
    /// Each with its step's index.
    pod_refusals: Vec<(usize, String)>,
}
