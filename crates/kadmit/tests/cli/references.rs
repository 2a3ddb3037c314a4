//! The pages that are generated. `SNAPSHOTS=overwrite cargo test --test cli references` writes them again.

use crate::{ROOT, kadmit};
use kadmit_admission::Registration;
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
        let (own, shared) = help.split_once("\nServer:\n").unwrap_or((&help, ""));
        page += &format!("\n## `kadmit {command}`\n\n```text\n{own}```\n");
        if !shared.is_empty() {
            page += "\nIt also takes the [server options](#server-options).\n";
            server.get_or_insert(shared.to_owned());
        }
    }
    page += &format!("\n## Server options\n\n```text\n{}```\n", server.unwrap());
    assert_data_eq!(page, file!["../../../../docs/cli.md": Text].raw());
}

#[test]
fn the_plugin_reference_is_current() {
    let plugins = plugins_of_all_releases();
    let mut page = format!("# Plugins\n\n{GENERATED}\n\n");
    page += "Every plugin that kube-apiserver registers, in the order in which they run, \
        and whether a release has it on or off\nby default. An empty cell means that the release lacks it.\n\n";

    page += &row("Plugin", |release| release.to_string());
    page += &row("---", |_| "---".to_owned());
    for plugin in &plugins {
        let link = format!("[{}](#{})", plugin.name, plugin.name.to_lowercase());
        page += &row(&link, |release| default_state(plugin.name, release).to_owned());
    }

    for plugin in &plugins {
        let about = plugin.about;
        page += &format!("\n## {}\n\n{}\n", plugin.name, about.purpose);
        let mut facts = String::new();
        for (label, text) in [("Reads", about.reads), ("Changes", about.changes), ("Refuses", about.refuses)] {
            if !text.is_empty() {
                facts += &format!("- **{label}:** {text}\n");
            }
        }
        if !facts.is_empty() {
            page += &format!("\n{facts}");
        }
    }
    assert_data_eq!(page, file!["../../../../docs/plugins.md": Text].raw());
}

/// A plugin that only older releases have comes after the one that it follows there.
fn plugins_of_all_releases() -> Vec<&'static Registration> {
    let mut plugins: Vec<&Registration> = Vec::new();
    for release in Release::all().rev() {
        let mut next = 0;
        for (plugin, _) in registrations(release) {
            match plugins.iter().position(|known| known.name == plugin.name) {
                Some(position) => next = position,
                None => plugins.insert(next, plugin),
            }
            next += 1;
        }
    }
    plugins
}

fn row(first: &str, cell: impl Fn(Release) -> String) -> String {
    let cells: Vec<String> = Release::all().map(cell).collect();
    format!("| {first} | {} |\n", cells.join(" | "))
}

fn default_state(name: &str, release: Release) -> &'static str {
    match registrations(release).find(|(plugin, _)| plugin.name == name) {
        Some((_, true)) => "**on**",
        Some((_, false)) => "off",
        None => "",
    }
}
