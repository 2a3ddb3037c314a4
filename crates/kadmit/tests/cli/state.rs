//! The size of a state never changes how it is read.

use crate::{Folder, HEADER, POD};

const SIZES: [usize; 2] = [1, 1_200];

/// A List of stored ConfigMaps, and then a stored pod with these fields in its container.
fn list(size: usize, container: &str) -> String {
    let stored = |kind: &str, name: &str, rest: &str| {
        format!(
            r#"{{"apiVersion": "v1", "kind": "{kind}", "metadata": {{"name": "{name}", "namespace": "default",
            "uid": "{name}", "resourceVersion": "1"}}{rest}}}"#
        )
    };
    let mut items: Vec<String> = (1..size).map(|number| stored("ConfigMap", &format!("c{number}"), "")).collect();
    items.push(stored("Pod", "old", &format!(r#", "spec": {{"containers": [{{"name": "app", {container}}}]}}"#)));
    format!(r#"{{"apiVersion": "v1", "items": [{}], "kind": "List"}}"#, items.join(","))
}

#[test]
fn a_mistake_is_reported_in_a_list_of_any_length() {
    let deep = format!(r#""other": {}{}"#, "[".repeat(600), "]".repeat(600));
    for (container, status, said) in [
        (r#""resources": {"limits": {"memory": ["1Gi"]}}"#, 2, "this Pod cannot be loaded"),
        (r#""resources": {"limits": {"memory": "1GB"}}"#, 2, "quantities must match"),
        (r#""ports": [{"containerPort": 80.5}]"#, 2, "cannot unmarshal number 80.5"),
        (r#""ports": [{"containerPort": 3000000000}]"#, 2, "cannot unmarshal number 3000000000"),
        (r#""args": "run""#, 2, "cannot unmarshal string"),
        (r#""image": "a", "image": "b""#, 0, "written twice"),
        (&deep, 2, "nested more than"),
    ] {
        for size in SIZES {
            let folder = Folder::with(&[("state.json", &list(size, container)), ("pod.yaml", POD)]);
            folder.run("check -f pod.yaml --state state.json").ends(status, &["state.json:", said]);
        }
    }
}

#[test]
fn an_object_is_the_same_whether_or_not_it_was_decoded_at_once() {
    let steps = "steps:\n  - get: {apiVersion: v1, kind: Pod, metadata: {name: old}}\n  \
        - create: {apiVersion: v1, kind: Service, metadata: {generateName: a-}, spec: {ports: [{port: 80}]}}\n";
    let answers = |port: &str| {
        let state = list(3, &format!(r#""ports": [{{"containerPort": {port}}}]"#));
        let folder =
            Folder::with(&[("state.json", &state), ("a.yaml", &format!("{HEADER}state: state.json\n{steps}"))]);
        folder.run("run a.yaml -o json").ends(0, &[r#""containerPort":80,"#]).out
    };
    // A number with a fraction is not left for later.
    assert_eq!(answers("80"), answers("80.0"));
}
