//! A maintainer must be able to find the evidence for each difference between releases, and the counterpart of each
//! kind and plugin in Kubernetes' source.

use std::path::{Path, PathBuf};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// The changes that the recorder cannot show. The comment of each says why.
const UNRECORDED: [&str; 5] = [
    "EPHEMERAL_CONTAINERS_REVIEWED",
    "NO_NULL_TIMESTAMP",
    "RESOURCE_CLAIMS_REFUSED",
    "ALL_REFERENCES_REFUSED",
    "CERTIFICATE_IS_NAMED",
];

#[test]
fn every_change_between_releases_names_a_recorded_case() {
    let mut changes = 0;
    let mut wrong = Vec::new();
    for (file, text) in sources("crates") {
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        for (index, line) in lines.iter().enumerate() {
            if !line.contains("Change::since(") || line.starts_with("//") {
                continue;
            }
            changes += 1;
            let place = format!("{}:{}", file.display(), index + 1);
            let comment = comment_above(&lines[..index]);
            let is_unrecorded =
                UNRECORDED.iter().any(|name| line.contains(name)) && comment.contains("No case shows it");
            match case_in(&comment) {
                Some(case) if Path::new(&format!("{ROOT}/fixtures/conformance/cases/{case}.json")).exists() => {}
                Some(case) => wrong.push(format!("{place}: there is no recording of {case}")),
                None if is_unrecorded => {}
                None => wrong.push(format!("{place}: the comment does not end with \"Case: `GROUP/NAME`.\"")),
            }
        }
    }
    assert!(changes > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_kind_and_plugin_names_its_counterpart() {
    let mut modules = sources("crates/registry/src/kinds");
    let kinds = modules.len();
    modules.extend(sources("crates/plugins").into_iter().filter(|(_, text)| text.contains("Registration {")));
    assert!(kinds > 0 && modules.len() > kinds);

    modules.retain(|(_, text)| !text.lines().any(|line| line.starts_with("//! Upstream: `")));
    let silent: Vec<&PathBuf> = modules.iter().map(|(file, _)| file).collect();
    assert!(silent.is_empty(), "these do not say `Upstream:` {silent:#?}");
}

/// The Rust files of a folder that are no tests, each with its text.
fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(Path::new(ROOT).join(folder)).into_iter().filter_entry(is_source) {
        let file = entry.unwrap().into_path();
        if file.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&file).unwrap();
            sources.push((file.strip_prefix(ROOT).unwrap().to_owned(), text));
        }
    }
    sources
}

fn is_source(entry: &walkdir::DirEntry) -> bool {
    entry.file_name() != "tests" && entry.file_name() != "target"
}

/// The doc comment with which the lines end, as one line.
fn comment_above(lines: &[&str]) -> String {
    let mut comment: Vec<&str> = lines.iter().rev().map_while(|line| line.strip_prefix("/// ")).collect();
    comment.reverse();
    comment.join(" ")
}

fn case_in(comment: &str) -> Option<&str> {
    let (_, case) = comment.strip_suffix("`.")?.rsplit_once("Case: `")?;
    Some(case)
}
