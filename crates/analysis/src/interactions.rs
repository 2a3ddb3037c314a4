//! What depends on the order of mutators.
//!
//! Each mutator that matters is moved forward past the earlier ones, one place at a time. Two replays in a row differ
//! only in the order of one pair, so a difference between them is that pair's. With n mutators that is n(n-1)/2
//! replays, and one more for each webhook or policy, which is given two turns in a row.
//!
//! Most webhooks of a cluster do nothing to a given request, wherever they stand. Those are found together, and are
//! left out of the pairs.

use crate::{
    fields::{self, Field},
    replay::{self, Replay},
    story::Story,
};
use kadmit_admission::{Entry, Mutator, Outcome, Trace};
use kadmit_scenario::{ScenarioStep, Target, stable};
use kadmit_server::{Response, Server};
use serde::Serialize;
use serde_json::Value;
use std::collections::HashSet;

/// What was found about one step.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Interactions {
    /// The step's name.
    pub name: String,
    /// The mutators that matter to it, in their order.
    pub mutators: Vec<String>,
    /// How often the request was sent again.
    pub replays: usize,
    /// The pairs whose order changes the answer.
    pub order_dependences: Vec<OrderDependence>,
    /// The values that one mutator replaces after another wrote them.
    pub overwrites: Vec<Overwrite>,
    /// The webhooks and policies that change their own output.
    pub not_idempotent: Vec<NotIdempotent>,
    /// What was not modelled.
    pub notes: Vec<String>,
}

/// Two mutators whose order matters.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OrderDependence {
    /// The one that runs first.
    pub first: String,
    /// The one that runs second.
    pub second: String,
    /// Who decides their order.
    pub order: Order,
    /// The verdict in their usual order.
    pub verdict: String,
    /// The verdict in the other.
    pub swapped_verdict: String,
    /// The fields that differ, in the stored object or in the one that was refused.
    pub fields: Vec<Field>,
    /// The lists that hold the same items in another order.
    pub reordered_lists: Vec<String>,
}

/// Who decides the order of two mutators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Order {
    /// The user, by the names of webhook configurations and the order of webhooks in one.
    Configurable,
    /// No one: a real server may run two policies in either order.
    Unspecified,
    /// kube-apiserver's code.
    Fixed,
}

/// A mutator's value, replaced or removed by another.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overwrite {
    /// Who wrote it.
    pub written_by: String,
    /// Who replaced it.
    pub overwritten_by: String,
    /// The change.
    #[serde(flatten)]
    pub field: Field,
}

/// A webhook or policy that does not leave its own output alone.
#[derive(Debug, Serialize)]
pub struct NotIdempotent {
    /// Its name.
    pub name: String,
    /// What its second call changes.
    pub fields: Vec<Field>,
    /// The refusal that its second call ends in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}

/// What a replay ends in, less what the server makes up.
#[derive(PartialEq)]
struct Ending {
    verdict: String,
    is_allowed: bool,
    object: Value,
}

impl Interactions {
    /// Examines a step, and then runs it, so that the server is ready for the next.
    pub fn of(server: &Server, step: ScenarioStep) -> Self {
        server.advance(step.advance);
        let replay = Replay { server, request: &step.request, target: &step.target };
        let survey = replay.survey();
        let turns = replay::turns(&survey);
        let actors = actors(&survey);

        // A webhook or a policy that does nothing now may do something in another order.
        let mut active = Vec::new();
        let mut idle = Vec::new();
        let mut found = Self { name: step.name, ..Self::default() };
        for (index, turn) in turns.iter().enumerate() {
            if actors.contains(turn.name()) {
                active.push(index);
            } else if turn.member.is_some() {
                idle.push(index);
            } else {
                continue;
            }
            found.mutators.push(turn.name().to_owned());
        }
        while let Some(woken) = found.find_woken(&replay, &turns, &active, &idle) {
            idle.retain(|index| !woken.contains(index));
            active.extend(woken);
            active.sort_unstable();
        }

        found.reorder(&replay, &turns, &active);
        for (index, turn) in turns.iter().enumerate() {
            if turn.member.is_some() && actors.contains(turn.name()) {
                found.repeat(&replay, &turns, index);
            }
        }
        let response = server.handle(step.request.traced(true));
        found.overwrites = response.trace.as_ref().map(overwrites).unwrap_or_default();
        found.notes = response.notes;
        found
    }

    /// Whether anything was found.
    pub fn is_empty(&self) -> bool {
        self.order_dependences.is_empty() && self.overwrites.is_empty() && self.not_idempotent.is_empty()
    }

    /// Whether anything was found that the user's own webhooks and policies can be changed to avoid.
    pub fn needs_attention(&self) -> bool {
        !self.not_idempotent.is_empty() || self.order_dependences.iter().any(|pair| pair.order != Order::Fixed)
    }

    /// Some idle mutators that act in one of the orders that will be tried, if any do. Each of them has a turn before
    /// and after every active one, so one replay shows them all that an order could.
    fn find_woken(
        &mut self,
        replay: &Replay,
        turns: &[Mutator],
        active: &[usize],
        idle: &[usize],
    ) -> Option<Vec<usize>> {
        if idle.is_empty() {
            return None;
        }
        let idle_turns: Vec<Mutator> = idle.iter().map(|&index| turns[index].clone()).collect();
        let active_turns: Vec<&Mutator> = active.iter().map(|&index| &turns[index]).collect();
        let mut orders = vec![turns.to_vec()];
        for (rank, &moved) in active.iter().enumerate() {
            orders.extend(active[..rank].iter().map(|&passed| replay::moved(turns, moved, passed)));
        }

        for order in orders {
            let mut surrounded = Vec::new();
            for turn in order {
                if active_turns.contains(&&turn) {
                    surrounded.extend_from_slice(&idle_turns);
                    surrounded.push(turn);
                    surrounded.extend_from_slice(&idle_turns);
                } else {
                    surrounded.push(turn);
                }
            }
            self.replays += 1;
            let trace = replay.with(&surrounded, true).trace.unwrap_or_default();
            let actors = actors(&trace);
            let woken: Vec<usize> = idle.iter().copied().filter(|&it| actors.contains(turns[it].name())).collect();
            if !woken.is_empty() {
                return Some(woken);
            }
        }
        None
    }

    fn reorder(&mut self, replay: &Replay, turns: &[Mutator], active: &[usize]) {
        if active.len() < 2 {
            return;
        }
        let usual = self.ending(replay, turns);
        for (rank, &moved) in active.iter().enumerate() {
            let mut last = None;
            for &passed in active[..rank].iter().rev() {
                let order = replay::moved(turns, moved, passed);
                let before = last.as_ref().unwrap_or(&usual);
                let after = self.ending(replay, &order);
                if before.verdict != after.verdict || (before.is_allowed && before.object != after.object) {
                    self.order_dependences.push(OrderDependence::new(&turns[passed], &turns[moved], before, &after));
                }
                last = Some(after);
            }
        }
    }

    fn repeat(&mut self, replay: &Replay, turns: &[Mutator], index: usize) {
        self.replays += 1;
        let twice = [&turns[..=index], &turns[index..=index]].concat();
        let trace = replay.with(&twice, true).trace.unwrap_or_default();
        let name = turns[index].name();
        let again = trace.mutators().filter(|entry| entry.name == name && entry.round == 1).nth(1);
        let Some(again) = again.filter(|entry| has_acted(entry)) else { return };

        let mut fields = Vec::new();
        for moment in Story::of(&trace).moments {
            if moment.author.mutator().is_some() && again.walk().any(|own| std::ptr::eq(own, moment.entry)) {
                fields.extend(moment.edits.iter().map(Field::of));
            }
        }
        let refusal = again.refusal.as_ref().map(|status| status.message.clone());
        self.not_idempotent.push(NotIdempotent { name: name.to_owned(), fields, refusal });
    }

    fn ending(&mut self, replay: &Replay, turns: &[Mutator]) -> Ending {
        self.replays += 1;
        Ending::new(replay.with(turns, true), replay.target)
    }
}

impl Ending {
    fn new(response: Response, target: &Target) -> Self {
        let verdict = if response.is_allowed() {
            "allowed".to_owned()
        } else {
            format!("refused by {}: {}", response.denied_by().join(" > "), stable::text(response.message(), target))
        };
        let object = response.trace.as_ref().map(|trace| Story::of(trace).object).unwrap_or_default();
        Self { verdict, is_allowed: response.is_allowed(), object: stable::object(&object, target) }
    }
}

impl OrderDependence {
    fn new(first: &Mutator, second: &Mutator, usual: &Ending, swapped: &Ending) -> Self {
        let order = match (first.plugin == second.plugin, first.plugin.ends_with("Webhook")) {
            (true, true) => Order::Configurable,
            (true, false) => Order::Unspecified,
            (false, _) => Order::Fixed,
        };
        let (mut fields, reordered_lists) = fields::differences(&usual.object, &swapped.object);
        // A refused object has not been through all the stages that an allowed one has.
        fields.retain(|it| usual.is_allowed == swapped.is_allowed || !it.field.starts_with("status"));
        Self {
            first: first.name().to_owned(),
            second: second.name().to_owned(),
            order,
            verdict: usual.verdict.clone(),
            swapped_verdict: swapped.verdict.clone(),
            fields,
            reordered_lists,
        }
    }
}

/// The names of the mutators that changed or refused the object.
fn actors(trace: &Trace) -> HashSet<&str> {
    trace.mutators().filter(|entry| has_acted(entry)).map(|entry| entry.name.as_str()).collect()
}

fn has_acted(entry: &Entry) -> bool {
    matches!(entry.outcome, Outcome::Changed | Outcome::Refused)
}

fn overwrites(trace: &Trace) -> Vec<Overwrite> {
    let mut overwrites = Vec::new();
    for (name, edit) in Story::of(trace).mutations() {
        for earlier in &edit.overwrites {
            let written_by = (*earlier).to_owned();
            overwrites.push(Overwrite { written_by, overwritten_by: name.to_owned(), field: Field::of(edit) });
        }
    }
    overwrites
}
