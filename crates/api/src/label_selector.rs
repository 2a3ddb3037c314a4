//! Label selectors as text: `tier in (web,api),!canary`.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/labels/selector.go`.

use crate::{View, go, selector::Selector, view::metadata, views::meta_v1};
use serde_json::{Value, json};
use std::{cmp::Ordering, iter::Peekable, vec::IntoIter};

const SYMBOLS: [&str; 9] = ["==", "!=", "=", "!", "(", ")", ",", ">", "<"];

/// Requirements on labels, all of which must hold.
#[derive(Debug, Default)]
pub struct LabelQuery {
    sets: Vec<Selector>,
    /// Only the text form has `>` and `<`.
    bounds: Vec<NumberBound>,
}

/// A requirement such as `replicas>3`.
#[derive(Debug)]
struct NumberBound {
    key: String,
    /// How the label's number must compare with `limit`.
    side: Ordering,
    limit: i64,
}

struct Tokens<'a>(Peekable<IntoIter<&'a str>>);

impl LabelQuery {
    /// Reads a selector, or gives the server's complaint.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut selector = Self::default();
        let mut tokens = Tokens::of(text);
        match tokens.peek() {
            "" => return Ok(selector),
            first if first == "!" || is_word(first) => {}
            other => return Err(format!("found '{other}', expected: !, identifier, or 'end of string'")),
        }
        loop {
            selector.require(&mut tokens).map_err(|why| format!("unable to parse requirement: {why}"))?;
            match (tokens.next(), tokens.peek()) {
                ("", _) => return Ok(selector),
                (",", next) if next == "!" || is_word(next) => {}
                (",", other) => return Err(format!("found '{other}', expected: identifier after ','")),
                (other, _) => return Err(format!("found '{other}', expected: ',' or 'end of string'")),
            }
        }
    }

    /// Whether the object's labels meet it.
    pub fn matches(&self, object: &Value) -> bool {
        let labels = metadata(object).labels();
        let is_within = |bound: &NumberBound| {
            let number = labels.get(&bound.key).unwrap_or_default().parse::<i64>();
            number.is_ok_and(|number| number.cmp(&bound.limit) == bound.side)
        };
        self.sets.iter().all(|set| set.matches(labels)) && self.bounds.iter().all(is_within)
    }

    /// Whether it selects everything.
    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    /// Reads one requirement, and adds it.
    fn require(&mut self, tokens: &mut Tokens) -> Result<(), String> {
        let is_negated = tokens.0.next_if_eq(&"!").is_some();
        let key = tokens.word()?;
        if is_negated {
            return self.add(key, "DoesNotExist", &[]);
        }
        if matches!(tokens.peek(), "" | ",") {
            return self.add(key, "Exists", &[]);
        }
        match tokens.next() {
            "=" | "==" => self.add(key, "In", &[tokens.value()?]),
            "!=" => self.add(key, "NotIn", &[tokens.value()?]),
            "in" => self.add(key, "In", &tokens.values()?),
            "notin" => self.add(key, "NotIn", &tokens.values()?),
            ">" => self.add_bound(key, Ordering::Greater, tokens.value()?),
            "<" => self.add_bound(key, Ordering::Less, tokens.value()?),
            other => Err(format!("found '{other}', expected: in, notin, =, ==, !=, gt, lt")),
        }
    }

    fn add_bound(&mut self, key: &str, side: Ordering, value: &str) -> Result<(), String> {
        let Ok(limit) = value.parse() else {
            let why = "for 'Gt', 'Lt' operators, the value must be an integer";
            return Err(format!("values[0]: Invalid value: {}: {why}", go::quote(value)));
        };
        self.bounds.push(NumberBound { key: key.to_owned(), side, limit });
        self.add(key, "Exists", &[])
    }

    fn add(&mut self, key: &str, operator: &str, values: &[&str]) -> Result<(), String> {
        let selector = json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        self.sets.push(Selector::compile(meta_v1::LabelSelector::of(&selector))?);
        Ok(())
    }
}

impl<'a> Tokens<'a> {
    fn of(text: &'a str) -> Self {
        let mut tokens = Vec::new();
        let mut rest = text.trim_ascii_start();
        while !rest.is_empty() {
            let length = match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
                Some(symbol) => symbol.len(),
                None => rest.find(ends_word).unwrap_or(rest.len()),
            };
            tokens.push(&rest[..length]);
            rest = rest[length..].trim_ascii_start();
        }
        Self(tokens.into_iter().peekable())
    }

    /// Empty at the end.
    fn next(&mut self) -> &'a str {
        self.0.next().unwrap_or_default()
    }

    fn peek(&mut self) -> &'a str {
        self.0.peek().copied().unwrap_or_default()
    }

    fn word(&mut self) -> Result<&'a str, String> {
        let token = self.next();
        if is_word(token) { Ok(token) } else { Err(format!("found '{token}', expected: identifier")) }
    }

    fn value(&mut self) -> Result<&'a str, String> {
        if matches!(self.peek(), "" | ",") { Ok("") } else { self.word() }
    }

    fn values(&mut self) -> Result<Vec<&'a str>, String> {
        let opening = self.next();
        let mut values = Vec::new();
        if opening != "(" {
            return Err(format!("found '{opening}' expected: '('"));
        }
        loop {
            values.push(self.0.next_if(|token| is_word(token)).unwrap_or_default());
            match self.next() {
                ")" => return Ok(values),
                "," => {}
                other => return Err(format!("found '{other}', expected: ',' or ')'")),
            }
        }
    }
}

fn is_word(token: &str) -> bool {
    !token.is_empty() && !SYMBOLS.contains(&token)
}

fn ends_word(letter: char) -> bool {
    letter.is_ascii_whitespace() || "=!(),><".contains(letter)
}
