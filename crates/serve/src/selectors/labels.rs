//! Label selectors as text: `tier in (web,api),!canary`.

use kadmit_api::{View, go, selector::Selector, view::metadata, views::meta_v1};
use serde_json::{Value, json};
use std::{cmp::Ordering, iter::Peekable, vec::IntoIter};

const SYMBOLS: [&str; 9] = ["==", "!=", "=", "!", "(", ")", ",", ">", "<"];

/// Requirements on labels, all of which must hold.
#[derive(Debug, Default)]
pub struct LabelSelector {
    sets: Vec<Selector>,
    /// Only the text form has `>` and `<`.
    bounds: Vec<(String, Ordering, i64)>,
}

struct Tokens<'a>(Peekable<IntoIter<&'a str>>);

impl LabelSelector {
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
        let number = |key: &str| labels.get(key).and_then(|value| value.parse::<i64>().ok());
        self.sets.iter().all(|set| set.matches(labels))
            && self.bounds.iter().all(|(key, side, bound)| number(key).is_some_and(|it| it.cmp(bound) == *side))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    fn require(&mut self, tokens: &mut Tokens) -> Result<(), String> {
        let is_negated = tokens.0.next_if_eq(&"!").is_some();
        let key = tokens.word()?;
        let (operator, values) = match tokens.peek() {
            _ if is_negated => ("DoesNotExist", Vec::new()),
            "" | "," => ("Exists", Vec::new()),
            _ => match tokens.next() {
                "=" | "==" => ("In", vec![tokens.value()?]),
                "!=" => ("NotIn", vec![tokens.value()?]),
                "in" => ("In", tokens.values()?),
                "notin" => ("NotIn", tokens.values()?),
                sign @ (">" | "<") => {
                    let value = tokens.value()?;
                    let why = "for 'Gt', 'Lt' operators, the value must be an integer";
                    let bound =
                        value.parse().map_err(|_| format!("values[0]: Invalid value: {}: {why}", go::quote(value)))?;
                    self.bounds.push((
                        key.to_owned(),
                        if sign == ">" { Ordering::Greater } else { Ordering::Less },
                        bound,
                    ));
                    ("Exists", Vec::new())
                }
                other => return Err(format!("found '{other}', expected: in, notin, =, ==, !=, gt, lt")),
            },
        };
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
            let word =
                || rest.find(|it: char| it.is_ascii_whitespace() || "=!(),><".contains(it)).unwrap_or(rest.len());
            let length = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)).map_or_else(word, |it| it.len());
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
