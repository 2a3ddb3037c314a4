//! `check`, `interactions`, `lint` and `run` on the editor's text, with the reports of the command line.

use crate::editor::{Editor, sent_objects};
use kadmit_analysis::{
    check::{self, CheckOptions},
    interactions::Interactions,
    lint::{Level, Lint},
    simulation::{ClusterInput, Simulation},
};
use kadmit_api::{User, view::read};
use kadmit_install::{InstallRequest, Installer, Manifest};
use kadmit_report::{
    self as report, Output,
    run::{Json, Report, Summary},
    terminal::{BAD, Page},
};
use kadmit_scenario::{
    RunOptions, Scenario, State,
    read::{Node, Problem, Source},
};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Command {
    Check,
    Interactions,
    Lint,
}

/// A JSON string with the report, or with the mistake that keeps the command from running.
pub(crate) fn report(editor: &Editor, command: Command) -> String {
    let page = match command {
        Command::Check => check_report(editor),
        Command::Interactions => interactions_report(editor),
        Command::Lint => lint_report(editor),
    };
    let page = page.unwrap_or_else(|problem| {
        let mut page = Page::default();
        page.problem(0, BAD, "error", &problem);
        page
    });
    Value::from(editor.render(page.into())).to_string()
}

fn check_report(editor: &Editor) -> Result<Page, Problem> {
    let mut page = Page::default();
    for scenario in editor.scenarios()? {
        let manifests = release_of(editor, &scenario)?;
        if manifests.is_empty() {
            return Err(scenario.place.problem("there is no object to check: no step creates, updates or applies one"));
        }
        let simulation = Simulation::start_as(&scenario.server, &cluster_of(&scenario)?, &editor.overrides, &|| {})?;
        let options = CheckOptions { installer: Installer::for_manifests(&manifests), ..CheckOptions::default() };
        let release = InstallRequest {
            manifests,
            name: None,
            namespace: "default".to_owned(),
            creates_namespace: false,
            user: User::admin(),
            state_has_secrets: false,
            names_installer: false,
        };
        page.append(&report::check::text(&check::run(&simulation, &release, &options), true));
    }
    Ok(page)
}

/// Plain manifests are a release, and so are the objects that a scenario's steps send.
fn release_of(editor: &Editor, scenario: &Scenario) -> Result<Vec<Manifest>, Problem> {
    if scenario.is_manifest() {
        return Manifest::read_all(&editor.source);
    }
    let objects = sent_objects(scenario)?.into_iter();
    Ok(objects.map(|node| Manifest { node, template: None, is_in_list: false }).collect())
}

/// A scenario's `given` is the cluster's state. Plain manifests have none.
fn cluster_of(scenario: &Scenario) -> Result<ClusterInput, Problem> {
    let mut cluster = ClusterInput { stubs: scenario.stubs.clone(), ..ClusterInput::default() };
    if !scenario.is_manifest() {
        let items: Value = scenario.given()?.into_iter().map(|object| object.value).collect();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        cluster.state = State::from_source(Source::new("given", list.to_string()))?;
    }
    Ok(cluster)
}

fn interactions_report(editor: &Editor) -> Result<Page, Problem> {
    let mut page = Page::default();
    for scenario in editor.scenarios()? {
        let started = scenario.start(&editor.overrides)?;
        report::explain::scenario(&mut page, &scenario.name, started.server.chain().is_what_if(), &started.notes);
        for step in scenario.steps() {
            report::interactions::step(&mut page, &Interactions::of(&started.server, step?));
        }
    }
    Ok(page)
}

fn lint_report(editor: &Editor) -> Result<Page, Problem> {
    let lint = lint(editor)?;
    if lint.checked == 0 {
        return Err(Problem::new("the editor holds no policy, binding or webhook configuration"));
    }
    Ok(report::lint::text(&lint, lint.count(Level::Error) == 0, true))
}

/// Checks the policies, bindings and webhook configurations of every scenario, given or sent.
pub(crate) fn lint(editor: &Editor) -> Result<Lint, Problem> {
    let mut all = Lint { checked: 0, findings: Vec::new() };
    for scenario in editor.scenarios()? {
        let mut objects = scenario.given()?;
        let sent = sent_objects(&scenario)?;
        // A scenario sends wrong objects on purpose, and those cannot stand for the cluster.
        objects.extend(sent.into_iter().filter(|object| scenario.is_manifest() || configures_admission(object)));
        if !objects.iter().any(configures_admission) {
            continue;
        }
        let lint = Lint::of(&scenario.server.start(&editor.overrides)?, &objects)?;
        all.checked += lint.checked;
        all.findings.extend(lint.findings);
    }
    Ok(all)
}

fn configures_admission(object: &Node) -> bool {
    read::<&str>(&object.value, "apiVersion").starts_with("admissionregistration.k8s.io/")
}

/// What `kadmit run --output json --trace` prints.
pub(crate) fn results(editor: &Editor) -> String {
    editor.render(run(editor))
}

fn run(editor: &Editor) -> Output {
    let report = Json { traces: true };
    let options = RunOptions { traced: true, ..editor.run_options() };
    let mut summary = Summary::default();
    let scenarios = editor.scenarios().unwrap_or_else(|problem| {
        summary.problems.push(problem);
        summary.totals.errors += 1;
        Vec::new()
    });

    let mut parts = Vec::new();
    for scenario in scenarios {
        let mut part = Default::default();
        let result = scenario.run(&options, &mut |step, _| report.step(&mut part, step));
        report.scenario(&mut part, &scenario, &result);
        parts.push(part);

        summary.totals.steps += result.steps;
        if result.problem.is_some() {
            summary.totals.errors += 1;
        } else if result.passed() {
            summary.totals.passed += 1;
        } else {
            summary.totals.failed += 1;
        }
    }
    report.finish(parts, &summary)
}
