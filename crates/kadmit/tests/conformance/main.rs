//! A test for each recorded case, which must be answered exactly as the real server answered it, and one for each
//! scenario that has expectations of its own.

mod normalize;

use kadmit_scenario::read::{self, Source};
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    process::{Command, Output},
};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn main() {
    std::env::set_current_dir(ROOT).unwrap();
    let mut trials = Vec::new();
    for case in yaml_in("fixtures/conformance/cases") {
        trials.push(Trial::test(case.display().to_string(), move || compare(&case, &case.with_extension("json"))));
    }
    for scenario in [yaml_in("scenarios"), yaml_in("fixtures/scenarios")].concat() {
        let recording = Path::new("fixtures/conformance").join(&scenario).with_extension("json");
        trials.push(Trial::test(scenario.display().to_string(), move || {
            let output = run(&scenario, "text");
            if !output.status.success() {
                return Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into());
            }
            if recording.exists() { compare(&scenario, &recording) } else { Ok(()) }
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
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
    let wanted: Value = serde_json::from_slice(&std::fs::read(recording)?)?;
    let output = run(case, "json");
    let report: Value = serde_json::from_slice(&output.stdout)?;
    let actual = &report["scenarios"][0];
    if let Some(refusal) = wanted["startupError"].as_str() {
        let own = normalize::text(actual["startupError"].as_str().unwrap_or_default(), &[]);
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
