//! `kadmit lint` as text, JSON and SARIF.

use crate::{
    sarif,
    terminal::{ASIDE, BAD, FAINT, GOOD, NOTABLE, PLAIN, Page, STRONG, count},
};
use kadmit_analysis::lint::{Finding, Level, Lint, Rule};
use serde_json::{Value, json};

/// Each object's findings under its name, and a summary. Notes are only counted, unless `shows_notes`.
pub fn text(lint: &Lint, passed: bool, shows_notes: bool) -> Page {
    let mut page = Page::default();
    let shown: Vec<&Finding> = lint.findings.iter().filter(|it| shows_notes || it.rule.level != Level::Note).collect();
    for findings in shown.chunk_by(|one, other| one.object == other.object) {
        let object = &findings[0].object;
        page.line(0, STRONG, format_args!("{}/{}", object.kind, object.name));
        for finding in findings {
            add_finding(&mut page, finding);
        }
        page.end();
    }

    let (style, verdict) = if passed { (GOOD, "ok") } else { (BAD, "FAIL") };
    let errors = count(lint.count(Level::Error), "error");
    let warnings = count(lint.count(Level::Warning), "warning");
    let objects = count(lint.checked, "object");
    page.put(style.bold(), verdict).put(PLAIN, format_args!(": {errors} and {warnings} in {objects}")).end();
    let notes = lint.count(Level::Note);
    if notes > 0 && !shows_notes {
        let expressions = count(notes, "sound expression");
        page.labelled(0, ASIDE, "note", &format!("the real controller will warn of {expressions}; --all shows which"));
    }
    page
}

fn add_finding(page: &mut Page, finding: &Finding) {
    let style = match finding.rule.level {
        Level::Error => BAD.bold(),
        Level::Warning => NOTABLE.bold(),
        Level::Note => ASIDE,
    };
    let (file, line) = position(finding);
    page.gap(2).put(style, format_args!("{}[{}]", level_name(finding.rule.level), finding.rule.id));
    page.gap(1).put(PLAIN, &finding.field).gap(2).put(FAINT, format_args!("{file}:{line}")).end();
    for line in finding.message.lines() {
        page.line(4, PLAIN, line);
    }
}

/// The verdict and every finding.
pub fn json(lint: &Lint, passed: bool) -> Value {
    let mut findings = Vec::new();
    for finding in &lint.findings {
        let (file, line) = position(finding);
        let mut entry = json!({
            "rule": finding.rule.id,
            "level": finding.rule.level,
            "kind": finding.object.kind,
            "name": finding.object.name,
            "field": finding.field,
            "file": file,
            "line": line,
            "message": finding.message,
        });
        if let Some(warning) = &finding.controller_warning {
            entry["controllerWarning"] = warning.as_str().into();
        }
        findings.push(entry);
    }
    json!({"passed": passed, "checked": lint.checked, "findings": findings})
}

/// One run, with a result for each finding.
pub fn sarif(lint: &Lint) -> Value {
    let rules =
        Rule::ALL.map(|rule| sarif::Rule { id: rule.id, short: rule.summary, full: rule.summary, help: rule.advice });
    let mut results = Vec::new();
    for finding in &lint.findings {
        let level = level_name(finding.rule.level);
        results.push(sarif::result(finding.rule.id, level, &finding.to_string(), position(finding)));
    }
    sarif::log(&rules, &results, &[])
}

fn position(finding: &Finding) -> (&str, usize) {
    finding.place.as_ref().map_or(("", 1), |place| (place.source().name(), place.line()))
}

fn level_name(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    }
}
