//! The plugins in their order, and the running of each phase.

mod order;

pub use order::Constraint;

use crate::{
    Cluster, Phase, Plugin, Request, Skip, Stage, StartupCause, StartupError, Verdict,
    flags::{Why, nearest},
};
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
    /// Is called after each turn, with the object as the mutator found it and as it left it. Rounds count from 1.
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
    pub why: Why,
    /// The plugin, if it is on or would be but for a flag. The latter shows in traces, as skipped.
    pub plugin: Option<Arc<dyn Plugin>>,
}

impl Link {
    /// Whether it runs in that phase.
    pub fn runs_in(&self, phase: Phase) -> bool {
        self.why.is_on() && self.in_phase(phase).is_some()
    }

    fn in_phase(&self, phase: Phase) -> Option<&dyn Plugin> {
        self.plugin.as_deref().filter(|plugin| plugin.phases().contains(&phase))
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

    /// Moves plugins to meet the constraints, adding to `notes` what can have no effect.
    pub fn reordered(self, constraints: &[Constraint], notes: &mut Vec<String>) -> Result<Self, StartupError> {
        let mut edges = Vec::new();
        for (index, constraint) in constraints.iter().enumerate() {
            let own = self.position(&constraint.plugin, index)?;
            let others = constraint
                .before
                .iter()
                .map(|name| (name, true))
                .chain(constraint.after.iter().map(|name| (name, false)));
            for (name, before) in others {
                let other = self.position(name, index)?;
                let one = &self.links[own];
                let two = &self.links[other];
                let rule =
                    format!("the constraint that {} runs {} {name}", one.name, if before { "before" } else { "after" });
                if let Some(off) = [one, two].into_iter().find(|link| !link.why.is_on()) {
                    notes.push(format!("{rule} has no effect: {} is {}", off.name, off.why));
                    continue;
                }
                if ![Phase::Mutating, Phase::Validating].iter().any(|phase| one.runs_in(*phase) && two.runs_in(*phase))
                {
                    notes.push(format!("{rule} spans two phases, and mutation always comes before validation"));
                }
                edges.push(order::Edge { moved: own, other, before });
            }
        }
        if edges.is_empty() {
            return Ok(self);
        }
        let order = order::sort(self.links.len(), &edges).map_err(|cycle| {
            let names: Vec<&str> = cycle.iter().map(|index| self.links[*index].name.as_str()).collect();
            let first = constraints.iter().position(|constraint| names.contains(&constraint.plugin.as_str()));
            let message = format!("the chain's constraints form a cycle: {}", names.join(" -> "));
            StartupError::new(StartupCause::Constraint(first.unwrap_or_default()), message)
        })?;
        let built_in =
            order.iter().filter(|index| self.links[**index].why.is_on() && self.links[**index].why != Why::Added);
        let what_if = self.what_if || !built_in.is_sorted();
        Ok(Self { links: order.into_iter().map(|index| self.links[index].clone()).collect(), what_if, ..self })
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
        for plugin in copy.links.iter_mut().filter_map(|link| link.plugin.as_mut()) {
            if let Some(own) = plugin.fork() {
                *plugin = own;
            }
        }
        copy
    }

    /// Runs the mutating phase, and all of it once more if a webhook or policy asks for that. There is never a third round.
    pub fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        self.mutate_once(request, cluster)?;
        if !request.wants_second_round {
            return Ok(());
        }
        request.second_round = true;
        request.journal.set_round(1);
        let verdict = self.mutate_once(request, cluster);
        request.journal.set_round(0);
        verdict
    }

    /// Runs the validating phase.
    pub fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        for (link, plugin) in self.phase(Phase::Validating) {
            if link.why.is_on() {
                let verdict = request.judging(Stage::Validating, &link.name, || plugin.validate(request, cluster));
                request.journal.decide(None, verdict)?;
            } else {
                request.journal.skipped(Stage::Validating, &link.name, Skip::PluginOff(link.why));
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
            let before = request.object.clone();
            take_turn(link, plugin, request, cluster)?;
            let round = if request.second_round { 2 } else { 1 };
            if let Some(undo) = &self.undo
                && let Some((before, after)) = before.zip(request.object_mut())
            {
                undo.after_turn(turn, round, &before, after);
            }
        }
        Ok(())
    }

    fn phase(&self, phase: Phase) -> impl Iterator<Item = (&Link, &dyn Plugin)> {
        self.links.iter().filter_map(move |link| Some((link, link.in_phase(phase)?)))
    }

    /// The place of a plugin that the constraint at that index names.
    fn position(&self, name: &str, constraint: usize) -> Result<usize, StartupError> {
        self.links.iter().position(|link| link.name == name).ok_or_else(|| {
            let near = nearest(name, self.links.iter().map(|link| link.name.as_str()));
            let message = format!("the chain's constraints name the plugin {name:?}, which is unknown");
            StartupError::new(StartupCause::Constraint(constraint), message)
                .with_hints(near.map(|near| format!("did you mean {near:?}?")))
        })
    }
}

fn take_turn(link: &Link, plugin: &dyn Plugin, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    if !link.why.is_on() {
        request.journal.skipped(Stage::Mutating, &link.name, Skip::PluginOff(link.why));
        return Ok(());
    }
    let verdict = request.changing(Stage::Mutating, &link.name, |request| plugin.mutate(request, cluster));
    request.journal.decide(None, verdict)
}
