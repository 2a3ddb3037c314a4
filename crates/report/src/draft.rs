//! The scenario that `kadmit init --policy` writes.

use crate::Output;
use kadmit_analysis::draft::{Draft, DraftStep};
use kadmit_api::schema::FieldType;
use kadmit_scenario::print;
use serde_json::{Value, json};

const WIDTH: usize = 100;

const HEAD: &str = "\
# Each step expects what happened when `kadmit init` wrote this file. Check that it is what should happen.
apiVersion: kadmit/v1
kind: Scenario
";

/// `server` is the scenario's key of that name, and `files` are the policy's, as the scenario is to name them.
pub fn scenario(draft: &Draft, server: &Value, files: &[String]) -> Output {
    let mut text = HEAD.to_owned();
    add(&mut text, "", &json!({"server": server}));

    text += "\ngiven:\n";
    for namespace in &draft.namespaces {
        add_item(&mut text, std::slice::from_ref(namespace));
    }
    for file in files {
        add_item(&mut text, &[json!({"file": file})]);
    }
    for binding in &draft.bindings {
        text += "  # The files have no binding for this policy.\n";
        add_item(&mut text, std::slice::from_ref(binding));
    }

    text += "\nsteps:";
    for DraftStep { name, object, is_dry_run, expect, .. } in &draft.steps {
        let mut parts = vec![json!({"name": name}), json!({"create": object}), json!({"expect": expect})];
        if *is_dry_run {
            parts.insert(1, json!({"dryRun": true}));
        }
        text += "\n";
        add_item(&mut text, &parts);
    }
    Output::text(text)
}

/// One item of a list, with the keys of these maps in their order.
fn add_item(text: &mut String, parts: &[Value]) {
    let mut item = String::new();
    for part in parts {
        add(&mut item, "    ", part);
    }
    *text += &item.replacen("    ", "  - ", 1);
}

fn add(text: &mut String, indent: &str, map: &Value) {
    for line in print::compact(map, FieldType::Any, WIDTH) {
        *text += &format!("{indent}{}\n", line.text);
    }
}
