//! Choosing which edges fall through, the most frequent first (Pettis and Hansen).

use super::super::encode::Piece;
use super::super::function::Exit;

/// A chain that runs less often than the function, by this much, goes to the end.
const COLD: f32 = 1.0 / 256.0;

pub(super) fn reachable(pieces: &[Piece]) -> Vec<usize> {
    let (mut is_reached, mut work) = (vec![false; pieces.len()], vec![0]);
    while let Some(piece) = work.pop() {
        if !std::mem::replace(&mut is_reached[piece], true) {
            work.extend(pieces[piece].edges.iter().map(|edge| edge.0));
        }
    }
    (0..pieces.len()).filter(|&piece| is_reached[piece]).collect()
}

pub(super) fn order(pieces: &[Piece], reachable: &[usize]) -> Vec<usize> {
    let mut edges = Vec::new();
    for &source in reachable {
        // A jump that falls through is no instruction at all, where a branch still is one.
        let (count, worth) = match pieces[source].exit {
            Exit::Jump | Exit::Try => (1, 1.5),
            Exit::Branch(_) => (2, 1.0),
            _ => (0, 0.0),
        };
        edges.extend(
            pieces[source].edges[..count]
                .iter()
                .map(|&(target, frequency)| (worth * frequency, source, target)),
        );
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    // For the first and the last piece of each chain, the other of the two.
    let mut other_end: Vec<_> = (0..pieces.len()).collect();
    let (mut next, mut has_previous) = (vec![None; pieces.len()], vec![false; pieces.len()]);
    for (_, source, target) in edges {
        if next[source].is_none() && !has_previous[target] && other_end[source] != target {
            (next[source], has_previous[target]) = (Some(target), true);
            let (first, last) = (other_end[source], other_end[target]);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    let chain = |first| std::iter::successors(Some(first), |&piece| next[piece]);
    let mut firsts: Vec<_> =
        reachable.iter().copied().filter(|&piece| !has_previous[piece]).collect();
    firsts.sort_by_cached_key(|&first| {
        let busiest = chain(first)
            .max_by(|&a, &b| pieces[a].frequency.total_cmp(&pieces[b].frequency))
            .unwrap_or(first);
        (first != 0, pieces[busiest].frequency < COLD, pieces[busiest].offset)
    });
    firsts.into_iter().flat_map(chain).collect()
}
