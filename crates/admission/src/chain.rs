//! The plugins in their order, and the running of each phase.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/chain.go`, `reinvocation.go`.

mod order;

pub use order::Constraint;

use crate::{
    Cluster, Phase, Plugin, Request, Skip, Stage, StartupCause, StartupError, Verdict,
    flags::{Enablement, nearest},
};
use order::{Edge, Side};
use serde_json::Value;
use std::sync::Arc;

/// Every plugin of a release, on or off, in the order in which they run.
#[derive(Clone)]
pub struct Chain {
    links: Vec<Link>,
    what_if: bool,
    /// Who takes a turn in the mutating phase, if not every link once.
    turns: Option<Arc<[Mutator]>>,
    undo: Option<Arc<dyn Undo>>,
}

/// Takes back some of a mutator's changes, so that an analysis can see what the answer would be without them.
pub trait Undo: Send + Sync {
    /// Whether any change of that mutator is taken back.
    fn concerns(&self, mutator: &Mutator) -> bool;

    /// Is called after each of its turns, with the object as the mutator found it and as it left it. Rounds count
    /// from 1.
    fn after_turn(&self, mutator: &Mutator, round: u8, before: &Value, after: &mut Value);
}

/// One who can change an object: a plugin, or one webhook or policy of a dispatcher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutator {
    /// The plugin.
    pub plugin: String,
    /// Its webhook or policy.
    pub member: Option<String>,
}

impl Mutator {
    /// Its name in traces.
    pub fn name(&self) -> &str {
        self.member.as_ref().unwrap_or(&self.plugin)
    }
}

/// One plugin's place in the chain.
#[derive(Clone)]
pub struct Link {
    /// The plugin's name.
    pub name: String,
    /// Why it is on or off.
    pub enablement: Enablement,
    /// The plugin, if it is on or would be but for a flag. The latter shows in traces, as skipped.
    pub plugin: Option<Arc<dyn Plugin>>,
}

impl Link {
    /// Whether it runs in that phase.
    pub fn runs_in(&self, phase: Phase) -> bool {
        self.enablement.is_on() && self.in_phase(phase).is_some()
    }

    fn in_phase(&self, phase: Phase) -> Option<&dyn Plugin> {
        let plugin = self.plugin.as_deref()?;
        if plugin.phases().contains(&phase) { Some(plugin) } else { None }
    }
}

impl Chain {
    /// The chain in its usual order.
    pub fn new(links: Vec<Link>) -> Self {
        Self { links, what_if: false, turns: None, undo: None }
    }

    /// The chain with a mutating phase of just these turns. One may be left out, or be there twice.
    pub fn with_turns(self, turns: &[Mutator], undo: Option<Arc<dyn Undo>>) -> Self {
        Self { what_if: true, turns: Some(turns.into()), undo, ..self }
    }

    /// The chain with another instance in the place of the plugin of its name.
    pub fn with_plugin(mut self, plugin: &Arc<dyn Plugin>) -> Self {
        for link in self.links.iter_mut().filter(|link| link.name == plugin.name()) {
            link.plugin = Some(plugin.clone());
        }
        self
    }

    /// Moves plugins to meet the constraints, adding to `notes` what can have no effect.
    pub fn reordered(self, constraints: &[Constraint], notes: &mut Vec<String>) -> Result<Self, StartupError> {
        let edges = self.edges(constraints, notes)?;
        if edges.is_empty() {
            return Ok(self);
        }
        let order = order::sort(self.links.len(), &edges).map_err(|cycle| self.cycle_error(&cycle, constraints))?;

        let is_built_in = |link: &Link| link.enablement.is_on() && link.enablement != Enablement::Added;
        let keeps_usual_order = order.iter().filter(|index| is_built_in(&self.links[**index])).is_sorted();
        let links = order.into_iter().map(|index| self.links[index].clone()).collect();
        Ok(Self { links, what_if: self.what_if || !keeps_usual_order, ..self })
    }

    /// Every plugin, on or off.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The plugins that run in a phase, in order.
    pub fn names(&self, phase: Phase) -> Vec<&str> {
        self.links.iter().filter(|link| link.runs_in(phase)).map(|link| link.name.as_str()).collect()
    }

    /// Whether built-in plugins run in an order that no real server has.
    pub fn is_what_if(&self) -> bool {
        self.what_if
    }

    /// A copy that shares no plugin's state with this one.
    pub fn fork(&self) -> Self {
        let mut copy = self.clone();
        for link in &mut copy.links {
            if let Some(forked) = link.plugin.as_ref().and_then(|plugin| plugin.fork()) {
                link.plugin = Some(forked);
            }
        }
        copy
    }

    /// Runs the mutating phase, and all of it once more if a webhook or policy asks for that. There is never a third
    /// round.
    pub fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        self.mutate_once(request, cluster)?;
        if !request.wants_second_round {
            return Ok(());
        }
        request.second_round = true;
        request.journal.set_round(2);
        let verdict = self.mutate_once(request, cluster);
        request.journal.set_round(1);
        verdict
    }

    /// Runs the validating phase.
    pub fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        for (link, plugin) in self.phase(Phase::Validating) {
            if link.enablement.is_on() {
                let verdict = request.checking(Stage::Validating, &link.name, || plugin.validate(request, cluster));
                request.journal.decide(None, verdict)?;
            } else {
                request.journal.skipped(Stage::Validating, &link.name, Skip::PluginOff(link.enablement));
            }
        }
        Ok(())
    }

    fn mutate_once(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        let Some(turns) = &self.turns else {
            for (link, plugin) in self.phase(Phase::Mutating) {
                take_turn(link, plugin, request, cluster)?;
            }
            return Ok(());
        };
        for turn in turns.iter() {
            let Some((link, plugin)) = self.phase(Phase::Mutating).find(|(link, _)| link.name == turn.plugin) else {
                continue;
            };
            request.member.clone_from(&turn.member);
            let Some(undo) = self.undo.as_ref().filter(|undo| undo.concerns(turn)) else {
                take_turn(link, plugin, request, cluster)?;
                continue;
            };
            let before = request.object.clone();
            take_turn(link, plugin, request, cluster)?;
            let round = if request.second_round { 2 } else { 1 };
            if let Some(before) = before
                && let Some(after) = request.object_mut()
            {
                undo.after_turn(turn, round, &before, after);
            }
        }
        Ok(())
    }

    fn phase(&self, phase: Phase) -> impl Iterator<Item = (&Link, &dyn Plugin)> {
        self.links.iter().filter_map(move |link| Some((link, link.in_phase(phase)?)))
    }

    /// The edges that the constraints add to the chain's graph.
    fn edges(&self, constraints: &[Constraint], notes: &mut Vec<String>) -> Result<Vec<Edge>, StartupError> {
        let mut edges = Vec::new();
        for (index, constraint) in constraints.iter().enumerate() {
            let moved = self.position(&constraint.plugin, index)?;
            for (side, others) in [(Side::Before, &constraint.before), (Side::After, &constraint.after)] {
                for other in others {
                    let edge = Edge { moved, side, other: self.position(other, index)? };
                    if self.takes_effect(edge, notes) {
                        edges.push(edge);
                    }
                }
            }
        }
        Ok(edges)
    }

    fn takes_effect(&self, edge: Edge, notes: &mut Vec<String>) -> bool {
        let moved = &self.links[edge.moved];
        let other = &self.links[edge.other];
        let constraint = format!("the constraint that {} runs {} {}", moved.name, edge.side, other.name);
        for link in [moved, other] {
            if !link.enablement.is_on() {
                notes.push(format!("{constraint} has no effect: {} is {}", link.name, link.enablement));
                return false;
            }
        }
        let both_run_in = |phase| moved.runs_in(phase) && other.runs_in(phase);
        if !both_run_in(Phase::Mutating) && !both_run_in(Phase::Validating) {
            notes.push(format!("{constraint} spans two phases, and mutation always comes before validation"));
        }
        true
    }

    fn cycle_error(&self, cycle: &[usize], constraints: &[Constraint]) -> StartupError {
        let names: Vec<&str> = cycle.iter().map(|index| self.links[*index].name.as_str()).collect();
        let first = constraints.iter().position(|constraint| names.contains(&constraint.plugin.as_str()));
        let message = format!("the chain's constraints form a cycle: {}", names.join(" -> "));
        StartupError::new(StartupCause::Constraint(first.unwrap_or_default()), message)
    }

    /// The place of a plugin that the constraint at that index names.
    fn position(&self, name: &str, constraint: usize) -> Result<usize, StartupError> {
        if let Some(position) = self.links.iter().position(|link| link.name == name) {
            return Ok(position);
        }
        let message = format!("the chain's constraints name the plugin {name:?}, which is unknown");
        let near = nearest(name, self.links.iter().map(|link| link.name.as_str()));
        let hint = near.map(|near| format!("did you mean {near:?}?"));
        Err(StartupError::new(StartupCause::Constraint(constraint), message).with_hints(hint))
    }
}

fn take_turn(link: &Link, plugin: &dyn Plugin, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    if !link.enablement.is_on() {
        request.journal.skipped(Stage::Mutating, &link.name, Skip::PluginOff(link.enablement));
        return Ok(());
    }
    let verdict = request.changing(Stage::Mutating, &link.name, |request| plugin.mutate(request, cluster));
    request.journal.decide(None, verdict)
}
