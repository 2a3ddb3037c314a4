//! Sends one request again and again, each time to a fork whose mutators take other turns.

use kadmit_admission::{Entry, Mutator, Outcome, Skip, Stage, Trace};
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, Response, Server};

/// A request, and the server as it was before it.
#[derive(Clone, Copy)]
pub(crate) struct Replay<'a> {
    pub(crate) server: &'a Server,
    pub(crate) request: &'a ApiRequest,
    pub(crate) target: &'a Target,
}

impl Replay<'_> {
    /// The trace of every stage, refusals or not.
    pub(crate) fn survey(&self) -> Trace {
        self.server.fork().handle(self.request.clone().traced(true).past_refusals(true)).trace.unwrap_or_default()
    }

    /// The answer when the mutators take just these turns.
    pub(crate) fn with(&self, turns: &[Mutator], traced: bool) -> Response {
        self.server.fork_with_turns(turns, None).handle(self.request.clone().traced(traced))
    }
}

/// The turns of a trace's first round, less the webhooks and policies that no change to the object could bring in.
pub(crate) fn turns(trace: &Trace) -> Vec<Mutator> {
    let mut turns = Vec::new();
    for plugin in trace.entries.iter().filter(|entry| entry.stage == Stage::Mutating && entry.round == 1) {
        let members: Vec<Option<String>> = if plugin.is_dispatcher() {
            plugin.children.iter().filter(|member| could_run(member)).map(|member| Some(member.name.clone())).collect()
        } else {
            vec![None]
        };
        for member in members {
            let turn = Mutator { plugin: plugin.name.clone(), member };
            if !turns.contains(&turn) {
                turns.push(turn);
            }
        }
    }
    turns
}

fn could_run(member: &Entry) -> bool {
    member.outcome != Outcome::Skipped || member.walk().filter_map(Entry::skip).any(Skip::depends_on_object)
}

/// The turns, with the one at `from` moved forward to `to`.
pub(crate) fn moved(turns: &[Mutator], from: usize, to: usize) -> Vec<Mutator> {
    let mut order = turns.to_vec();
    order[to..=from].rotate_right(1);
    order
}
