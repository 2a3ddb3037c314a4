//! The default output: a line for a scenario that passes, and the details of one that does not.

use super::{Report, Summary};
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
        let (style, mark) = match (step.failures.is_empty(), step.has_expect) {
            (false, _) => (BAD, "FAIL"),
            (true, true) if self.traces => (GOOD, "ok  "),
            (true, true) => return,
            (true, false) => (FAINT, "-   "),
        };
        page.gap(2).put(style, mark).gap(1).put(PLAIN, &step.name).put(PLAIN, ": ");
        verdict(page, &step.response).end();
        if let Some(trace) = step.response.trace.as_ref().filter(|_| self.traces) {
            trace::write(page, 7, trace, Detail::Changes);
        }
        if step.failures.is_empty() {
            answer(page, 7, &step.response);
            pods(page, 7, step);
        }
        failures(page, 7, &step.failures);
    }

    fn scenario(&self, page: &mut Page, scenario: &Scenario, outcome: &ScenarioResult) {
        let steps = std::mem::take(page);
        let (style, mark) = match outcome.problem {
            Some(_) => (BAD, "ERROR"),
            None if outcome.passed() => (GOOD, "ok   "),
            None => (BAD, "FAIL "),
        };
        let extent =
            if outcome.startup_error.is_some() { "refuses to start".to_owned() } else { count(outcome.steps, "step") };
        page.put(style.bold(), mark).gap(1).put(STRONG, &scenario.name).gap(2);
        page.put(FAINT, format_args!("{}, {extent}", scenario.place.source().name()));
        if outcome.is_what_if() {
            page.gap(2).put(NOTABLE, crate::WHAT_IF);
        }
        page.end().append(&steps);
        failures(page, 2, &outcome.failures);
        outcome.notes.iter().for_each(|note| _ = page.labelled(2, ASIDE, "note", note));
    }

    fn finish(&self, parts: Vec<Page>, summary: &Summary) -> Output {
        let mut page = Page::default();
        for part in parts {
            page.append(&part);
        }
        let totals = &summary.totals;
        summary.coverage.iter().for_each(|it| coverage(&mut page, it));
        let all_well = totals.failed + totals.errors == 0;
        page.put(
            if all_well { GOOD.bold() } else { PLAIN },
            format_args!("{} passed", count(totals.passed, "scenario")),
        );
        for (number, what) in [(totals.failed, "failed"), (totals.errors, "could not be run")] {
            if number > 0 {
                page.put(PLAIN, ", ").put(BAD.bold(), format_args!("{number} {what}"));
            }
        }
        page.put(FAINT, format_args!(" ({})", count(totals.steps, "step"))).end();
        page.into()
    }
}

/// Adds `allowed (201)`, or who refused.
pub fn verdict<'a>(page: &'a mut Page, response: &Response) -> &'a mut Page {
    match response.denied_by() {
        _ if response.is_allowed() => page.put(GOOD, "allowed"),
        [] => page.put(BAD, "refused"),
        by => page.put(BAD, format_args!("refused by {}", by.join(" > "))),
    }
    .put(FAINT, format_args!(" ({})", response.code))
}

/// Adds what kubectl would print of a refusal and of warnings.
pub(crate) fn answer(page: &mut Page, indent: usize, response: &Response) {
    response.message().lines().for_each(|line| _ = page.line(indent, PLAIN, line));
    response.warnings.iter().for_each(|warning| _ = page.labelled(indent, NOTABLE, "warning", warning));
}

/// Adds what became of a simulated workload's pods.
pub(crate) fn pods(page: &mut Page, indent: usize, step: &StepResult) {
    let Some(rollout) = &step.rollout else { return };
    let style = if rollout.refusal.is_some() { BAD } else { GOOD };
    page.line(indent, style, format_args!("{} of {}", rollout.created, count(rollout.wanted, "pod")));
    rollout.refusal.iter().flat_map(|it| it.lines()).for_each(|line| _ = page.line(indent, PLAIN, line));
    rollout.warnings.iter().for_each(|warning| _ = page.labelled(indent, NOTABLE, "warning", warning));
}

pub(crate) fn failures(page: &mut Page, indent: usize, failures: &[Failure]) {
    for failure in failures {
        page.problem(indent, BAD, "failed", &failure.problem);
        if failure.is_long {
            difference(page, indent + 2, failure);
        } else if !failure.wanted.is_empty() || !failure.actual.is_empty() {
            page.labelled(indent + 2, GOOD, "wanted", &failure.wanted).labelled(
                indent + 2,
                BAD,
                "actual",
                &failure.actual,
            );
        }
    }
}

fn difference(page: &mut Page, indent: usize, failure: &Failure) {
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

fn coverage(page: &mut Page, coverage: &Coverage) {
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
