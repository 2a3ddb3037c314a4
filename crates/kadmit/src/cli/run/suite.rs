//! Runs files and their scenarios in parallel, and gathers the results in the order of the files.

use super::Args;
use crate::cli::console;
use kadmit_analysis::coverage::Coverage;
use kadmit_report::run::{Report, Summary, Totals};
use kadmit_scenario::{
    Recording, RunOptions, Scenario, Snapshots,
    read::{self, Problem, Source},
};
use rayon::prelude::*;
use serde_json::Value;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

pub(super) struct Suite<'a, R> {
    args: &'a Args,
    options: RunOptions,
    report: &'a R,
    /// The first file that did not pass, under `--fail-fast`. Those before it all run, so that the output is stable.
    first_failed: AtomicUsize,
}

struct FileRun<Part> {
    scenarios: Vec<ScenarioRun<Part>>,
    warnings: Vec<Problem>,
    problem: Option<Problem>,
    updated: bool,
}

struct ScenarioRun<Part> {
    index: usize,
    part: Part,
    passed: bool,
    steps: usize,
    problem: Option<Problem>,
    coverage: Coverage,
    snapshot: Option<Value>,
}

impl<'a, R: Report> Suite<'a, R> {
    pub(super) fn new(args: &'a Args, options: RunOptions, report: &'a R) -> Self {
        Self { args, options, report, first_failed: AtomicUsize::new(usize::MAX) }
    }

    pub(super) fn run(&self) -> (Vec<R::Part>, Summary) {
        let files = self.args.paths.iter().flat_map(|path| read::files_in(path));
        let mut seen = HashSet::new();
        let files: Vec<_> = files.filter(|file| file.as_ref().map_or(true, |file| seen.insert(file.clone()))).collect();
        let (own, all) = self.args.shard.unwrap_or((1, 1));
        let share: Vec<&Result<PathBuf, Problem>> = files.iter().skip(own - 1).step_by(all).collect();
        let progress = console::progress(share.len(), "files");
        let runs = each(&share, |index, file| {
            let run = (index <= self.first_failed.load(Relaxed)).then(|| self.run_file(file));
            if self.args.fail_fast && run.as_ref().is_some_and(|run| !run.passed()) {
                self.first_failed.fetch_min(index, Relaxed);
            }
            progress.inc(1);
            run
        });
        progress.finish_and_clear();
        let last = self.first_failed.load(Relaxed);
        let (parts, mut summary) = self.gather(runs.into_iter().take(last.saturating_add(1)).flatten());
        let is_all_well = summary.problems.is_empty();
        for problem in self.untested(&files, parts.is_empty() && is_all_well) {
            console::error(&problem);
            summary.totals.errors += 1;
            summary.problems.push(problem);
        }
        (parts, summary)
    }

    /// What was asked for and tests nothing: a filter that keeps no scenario, a folder without one, a lone snapshot.
    fn untested(&self, files: &[Result<PathBuf, Problem>], nothing_ran: bool) -> Vec<Problem> {
        let mut problems = Vec::new();
        // One share may well be empty, as long as the suite is not.
        let is_empty =
            nothing_ran && !(self.args.shard.is_some() && files.iter().flatten().any(|file| self.has_wanted(file)));
        if is_empty {
            let filtered =
                self.args.filter.as_ref().map(|text| format!("--filter keeps only those that contain {text:?}"));
            problems.push(Problem::new("no scenario was found").hints(filtered));
        }
        for folder in self.args.paths.iter().filter(|path| path.is_dir()) {
            let is_one_of_several = self.args.paths.len() > 1 && !is_empty;
            let mut own = files.iter().flatten().filter(|file| file.starts_with(folder));
            if is_one_of_several && !own.any(|file| Scenario::may_be_in(file)) {
                problems.push(Problem::in_file(&folder.display().to_string(), "no scenario is in this folder"));
            }
            // A file that is there reports its own snapshot.
            for snapshot in read::snapshots_in(folder).iter().flatten() {
                if !snapshot.with_extension("").exists() {
                    problems.extend(Snapshots::check_lone_file(snapshot).err());
                }
            }
        }
        problems
    }

    fn has_wanted(&self, file: &Path) -> bool {
        let scenarios = Source::open(file).and_then(|source| Scenario::read_all(&source));
        // The share that has a file with a mistake reports it.
        scenarios.map_or(true, |scenarios| scenarios.iter().any(|scenario| self.is_wanted(scenario)))
    }

    fn is_wanted(&self, scenario: &Scenario) -> bool {
        let file = scenario.place.source().name();
        self.args.filter.as_ref().is_none_or(|text| scenario.name.contains(text) || file.contains(text))
    }

    fn gather(&self, runs: impl Iterator<Item = FileRun<R::Part>>) -> (Vec<R::Part>, Summary) {
        let mut parts = Vec::new();
        let mut problems = Vec::new();
        let mut totals = Totals::default();
        let mut coverage = Coverage::default();
        let mut updated = 0;
        for run in runs {
            run.warnings.iter().for_each(console::warning);
            run.problem.iter().chain(run.scenarios.iter().flat_map(|it| &it.problem)).for_each(console::error);
            problems.extend(run.problem);
            updated += usize::from(run.updated);
            for scenario in run.scenarios {
                match (scenario.problem, scenario.passed) {
                    (Some(_), _) => totals.errors += 1,
                    (None, true) => totals.passed += 1,
                    (None, false) => totals.failed += 1,
                }
                totals.steps += scenario.steps;
                coverage.merge(scenario.coverage);
                parts.push(scenario.part);
            }
        }
        if self.args.update {
            console::remark(&format!("wrote {}", kadmit_report::terminal::count(updated, "snapshot file")));
        }
        totals.errors += problems.len();
        (parts, Summary { totals, problems, coverage: self.args.coverage.then_some(coverage) })
    }

    fn run_file(&self, file: &Result<PathBuf, Problem>) -> FileRun<R::Part> {
        let mut run = FileRun { scenarios: Vec::new(), warnings: Vec::new(), problem: None, updated: false };
        run.problem = file.clone().and_then(|file| self.run_scenarios(&file, &mut run)).err();
        run
    }

    fn run_scenarios(&self, file: &Path, run: &mut FileRun<R::Part>) -> Result<(), Problem> {
        let source = Source::open(file)?;
        let scenarios = Scenario::read_all(&source)?;
        if scenarios.is_empty() && !self.args.paths.iter().any(|named| named == file) {
            tracing::debug!(file = source.name(), "skipped: it holds no scenario");
            return Snapshots::check_lone_file(&file.with_added_extension("snap"));
        } else if scenarios.is_empty() {
            let hint = "a scenario begins with `apiVersion: kadmit/v1` and `kind: Scenario`; `kadmit init` writes one";
            return Err(Problem::in_file(source.name(), "no scenario is in this file").hint(hint));
        }
        let snapshots = match source.path() {
            Some(path) => Snapshots::beside(path, &scenarios, self.args.update)?,
            None if self.args.update => {
                return Err(Problem::new("--update needs files, to write snapshots beside them"));
            }
            None => None,
        };
        let runs = each(&scenarios, |index, scenario| {
            if !self.is_wanted(scenario) {
                return None;
            }
            let overrides = &self.options.overrides;
            let recording = snapshots.as_ref().map(|all| all.record(index, scenario, overrides, self.args.update));
            Some(self.run_scenario(index, scenario, recording))
        });
        run.scenarios = runs.into_iter().flatten().collect();
        if let Some(failed) = run.scenarios.iter().position(|it| self.args.fail_fast && !it.passed) {
            run.scenarios.truncate(failed + 1);
        }
        run.warnings = source.take_warnings();
        run.warnings.sort_by_key(|warning| (warning.file.clone(), warning.line));
        run.warnings.dedup();
        match snapshots {
            Some(snapshots) if self.args.update => {
                let taken = run.scenarios.iter_mut().filter_map(|it| Some((it.index, it.snapshot.take()?)));
                run.updated = snapshots.update(taken)?;
            }
            Some(snapshots) => snapshots.check_no_orphan()?,
            None => {}
        }
        if self.args.strict && !run.warnings.is_empty() && !run.scenarios.is_empty() {
            return Err(Problem::in_file(source.name(), "--strict allows no warning about a file"));
        }
        Ok(())
    }

    fn run_scenario(
        &self,
        index: usize,
        scenario: &Scenario,
        mut recording: Option<Recording>,
    ) -> ScenarioRun<R::Part> {
        let mut part = R::Part::default();
        let mut coverage = Coverage::default();
        let mut options = self.options.clone();
        if let Some(recording) = &recording {
            options.traced = true;
            options.has_snapshot = true;
            options.overrides.secrets = recording.secrets().clone();
        }
        let mut outcome = scenario.run(&options, &mut |step, _| {
            recording.iter_mut().for_each(|recording| recording.step(step));
            step.response.trace.iter().filter(|_| self.args.coverage).for_each(|trace| coverage.count(trace));
            self.report.step(&mut part, step);
        });
        outcome.server.iter().filter(|_| self.args.coverage).for_each(|server| coverage.declare(server));
        let snapshot = recording.and_then(|recording| recording.finish(scenario, &mut outcome));
        self.report.scenario(&mut part, scenario, &outcome);
        ScenarioRun {
            index,
            part,
            passed: outcome.passed(),
            steps: outcome.steps,
            problem: outcome.problem,
            coverage,
            snapshot,
        }
    }
}

impl<Part> FileRun<Part> {
    fn passed(&self) -> bool {
        self.problem.is_none() && self.scenarios.iter().all(|scenario| scenario.passed)
    }
}

/// Maps in parallel, but starts no thread for a single item.
fn each<T: Sync, U: Send>(items: &[T], map: impl Fn(usize, &T) -> U + Sync) -> Vec<U> {
    if let [only] = items {
        return vec![map(0, only)];
    }
    items
        .par_iter()
        .enumerate()
        .with_max_len(1)
        .map(|(index, item)| kadmit_server::with_stack(|| map(index, item)))
        .collect()
}
