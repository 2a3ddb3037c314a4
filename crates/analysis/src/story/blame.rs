//! Who wrote each part of an object.

use kadmit_admission::Change;
use kadmit_api::decode::Step;
use std::{collections::BTreeMap, fmt};

/// One who writes fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author<'a> {
    /// The sender of the request.
    User,
    /// Whoever wrote the object that a patch found.
    Stored,
    /// One of the server's own stages, such as defaulting.
    Server(&'a str),
    /// A plugin, webhook or policy.
    Mutator(&'a str),
}

/// The author of a value, and of those parts of it that others wrote.
#[derive(Clone, Debug)]
pub struct Blame<'a> {
    author: Author<'a>,
    parts: BTreeMap<Step, Blame<'a>>,
}

impl<'a> Blame<'a> {
    pub(super) fn new(author: Author<'a>) -> Self {
        Self { author, parts: BTreeMap::new() }
    }

    /// Who wrote the value at that place.
    pub fn at(&self, path: &[Step]) -> Author<'a> {
        match path {
            [step, rest @ ..] if self.parts.contains_key(step) => self.parts[step].at(rest),
            _ => self.author,
        }
    }

    /// Credits a change, and gives the other mutators whose values it displaces.
    pub(super) fn record(&mut self, change: &Change, author: Author<'a>) -> Vec<&'a str> {
        let Some((last, way)) = change.path.0.split_last() else {
            *self = Self::new(author);
            return Vec::new();
        };
        let mut parent = self;
        for step in way {
            parent = parent.parts.entry(step.clone()).or_insert(Self::new(parent.author));
        }
        let mut displaced = Vec::new();
        if change.before.is_some() {
            parent.parts.remove(last).unwrap_or(Self::new(parent.author)).mutators(&mut displaced);
        }
        if matches!(last, Step::Index(_)) && change.before.is_some() != change.after.is_some() {
            let shift = |(step, part)| match step {
                Step::Index(index) => (Step::Index(if change.after.is_some() { index + 1 } else { index - 1 }), part),
                key => (key, part),
            };
            let later = parent.parts.split_off(last);
            parent.parts.extend(later.into_iter().map(shift));
        }
        if change.after.is_some() {
            parent.parts.insert(last.clone(), Self::new(author));
        }
        displaced.retain(|name| Some(*name) != author.mutator());
        displaced
    }

    fn mutators(&self, found: &mut Vec<&'a str>) {
        if let Some(name) = self.author.mutator()
            && !found.contains(&name)
        {
            found.push(name);
        }
        for part in self.parts.values() {
            part.mutators(found);
        }
    }
}

impl<'a> Author<'a> {
    /// The name of a plugin, webhook or policy.
    pub fn mutator(self) -> Option<&'a str> {
        if let Self::Mutator(name) = self { Some(name) } else { None }
    }
}

impl fmt::Display for Author<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::User => "user",
            Self::Stored => "stored",
            Self::Server(name) | Self::Mutator(name) => name,
        })
    }
}
