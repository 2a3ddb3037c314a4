//! Runs files in parallel, and gathers the results in the order of the files.

use super::{
    args::{Args, Shard},
    file::{FileRun, FileRunner},
};
use crate::cli::{console, threads::map_in_parallel};
use kadmit_analysis::coverage::Coverage;
use kadmit_report::{
    run::{Report, Summary, Totals},
    terminal::count,
};
use kadmit_scenario::{
    Scenario, Snapshots,
    read::{self, Problem, Source},
};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// A file, or what kept a folder from being read.
type FoundFile = Result<PathBuf, Problem>;

/// Each scenario's part of the report, and the summary.
pub(super) fn run<R: Report>(runner: &FileRunner<R>) -> (Vec<R::Part>, Summary) {
    let args = runner.args;
    let files = find_files(&args.paths);
    let shard = args.shard.unwrap_or(Shard { number: 1, count: 1 });
    let share: Vec<&FoundFile> = files.iter().skip(shard.number - 1).step_by(shard.count).collect();

    let (parts, mut summary) = gather(args, run_files(runner, &share));

    let nothing_ran = parts.is_empty() && summary.problems.is_empty();
    for problem in untested(args, &files, nothing_ran) {
        console::error(&problem);
        summary.totals.errors += 1;
        summary.problems.push(problem);
    }
    (parts, summary)
}

/// A file that several paths stand for is there once.
fn find_files(paths: &[PathBuf]) -> Vec<FoundFile> {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    for found in paths.iter().flat_map(|path| read::files_in(path)) {
        if let Ok(file) = &found
            && !seen.insert(file.clone())
        {
            continue;
        }
        files.push(found);
    }
    files
}

/// Under `--fail-fast`, all files up to the first that does not pass are run, so that the output is always the same.
fn run_files<R: Report>(runner: &FileRunner<R>, files: &[&FoundFile]) -> Vec<FileRun<R::Part>> {
    let first_failed = AtomicUsize::new(usize::MAX);
    let progress = console::progress(files.len(), "files");
    let mut runs = map_in_parallel(files, |index, file| {
        if index > first_failed.load(Relaxed) {
            return None;
        }
        let run = runner.run(file);
        if runner.args.fail_fast && !run.passed() {
            first_failed.fetch_min(index, Relaxed);
        }
        progress.inc(1);
        Some(run)
    });
    progress.finish_and_clear();

    runs.truncate(first_failed.into_inner().saturating_add(1));
    runs.into_iter().flatten().collect()
}

fn gather<Part>(args: &Args, runs: Vec<FileRun<Part>>) -> (Vec<Part>, Summary) {
    let snapshot_files = runs.iter().filter(|run| run.wrote_snapshot).count();
    let mut parts = Vec::new();
    let mut problems = Vec::new();
    let mut totals = Totals::default();
    let mut coverage = Coverage::default();
    for run in runs {
        console::warnings(&run.warnings);
        if let Some(problem) = run.problem {
            console::error(&problem);
            totals.errors += 1;
            problems.push(problem);
        }
        for scenario in run.scenarios {
            if let Some(problem) = &scenario.problem {
                console::error(problem);
                totals.errors += 1;
            } else if scenario.passed {
                totals.passed += 1;
            } else {
                totals.failed += 1;
            }
            totals.steps += scenario.steps;
            coverage.merge(scenario.coverage);
            parts.push(scenario.part);
        }
    }

    if args.update {
        console::remark(&format!("wrote {}", count(snapshot_files, "snapshot file")));
    }
    let coverage = if args.coverage { Some(coverage) } else { None };
    (parts, Summary { totals, problems, coverage })
}

/// What was asked for and tests nothing: a filter that keeps no scenario, a folder without one, a lone snapshot.
fn untested(args: &Args, found: &[FoundFile], nothing_ran: bool) -> Vec<Problem> {
    let files: Vec<&PathBuf> = found.iter().flatten().collect();
    let mut problems = Vec::new();

    // One shard may well be empty, as long as the suite is not.
    let is_empty = nothing_ran && (args.shard.is_none() || !files.iter().any(|file| has_selected(args, file)));
    if is_empty {
        let hint = args.filter.as_ref().map(|text| format!("--filter keeps only those that contain {text:?}"));
        problems.push(Problem::new("no scenario was found").hints(hint));
    }

    for folder in args.paths.iter().filter(|path| path.is_dir()) {
        let is_one_of_several = args.paths.len() > 1 && !is_empty;
        if is_one_of_several && !files.iter().any(|file| file.starts_with(folder) && Scenario::may_be_in(file)) {
            problems.push(Problem::in_file(&folder.display().to_string(), "no scenario is in this folder"));
        }
        for snapshot in read::snapshots_in(folder).iter().flatten() {
            // A file that is there reports its own snapshot.
            if !snapshot.with_extension("").exists()
                && let Err(problem) = Snapshots::check_lone_file(snapshot)
            {
                problems.push(problem);
            }
        }
    }
    problems
}

fn has_selected(args: &Args, file: &Path) -> bool {
    match Source::open(file).and_then(|source| Scenario::read_all(&source)) {
        Ok(scenarios) => scenarios.iter().any(|scenario| args.selects(scenario)),
        // The shard that has this file reports its mistake.
        Err(_) => true,
    }
}
