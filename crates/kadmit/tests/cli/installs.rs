//! `check` against what real installers achieved: the recordings in `fixtures/conformance/installs`.

use crate::{Folder, ROOT};
use serde_json::{Value, json};
use std::{fs, path::Path};

#[test]
fn check_predicts_every_recorded_install() {
    let mut recordings = 0;
    let mut misses = Vec::new();
    for entry in fs::read_dir(format!("{ROOT}/fixtures/conformance/installs")).unwrap() {
        let case = entry.unwrap().path();
        if case.extension().is_none_or(|extension| extension != "yaml") {
            continue;
        }
        let text = fs::read_to_string(&case).unwrap();
        let installers = text.lines().find_map(|line| line.strip_prefix("installers: [")).unwrap();
        for installer in installers.trim_end_matches(']').split(", ") {
            recordings += 1;
            misses.extend(miss(&case.with_extension(format!("{installer}.json"))));
        }
    }
    assert!(recordings > 0 && misses.is_empty(), "{}", misses.join("\n"));
}

fn miss(path: &Path) -> Option<String> {
    let text = fs::read_to_string(path).unwrap_or_else(|_| panic!("{} is not recorded", path.display()));
    let recording: Value = serde_json::from_str(&text).unwrap();
    let state = json!({"apiVersion": "v1", "kind": "List", "items": recording["state"]}).to_string();
    let folder = Folder::with(&[("release.yaml", recording["manifest"].as_str().unwrap()), ("state.json", &state)]);
    let options: Vec<&str> = recording["options"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    let ran = folder.run(&format!("check -f release.yaml --state state.json {}", options.join(" ")));

    let refusal = recording["refusal"].as_str().unwrap();
    let verdict = if refusal.is_empty() { "ok " } else { "FAIL " };
    if ran.out.starts_with(verdict) && ran.out.contains(recording["contains"].as_str().unwrap()) {
        return None;
    }
    Some(format!("{}\nthe installer: {refusal}\nkadmit: {}{}", path.display(), ran.out, ran.err))
}
