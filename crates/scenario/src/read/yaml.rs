//! YAML, with the meaning that kubectl gives to its scalars, aliases and merge keys.

mod anchors;
mod mistakes;
mod parallel;

use super::{
    document::{Document, Item},
    events::{offset, parser},
    messages::{duplicate, too_deep},
    node::Node,
    place::Place,
    problem::Problem,
    scalar,
    source::Source,
};
use anchors::Anchors;
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Span, StrInput, StructureStyle};
use kadmit_api::go_json::NESTING_LIMIT;
use serde_json::{Map, Value};
use std::{borrow::Cow, sync::Arc};

/// How many comments may touch the token before them, each of which costs another pass.
const MOST_TOUCHING_COMMENTS: usize = 20;

pub(super) fn documents(source: &Arc<Source>, long_key: &str) -> Result<Vec<Document>, Problem> {
    if let Some(documents) = parallel::documents(source, long_key) {
        return Ok(documents);
    }
    let mut text = Cow::from(source.text());
    let mut blanked_comments = 0;
    loop {
        let mut reader = Reader::new(source, &text, long_key);
        let documents = reader.documents();
        let Some(start) = reader.touching_comment else { return documents };
        if blanked_comments == MOST_TOUCHING_COMMENTS {
            return documents;
        }
        drop(reader);

        // kubectl takes `'a'#b` for a value and a comment, which the parser does not: it is shown blanks instead.
        let length = text[start..].find(['\n', '\r']).unwrap_or(text.len() - start);
        text.to_mut().replace_range(start..start + length, &" ".repeat(length));
        blanked_comments += 1;
        source.take_warnings();
    }
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    events: Parser<'a, StrInput<'a>>,
    anchors: Anchors,
    /// Where the last event ended.
    end: usize,
    /// The key of the list whose items are set aside.
    long_key: &'a str,
    /// Those items, in the current document.
    items: Option<Vec<Item>>,
    /// Whether the current value is between brackets or braces.
    in_flow: bool,
    /// Where the comment begins at which the parser has stopped.
    touching_comment: Option<usize>,
    shift: Shift,
}

/// For a text that is only a part of its source: what it has from the offset `from` on, the source has at `to`.
#[derive(Clone, Copy, Default)]
struct Shift {
    from: usize,
    to: usize,
}

impl<'a> Reader<'a> {
    fn new(source: &'a Arc<Source>, text: &'a str, long_key: &'a str) -> Self {
        Self {
            source,
            events: parser(text),
            anchors: Anchors::new(text.len()),
            end: 0,
            long_key,
            items: None,
            in_flow: false,
            touching_comment: None,
            shift: Shift::default(),
        }
    }

    fn documents(&mut self) -> Result<Vec<Document>, Problem> {
        let mut documents = Vec::new();
        let mut is_first = true;
        loop {
            let has_dashes = match self.next()? {
                (Event::DocumentStart { explicit, .. }, _) => explicit,
                (Event::StreamEnd { .. }, _) => return Ok(documents),
                _ => continue,
            };
            let document = self.document()?;
            if !is_first && !has_dashes {
                let message = "kubectl drops whatever follows `...`, and so does kadmit";
                self.source.warn(|| document.head.place.problem(message).hint("write `---` between documents"));
            } else if !document.head.value.is_null() {
                documents.push(document);
            }
            is_first = false;
        }
    }

    fn document(&mut self) -> Result<Document, Problem> {
        self.anchors.begin_document();
        let (event, span) = self.next()?;
        let start = self.offset(&span.start);
        let mut value = self.value((event, span), 0)?;
        let range = start..self.end.max(start);
        let mut items = self.items.take();
        // A long list that came by way of an anchor has been built whole.
        if let Some(head) = value.as_object_mut()
            && let Some(Value::Array(whole)) = head.get(self.long_key)
        {
            items = Some(whole.iter().map(|item| Item::of_yaml(self.source, range.clone(), item)).collect());
            head.remove(self.long_key);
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
                let written = self.offset(&span.start)..self.offset(&span.end);
                mistakes::check_spelling(self.source, self.in_flow, &value, style, written)?;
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

            let (value_event, value_span) = self.next()?;
            if depth == 0 && key == self.long_key && matches!(value_event, Event::SequenceStart { anchor_id: 0, .. }) {
                self.long_list(&span)?;
                continue;
            }
            let value = self.value((value_event, value_span), depth + 1)?;

            if is_merge {
                let Some(brought) = merge(value) else {
                    return Err(self.problem(&span, "`<<` takes a map, or a list of maps"));
                };
                // Unlike the YAML standard, kubectl lets a merge replace the keys before it.
                for (key, value) in brought {
                    entries.remove(&key);
                    merged.insert(key, value);
                }
                continue;
            }
            if entries.contains_key(&key) {
                self.source.warn(|| self.duplicate_key(&key, &span, depth));
            }
            entries.insert(key, value);
        }

        if merged.is_empty() {
            return Ok(entries);
        }
        merged.append(&mut entries);
        Ok(merged)
    }

    fn duplicate_key(&self, key: &str, span: &Span, depth: usize) -> Problem {
        let problem = self.problem(span, duplicate(key));
        if depth == 0 && matches!(key, "apiVersion" | "kind") {
            return problem.hint("a forgotten `---` makes one object of two");
        }
        problem
    }

    fn long_list(&mut self, key: &Span) -> Result<(), Problem> {
        let items = self.items_of_long_list()?;
        if self.items.replace(items).is_some() {
            self.source.warn(|| self.problem(key, duplicate(self.long_key)));
        }
        Ok(())
    }

    fn items_of_long_list(&mut self) -> Result<Vec<Item>, Problem> {
        let mut items = Vec::new();
        while let Some((event, span)) = self.next_inside()? {
            let start = self.offset(&span.start);
            // An item is inside the list, which is inside the document's map.
            let value = self.value((event, span), 2)?;
            items.push(Item::of_yaml(self.source, start..self.end.max(start), &value));
            self.source.add_parsed(self.end.saturating_sub(start));
        }
        Ok(items)
    }

    /// The next event of a list or a map, until that ends.
    fn next_inside(&mut self) -> Result<Option<(Event<'a>, Span)>, Problem> {
        match self.next()? {
            (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _) => Ok(None),
            next => Ok(Some(next)),
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Problem> {
        let Some(next) = self.events.next_event() else {
            return Err(self.source.problem(self.end, "the text ends too early"));
        };
        let (event, span) = next.map_err(|error| self.syntax_error(&error))?;
        self.end = self.offset(&span.end);
        Ok((event, span))
    }

    /// Where in the source a place of the text is.
    fn offset(&self, marker: &Marker) -> usize {
        let in_text = offset(marker);
        if in_text < self.shift.from { in_text } else { in_text - self.shift.from + self.shift.to }
    }

    fn syntax_error(&mut self, error: &ScanError) -> Problem {
        if matches!(error.kind(), ErrorKind::CommentNotSeparated) {
            self.touching_comment = Some(self.offset(error.marker()));
        }
        let message = match error.kind() {
            ErrorKind::RecursionLimitExceeded => too_deep(),
            _ => format!("this is not valid YAML: {}", error.info()),
        };
        mistakes::problem(self.source, self.offset(error.marker()), message)
    }

    fn problem(&self, span: &Span, message: impl Into<String>) -> Problem {
        mistakes::problem(self.source, self.offset(&span.start), message)
    }
}

/// The entries that `<<` brings. In a list, the earlier map wins.
fn merge(value: Value) -> Option<Map<String, Value>> {
    let maps = match value {
        Value::Array(maps) => maps,
        map => vec![map],
    };
    let mut entries = Map::new();
    for mut map in maps.into_iter().rev() {
        entries.append(map.as_object_mut()?);
    }
    Some(entries)
}
