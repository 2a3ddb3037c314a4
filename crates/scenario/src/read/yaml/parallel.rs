//! Reads the items of a large List on all cores.
//!
//! kubectl begins each item with `- ` in the first column, so the list can be cut into parts that parse alone. If
//! anything at all is unusual, the result is thrown away and the text is read again from its start. So errors and
//! warnings are always those of a plain reading.

use super::{Reader, Shift};
use crate::read::{
    document::{Document, Item},
    source::Source,
};
use granit_parser::Event;
use kadmit_server::with_stack;
use std::{ops::Range, sync::Arc, thread};

/// A smaller part is not worth a thread.
const LEAST_PART_BYTES: usize = 256 << 10;
/// What stands for the list while the text around it is read.
const PLACEHOLDER: &str = "- 0\n";

/// The documents, if the text has such a list and reads without a finding.
pub(super) fn documents(source: &Arc<Source>, long_key: &str) -> Option<Vec<Document>> {
    if source.text().len() < 2 * LEAST_PART_BYTES {
        return None;
    }
    let list = find_list(source.text(), long_key)?;
    let count = thread::available_parallelism().ok()?.get().min(list.len() / LEAST_PART_BYTES);
    if count < 2 {
        return None;
    }

    let earlier_warnings = source.take_warnings();
    let documents = read_in_parts(source, long_key, list, count);
    let has_warned = !source.take_warnings().is_empty();
    source.add_warnings(earlier_warnings);
    if documents.is_none() || has_warned {
        source.reset_parsed();
        return None;
    }
    documents
}

/// The lines from the first item to the end of the last.
fn find_list(text: &str, long_key: &str) -> Option<Range<usize>> {
    let key_line = ["\n", "\r\n"].iter().find_map(|newline| text.find(&format!("\n{long_key}:{newline}- ")))?;
    let start = key_line + text[key_line..].find("\n- ")? + 1;
    // A directive may change what a tag means.
    if text[..start].contains("%TAG") {
        return None;
    }

    let mut end = start;
    for line in text[start..].split_inclusive('\n') {
        if !line.starts_with("- ") && !line.starts_with([' ', '#', '\r', '\n']) {
            break;
        }
        end += line.len();
    }
    Some(start..end)
}

fn read_in_parts(source: &Arc<Source>, long_key: &str, list: Range<usize>, count: usize) -> Option<Vec<Document>> {
    let text = source.text();
    let around = [&text[..list.start], PLACEHOLDER, &text[list.end..]].concat();
    let shift = Shift { from: list.start + PLACEHOLDER.len(), to: list.end };
    let mut documents = Reader { shift, ..Reader::new(source, &around, long_key) }.documents().ok()?;
    let mut lists = documents.iter_mut().filter_map(|document| document.items.as_mut());
    let items = lists.find(|items| items.len() == 1 && items[0].start() == list.start + "- ".len())?;

    items.clear();
    thread::scope(|scope| {
        let mut readers = Vec::new();
        for part in cut(text, list, count) {
            readers.push(scope.spawn(|| with_stack(|| read_part(source, part))));
        }
        for reader in readers {
            items.append(&mut reader.join().ok()??);
        }
        Some(())
    })?;
    Some(documents)
}

/// Parts of about one size, each of which begins with an item.
fn cut(text: &str, list: Range<usize>, count: usize) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = list.start;
    while start < list.end {
        let least_end = text.floor_char_boundary(list.end.min(start + list.len() / count));
        let end = match text[least_end..list.end].find("\n- ") {
            Some(distance) => least_end + distance + 1,
            None => list.end,
        };
        parts.push(start..end);
        start = end;
    }
    parts
}

fn read_part(source: &Arc<Source>, part: Range<usize>) -> Option<Vec<Item>> {
    let shift = Shift { from: 0, to: part.start };
    let mut reader = Reader { shift, end: part.start, ..Reader::new(source, &source.text()[part], "") };
    while !matches!(reader.next().ok()?, (Event::SequenceStart { .. }, _)) {}
    let items = reader.items_of_long_list().ok()?;

    let ends_document = matches!(reader.next().ok()?, (Event::DocumentEnd { .. }, _));
    let ends_text = matches!(reader.next().ok()?, (Event::StreamEnd { .. }, _));
    // An alias after this part could mean one of its anchors.
    if ends_document && ends_text && reader.anchors.is_empty() { Some(items) } else { None }
}
