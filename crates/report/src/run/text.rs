//! The default output: a line for a scenario that passes, and the details of one that does not.

use super::{Report, Summary, Totals};
use crate::Output;
use crate::terminal::{ASIDE, BAD, FAINT, GOOD, NOTABLE, PLAIN, Page, STRONG, count};
use crate::trace::{self, Detail};
use kadmit_analysis::coverage::Coverage;
use kadmit_scenario::{Failure, Scenario, ScenarioResult, StepResult};
use kadmit_server::Response;
use similar::{ChangeTag, TextDiff};

/// Text for people.
pub struct Text {
    /// Whether every step is shown, with its trace.
    pub traces: bool,
}

impl Report for Text {
    type Part = Page;

    fn step(&self, page: &mut Page, step: &StepResult) {
        let passed = step.failures.is_empty();
        if passed && step.has_expect && !self.traces {
            return;
        }

        page.gap(2);
        if !passed {
            page.put(BAD, "FAIL");
        } else if step.has_expect {
            page.put(GOOD, "ok  ");
        } else {
            page.put(FAINT, "-   ");
        }
        page.gap(1).put(PLAIN, &step.name).put(PLAIN, ": ");
        verdict(page, &step.response).end();

        if self.traces
            && let Some(trace) = &step.response.trace
        {
            trace::write(page, 7, trace, Detail::Changes);
        }
        if passed {
            answer(page, 7, &step.response);
            pods(page, 7, step);
        }
        failures(page, 7, &step.failures);
    }

    fn scenario(&self, page: &mut Page, scenario: &Scenario, result: &ScenarioResult) {
        let steps = std::mem::take(page);
        if result.problem.is_some() {
            page.put(BAD.bold(), "ERROR");
        } else if result.passed() {
            page.put(GOOD.bold(), "ok   ");
        } else {
            page.put(BAD.bold(), "FAIL ");
        }
        let extent = match result.startup_error {
            Some(_) => "refuses to start".to_owned(),
            None => count(result.steps, "step"),
        };
        page.gap(1).put(STRONG, &scenario.name).gap(2);
        page.put(FAINT, format_args!("{}, {extent}", scenario.place.source().name()));
        if result.is_what_if() {
            page.gap(2).put(NOTABLE, crate::WHAT_IF);
        }
        page.end();

        page.append(&steps);
        failures(page, 2, &result.failures);
        for note in &result.notes {
            page.labelled(2, ASIDE, "note", note);
        }
    }

    fn finish(&self, parts: Vec<Page>, summary: &Summary) -> Output {
        let mut page = Page::default();
        for part in parts {
            page.append(&part);
        }
        if let Some(coverage) = &summary.coverage {
            write_coverage(&mut page, coverage);
        }
        write_totals(&mut page, &summary.totals);
        page.into()
    }
}

fn write_totals(page: &mut Page, totals: &Totals) {
    let style = if totals.failed == 0 && totals.errors == 0 { GOOD.bold() } else { PLAIN };
    page.put(style, format_args!("{} passed", count(totals.passed, "scenario")));
    if totals.failed > 0 {
        page.put(PLAIN, ", ").put(BAD.bold(), format_args!("{} failed", totals.failed));
    }
    if totals.errors > 0 {
        page.put(PLAIN, ", ").put(BAD.bold(), format_args!("{} could not be run", totals.errors));
    }
    page.put(FAINT, format_args!(" ({})", count(totals.steps, "step"))).end();
}

/// Adds `allowed (201)`, or who refused.
pub fn verdict<'a>(page: &'a mut Page, response: &Response) -> &'a mut Page {
    if response.is_allowed() {
        page.put(GOOD, "allowed");
    } else if response.denied_by().is_empty() {
        page.put(BAD, "refused");
    } else {
        page.put(BAD, format_args!("refused by {}", response.denied_by().join(" > ")));
    }
    page.put(FAINT, format_args!(" ({})", response.code))
}

/// Adds what kubectl would print of a refusal and of warnings.
pub(crate) fn answer(page: &mut Page, indent: usize, response: &Response) {
    for line in response.message().lines() {
        page.line(indent, PLAIN, line);
    }
    for warning in &response.warnings {
        page.labelled(indent, NOTABLE, "warning", warning);
    }
}

/// Adds what became of a simulated workload's pods.
pub(crate) fn pods(page: &mut Page, indent: usize, step: &StepResult) {
    let Some(rollout) = &step.rollout else { return };
    let style = if rollout.refusal.is_some() { BAD } else { GOOD };
    page.line(indent, style, format_args!("{} of {}", rollout.created, count(rollout.wanted, "pod")));
    if let Some(refusal) = &rollout.refusal {
        for line in refusal.lines() {
            page.line(indent, PLAIN, line);
        }
    }
    for warning in &rollout.warnings {
        page.labelled(indent, NOTABLE, "warning", warning);
    }
}

/// Adds the expectations that failed.
pub(crate) fn failures(page: &mut Page, indent: usize, failures: &[Failure]) {
    for failure in failures {
        page.problem(indent, BAD, "failed", &failure.problem);
        if failure.is_long {
            write_snapshot_diff(page, indent + 2, failure);
        } else if !failure.wanted.is_empty() || !failure.actual.is_empty() {
            page.labelled(indent + 2, GOOD, "wanted", &failure.wanted);
            page.labelled(indent + 2, BAD, "actual", &failure.actual);
        }
    }
}

fn write_snapshot_diff(page: &mut Page, indent: usize, failure: &Failure) {
    let diff = TextDiff::from_lines(&failure.wanted, &failure.actual);
    page.gap(indent).put(BAD, "- snapshot").gap(2).put(GOOD, "+ actual").end();
    for (index, hunk) in diff.grouped_ops(3).iter().enumerate() {
        if index > 0 {
            page.line(indent, FAINT, "  ...");
        }
        for line in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let style = match line.tag() {
                ChangeTag::Delete => BAD,
                ChangeTag::Insert => GOOD,
                ChangeTag::Equal => FAINT,
            };
            page.line(indent, style, format_args!("{} {}", line.tag(), line.value().trim_end_matches('\n')));
        }
    }
}

fn write_coverage(page: &mut Page, coverage: &Coverage) {
    let all = coverage.items().count();
    let gaps = coverage.items().filter(|(.., gap)| gap.is_some()).count();
    let summary =
        format!("{} of {all} webhooks, policies and validations were seen to do all that they can", all - gaps);
    page.end().labelled(0, STRONG, "coverage", &summary);

    for (item, counts, gap) in coverage.items() {
        let Some(gap) = gap else { continue };
        page.gap(2).put(NOTABLE, format_args!("{gap:<24}")).put(PLAIN, format_args!("{} {}", item.category, item.name));
        if let Some(index) = item.validation {
            let expression = counts.expression.split_whitespace().collect::<Vec<_>>().join(" ");
            page.put(PLAIN, format_args!(", validations[{index}]")).gap(2).put(FAINT, expression);
        }
        page.end();
    }
    page.end();
}
