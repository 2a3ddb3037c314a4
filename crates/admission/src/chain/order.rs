//! Sorts the chain's graph. Plugins with constraints move as little as those allow, and the others keep their order.

use petgraph::{
    Direction::{Incoming, Outgoing},
    algo::{astar, toposort},
    graphmap::DiGraphMap,
};
use serde::{Deserialize, Serialize};

/// Where a plugin is to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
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
    pub(super) other: usize,
    pub(super) before: bool,
}

type Graph = DiGraphMap<usize, usize>;

/// The usual places in their new order, or those of a cycle, with the first again at the end.
pub(super) fn sort(count: usize, edges: &[Edge]) -> Result<Vec<usize>, Vec<usize>> {
    let is_fixed = |node: &usize| edges.iter().all(|edge| edge.moved != *node);
    let fixed: Vec<usize> = (0..count).filter(is_fixed).collect();
    let mut graph = Graph::new();
    (0..count).for_each(|node| _ = graph.add_node(node));
    // An edge's weight says whether a user wrote it.
    graph.extend(fixed.windows(2).map(|pair| (pair[0], pair[1], 0)));
    graph.extend(edges.iter().map(|it| if it.before { (it.moved, it.other, 1) } else { (it.other, it.moved, 1) }));
    let sorted = toposort(&graph, None).map_err(|_| cycle(&graph))?;

    // A moved plugin stays at its own place unless that is later than a successor's or earlier than a predecessor's.
    let mut places: Vec<usize> = (0..count).collect();
    for (nodes, direction) in [(sorted.iter().rev().collect::<Vec<_>>(), Outgoing), (sorted.iter().collect(), Incoming)]
    {
        for &node in nodes.into_iter().filter(|node| !is_fixed(node)) {
            let neighbours = graph.neighbors_directed(node, direction).map(|other| places[other]);
            places[node] = neighbours.fold(places[node], if direction == Outgoing { usize::min } else { usize::max });
        }
    }

    let mut order = Vec::with_capacity(count);
    let is_free = |graph: &Graph, node: &usize| graph.neighbors_directed(*node, Incoming).next().is_none();
    while let Some(next) = graph.nodes().filter(|node| is_free(&graph, node)).min_by_key(|node| (places[*node], *node))
    {
        graph.remove_node(next);
        order.push(next);
    }
    Ok(order)
}

/// A cycle, without the plugins that it only passes in their usual order.
fn cycle(graph: &Graph) -> Vec<usize> {
    let written = graph.all_edges().filter(|edge| *edge.2 == 1);
    let way_back =
        |(from, to, _)| astar(graph, to, |node| node == from, |_| 1, |_| 0).map(|(_, way)| [vec![from], way].concat());
    let nodes = written.filter_map(way_back).min_by_key(Vec::len).unwrap_or_default();
    let is_written = |pair: Option<&[usize]>| pair.is_none_or(|pair| graph.edge_weight(pair[0], pair[1]) == Some(&1));
    let matters = |at: &usize| is_written(nodes.get(*at..at + 2)) || is_written(nodes.get(at - 1..at + 1));
    (0..nodes.len()).filter(matters).map(|at| nodes[at]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    fn before(moved: usize, other: usize) -> Edge {
        Edge { moved, other, before: true }
    }

    fn after(moved: usize, other: usize) -> Edge {
        Edge { moved, other, before: false }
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
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_constraints_give_an_order_that_meets_them_or_a_cycle(
            edges in prop::collection::vec((0..12_usize, 0..12_usize, any::<bool>()), 1..6),
        ) {
            let edges: Vec<Edge> = edges.into_iter().map(|(moved, other, before)| Edge { moved, other, before }).collect();
            let is_fixed = |node: &usize| edges.iter().all(|edge| edge.moved != *node);
            match sort(12, &edges) {
                Ok(order) => {
                    let place = |node| order.iter().position(|it| *it == node).unwrap();
                    prop_assert_eq!(order.len(), 12);
                    prop_assert!(edges.iter().all(|edge| (place(edge.moved) < place(edge.other)) == edge.before));
                    prop_assert!(order.iter().filter(|node| is_fixed(node)).is_sorted());
                }
                Err(cycle) => {
                    prop_assert!(cycle.len() > 1 && cycle.first() == cycle.last());
                    for pair in cycle.windows(2) {
                        let asked = |it: &Edge| pair == if it.before { [it.moved, it.other] } else { [it.other, it.moved] };
                        prop_assert!(edges.iter().any(asked) || pair.iter().all(is_fixed) && pair[0] < pair[1]);
                    }
                }
            }
        }
    }
}
