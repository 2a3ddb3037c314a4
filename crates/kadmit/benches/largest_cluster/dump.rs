//! Writes a cluster's dump as `kubectl get` prints it.

use kadmit_scenario::{
    print,
    read::{Source, objects},
};
use serde::Serialize;
use serde_json::{Serializer, Value, json, ser::PrettyFormatter};
use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

const APPS_IN_A_NAMESPACE: usize = 3;
const PODS_IN_AN_APP: usize = 5;

/// A dump with that many namespaces, half as many nodes and 15 times as many pods. The extension chooses the format.
pub fn write(path: &Path, namespaces: usize) -> io::Result<()> {
    let is_json = path.extension().is_some_and(|it| it == "json");
    let (head, between, tail) = if is_json {
        ("{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n", ",\n", "\n    ],\n    \"kind\": \"List\"\n}\n")
    } else {
        ("apiVersion: v1\nitems:\n", "\n", "\nkind: List\n")
    };
    let mut out = BufWriter::new(File::create(path)?);
    let mut serial = 0;
    for object in templates() {
        let (count, in_a_namespace, in_an_app) = match object["kind"].as_str() {
            Some("Node") => (namespaces / 2, 1, 1),
            Some("Pod") => (namespaces, APPS_IN_A_NAMESPACE * PODS_IN_AN_APP, PODS_IN_AN_APP),
            Some("Deployment" | "ReplicaSet") => (namespaces, APPS_IN_A_NAMESPACE, 1),
            _ => (namespaces, 1, 1),
        };
        let text = if is_json { json_item(&object) } else { yaml_item(&object) };
        for index in 0..count * in_a_namespace {
            let words = [
                ("@TEAM@", (index / in_a_namespace).to_string()),
                ("@APP@", (index % in_a_namespace / in_an_app).to_string()),
                ("@POD@", (index % in_an_app).to_string()),
                ("@NODE@", (index % (namespaces / 2)).to_string()),
                ("@ADDRESS@", format!("{}.{}", 1 + index / 250, 1 + index % 250)),
                ("@UID@", format!("{serial:07x}-5b1e-4c7a-9d3f-2a6e8c0b4d71")),
            ];
            let mut item = text.clone();
            for (word, value) in words {
                item = item.replace(word, &value);
            }
            write!(out, "{}{item}", if serial == 0 { head } else { between })?;
            serial += 1;
        }
    }
    out.write_all(tail.as_bytes())?;
    out.flush()
}

fn templates() -> Vec<Value> {
    let source = Source::new("objects.yaml", include_str!("objects.yaml"));
    let mut all: Vec<Value> = objects(&source).unwrap().map(|node| node.unwrap().value).collect();
    let mut pod = all.iter().find(|object| object["kind"] == "Pod").unwrap().clone();
    pod["spec"]["containers"][0].as_object_mut().unwrap().remove("volumeMounts");
    let metadata = json!({"labels": pod["metadata"]["labels"], "annotations": pod["metadata"]["annotations"]});
    let kept = ["containers", "dnsPolicy", "restartPolicy", "schedulerName", "securityContext"];
    let spec: Value = kept.into_iter().map(|key| (key, pod["spec"][key].clone())).collect();
    for object in &mut all {
        object["metadata"]["creationTimestamp"] = "2025-11-03T09:14:07Z".into();
        object["metadata"]["resourceVersion"] = "48151623".into();
        if object["apiVersion"] == "apps/v1" {
            object["spec"]["template"] = json!({"metadata": metadata, "spec": spec});
        }
    }
    all
}

fn json_item(object: &Value) -> String {
    let mut text = Vec::new();
    object.serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(b"    "))).unwrap();
    format!("        {}", String::from_utf8(text).unwrap().replace('\n', "\n        "))
}

fn yaml_item(object: &Value) -> String {
    format!("- {}", print::yaml(object).trim_end().replace('\n', "\n  "))
}
