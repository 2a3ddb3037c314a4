//! YAML, with the meaning that kubectl gives to its scalars, aliases and merge keys.

mod anchors;
mod mistakes;
pub(crate) mod scalar;

use super::{Document, Item, NESTING_LIMIT, Node, Place, Problem, Source, duplicate, too_deep};
use anchors::Anchors;
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Span, StrInput, StructureStyle};
use serde_json::{Map, Value};
use std::{borrow::Cow, sync::Arc};

/// How many comments may touch the token before them, each of which costs another pass.
const TOUCHING_COMMENTS: usize = 20;

pub(super) fn documents(source: &Arc<Source>, long: &str) -> Result<Vec<Document>, Problem> {
    let mut text = Cow::from(source.text());
    let mut passes = 0..TOUCHING_COMMENTS;
    loop {
        let events = parser(&text);
        let anchors = Anchors::new(text.len());
        let mut reader =
            Reader { source, events, anchors, end: 0, long, items: None, in_flow: false, touching_comment: None };
        let documents = reader.documents();
        // kubectl takes `'a'#b` for a value and a comment, which the parser does not: it is shown blanks instead.
        let Some(start) = reader.touching_comment.filter(|_| passes.next().is_some()) else { return documents };
        drop(reader);
        let length = text[start..].find(['\n', '\r']).unwrap_or(text.len() - start);
        text.to_mut().replace_range(start..start + length, &" ".repeat(length));
        source.take_warnings();
    }
}

pub(super) fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let options = granit_parser::options! {
        emit_comments: false,
        emit_unresolved_aliases: true,
        flow_nesting_limit: NESTING_LIMIT,
        block_nesting_limit: NESTING_LIMIT,
    };
    Parser::new_from_str_with_options(text, options)
}

pub(super) fn offset(marker: &Marker) -> usize {
    marker.byte_offset().unwrap_or_default()
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    events: Parser<'a, StrInput<'a>>,
    anchors: Anchors,
    /// Where the last event ended.
    end: usize,
    long: &'a str,
    items: Option<Vec<Item>>,
    in_flow: bool,
    touching_comment: Option<usize>,
}

impl<'a> Reader<'a> {
    fn documents(&mut self) -> Result<Vec<Document>, Problem> {
        let mut documents = Vec::new();
        let mut is_first = true;
        loop {
            let is_read = match self.next()? {
                (Event::DocumentStart { explicit, .. }, _) => std::mem::take(&mut is_first) || explicit,
                (Event::StreamEnd { .. }, _) => return Ok(documents),
                _ => continue,
            };
            let document = self.document()?;
            if !is_read {
                let message = "kubectl drops whatever follows `...`, and so does kadmit";
                self.source.warn(|| document.head.place.problem(message).hint("write `---` between documents"));
            } else if !document.head.value.is_null() {
                documents.push(document);
            }
        }
    }

    fn document(&mut self) -> Result<Document, Problem> {
        self.anchors.begin_document();
        let first = self.next()?;
        let start = offset(&first.1.start);
        let mut value = self.value(first, 0)?;
        let range = start..self.end.max(start);
        let mut items = self.items.take();
        // A long list that came by way of an anchor has been built whole.
        if let Some(Value::Array(whole)) = value.get(self.long) {
            items = Some(whole.iter().map(|item| Item::of_yaml(self.source, range.clone(), item)).collect());
            value.as_object_mut().map(|head| head.remove(self.long));
        }
        Ok(Document { head: Node { value, place: Place::new(self.source, range) }, items })
    }

    fn value(&mut self, (event, span): (Event<'a>, Span), depth: usize) -> Result<Value, Problem> {
        if depth > NESTING_LIMIT {
            return Err(self.problem(&span, too_deep()));
        }
        let anchor = event.anchor_id();
        let was_in_flow = self.in_flow;
        if let Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } = &event {
            self.in_flow = matches!(style, StructureStyle::Flow);
        }
        let value = match event {
            Event::Scalar { value, style, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                mistakes::check_spelling(self.source, self.in_flow, &value, style, &span)?;
                scalar::resolve(value, is_plain, tag.as_deref()).map_err(|why| self.problem(&span, why))?
            }
            Event::SequenceStart { .. } => {
                let mut items = Vec::new();
                while let Some(first) = self.next_inside()? {
                    items.push(self.value(first, depth + 1)?);
                }
                Value::Array(items)
            }
            Event::MappingStart { .. } => Value::Object(self.map(depth)?),
            other => return self.anchors.copy(other.alias_id(), depth).map_err(|why| self.problem(&span, why)),
        };
        self.in_flow = was_in_flow;
        if let Some(anchor) = anchor {
            self.anchors.keep(anchor, &value).map_err(|why| self.problem(&span, why))?;
        }
        Ok(value)
    }

    fn map(&mut self, depth: usize) -> Result<Map<String, Value>, Problem> {
        let mut entries = Map::new();
        let mut merged = Map::new();
        while let Some((event, span)) = self.next_inside()? {
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = match self.value((event, span), depth + 1)? {
                Value::String(key) => key,
                key @ (Value::Bool(_) | Value::Number(_)) => key.to_string(),
                _ => return Err(self.problem(&span, "a key must be a string, a number or a boolean")),
            };
            let first = self.next()?;
            if depth == 0 && key == self.long && matches!(first.0, Event::SequenceStart { anchor_id: 0, .. }) {
                self.long_list(&span)?;
                continue;
            }
            let value = self.value(first, depth + 1)?;
            if is_merge {
                // Unlike the YAML standard, kubectl lets a merge replace the keys before it.
                for (key, value) in
                    merge(value).ok_or_else(|| self.problem(&span, "`<<` takes a map, or a list of maps"))?
                {
                    entries.remove(&key);
                    merged.insert(key, value);
                }
                continue;
            }
            if entries.contains_key(&key) {
                let is_header = depth == 0 && matches!(key.as_str(), "apiVersion" | "kind");
                let hint = is_header.then(|| "a forgotten `---` makes one object of two".to_owned());
                self.source.warn(|| self.problem(&span, duplicate(&key)).hints(hint));
            }
            entries.insert(key, value);
        }
        if merged.is_empty() {
            return Ok(entries);
        }
        merged.append(&mut entries);
        Ok(merged)
    }

    fn long_list(&mut self, key: &Span) -> Result<(), Problem> {
        let mut items = Vec::new();
        while let Some(first) = self.next_inside()? {
            let start = offset(&first.1.start);
            let value = self.value(first, 2)?;
            items.push(Item::of_yaml(self.source, start..self.end.max(start), &value));
            self.source.reach(self.end);
        }
        if self.items.replace(items).is_some() {
            self.source.warn(|| self.problem(key, duplicate(self.long)));
        }
        Ok(())
    }

    /// The next event of a list or a map, until that ends.
    fn next_inside(&mut self) -> Result<Option<(Event<'a>, Span)>, Problem> {
        let next = self.next()?;
        Ok((!matches!(next.0, Event::SequenceEnd { .. } | Event::MappingEnd { .. })).then_some(next))
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Problem> {
        let ended = || self.source.problem(self.end, "the text ends too early");
        let (event, span) = self.events.next_event().ok_or_else(ended)?.map_err(|error| self.syntax_error(&error))?;
        self.end = offset(&span.end);
        Ok((event, span))
    }

    fn syntax_error(&mut self, error: &ScanError) -> Problem {
        self.touching_comment = matches!(error.kind(), ErrorKind::CommentNotSeparated).then(|| offset(error.marker()));
        let message = match error.kind() {
            ErrorKind::RecursionLimitExceeded => too_deep(),
            _ => format!("this is not valid YAML: {}", error.info()),
        };
        mistakes::problem(self.source, offset(error.marker()), message)
    }

    fn problem(&self, span: &Span, message: impl Into<String>) -> Problem {
        mistakes::problem(self.source, offset(&span.start), message)
    }
}

/// The entries that `<<` brings. In a list, the earlier map wins.
fn merge(value: Value) -> Option<Map<String, Value>> {
    let maps = if let Value::Array(maps) = value { maps } else { vec![value] };
    maps.into_iter().rev().try_fold(Map::new(), |mut all, mut map| {
        all.append(map.as_object_mut()?);
        Some(all)
    })
}
