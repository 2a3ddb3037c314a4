//! Finds known values in text. A search costs one lookup for each place where some value could begin, however many
//! values there are, and a new value needs no rebuilding.

use crate::{
    HIDDEN,
    spelling::{Rarity, Spelling},
    unescape::Unescaped,
};
use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    ops::{Bound, Range},
    sync::Arc,
};

/// No spelling is shorter than `a:1`.
const OPENING: usize = 3;
/// This much of a value's beginning is hidden where a message was cut short inside it.
const SHORTEST_CUT: usize = 12;
const LONGEST_OVERLAP: usize = 256;
/// A server that runs for long does not keep every name that it was ever sent.
const MOST_NAMES: usize = 100_000;

#[derive(Default)]
pub(crate) struct SpellingIndex {
    spellings: BTreeMap<Arc<[u8]>, Spelling>,
    /// The first bytes of each spelling.
    openings: HashSet<[u8; OPENING]>,
    names: HashSet<Box<[u8]>>,
}

/// Which values are looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// In messages.
    EveryValue,
    /// In names and in other kinds' objects, where a word such as `postgres` stands for itself.
    DistinctiveValues,
}

impl SpellingIndex {
    pub(crate) fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    pub(crate) fn add(&mut self, spellings: &[Spelling]) {
        for spelling in spellings {
            let Some(opening) = spelling.text.first_chunk() else { continue };
            self.openings.insert(*opening);
            let known = self.spellings.entry(spelling.text.clone()).or_insert_with(|| spelling.clone());
            known.rarity = known.rarity.max(spelling.rarity);
            known.length = known.length.max(spelling.length);
        }
    }

    pub(crate) fn add_name(&mut self, name: &str) {
        if self.names.len() < MOST_NAMES {
            self.names.insert(name.as_bytes().into());
        }
    }

    pub(crate) fn is_name(&self, text: &[u8]) -> bool {
        self.names.contains(text)
    }

    pub(crate) fn hide<'a>(&self, written: &'a str, reach: Reach) -> Cow<'a, str> {
        if self.is_empty() {
            return Cow::Borrowed(written);
        }
        let text = Unescaped::of(written);
        let mut shown = String::new();
        // How much of `written` has been shown or hidden.
        let mut done = 0;
        let mut next_start = 0;
        for start in 0..text.bytes.len() {
            if start < next_start {
                continue;
            }
            let Some(found) = self.find_at(written, &text, start, reach) else { continue };
            let from = text.origins[found.start].start;
            // Values that overlap are hidden as one.
            if from >= done {
                shown.push_str(&written[done..from]);
                shown.push_str(HIDDEN);
            }
            // A long value that repeats itself would be found again at each of its bytes.
            if found.len() > LONGEST_OVERLAP {
                next_start = found.end;
            }
            done = done.max(text.origins[found.end - 1].end);
        }
        if done == 0 { Cow::Borrowed(written) } else { Cow::Owned(shown + &written[done..]) }
    }

    /// The bytes to hide, if a spelling begins at `start`.
    fn find_at(&self, written: &str, text: &Unescaped, start: usize, reach: Reach) -> Option<Range<usize>> {
        let rest = &text.bytes[start..];
        if !self.openings.contains(rest.first_chunk::<OPENING>()?) {
            return None;
        }
        let shared = self.longest_shared_beginning(rest);
        let is_cut = shared >= SHORTEST_CUT && is_cut_at(written, text.origins[start + shared - 1].end);
        if is_cut && reach == Reach::EveryValue && !self.is_name(&rest[..shared]) {
            return Some(start..start + shared);
        }

        let mut candidate = &rest[..shared];
        while let Some(spelling) = self.longest_that_begins(candidate) {
            let end = text.bytes.len().min(start + spelling.length);
            match spelling.rarity {
                _ if self.is_name(&spelling.text) => {}
                Rarity::Distinctive => return Some(start..end),
                _ if reach == Reach::DistinctiveValues || word_goes_on(text, end) => {}
                Rarity::Word if !word_began_before(text, start) => return Some(start..end),
                Rarity::AfterKey(key) if !letter_is_before(text, start) => return Some(start + key..end),
                _ => {}
            }
            candidate = &rest[..spelling.text.len() - 1];
        }
        None
    }

    /// The most bytes with which both the text and some spelling begin. That spelling is next to it in sorted order.
    fn longest_shared_beginning(&self, text: &[u8]) -> usize {
        let after = self.spellings.range::<[u8], _>((Bound::Excluded(text), Bound::Unbounded)).next();
        let with_next = after.map_or(0, |(_, spelling)| shared_length(&spelling.text, text));
        let with_previous = self.last_up_to(text).map_or(0, |spelling| shared_length(&spelling.text, text));
        with_next.max(with_previous)
    }

    /// The longest spelling with which the text begins.
    fn longest_that_begins(&self, mut text: &[u8]) -> Option<&Spelling> {
        while text.len() >= OPENING {
            let nearest = self.last_up_to(text)?;
            if text.starts_with(&nearest.text) {
                return Some(nearest);
            }
            text = &text[..shared_length(&nearest.text, text)];
        }
        None
    }

    fn last_up_to(&self, text: &[u8]) -> Option<&Spelling> {
        let (_, spelling) = self.spellings.range::<[u8], _>((Bound::Unbounded, Bound::Included(text))).next_back()?;
        Some(spelling)
    }
}

fn shared_length(one: &[u8], other: &[u8]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

/// Whether a message ends here, as one does that the server or a report has shortened.
fn is_cut_at(written: &str, offset: usize) -> bool {
    let rest = &written[offset..];
    rest.is_empty() || rest.starts_with(['\n', '\x1b']) || rest.starts_with("...")
}

/// The byte before `at`, if nothing was written between the two.
fn touching_before(text: &Unescaped, at: usize) -> Option<u8> {
    let before = at.checked_sub(1)?;
    if text.origins[before].end == text.origins.get(at)?.start { Some(text.bytes[before]) } else { None }
}

/// The byte at `at`, if nothing was written between it and the one before.
fn touching_after(text: &Unescaped, at: usize) -> Option<u8> {
    touching_before(text, at)?;
    Some(text.bytes[at])
}

fn letter_is_before(text: &Unescaped, start: usize) -> bool {
    touching_before(text, start).is_some_and(|byte| byte.is_ascii_alphanumeric())
}

/// A name such as `my-postgres` or `postgres.yaml` is one word.
fn word_began_before(text: &Unescaped, start: usize) -> bool {
    match touching_before(text, start) {
        Some(b'-' | b'.') => letter_is_before(text, start - 1),
        _ => letter_is_before(text, start),
    }
}

fn word_goes_on(text: &Unescaped, end: usize) -> bool {
    let next = match touching_after(text, end) {
        Some(b'-' | b'.') => touching_after(text, end + 1),
        next => next,
    };
    next.is_some_and(|byte| byte.is_ascii_alphanumeric())
}
