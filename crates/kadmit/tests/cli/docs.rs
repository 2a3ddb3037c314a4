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
        let blocks = text.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        for (line, wanted) in blocks.flat_map(|it| it.split("$ kadmit ").skip(1)).map(|it| it.split_once('\n').unwrap())
        {
            let words = line
                .split('"')
                .enumerate()
                .flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
            let ran = kadmit(ROOT, &words.collect::<Vec<_>>());
            let actual = ran.err + &ran.out;
            commands += 1;
            if !matches(&wanted.lines().collect::<Vec<_>>(), &actual.lines().collect::<Vec<_>>()) {
                outdated.push(format!("{}: `kadmit {line}` now prints:\n{actual}", file.display()));
            }
        }
    }
    assert!(commands > 10 && outdated.is_empty(), "{}", outdated.join("\n"));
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
