//! The verdict first, and then the differences by rule and namespace.

use super::words::{self, Group};
use crate::{
    terminal::{ASIDE, BAD, FAINT, NOTABLE, PLAIN, Page, STRONG},
    unknown::{Doubt, style_of},
};
use kadmit_analysis::impact::{Effect, Impact};
use kadmit_api::{ObjectRef, go};

/// Of one rule, in all its namespaces.
const MOST_SHOWN: usize = 20;

/// The report for people. Only the first few of a rule are shown unless `is_verbose`.
pub fn text(impact: &Impact, is_verbose: bool) -> Page {
    let mut page = Page::default();
    page.put(style_of(impact.verdict()), impact.verdict()).gap(2).put(STRONG, words::summary(impact)).gap(2);
    page.put(FAINT, format_args!("({})", words::basis(impact))).end();
    if impact.is_what_if {
        page.line(0, NOTABLE, crate::WHAT_IF);
    }
    if let Some(change) = &impact.change {
        crate::check::write_problems(&mut page, change);
    }
    for group in words::groups(impact) {
        write_group(page.end(), &group, if is_verbose { usize::MAX } else { MOST_SHOWN });
    }
    for unknown in &impact.doubts.unknowns {
        Doubt::of(&unknown.cause).write(page.end(), &[]);
    }
    write_owners(&mut page, "no longer refused", &impact.newly_allowed);
    write_owners(&mut page, "refused even without the change", &impact.refused_already);
    // Those about the change's own objects are among its warnings.
    for finding in impact.change.as_ref().map_or(&impact.inert, |change| &change.inert) {
        page.end().labelled(0, ASIDE, "in the cluster", &finding.to_string());
    }
    if !impact.doubts.assumed_allowed.is_empty() {
        page.end().labelled(0, ASIDE, "assumed to allow", &impact.doubts.assumed_allowed.join(", "));
    }
    page
}

fn write_owners(page: &mut Page, label: &str, owners: &[ObjectRef]) {
    if !owners.is_empty() {
        let names = owners.iter().take(MOST_SHOWN).map(words::name);
        let more = if owners.len() > MOST_SHOWN { ", and more" } else { "" };
        page.end().labelled(0, ASIDE, label, &(go::join(names, ", ") + more));
    }
}

fn write_group(page: &mut Page, group: &Group, most: usize) {
    let first = &group.members[0];
    let style = if first.effect == Effect::Refused && !first.is_idle { BAD } else { NOTABLE };
    page.line(0, style.bold(), &group.title);
    let shown = &group.members[..group.members.len().min(most)];
    for members in shown.chunk_by(|one, other| one.owner.namespace == other.owner.namespace) {
        page.line(2, FAINT, words::namespace(&members[0]));
        for affected in members {
            page.gap(4).put(STRONG, format_args!("{} {}", affected.owner.kind, affected.owner.name));
            page.put(PLAIN, format_args!(": {}", words::probe(affected))).end();
            for line in words::details(affected).iter().flat_map(|detail| detail.lines()) {
                page.line(6, PLAIN, line);
            }
        }
    }
    if shown.len() < group.members.len() {
        page.line(2, FAINT, format_args!("and {} more, which -v shows", group.members.len() - shown.len()));
    }
}
