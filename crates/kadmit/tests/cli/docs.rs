//! Runs each `$ kadmit ...` in the `console` blocks of the docs, and compares its output. A line of three dots stands
//! for any lines.

use crate::{ROOT, kadmit};
use std::path::Path;

#[test]
fn the_output_in_the_docs_is_current() {
    let docs = std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let files =
        docs.filter(|path| path.extension().is_some_and(|it| it == "md")).chain([Path::new(ROOT).join("README.md")]);
    let mut commands = 0;
    let mut outdated = Vec::new();
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        for (line, wanted) in commands_in(&text) {
            let ran = kadmit(ROOT, &words(line));
            let actual = ran.err + &ran.out;
            commands += 1;
            if !matches(&wanted.lines().collect::<Vec<_>>(), &actual.lines().collect::<Vec<_>>()) {
                outdated.push(format!("{}: `kadmit {line}` now prints:\n{actual}", file.display()));
            }
        }
    }
    assert!(commands > 10 && outdated.is_empty(), "{}", outdated.join("\n"));
}

/// The arguments of each command, with the output that follows it.
fn commands_in(page: &str) -> Vec<(&str, &str)> {
    let mut commands = Vec::new();
    for rest in page.split("```console\n").skip(1) {
        let (block, _) = rest.split_once("```").unwrap();
        for command in block.split("$ kadmit ").skip(1) {
            commands.push(command.split_once('\n').unwrap());
        }
    }
    commands
}

/// What stands between double quotes is one word.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut is_quoted = false;
    for part in line.split('"') {
        if is_quoted {
            words.push(part);
        } else {
            words.extend(part.split_whitespace());
        }
        is_quoted = !is_quoted;
    }
    words
}

fn matches(wanted: &[&str], actual: &[&str]) -> bool {
    match wanted.split_first() {
        None => actual.is_empty(),
        Some((first, rest)) if first.trim() == "..." => {
            (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..]))
        }
        Some((first, rest)) => actual.first() == Some(first) && matches(rest, &actual[1..]),
    }
}
