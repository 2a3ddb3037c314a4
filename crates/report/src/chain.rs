//! `kadmit chain` as text and as graphs.

mod graph;

pub use graph::{dot, mermaid};

use crate::terminal::{ASIDE, FAINT, GOOD, NOTABLE, PLAIN, Page, STRONG};
use kadmit_admission::{Registration, flags::Enablement};
use kadmit_analysis::chain::{Overview, Place};

/// The chain for people.
pub fn text(chain: &Overview) -> Page {
    let mut page = Page::default();
    page.line(0, STRONG, format_args!("Kubernetes {}", chain.version));
    if chain.what_if {
        page.line(0, NOTABLE, crate::WHAT_IF);
    }
    let all = chain.mutating.iter().chain(&chain.validating).chain(&chain.off);
    let width = all.map(|place| place.name.len()).max().unwrap_or_default();
    for (heading, places) in [
        ("mutating: in this order, and all of it once more if a webhook or policy changes the object", &chain.mutating),
        ("validating: in this order, after the object's own validation", &chain.validating),
        ("off", &chain.off),
    ] {
        page.end().line(0, STRONG, heading);
        for (index, place) in places.iter().enumerate() {
            let number = if place.enablement.is_on() { (index + 1).to_string() } else { String::new() };
            let style = if matches!(place.enablement, Enablement::OnByDefault | Enablement::OffByDefault) {
                FAINT
            } else {
                GOOD
            };
            page.put(FAINT, format_args!("{number:>4} ")).put(PLAIN, format_args!("{:<width$}", place.name));
            page.gap(2).put(style, place.enablement).end();
            members(&mut page, place);
        }
    }
    if let Some(order) = &chain.typed_order {
        page.end().line(0, NOTABLE, "A flag chooses which plugins run, never their order.");
        page.labelled(2, FAINT, "typed", &order.typed.join(", ")).labelled(2, FAINT, "runs ", &order.runs.join(", "));
    }
    chain.notes.iter().for_each(|note| _ = page.labelled(0, ASIDE, "note", note));
    page
}

fn members(page: &mut Page, place: &Place) {
    for member in &place.members {
        let configuration = member.configuration.iter().map(|name| format!("in configuration {name}"));
        let remarks: Vec<String> =
            configuration.chain(member.reinvoked.then(|| "reinvoked if needed".to_owned())).collect();
        page.gap(7).put(NOTABLE, &member.name).gap(2).put(FAINT, remarks.join(", ")).end();
    }
}

/// What one plugin does, and where it stands in this chain.
pub fn describe(plugin: &Registration, chain: &Overview) -> Page {
    let mut page = Page::default();
    page.line(0, STRONG, plugin.name).line(2, PLAIN, plugin.about.purpose).end();
    let about = plugin.about;
    for (label, text) in [("reads  ", about.reads), ("changes", about.changes), ("refuses", about.refuses)] {
        page.labelled(2, ASIDE, label, if text.is_empty() { "Nothing." } else { text });
    }
    let mut standing = Vec::new();
    for (phase, places) in [("mutating", &chain.mutating), ("validating", &chain.validating), ("", &chain.off)] {
        for (index, place) in places.iter().enumerate().filter(|(_, place)| place.name == plugin.name) {
            standing.extend(standing.is_empty().then(|| place.enablement.to_string()));
            standing.extend(place.enablement.is_on().then(|| format!("{phase} {} of {}", index + 1, places.len())));
        }
    }
    page.labelled(2, ASIDE, &format!("in {}", chain.version), &standing.join("; "));
    page
}
