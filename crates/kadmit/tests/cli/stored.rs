//! What earlier releases wrote is still read whole.

use crate::{Folder, POD, ROOT};
use std::path::Path;

const VALUE_IN_BASE64: &str = "bm90LWEtcmVhbC1vbmUtMQ==";

fn copy_of(release: &str) -> Folder {
    let folder = Folder::with(&[]);
    for entry in std::fs::read_dir(Path::new(ROOT).join("fixtures/stored").join(release)).unwrap() {
        let entry = entry.unwrap();
        folder.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    folder
}

#[test]
fn scenarios_and_snapshots_pass_unchanged() {
    copy_of("30ac10a").run("run .").ends(0, &["8 scenarios passed"]);
}

#[test]
fn a_state_is_read_whole() {
    let folder = copy_of("30ac10a");
    folder.write("pod.yaml", POD.replace("image:", "resources: {limits: {memory: 1Gi}}, image:"));
    let ran = folder.run("check -f pod.yaml -n shop --state state.json");
    ran.ends(1, &["maximum memory usage per Container is 128Mi"]).lacks(&["warning:"]);
}

#[test]
fn a_value_in_the_clear_is_compared_until_an_update_removes_it() {
    let folder = copy_of("30ac10a");
    let scenario = folder.read("secrets.yaml");
    assert!(folder.read("secrets.yaml.snap").contains(VALUE_IN_BASE64));
    folder.write("secrets.yaml", scenario.replace("not-a-real-one-1", "not-a-real-one-2"));
    folder.run("run secrets.yaml").ends(1, &["in the value of a Secret"]).lacks(&["bm90LWEt"]);

    folder.write("secrets.yaml", scenario);
    folder.run("run . --update").ends(0, &[]);
    for snapshot in ["secrets.yaml.snap", "recorded.yaml.snap"] {
        let text = folder.read(snapshot);
        assert!(!text.contains(VALUE_IN_BASE64) && !text.contains("not-a-real-one"), "{text}");
    }
    folder.run("run .").ends(0, &["8 scenarios passed"]);
}
