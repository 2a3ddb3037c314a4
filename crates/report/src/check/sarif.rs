//! `--output sarif`. Code hosts show only results, so all that fails the run, or leaves it undecided, is one.

use super::words;
use crate::{
    sarif::{self, Location, Rule, result},
    unknown::Doubt,
};
use kadmit_analysis::check::{Check, Checked};
use serde_json::Value;

const STANDARD_INPUT: &str = "<stdin>";
const RULES: [Rule; 8] = [
    Rule {
        id: "refused",
        short: "The object is refused.",
        full: "The server, or the installer itself, refuses a request about the object, so the install fails.",
        help: "The message is the one that the install would give. `kadmit check --explain KIND/NAME` \
               shows every stage.",
    },
    Rule {
        id: "short-of-pods",
        short: "The workload is admitted, but its pods or their claims are refused.",
        full: "PodSecurity, LimitRanger and quota act on pods, so a workload can be admitted and never get its pods.",
        help: "A `cause` names the plugin, webhook or policy whose change led to the refusal. Correct \
               that, or the template.",
    },
    Rule {
        id: "unknown-kind",
        short: "The server does not have the object's kind.",
        full: "The installer looks each kind up before it sends the first object, and does not find this one.",
        help: "Install its CustomResourceDefinition first, or put it in the chart's crds/ and render \
               with --include-crds.",
    },
    Rule {
        id: "unknown",
        short: "Something that could refuse was not evaluated.",
        full: "Nothing that kadmit evaluated refuses, but a webhook, a rule or a part of the cluster \
               was out of its reach.",
        help: "The message says what to supply.",
    },
    Rule {
        id: "next-pod",
        short: "The workload's next pod would be refused.",
        full: "The release leaves the workload's pods as they are, but one that is lost would not be replaced.",
        help: "Correct the template, or the rule that refuses it, before a node is drained.",
    },
    Rule {
        id: "warning",
        short: "The object is admitted with a warning.",
        full: "The server, the installer or the rollout warns of something that does not stop the install.",
        help: "--fail-on-warnings makes this fail the run.",
    },
    Rule {
        id: "lost-input",
        short: "Part of the input is dropped when it is read.",
        full: "kubectl and Helm drop this part too, without a word: the first of two equal keys, for example.",
        help: "Correct the file, so that it says what is installed.",
    },
    Rule {
        id: "assumption",
        short: "Something was assumed.",
        full: "kadmit assumed something that cannot change the verdict, and --strict allows no assumption.",
        help: "Supply what the message names, or leave out --strict.",
    },
];

/// One run, with a result for each problem and each warning.
pub fn sarif(check: &Check) -> Value {
    let warning_level = if check.fails_on_warnings { "error" } else { "warning" };
    // A result must have a place, so one about the whole release is put at its first object.
    let first = check.objects.iter().find_map(|object| location(object, None)).unwrap_or((STANDARD_INPUT, 1));
    let mut results = Vec::new();
    for object in &check.objects {
        add_object(&mut results, object, first, warning_level);
    }
    for unknown in &check.doubts.unknowns {
        let Doubt { message, supply } = Doubt::of(&unknown.cause);
        let at = unknown.objects.first().and_then(|index| location(&check.objects[*index], None));
        results.push(result("unknown", "error", &format!("{message}\n{supply}"), at.unwrap_or(first)));
    }
    for warning in &check.input_warnings {
        results.push(result("lost-input", warning_level, &warning.message, (&warning.file, warning.line.unwrap_or(1))));
    }
    let mut remarks = words::remarks(check);
    if check.strict {
        results.extend(check.notes.iter().map(|note| result("assumption", "error", note, first)));
    } else {
        remarks.extend(check.notes.iter().cloned());
    }
    sarif::log(&RULES, &results, &remarks)
}
fn add_object(results: &mut Vec<Value>, object: &Checked, fallback: Location, warning_level: &str) {
    let name = words::name(&object.target);
    let at = |line: Option<usize>| location(object, line).unwrap_or(fallback);
    if let Some(diagnosis) = &object.diagnosis {
        let id = match object.rollout {
            Some(_) => "short-of-pods",
            None if object.is_served => "refused",
            None => "unknown-kind",
        };
        let text = format!("{name}: {}\n{}", words::headline(object, diagnosis), words::details(diagnosis).join("\n"));
        let level = if diagnosis.is_in_doubt { "warning" } else { "error" };
        results.push(result(id, level, &text, at(diagnosis.line)));
    }
    if let Some(diagnosis) = &object.next_pod {
        let text = format!("{name}: {}\n{}", words::next_pod_headline(diagnosis), words::details(diagnosis).join("\n"));
        results.push(result("next-pod", warning_level, &text, at(diagnosis.line)));
    }
    for warning in &object.warnings {
        results.push(result("warning", warning_level, &format!("{name}: {warning}"), at(None)));
    }
}

/// Piped input is in no file, so its place is the template that it was rendered from, where its line is not known.
fn location(object: &Checked, line: Option<usize>) -> Option<Location<'_>> {
    let place = object.place.as_ref()?;
    match &object.template {
        Some(template) if place.source().path().is_none() => Some((template, 1)),
        _ => Some((place.source().name(), line.unwrap_or_else(|| place.line()))),
    }
}
