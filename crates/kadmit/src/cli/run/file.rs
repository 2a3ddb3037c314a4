//! Runs the scenarios of one file, and compares or writes its snapshots.

use super::{args::Args, inert::InertPolicies};
use crate::cli::threads::map_in_parallel;
use kadmit_analysis::coverage::Coverage;
use kadmit_report::run::Report;
use kadmit_scenario::{
    RunOptions, Scenario, SnapshotRun, Snapshots,
    read::{Problem, Source},
};
use serde_json::Value;
use std::path::{Path, PathBuf};

pub(super) struct FileRunner<'a, R> {
    pub(super) args: &'a Args,
    pub(super) options: RunOptions,
    pub(super) report: &'a R,
}

pub(super) struct FileRun<Part> {
    pub(super) scenarios: Vec<ScenarioRun<Part>>,
    pub(super) warnings: Vec<Problem>,
    pub(super) problem: Option<Problem>,
    pub(super) wrote_snapshot: bool,
}

pub(super) struct ScenarioRun<Part> {
    /// Among the file's scenarios.
    index: usize,
    /// Its part of the report.
    pub(super) part: Part,
    pub(super) passed: bool,
    pub(super) steps: usize,
    pub(super) problem: Option<Problem>,
    pub(super) coverage: Coverage,
    warnings: Vec<Problem>,
    new_snapshot: Option<Value>,
}

impl<R: Report> FileRunner<'_, R> {
    pub(super) fn run(&self, file: &Result<PathBuf, Problem>) -> FileRun<R::Part> {
        let mut run = FileRun { scenarios: Vec::new(), warnings: Vec::new(), problem: None, wrote_snapshot: false };
        run.problem = match file {
            Ok(file) => self.run_scenarios(file, &mut run).err(),
            Err(problem) => Some(problem.clone()),
        };
        run
    }

    fn run_scenarios(&self, file: &Path, run: &mut FileRun<R::Part>) -> Result<(), Problem> {
        let source = Source::open(file)?;
        let scenarios = Scenario::read_all(&source)?;
        if scenarios.is_empty() {
            return self.check_may_be_skipped(file, &source);
        }
        let snapshots = match source.path() {
            Some(path) => Snapshots::beside(path, &scenarios, self.args.update)?,
            None if self.args.update => {
                return Err(Problem::new("--update needs files, to write snapshots beside them"));
            }
            None => None,
        };

        let runs = map_in_parallel(&scenarios, |index, scenario| {
            if !self.args.selects(scenario) {
                return None;
            }
            let snapshot = snapshots.as_ref().map(|all| all.begin(index, scenario, &self.options.overrides));
            Some(self.run_scenario(index, scenario, snapshot))
        });
        run.scenarios = runs.into_iter().flatten().collect();
        if self.args.fail_fast
            && let Some(failed) = run.scenarios.iter().position(|scenario| !scenario.passed)
        {
            run.scenarios.truncate(failed + 1);
        }

        run.warnings = source.take_warnings();
        run.warnings.extend(run.scenarios.iter().flat_map(|scenario| scenario.warnings.iter().cloned()));
        run.warnings.sort_by_key(|warning| (warning.file.clone(), warning.line));
        run.warnings.dedup();

        match snapshots {
            Some(snapshots) if self.args.update => run.wrote_snapshot = snapshots.update(run.take_new_snapshots())?,
            Some(snapshots) => snapshots.check_no_orphan()?,
            None => {}
        }
        if self.args.strict && !run.warnings.is_empty() && !run.scenarios.is_empty() {
            return Err(Problem::in_file(source.name(), "--strict allows no warning about a file"));
        }
        Ok(())
    }

    /// A folder may hold manifests beside its scenarios, but a file that the command line names must be one.
    fn check_may_be_skipped(&self, file: &Path, source: &Source) -> Result<(), Problem> {
        if self.args.paths.iter().any(|named| named == file) {
            let hint = "a scenario begins with `apiVersion: kadmit/v1` and `kind: Scenario`; `kadmit init` writes one";
            return Err(Problem::in_file(source.name(), "no scenario is in this file").hint(hint));
        }
        tracing::debug!(file = source.name(), "skipped: it holds no scenario");
        Snapshots::check_lone_file(&file.with_added_extension("snap"))
    }

    fn run_scenario(
        &self,
        index: usize,
        scenario: &Scenario,
        mut snapshot: Option<SnapshotRun>,
    ) -> ScenarioRun<R::Part> {
        let mut options = self.options.clone();
        if let Some(snapshot) = &snapshot {
            options.traced = true;
            options.has_snapshot = true;
            options.overrides.secrets = snapshot.secrets().clone();
        }

        let mut part = R::Part::default();
        let mut coverage = Coverage::default();
        let mut inert = InertPolicies::default();
        let mut result = scenario.run(&options, &mut |step, _| {
            inert.follow(step);
            if let Some(snapshot) = &mut snapshot {
                snapshot.step(step);
            }
            if self.args.coverage
                && let Some(trace) = &step.response.trace
            {
                coverage.count(trace);
            }
            self.report.step(&mut part, step);
        });
        if self.args.coverage
            && let Some(server) = &result.server
        {
            coverage.declare(server);
        }

        let warnings = result.server.as_ref().map(|server| inert.warnings(scenario, server)).unwrap_or_default();

        let new_snapshot = snapshot.and_then(|snapshot| snapshot.finish(scenario, &mut result));
        self.report.scenario(&mut part, scenario, &result);
        let passed = result.passed();
        ScenarioRun {
            index,
            part,
            passed,
            steps: result.steps,
            problem: result.problem,
            coverage,
            warnings,
            new_snapshot,
        }
    }
}

impl<Part> FileRun<Part> {
    pub(super) fn passed(&self) -> bool {
        self.problem.is_none() && self.scenarios.iter().all(|scenario| scenario.passed)
    }

    /// Each with its scenario's index.
    fn take_new_snapshots(&mut self) -> Vec<(usize, Value)> {
        let mut snapshots = Vec::new();
        for scenario in &mut self.scenarios {
            if let Some(snapshot) = scenario.new_snapshot.take() {
                snapshots.push((scenario.index, snapshot));
            }
        }
        snapshots
    }
}
