//! Regular expressions in Go's dialect. They are checked as Go checks them, and rewritten for the `regex` crate.

mod classes;
mod large;
mod rewrite;

use kadmit_api::Release;
use regex::{Regex, RegexBuilder};
use regex_syntax::{ParserBuilder, hir::Hir};
use std::{cell::RefCell, collections::HashMap, rc::Rc};

const MAX_RECENT: usize = 256;
/// The `regex` crate spells each class out in bytes, again for each repeat, so `\p{L}{0,256}` would take megabytes.
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// A compiled regular expression.
#[derive(Debug)]
pub struct Pattern {
    source: String,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    Regex(Regex),
    /// Too large or too deep for the `regex` crate.
    Large(Hir),
}

impl Pattern {
    /// Compiles it if the Go of some release takes it, or says what is wrong with it.
    pub fn new(source: &str) -> Result<Self, String> {
        let with_exact_names = |_| rewrite::rewrite(source, Release::V1_34);
        let rewritten = rewrite::rewrite(source, Release::NEWEST).or_else(with_exact_names).map_err(complaint)?;
        let engine = match RegexBuilder::new(&rewritten).size_limit(MAX_COMPILED_BYTES).build() {
            Ok(regex) => Engine::Regex(regex),
            Err(_) => {
                let tree = ParserBuilder::new().nest_limit(u32::MAX).build().parse(&rewritten);
                Engine::Large(tree.map_err(|error| format!("kadmit cannot compile this pattern: {error}"))?)
            }
        };
        Ok(Self { source: source.to_owned(), engine })
    }

    /// The same, but compiled only once in a while. Patterns that come from parameters recur on every request.
    pub fn recent(source: &str) -> Result<Rc<Self>, String> {
        thread_local!(static RECENT: RefCell<HashMap<String, Rc<Pattern>>> = RefCell::default());
        RECENT.with_borrow_mut(|recent| {
            if let Some(known) = recent.get(source) {
                return Ok(known.clone());
            }
            if recent.len() == MAX_RECENT {
                recent.clear();
            }
            let pattern = Rc::new(Self::new(source)?);
            recent.insert(source.to_owned(), pattern.clone());
            Ok(pattern)
        })
    }

    /// Says what the Go of that release finds wrong with a pattern, without compiling it.
    pub fn check(source: &str, release: Release) -> Result<(), String> {
        rewrite::rewrite(source, release).map(drop).map_err(complaint)
    }

    /// Whether it is found anywhere in the text.
    pub fn is_match(&self, text: &str) -> bool {
        match &self.engine {
            Engine::Regex(regex) => regex.is_match(text),
            Engine::Large(tree) => large::find_all(tree, text).next().is_some(),
        }
    }

    pub(crate) fn find_all<'a>(&'a self, text: &'a str) -> Box<dyn Iterator<Item = &'a str> + 'a> {
        match &self.engine {
            Engine::Regex(regex) => Box::new(regex.find_iter(text).map(|found| found.as_str())),
            Engine::Large(tree) => Box::new(large::find_all(tree, text)),
        }
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }
}

fn complaint((why, place): classes::PatternError) -> String {
    format!("error parsing regexp: {why}: `{place}`")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    /// Each line has a pattern, a text, and what Go's `FindAllString` or `Compile` said.
    #[test]
    fn both_engines_agree_with_go() {
        for line in include_str!("../tests/patterns.jsonl").lines() {
            let (source, text, wanted): (String, String, Value) = serde_json::from_str(line).unwrap();
            match Pattern::new(&source) {
                Ok(pattern) => {
                    assert_eq!(json!(Vec::from_iter(pattern.find_all(&text))), wanted, "{line}");
                    let tree = regex_syntax::parse(&rewrite::rewrite(&source, Release::default()).unwrap()).unwrap();
                    assert_eq!(json!(Vec::from_iter(large::find_all(&tree, &text))), wanted, "{line}");
                }
                Err(why) => assert_eq!(why, wanted, "{line}"),
            }
        }
    }

    #[test]
    fn has_the_limits_of_go() {
        let nested = |opening: &str, depth: usize| format!("{}a{}", opening.repeat(depth), ")".repeat(depth));
        assert!(Pattern::new(&nested("(", 999)).unwrap().is_match("a"));
        assert!(Pattern::new(&nested("(", 1000)).unwrap_err().contains("nests too deeply"));
        assert!(Pattern::new(&nested("(?:", 5000)).unwrap().is_match("a"));
        let repeated = |letters: usize| format!("(?:{}){{1000}}", "a".repeat(letters));
        assert!(Pattern::new(&repeated(3355)).is_ok());
        assert!(Pattern::new(&repeated(3356)).unwrap_err().contains("too large"));
        assert!(Pattern::new(&r"\pL".repeat(30_000)).unwrap_err().contains("too large"));
    }
}
