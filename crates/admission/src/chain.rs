//! The plugins in their order, and the running of each phase.

mod order;

pub use order::Constraint;

use crate::{
    Cluster, Phase, Plugin, Request, Stage, Verdict,
    flags::{StartupError, Why, nearest},
};
use std::sync::Arc;

/// Every plugin of a release, on or off, in the order in which they run.
#[derive(Clone)]
pub struct Chain {
    links: Vec<Link>,
    what_if: bool,
    /// Who takes a turn in the mutating phase, if not every link once.
    turns: Option<Arc<[Mutator]>>,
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
        Self { links, what_if: false, turns: None }
    }

    /// The chain with a mutating phase of just these turns. One may be left out, or be there twice.
    pub fn with_turns(self, turns: &[Mutator]) -> Self {
        Self { what_if: true, turns: Some(turns.into()), ..self }
    }

    /// Moves plugins to meet the constraints, adding to `notes` what can have no effect.
    pub fn reordered(self, constraints: &[Constraint], notes: &mut Vec<String>) -> Result<Self, StartupError> {
        let mut edges = Vec::new();
        for constraint in constraints {
            let own = self.position(&constraint.plugin)?;
            let others = constraint
                .before
                .iter()
                .map(|name| (name, true))
                .chain(constraint.after.iter().map(|name| (name, false)));
            for (name, before) in others {
                let other = self.position(name)?;
                let (one, two) = (&self.links[own], &self.links[other]);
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
            format!("the chain's constraints form a cycle: {}", names.join(" -> "))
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
                request.journal.skipped(Stage::Validating, &link.name, link.why);
            }
        }
        Ok(())
    }

    fn mutate_once(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        let take_turn = |(link, plugin): (&Link, &dyn Plugin), request: &mut Request| {
            if !link.why.is_on() {
                request.journal.skipped(Stage::Mutating, &link.name, link.why);
                return Ok(());
            }
            let verdict = request.changing(Stage::Mutating, &link.name, |request| plugin.mutate(request, cluster));
            request.journal.decide(None, verdict)
        };
        let Some(turns) = &self.turns else {
            return self.phase(Phase::Mutating).try_for_each(|link| take_turn(link, request));
        };
        turns.iter().try_for_each(|turn| {
            request.member.clone_from(&turn.member);
            let link = self.phase(Phase::Mutating).find(|(link, _)| link.name == turn.plugin);
            link.map_or(Ok(()), |link| take_turn(link, request))
        })
    }

    fn phase(&self, phase: Phase) -> impl Iterator<Item = (&Link, &dyn Plugin)> {
        self.links.iter().filter_map(move |link| Some((link, link.in_phase(phase)?)))
    }

    fn position(&self, name: &str) -> Result<usize, StartupError> {
        self.links.iter().position(|link| link.name == name).ok_or_else(|| {
            let near = nearest(name, self.links.iter().map(|link| link.name.as_str()));
            let hints = near.map(|near| format!("did you mean {near:?}?")).into_iter().collect();
            StartupError {
                message: format!("the chain's constraints name the plugin {name:?}, which is unknown"),
                hints,
            }
        })
    }
}
