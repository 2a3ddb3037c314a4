//! Sorts the chain's graph. Plugins with constraints move as little as those allow, and the others keep their order.

use petgraph::{
    Direction::{Incoming, Outgoing},
    algo::{astar, toposort},
    graphmap::DiGraphMap,
};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Where a plugin is to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constraint {
    /// The plugin that moves.
    pub plugin: String,
    /// The plugins that it runs before.
    #[serde(default)]
    pub before: Vec<String>,
    /// The plugins that it runs after.
    #[serde(default)]
    pub after: Vec<String>,
}

impl Constraint {
    /// A constraint on that plugin, which says nothing yet.
    pub fn new(plugin: impl Into<String>) -> Self {
        Self { plugin: plugin.into(), ..Self::default() }
    }

    /// Runs it before that plugin.
    pub fn before(mut self, other: impl Into<String>) -> Self {
        self.before.push(other.into());
        self
    }

    /// Runs it after that plugin.
    pub fn after(mut self, other: impl Into<String>) -> Self {
        self.after.push(other.into());
        self
    }
}

/// One constraint, between plugins known by their usual places.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub(super) moved: usize,
    pub(super) side: Side,
    pub(super) other: usize,
}

/// On which side of the other plugin the moved one is to run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    Before,
    After,
}

impl Edge {
    /// The plugin that runs first, and the one that runs later.
    fn ends(self) -> (usize, usize) {
        match self.side {
            Side::Before => (self.moved, self.other),
            Side::After => (self.other, self.moved),
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Before { "before" } else { "after" })
    }
}

/// Why one plugin runs before another.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    UsualOrder,
    Constraint,
}

type Graph = DiGraphMap<usize, Origin>;

/// The usual places in their new order, or those of a cycle, with the first again at the end.
pub(super) fn sort(count: usize, edges: &[Edge]) -> Result<Vec<usize>, Vec<usize>> {
    let is_moved = |node: usize| edges.iter().any(|edge| edge.moved == node);
    let mut graph = Graph::new();
    for node in 0..count {
        graph.add_node(node);
    }
    let fixed: Vec<usize> = (0..count).filter(|node| !is_moved(*node)).collect();
    for &[first, later] in fixed.array_windows() {
        graph.add_edge(first, later, Origin::UsualOrder);
    }
    for edge in edges {
        let (first, later) = edge.ends();
        graph.add_edge(first, later, Origin::Constraint);
    }
    let mut moved = toposort(&graph, None).map_err(|_| shortest_cycle(&graph))?;
    moved.retain(|node| is_moved(*node));

    // A moved plugin stays at its own place unless that is later than a successor's or earlier than a predecessor's.
    let mut places: Vec<usize> = (0..count).collect();
    for &node in moved.iter().rev() {
        for successor in graph.neighbors_directed(node, Outgoing) {
            places[node] = places[node].min(places[successor]);
        }
    }
    for &node in &moved {
        for predecessor in graph.neighbors_directed(node, Incoming) {
            places[node] = places[node].max(places[predecessor]);
        }
    }

    let mut order = Vec::with_capacity(count);
    loop {
        let ready = graph.nodes().filter(|node| graph.neighbors_directed(*node, Incoming).next().is_none());
        let Some(next) = ready.min_by_key(|node| (places[*node], *node)) else { return Ok(order) };
        graph.remove_node(next);
        order.push(next);
    }
}

/// A cycle, without the plugins that it only passes in their usual order.
fn shortest_cycle(graph: &Graph) -> Vec<usize> {
    let mut cycles = Vec::new();
    for (first, later, origin) in graph.all_edges() {
        if *origin == Origin::Constraint
            && let Some((_, way_back)) = astar(graph, later, |node| node == first, |_| 1, |_| 0)
        {
            cycles.push([vec![first], way_back].concat());
        }
    }
    let cycle = cycles.into_iter().min_by_key(Vec::len).unwrap_or_default();

    let is_usual = |first, later| graph.edge_weight(first, later) == Some(&Origin::UsualOrder);
    let mut shown = Vec::from_iter(cycle.first().copied());
    for &[previous, node, next] in cycle.array_windows() {
        if !is_usual(previous, node) || !is_usual(node, next) {
            shown.push(node);
        }
    }
    shown.extend(cycle.last());
    shown
}
#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    fn before(moved: usize, other: usize) -> Edge {
        Edge { moved, side: Side::Before, other }
    }

    fn after(moved: usize, other: usize) -> Edge {
        Edge { moved, side: Side::After, other }
    }

    #[test]
    fn a_plugin_moves_no_further_than_it_must() {
        assert_eq!(sort(6, &[after(1, 4)]), Ok(vec![0, 2, 3, 4, 1, 5]));
        assert_eq!(sort(6, &[before(4, 1)]), Ok(vec![0, 4, 1, 2, 3, 5]));
        assert_eq!(sort(6, &[before(2, 5), after(2, 0)]), Ok(vec![0, 1, 2, 3, 4, 5]));
        assert_eq!(sort(6, &[before(5, 1), after(3, 0)]), Ok(vec![0, 5, 1, 2, 3, 4]));
    }

    #[test]
    fn a_cycle_is_named() {
        assert_eq!(sort(6, &[before(1, 2), before(2, 1)]), Err(vec![1, 2, 1]));
        assert_eq!(sort(6, &[before(5, 0), after(5, 4)]), Err(vec![5, 0, 4, 5]));
        assert_eq!(sort(2, &[before(1, 1)]), Err(vec![1, 1]));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_constraints_give_an_order_that_meets_them_or_a_cycle(
            edges in prop::collection::vec((0..12_usize, any::<bool>(), 0..12_usize), 1..6),
        ) {
            let edge = |(moved, is_before, other)| if is_before { before(moved, other) } else { after(moved, other) };
            let edges: Vec<Edge> = edges.into_iter().map(edge).collect();
            let is_fixed = |node: &usize| edges.iter().all(|edge| edge.moved != *node);
            match sort(12, &edges) {
                Ok(order) => {
                    let place = |node| order.iter().position(|it| *it == node).unwrap();
                    prop_assert_eq!(order.len(), 12);
                    for (first, later) in edges.iter().map(|edge| edge.ends()) {
                        prop_assert!(place(first) < place(later));
                    }
                    prop_assert!(order.iter().filter(|node| is_fixed(node)).is_sorted());
                }
                Err(cycle) => {
                    prop_assert!(cycle.len() > 1 && cycle.first() == cycle.last());
                    for pair in cycle.windows(2) {
                        let asked = |edge: &Edge| edge.ends() == (pair[0], pair[1]);
                        prop_assert!(edges.iter().any(asked) || pair.iter().all(is_fixed) && pair[0] < pair[1]);
                    }
                }
            }
        }
    }
}
