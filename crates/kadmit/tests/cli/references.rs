//! The pages that are generated. `SNAPSHOTS=overwrite cargo test --test cli references` writes them again.

use crate::{ROOT, kadmit};
use kadmit_api::Release;
use kadmit_server::registrations;
use snapbox::{assert_data_eq, file};

const GENERATED: &str = "<!-- Generated: SNAPSHOTS=overwrite cargo test --test cli references -->";

#[test]
fn the_command_line_reference_is_current() {
    let overview = kadmit(ROOT, &["--help"]).out;
    let listed = overview.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let mut page = format!("# Command line\n\n{GENERATED}\n\n```text\n{overview}```\n");
    let mut server = None;
    for command in commands.filter(|command| *command != "help") {
        let help = kadmit(ROOT, &[command, "--help"]).out;
        let (own, shared) = help.split_once("\nServer:\n").map_or((&*help, None), |(own, shared)| (own, Some(shared)));
        page += &format!("\n## `kadmit {command}`\n\n```text\n{own}```\n");
        page += shared.map_or("", |_| "\nIt also takes the [server options](#server-options).\n");
        server = server.or(shared.map(String::from));
    }
    page += &format!("\n## Server options\n\n```text\n{}```\n", server.unwrap());
    assert_data_eq!(page, file!["../../../../docs/cli.md": Text].raw());
}

#[test]
fn the_plugin_reference_is_current() {
    let mut plugins = Vec::new();
    for release in Release::all().rev() {
        let mut next = 0;
        for (plugin, _) in registrations(release) {
            let known = plugins.iter().position(|other: &&kadmit_admission::Registration| other.name == plugin.name);
            next = 1 + known.unwrap_or_else(|| {
                plugins.insert(next, plugin);
                next
            });
        }
    }
    let row = |first: String, cell: &dyn Fn(Release) -> String| {
        format!("| {first} | {} |\n", Release::all().map(cell).collect::<Vec<_>>().join(" | "))
    };
    let mut page = format!("# Plugins\n\n{GENERATED}\n\n");
    page += "Every plugin that kube-apiserver registers, in the order in which they run, and whether a release has it on or off\n";
    page += "by default. An empty cell means that the release lacks it.\n\n";
    page += &(row("Plugin".into(), &|release| release.to_string()) + &row("---".into(), &|_| "---".into()));
    for plugin in &plugins {
        let state = |release| {
            registrations(release)
                .find(|(it, _)| it.name == plugin.name)
                .map_or("", |(_, on)| if on { "**on**" } else { "off" })
        };
        page += &row(format!("[{}](#{})", plugin.name, plugin.name.to_lowercase()), &|release| state(release).into());
    }
    for plugin in &plugins {
        let about = plugin.about;
        page += &format!("\n## {}\n\n{}\n", plugin.name, about.purpose);
        let facts = [("Reads", about.reads), ("Changes", about.changes), ("Refuses", about.refuses)];
        let facts: String = facts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| format!("- **{label}:** {text}\n"))
            .collect();
        page += &if facts.is_empty() { facts } else { format!("\n{facts}") };
    }
    assert_data_eq!(page, file!["../../../../docs/plugins.md": Text].raw());
}
