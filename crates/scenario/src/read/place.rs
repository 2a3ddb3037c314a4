//! Where a value was written. Reading keeps only the range of each document and list item: the way to a value inside
//! one is found by parsing that range again, when someone asks.

use super::{Problem, Source, yaml};
use granit_parser::{Event, Span};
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
        self.source().line_at(self.offset()).0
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
        let indent = if text.starts_with(['{', '[']) { 0 } else { start - self.source.line_at(start).1 };
        let text = " ".repeat(indent) + text;
        let events = yaml::parser(&text).map_while(Result::ok);
        let offset = |span: Span| (start + yaml::offset(&span.start)).saturating_sub(indent);
        let mut events = events.map(|(event, span)| (event, offset(span))).skip(2);
        let whole = events.next().map(|first| Outline::read(first, &mut events));
        Outline { entry: start, ..whole.unwrap_or_default() }
    }
}

impl Outline {
    fn read<'a>((first, at): (Event<'a>, usize), events: &mut dyn Iterator<Item = (Event<'a>, usize)>) -> Self {
        let mut outline = Self { entry: at, value: at, children: BTreeMap::new() };
        let is_map = matches!(first, Event::MappingStart { .. });
        if is_map || matches!(first, Event::SequenceStart { .. }) {
            while let Some((event, at)) = events.next().filter(|(event, _)| event.is_node() || is_unresolved(event)) {
                let key = event.scalar().map(|(text, _)| text.to_owned()).unwrap_or_default();
                let child = Self::read((event, at), events);
                if !is_map {
                    outline.children.insert(Step::Index(outline.children.len()), child);
                } else if let Some(value) = events.next() {
                    outline.children.insert(Step::Key(key), Self { entry: at, ..Self::read(value, events) });
                }
            }
        }
        outline
    }
}

fn is_unresolved(event: &Event) -> bool {
    matches!(event, Event::UnresolvedAlias { .. })
}
