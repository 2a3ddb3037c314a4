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
    let name_width = all.map(|place| place.name.len()).max().unwrap_or_default();
    let sections = [
        ("mutating: in this order, and all of it once more if a webhook or policy changes the object", &chain.mutating),
        ("validating: in this order, after the object's own validation", &chain.validating),
        ("off", &chain.off),
    ];
    for (heading, places) in sections {
        page.end().line(0, STRONG, heading);
        for (index, place) in places.iter().enumerate() {
            write_plugin(&mut page, index + 1, place, name_width);
            write_members(&mut page, place);
        }
    }

    if let Some(order) = &chain.typed_order {
        page.end().line(0, NOTABLE, "A flag chooses which plugins run, never their order.");
        page.labelled(2, FAINT, "typed", &order.typed.join(", "));
        page.labelled(2, FAINT, "runs ", &order.runs.join(", "));
    }
    for note in &chain.notes {
        page.labelled(0, ASIDE, "note", note);
    }
    page
}

fn write_plugin(page: &mut Page, position: usize, place: &Place, name_width: usize) {
    let number = if place.enablement.is_on() { position.to_string() } else { String::new() };
    let is_default = matches!(place.enablement, Enablement::OnByDefault | Enablement::OffByDefault);
    let style = if is_default { FAINT } else { GOOD };
    page.put(FAINT, format_args!("{number:>4} "));
    page.put(PLAIN, format_args!("{:<name_width$}", place.name));
    page.gap(2).put(style, place.enablement).end();
}

/// Adds the webhooks or policies that a plugin runs.
fn write_members(page: &mut Page, place: &Place) {
    for member in &place.members {
        let mut remarks = Vec::new();
        if let Some(configuration) = &member.configuration {
            remarks.push(format!("in configuration {configuration}"));
        }
        if member.reinvoked {
            remarks.push("reinvoked if needed".to_owned());
        }
        page.gap(7).put(NOTABLE, &member.name).gap(2).put(FAINT, remarks.join(", ")).end();
    }
}

/// What one plugin does, and where it stands in this chain.
pub fn describe(plugin: &Registration, chain: &Overview) -> Page {
    let about = plugin.about;
    let mut page = Page::default();
    page.line(0, STRONG, plugin.name);
    page.line(2, PLAIN, about.purpose).end();
    for (label, text) in [("reads  ", about.reads), ("changes", about.changes), ("refuses", about.refuses)] {
        page.labelled(2, ASIDE, label, if text.is_empty() { "Nothing." } else { text });
    }
    page.labelled(2, ASIDE, &format!("in {}", chain.version), &standing(plugin.name, chain));
    page
}

/// Such as `on by default; mutating 3 of 12`.
fn standing(plugin: &str, chain: &Overview) -> String {
    let mut parts = Vec::new();
    let mut all = chain.mutating.iter().chain(&chain.validating).chain(&chain.off);
    if let Some(place) = all.find(|place| place.name == plugin) {
        parts.push(place.enablement.to_string());
    }
    for (phase, places) in [("mutating", &chain.mutating), ("validating", &chain.validating)] {
        if let Some(index) = places.iter().position(|place| place.name == plugin) {
            parts.push(format!("{phase} {} of {}", index + 1, places.len()));
        }
    }
    parts.join("; ")
}
