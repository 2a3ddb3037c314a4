//! A test for each recorded case, which must be answered exactly as the real server answered it, and one for each
//! scenario that has expectations of its own.

use kadmit_normalize as normalize;
use kadmit_scenario::read::{self, Source};
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    process::{Command, Output},
};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The scenarios that no real server can answer. Any other fails without its recording.
const UNRECORDABLE: [&str; 3] = [
    // It reorders the chain.
    "scenarios/lessons/13-what-if.yaml",
    // It takes its objects from files, which the recorder does not read.
    "scenarios/plugins/pod-security.yaml",
    // It needs the workload controllers.
    "scenarios/workloads.yaml",
];

fn main() {
    std::env::set_current_dir(ROOT).unwrap();
    let mut trials = Vec::new();
    for case in yaml_in("fixtures/conformance/cases") {
        trials.push(Trial::test(case.display().to_string(), move || compare(&case, &case.with_extension("json"))));
    }
    for scenario in yaml_in("scenarios") {
        trials.push(Trial::test(scenario.display().to_string(), move || passes_and_is_as_recorded(&scenario)));
    }
    for scenario in yaml_in("fixtures/scenarios") {
        trials.push(Trial::test(scenario.display().to_string(), move || passes(&scenario)));
    }
    trials.push(Trial::test("every recording has its scenario", no_recording_is_alone));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn passes_and_is_as_recorded(scenario: &Path) -> Result<(), Failed> {
    passes(scenario)?;
    let recording = Path::new("fixtures/conformance").join(scenario).with_extension("json");
    if !UNRECORDABLE.iter().any(|name| scenario == Path::new(name)) {
        return compare(scenario, &recording);
    }
    if recording.exists() {
        return Err("it has a recording now, and must leave UNRECORDABLE".into());
    }
    Ok(())
}

fn passes(scenario: &Path) -> Result<(), Failed> {
    let output = run(scenario, "text");
    if output.status.success() {
        return Ok(());
    }
    Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

fn no_recording_is_alone() -> Result<(), Failed> {
    for (recordings, scenarios) in
        [("fixtures/conformance/cases", "fixtures/conformance/cases"), ("fixtures/conformance/scenarios", "scenarios")]
    {
        for file in read::files_in(Path::new(recordings)) {
            let scenario = Path::new(scenarios).join(file?.strip_prefix(recordings)?).with_extension("yaml");
            if !scenario.exists() {
                return Err(format!("{} is gone, but its recording is not", scenario.display()).into());
            }
        }
    }
    Ok(())
}

fn yaml_in(folder: &str) -> Vec<PathBuf> {
    assert!(Path::new(folder).is_dir(), "{folder} is missing");
    let files = read::files_in(Path::new(folder)).into_iter().map(Result::unwrap);
    files.filter(|file| file.extension().is_some_and(|extension| extension == "yaml")).collect()
}

fn run(file: &Path, format: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_kadmit")).args(["run", "--output", format]).arg(file).output().unwrap()
}

fn compare(case: &Path, recording: &Path) -> Result<(), Failed> {
    let recorded = std::fs::read(recording).map_err(|error| format!("{}: {error}", recording.display()))?;
    let wanted: Value = serde_json::from_slice(&recorded)?;
    let output = run(case, "json");
    let report: Value = serde_json::from_slice(&output.stdout)?;
    let actual = &report["scenarios"][0];
    if let Some(refusal) = wanted["startupError"].as_str() {
        let own = normalize::text(actual["startupError"].as_str().unwrap_or_default());
        return if own.contains(refusal) {
            Ok(())
        } else {
            Err(format!("wanted the refusal {refusal:?}, got {own:?}").into())
        };
    }
    let written = read::documents(&Source::open(case)?, "")?.remove(0).head.value;
    let steps = actual["steps"].as_array().into_iter().flatten().enumerate();
    let steps: Value = steps.map(|(index, step)| normalize::step(step, &written["steps"][index])).collect();
    let mut found = Vec::new();
    for (key, actual) in [("chain", &actual["chain"]), ("steps", &steps)] {
        for change in kadmit_admission::diff(&wanted[key], actual) {
            let [wanted, actual] =
                [change.before, change.after].map(|it| it.map_or("<absent>".to_owned(), |it| it.to_string()));
            found.push(format!("{key}{}: wanted {wanted:.400}, got {actual:.400}", change.path));
        }
    }
    if found.is_empty() {
        Ok(())
    } else {
        Err(format!("{}\n{}", found.join("\n"), String::from_utf8_lossy(&output.stderr)).into())
    }
}
