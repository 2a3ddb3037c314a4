//! `all`, `exists`, `map` and their kin. Each round costs what the loop that the server expands them to would.

use super::{LIST_COST, Machine, bounded};
use crate::{
    Error, EvalResult, Val,
    tree::{Comprehension, Fold},
    value::{List, Map},
};

/// A filter that is a constant costs nothing, so its rounds are bounded in another way.
const FILTER_WEIGHT: usize = 64;

/// What the rounds so far have come to.
#[derive(Default)]
struct Tally<'a> {
    trues: usize,
    is_decided: bool,
    items: Vec<Val<'a>>,
    entries: Vec<(Val<'a>, Val<'a>)>,
    error: Option<Error>,
}

impl<'a> Machine<'_, 'a> {
    pub(super) fn comprehension(&mut self, each: &'a Comprehension) -> EvalResult<'a> {
        let tally = match self.eval(&each.range)? {
            Val::List(list) if each.binds_pairs => self.rounds(each, (0..).map(Val::Int).zip(list.iter())),
            Val::List(list) => self.rounds(each, list.iter().map(|item| (item, Val::Null))),
            Val::Map(map) => self.rounds(each, map.iter()),
            other => Err(not_iterable(&other)),
        }?;
        self.charge(if each.fold == Fold::ExistsOne { 2 } else { 1 })?;
        match (each.fold, tally.error) {
            (fold, _) if tally.is_decided => Ok((fold == Fold::Exists).into()),
            (_, Some(error)) => Err(error),
            (Fold::All | Fold::Exists, _) => Ok((each.fold == Fold::All).into()),
            (Fold::ExistsOne, _) => Ok((tally.trues == 1).into()),
            (Fold::List, _) => bounded(Val::List(List::new(tally.items))),
            (Fold::Map | Fold::MapEntries, _) => bounded(Val::Map(Map::new(None, tally.entries))),
        }
    }

    fn rounds(
        &mut self,
        each: &'a Comprehension,
        range: impl Iterator<Item = (Val<'a>, Val<'a>)>,
    ) -> Result<Tally<'a>, Error> {
        let mut tally = Tally::default();
        let outer = self.locals.len();
        for (first, second) in range {
            self.locals.push(first);
            if each.binds_pairs {
                self.locals.push(second);
            }
            let outcome = self.round(each, outer, &mut tally);
            self.locals.truncate(outer);
            match outcome {
                Err(Error::CostLimit) => return Err(Error::CostLimit),
                Err(error) => {
                    tally.error.get_or_insert(error);
                }
                Ok(()) if tally.is_decided => break,
                Ok(()) => {}
            }
        }
        Ok(tally)
    }

    fn round(&mut self, each: &'a Comprehension, slot: usize, tally: &mut Tally<'a>) -> Result<(), Error> {
        // Of several errors in filters, the server reports the last.
        let mut passes = |machine: &mut Self, node| {
            machine.work(FILTER_WEIGHT)?;
            machine.condition(node).inspect_err(|_| tally.error = None)
        };
        if let Some(filter) = &each.filter
            && !passes(self, filter)?
        {
            return Ok(());
        }
        match each.fold {
            Fold::All | Fold::Exists => {
                self.charge(if each.fold == Fold::All { 3 } else { 4 })?;
                tally.is_decided = self.condition(&each.body)? == (each.fold == Fold::Exists);
            }
            Fold::ExistsOne => {
                if passes(self, &each.body)? {
                    self.charge(2)?;
                    tally.trues += 1;
                }
            }
            Fold::List => {
                self.charge(if each.body.is_constant() { 2 } else { 2 + LIST_COST })?;
                tally.items.push(self.eval(&each.body)?);
            }
            Fold::Map => {
                self.charge(3)?;
                tally.entries.push((self.locals[slot].clone(), self.eval(&each.body)?));
            }
            Fold::MapEntries => {
                self.charge(2)?;
                let Val::Map(entries) = self.eval(&each.body)? else { return Err(Error::no_overload()) };
                for (key, value) in entries.iter() {
                    if tally.entries.iter().any(|(earlier, _)| *earlier == key) {
                        return Err(format!("insert failed: key {key} already exists").into());
                    }
                    tally.entries.push((key, value));
                }
            }
        }
        Ok(())
    }
}

fn not_iterable(value: &Val) -> Error {
    let go_type = match value {
        Val::Null => "types.Null",
        Val::Bool(_) => "types.Bool",
        Val::Int(_) => "types.Int",
        Val::Uint(_) => "types.Uint",
        Val::Double(_) => "types.Double",
        Val::Str(_) => "types.String",
        Val::Optional(_) => "*types.Optional",
        other => other.type_name(),
    };
    format!("got '{go_type}', expected iterable type").into()
}
