//! The chain as a graph, for Graphviz and for Mermaid. Names appear only in labels, never as identifiers.

use crate::terminal::harmless;
use kadmit_analysis::chain::{Overview, Place};
use std::fmt::Write;

/// Graphviz's language.
pub fn dot(chain: &Overview) -> String {
    let quoted = |label: &str| {
        format!("\"{}\"", harmless(label).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
    };
    let mut text =
        format!("digraph chain {{\n  label={};\n  labelloc=t;\n  node [shape=box];\n", quoted(&title(chain)));
    let groups = groups(chain);
    for (group, nodes) in &groups {
        let _ = writeln!(text, "  subgraph cluster_{group} {{\n    label={group};");
        for node in nodes {
            let style = if node.is_member { ", style=rounded" } else { "" };
            let _ = writeln!(text, "    n{} [label={}{style}];", node.id, quoted(node.label));
        }
        text.push_str("  }\n");
    }
    let _ = writeln!(text, "  {};\n}}", path(&groups, " -> "));
    text
}

/// Mermaid's language.
pub fn mermaid(chain: &Overview) -> String {
    let entity = |it: char| {
        if it.is_alphanumeric() || " .-,:".contains(it) { it.to_string() } else { format!("#{};", u32::from(it)) }
    };
    let quoted = |label: &str| format!("\"{}\"", harmless(label).chars().map(entity).collect::<String>());
    let mut text = format!("---\ntitle: \"{}\"\n---\nflowchart TD\n", title(chain));
    let groups = groups(chain);
    for (group, nodes) in &groups {
        let _ = writeln!(text, "  subgraph {group}");
        for node in nodes {
            let (open, close) = if node.is_member { ('(', ')') } else { ('[', ']') };
            let _ = writeln!(text, "    n{}{open}{}{close}", node.id, quoted(node.label));
        }
        text.push_str("  end\n");
    }
    let _ = writeln!(text, "  {}", path(&groups, " --> "));
    text
}

struct Node<'a> {
    id: usize,
    label: &'a str,
    is_member: bool,
}

type Groups<'a> = [(&'static str, Vec<Node<'a>>); 3];

fn groups(chain: &Overview) -> Groups<'_> {
    fn labels(places: &[Place]) -> Vec<(&str, bool)> {
        let each =
            places.iter().map(|place| (place.name.as_str(), place.members.iter().map(|it| (it.name.as_str(), true))));
        each.flat_map(|(name, members)| std::iter::once((name, false)).chain(members)).collect()
    }
    let mut ids = 0..;
    [
        ("mutating", labels(&chain.mutating)),
        ("registry", vec![("validation", false)]),
        ("validating", labels(&chain.validating)),
    ]
    .map(|(group, labels)| {
        (
            group,
            labels.into_iter().zip(&mut ids).map(|((label, is_member), id)| Node { id, label, is_member }).collect(),
        )
    })
}

fn path(groups: &Groups, arrow: &str) -> String {
    groups.iter().flat_map(|(_, nodes)| nodes).map(|node| format!("n{}", node.id)).collect::<Vec<_>>().join(arrow)
}

fn title(chain: &Overview) -> String {
    let what_if = if chain.what_if { format!(", {}", crate::WHAT_IF) } else { String::new() };
    format!("Kubernetes {}{what_if}", chain.version)
}
