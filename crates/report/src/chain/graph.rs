//! The chain as a graph, for Graphviz and for Mermaid. Names appear only in labels, never as identifiers.

use crate::terminal::harmless;
use kadmit_analysis::chain::{Overview, Place};
use std::fmt::Write;

/// Graphviz's language.
pub fn dot(chain: &Overview) -> String {
    let title = dot_label(&title(chain));
    let mut text = format!("digraph chain {{\n  label={title};\n  labelloc=t;\n  node [shape=box];\n");
    let subgraphs = subgraphs(chain);
    for Subgraph { name, nodes } in &subgraphs {
        let _ = writeln!(text, "  subgraph cluster_{name} {{\n    label={name};");
        for node in nodes {
            let style = if node.is_member { ", style=rounded" } else { "" };
            let _ = writeln!(text, "    n{} [label={}{style}];", node.id, dot_label(node.label));
        }
        text.push_str("  }\n");
    }
    let _ = writeln!(text, "  {};\n}}", path(&subgraphs, " -> "));
    text
}

/// Mermaid's language.
pub fn mermaid(chain: &Overview) -> String {
    let mut text = format!("---\ntitle: \"{}\"\n---\nflowchart TD\n", title(chain));
    let subgraphs = subgraphs(chain);
    for Subgraph { name, nodes } in &subgraphs {
        let _ = writeln!(text, "  subgraph {name}");
        for node in nodes {
            let label = mermaid_label(node.label);
            let outlined = if node.is_member { format!("({label})") } else { format!("[{label}]") };
            let _ = writeln!(text, "    n{}{outlined}", node.id);
        }
        text.push_str("  end\n");
    }
    let _ = writeln!(text, "  {}", path(&subgraphs, " --> "));
    text
}

fn dot_label(label: &str) -> String {
    let escaped = harmless(label).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{escaped}\"")
}

fn mermaid_label(label: &str) -> String {
    let mut escaped = String::new();
    for character in harmless(label).chars() {
        if character.is_alphanumeric() || " .-,:".contains(character) {
            escaped.push(character);
        } else {
            let _ = write!(escaped, "#{};", u32::from(character));
        }
    }
    format!("\"{escaped}\"")
}

struct Subgraph<'a> {
    name: &'static str,
    nodes: Vec<Node<'a>>,
}

struct Node<'a> {
    id: usize,
    label: &'a str,
    /// Whether it is a webhook or a policy.
    is_member: bool,
}

fn subgraphs(chain: &Overview) -> [Subgraph<'_>; 3] {
    let mutating = nodes(&chain.mutating, 0);
    let validation = Node { id: mutating.len(), label: "validation", is_member: false };
    let validating = nodes(&chain.validating, validation.id + 1);
    [
        Subgraph { name: "mutating", nodes: mutating },
        Subgraph { name: "registry", nodes: vec![validation] },
        Subgraph { name: "validating", nodes: validating },
    ]
}

/// A node for each plugin, followed by one for each of its webhooks or policies.
fn nodes(places: &[Place], first_id: usize) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    for place in places {
        nodes.push(Node { id: first_id + nodes.len(), label: &place.name, is_member: false });
        for member in &place.members {
            nodes.push(Node { id: first_id + nodes.len(), label: &member.name, is_member: true });
        }
    }
    nodes
}

fn path(subgraphs: &[Subgraph], arrow: &str) -> String {
    let nodes = subgraphs.iter().flat_map(|subgraph| &subgraph.nodes);
    let ids: Vec<String> = nodes.map(|node| format!("n{}", node.id)).collect();
    ids.join(arrow)
}

fn title(chain: &Overview) -> String {
    if chain.what_if {
        return format!("Kubernetes {}, {}", chain.version, crate::WHAT_IF);
    }
    format!("Kubernetes {}", chain.version)
}
