//! `kadmit serve` as text: each request as it is answered.

use crate::{
    run::text::{answer, verdict},
    terminal::{FAINT, NOTABLE, PLAIN, Page, STRONG, count},
    trace::{self, Detail},
};
use kadmit_scenario::Target;
use kadmit_server::Response;

/// Adds a request on one line: its verdict, and who changed the object or why it was refused.
pub fn line(page: &mut Page, target: &Target, response: &Response) {
    page.put(STRONG, target).gap(2);
    verdict(page, response);

    let mutators = response.trace.as_ref().map(|trace| trace.mutated_by()).unwrap_or_default();
    if !response.is_allowed() {
        page.gap(2).put(PLAIN, response.message());
    } else if !mutators.is_empty() {
        page.gap(2).put(FAINT, "changed by ").put(NOTABLE, mutators.join(", "));
    }
    if !response.warnings.is_empty() {
        page.gap(2).put(NOTABLE, count(response.warnings.len(), "warning"));
    }
    page.end();
}

/// Adds a request with every stage of its trace.
pub fn whole(page: &mut Page, target: &Target, response: &Response) {
    page.end().line(0, STRONG, target);
    if let Some(trace) = &response.trace {
        trace::write(page, 2, trace, Detail::Stages);
    }
    verdict(page.gap(2), response).end();
    answer(page, 4, response);
}
