//! `kadmit check --state` on Kubernetes' largest supported cluster: 150,000 pods, 5,000 nodes and 10,000 namespaces.
//!
//! `cargo bench --bench largest_cluster` prints, for JSON and for a YAML `List`, the whole command's time against that
//! of the same parser running through the text in memory and keeping nothing, and its peak memory against the file's
//! size. Each time is the least of several, taken in turns. It also times `kadmit impact` against that loading.
//! With `-- FILE [NAMESPACES]` it only writes a dump.

mod dump;

use serde::de::IgnoredAny;
use std::{
    hint::black_box,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const NAMESPACES: usize = 10_000;

/// An upgrade of five pods, which has to find the old ones among all the others.
const RELEASE: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-1, namespace: team-7}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: app-1}}
  template:
    metadata: {labels: {app.kubernetes.io/name: app-1}}
    spec: {containers: [{name: app, image: 'app:3'}]}
";

/// A policy that is asked about every pod, and that refuses those of one app in one namespace.
const CHANGE: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: retired}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations: [{expression: "request.namespace != 'team-7' || !object.metadata.name.startsWith('app-1-')"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: retired}
spec: {policyName: retired, validationActions: [Deny]}
"#;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with("--")).collect();
    if let Some(file) = arguments.first() {
        let namespaces = arguments.get(1).map_or(NAMESPACES, |count| count.parse().expect("a number of namespaces"));
        return dump::write(Path::new(file), namespaces.max(2)).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("release.yaml"), RELEASE).unwrap();
    std::fs::write(folder.path().join("change.yaml"), CHANGE).unwrap();
    measure(folder.path(), "cluster.json", 5, |text| _ = black_box(serde_json::from_str::<IgnoredAny>(text).unwrap()));
    measure_impact(folder.path(), "cluster.json");
    std::fs::remove_file(folder.path().join("cluster.json")).unwrap();
    measure(folder.path(), "cluster.yaml", 1, |text| {
        for event in granit_parser::Parser::new_from_str(text) {
            black_box(event.unwrap());
        }
    });
}

fn measure(folder: &Path, file: &str, turns: usize, parse: fn(&str)) {
    dump::write(&folder.join(file), NAMESPACES).unwrap();
    let text = std::fs::read_to_string(folder.join(file)).unwrap();
    let mut floor = Duration::MAX;
    let mut time = Duration::MAX;
    let mut peak = None;
    for _ in 0..turns {
        let start = Instant::now();
        parse(&text);
        floor = floor.min(start.elapsed());
        let start = Instant::now();
        peak = peak.max(check(folder, file));
        time = time.min(start.elapsed());
    }
    let memory =
        peak.map_or("unknown".to_owned(), |peak| format!("{:.2} times the file", peak as f64 / text.len() as f64));
    let ratio = time.as_secs_f64() / floor.as_secs_f64();
    println!(
        "{file}, {} MB: time {ratio:.2} times the parser's ({time:.2?} and {floor:.2?}), memory {memory}",
        text.len() / 1_000_000
    );
}

fn measure_impact(folder: &Path, state: &str) {
    let mut loading = Duration::MAX;
    let mut time = Duration::MAX;
    for _ in 0..3 {
        let start = Instant::now();
        check(folder, state);
        loading = loading.min(start.elapsed());

        let mut command = Command::new(env!("CARGO_BIN_EXE_kadmit"));
        command.args(["impact", "-f", "change.yaml", "--state", state, "-o", "json"]).current_dir(folder);
        let start = Instant::now();
        let report: serde_json::Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        time = time.min(start.elapsed());
        assert_eq!(report["affected"].as_array().map(Vec::len), Some(1), "{report}");
    }
    let ratio = time.as_secs_f64() / loading.as_secs_f64();
    println!("impact: {ratio:.2} times the loading ({time:.2?} and {loading:.2?})");
}

/// It returns the peak memory in bytes, where Linux's `/proc` tells it.
fn check(folder: &Path, state: &str) -> Option<u64> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kadmit"));
    command.args(["check", "-f", "release.yaml", "--state", state]).current_dir(folder).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut peak = None;
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(peak_memory(child.id()));
        std::thread::sleep(Duration::from_millis(5));
    }
    let report = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(report.starts_with("ok  1 object admitted, 5 of 5 pods created  (upgrade"), "{report}");
    peak
}

fn peak_memory(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kilobytes: u64 = line.trim_end_matches("kB").trim().parse().ok()?;
    Some(kilobytes << 10)
}
