//! Counting the calls that are left in a loop's machine code.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use tare_jit::Flow;

/// The greatest number of calls on any path through one iteration of the outermost loop. Gives
/// `None` if the code has no loop, or if several outermost loops have different counts, since any
/// of them may be the one that is timed.
///
/// Calls outside the loop do not count, and those in an inner loop count once. `code` gives each
/// instruction's offset, in order. O(loops × instructions).
pub(super) fn calls_in_loop(code: &[(u32, Flow)]) -> Option<usize> {
    let graph = flow_graph(code);
    let mut order: Vec<_> =
        DfsPostOrder::new(&graph, graph.node_indices().next()?).iter(&graph).collect();
    order.reverse();
    let mut rank = vec![None; code.len()];
    for (place, node) in order.iter().enumerate() {
        rank[node.index()] = Some(place);
    }
    let rank_of = |node: NodeIndex| rank[node.index()];

    let most_calls_round = |header: NodeIndex| {
        // The most calls between the header and each instruction, by edges that lead forward.
        let mut before = vec![None; code.len()];
        before[header.index()] = Some(0);
        let mut most = None;
        for &node in &order {
            let after = before[node.index()].map(|calls| calls + usize::from(graph[node]));
            for next in graph.neighbors(node) {
                if next == header {
                    most = most.max(after);
                } else if rank_of(next) > rank_of(node) {
                    before[next.index()] = before[next.index()].max(after);
                }
            }
        }
        most
    };
    let retreats =
        |&node: &NodeIndex| graph.neighbors(node).filter(move |&to| rank_of(to) <= rank_of(node));
    let outermost = kosaraju_scc(&graph);
    let mut counts = outermost
        .iter()
        .filter_map(|nest| nest.iter().flat_map(retreats).filter_map(most_calls_round).max());
    let first = counts.next()?;
    counts.all(|count| count == first).then_some(first)
}

/// A node for each instruction, which says whether it is a call.
fn flow_graph(code: &[(u32, Flow)]) -> DiGraph<bool, ()> {
    let mut graph = DiGraph::new();
    let nodes: Vec<_> = code.iter().map(|(_, flow)| graph.add_node(*flow == Flow::Call)).collect();
    for (place, (_, flow)) in code.iter().enumerate() {
        let (targets, goes_on) = match flow {
            Flow::Jump(targets) => (&targets[..], false),
            Flow::Branch(target) => (std::slice::from_ref(target), true),
            _ => (&[][..], true),
        };
        let find = |target| code.binary_search_by_key(target, |&(offset, _)| offset).ok();
        let following = (goes_on && place + 1 < code.len()).then_some(place + 1);
        for next in targets.iter().filter_map(find).chain(following) {
            graph.add_edge(nodes[place], nodes[next], ());
        }
    }
    graph
}

#[cfg(test)]
mod tests {
    use super::*;
    use Flow::{Branch, Call, Jump, Next};

    fn count<const N: usize>(flows: [Flow; N]) -> Option<usize> {
        calls_in_loop(&(0..).zip(flows).collect::<Vec<_>>())
    }

    #[test]
    fn only_calls_inside_the_loop_count() {
        assert_eq!(count([Call, Next, Branch(1), Call, Jump(vec![])]), Some(0));
        assert_eq!(count([Call, Call, Call, Branch(1), Call, Jump(vec![])]), Some(2));
    }

    #[test]
    fn loops_in_a_row_give_a_count_only_if_they_agree() {
        assert_eq!(count([Call, Branch(0), Next, Branch(2), Jump(vec![])]), None);
        assert_eq!(count([Call, Branch(0), Call, Branch(2), Jump(vec![])]), Some(1));
        assert_eq!(count([Call, Next, Branch(1), Branch(0), Jump(vec![])]), Some(1));
    }

    #[test]
    fn a_jump_backwards_is_not_yet_a_loop() {
        assert_eq!(count([Jump(vec![2]), Jump(vec![]), Call, Jump(vec![1])]), None);
    }

    #[test]
    fn of_alternatives_the_one_with_most_calls_counts() {
        let back = || Jump(vec![0]);
        assert_eq!(count([Jump(vec![1, 3]), Call, back(), Call, Call, back()]), Some(2));
    }
}
