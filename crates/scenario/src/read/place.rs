//! Where a value was written. Reading keeps only the range of each document and list item: the way to a value inside
//! one is found by parsing that range again, when someone asks.

use super::{events, problem::Problem, source::Source};
use granit_parser::Event;
use kadmit_api::decode::{Location, Step};
use kadmit_server::InputOrder;
use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, OnceLock},
};

/// A value's place in its [`Source`].
#[derive(Clone, Debug)]
pub struct Place {
    part: Arc<Part>,
    path: Vec<Step>,
}

/// A document, or an item of its long list.
#[derive(Debug)]
struct Part {
    source: Arc<Source>,
    range: Range<usize>,
    outline: OnceLock<Outline>,
}

/// Offsets in the source.
#[derive(Debug, Default)]
struct Outline {
    /// Of its key, or of the value itself if it has none.
    entry: usize,
    value: usize,
    children: BTreeMap<Step, Outline>,
}

impl Place {
    pub(super) fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        Self { part: Arc::new(Part { source: source.clone(), range, outline: OnceLock::new() }), path: Vec::new() }
    }

    /// Its source.
    pub fn source(&self) -> &Arc<Source> {
        &self.part.source
    }

    /// The place of an entry of this map.
    pub fn key(&self, key: &str) -> Self {
        self.join(&[Step::Key(key.to_owned())])
    }

    /// The place of an item of this list.
    pub fn index(&self, index: usize) -> Self {
        self.join(&[Step::Index(index)])
    }

    /// A place further in. Where the text does not go that far, it is the nearest value that was written.
    pub fn join(&self, steps: &[Step]) -> Self {
        Self { part: self.part.clone(), path: [&self.path, steps].concat() }
    }

    /// Its line, from 1.
    pub fn line(&self) -> usize {
        self.source().line_at(self.offset()).number
    }

    /// A problem here.
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        self.source().problem(self.offset(), message)
    }

    /// The source, from this value to its end.
    pub(crate) fn text(&self) -> &str {
        self.source().text().get(self.outline().value..).unwrap_or_default()
    }

    /// The order in which the fields under this place were written.
    pub fn input_order(&self) -> InputOrder {
        let place = self.clone();
        Arc::new(move |at: &Location| place.join(&at.0).offset())
    }

    fn offset(&self) -> usize {
        if self.path.is_empty() { self.part.range.start } else { self.outline().entry }
    }

    fn outline(&self) -> &Outline {
        let mut outline = self.part.outline.get_or_init(|| self.part.outline());
        for step in &self.path {
            let Some(child) = outline.children.get(step) else { break };
            outline = child;
        }
        outline
    }
}

impl Part {
    fn outline(&self) -> Outline {
        let start = self.range.start;
        let text = self.source.text().get(self.range.clone()).unwrap_or_default();
        // A block keeps its indentation, so that its first line and the others agree.
        let indent = if text.starts_with(['{', '[']) { 0 } else { start - self.source.line_at(start).start };
        let text = " ".repeat(indent) + text;

        let mut events = events::parser(&text).map_while(Result::ok).map(|(event, span)| {
            let offset = (start + events::offset(&span.start)).saturating_sub(indent);
            LocatedEvent { event, offset }
        });
        // The starts of the stream and of the document come before the value.
        let whole = match events.nth(2) {
            Some(first) => Outline::read(first, &mut events),
            None => Outline::default(),
        };
        Outline { entry: start, ..whole }
    }
}

struct LocatedEvent<'a> {
    event: Event<'a>,
    /// In the source.
    offset: usize,
}

impl Outline {
    /// Reads the value that begins with `first`.
    fn read<'a>(first: LocatedEvent<'a>, events: &mut dyn Iterator<Item = LocatedEvent<'a>>) -> Self {
        let mut children = BTreeMap::new();
        match first.event {
            Event::SequenceStart { .. } => {
                while let Some(item) = next_child(events) {
                    children.insert(Step::Index(children.len()), Self::read(item, events));
                }
            }
            Event::MappingStart { .. } => {
                while let Some(key) = next_child(events) {
                    let name = key.event.scalar().map_or("", |(text, _)| text).to_owned();
                    let entry = Self::read(key, events).entry;
                    if let Some(value) = events.next() {
                        children.insert(Step::Key(name), Self { entry, ..Self::read(value, events) });
                    }
                }
            }
            _ => {}
        }
        Self { entry: first.offset, value: first.offset, children }
    }
}

/// The first event of the next item or key; none at the end of the list or map.
fn next_child<'a>(events: &mut dyn Iterator<Item = LocatedEvent<'a>>) -> Option<LocatedEvent<'a>> {
    let next = events.next()?;
    // An alias is unresolved if its anchor is outside the part that is parsed.
    let begins_value = next.event.is_node() || matches!(next.event, Event::UnresolvedAlias { .. });
    if begins_value { Some(next) } else { None }
}
