//! Lays out a control-flow graph with the layered (Sugiyama) algorithm of Dagre, as the `dugong`
//! crate implements it.
//!
//! The algorithm's cost grows with the number of layers that the edges cross, and in a large
//! function hundreds of edges cross hundreds of layers. So the longest edges are not routed, and
//! the page labels their ends instead.

use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, NodeLabel, Point};
use serde::Serialize;
use std::collections::HashMap;

/// Pixels, as in `page/style.css`.
const CHARACTER: f64 = 6.7;
const LINE: usize = 16;
/// A block's border, padding and heading.
const FRAME: (usize, usize) = (28, 26);
/// The page cuts longer lines short.
const MAX_CHARACTERS: usize = 52;
/// Room for the heading.
const FEWEST_CHARACTERS: usize = 22;
/// How many layers the routed edges may cross, all together.
const MAX_CROSSED: usize = 1500;

/// A block's size and its place in the graph. Blocks are indices into a list in reverse postorder.
#[derive(PartialEq)]
pub(super) struct Shape {
    width: usize,
    height: usize,
    targets: Vec<usize>,
    /// The headers of the loops that hold it, the outermost first.
    loops: Vec<usize>,
}

impl Shape {
    pub fn new(characters: usize, lines: usize, targets: Vec<usize>, loops: Vec<usize>) -> Shape {
        let characters = characters.clamp(FEWEST_CHARACTERS, MAX_CHARACTERS) as f64;
        let width = (characters * CHARACTER) as usize + FRAME.0;
        Shape { width, height: lines * LINE + FRAME.1, targets, loops }
    }
}

#[derive(Serialize)]
pub(super) struct Layout {
    /// Each block's left, top, width and height, and the bottom of its layer.
    boxes: Vec<[i32; 5]>,
    /// For each target of each block, where the edge crosses the layers between, downwards: as
    /// x, top and bottom.
    routes: Vec<Vec<Option<Vec<[i32; 3]>>>>,
}

impl Layout {
    pub fn of(shapes: &[Shape]) -> Layout {
        let mut graph =
            Graph::new(GraphOptions { multigraph: true, compound: true, directed: true });
        let (nodesep, ranksep, edgesep) = (28.0, 40.0, 14.0);
        graph.set_graph(GraphLabel { nodesep, ranksep, edgesep, ..GraphLabel::default() });
        for (block, shape) in shapes.iter().enumerate() {
            let (width, height) = (shape.width as f64, shape.height as f64);
            graph.set_node(block.to_string(), NodeLabel { width, height, ..NodeLabel::default() });
        }
        // A back edge is laid out as if it led down, so that a loop's header stays on top.
        let key = |from: usize, to: usize| {
            let is_back = to < from && shapes[from].targets.contains(&to);
            let (upper, lower) = if is_back { (to, from) } else { (from, to) };
            (upper.to_string(), lower.to_string(), is_back.then_some("back"))
        };
        for (from, to) in routed_edges(shapes) {
            let (upper, lower, name) = key(from, to);
            graph.set_edge_named(upper, lower, name, Some(EdgeLabel::default()));
        }
        dugong::layout(&mut graph).expect("the graph is acyclic, and its sizes are positive");

        let centre = |block: usize| {
            let node = graph.node(&block.to_string()).expect("each block was added");
            [node.x, node.y].map(|centre| centre.unwrap_or(0.0).round() as i32)
        };
        // Half the height of each layer, by its middle.
        let mut layers = HashMap::<i32, i32>::new();
        for (block, shape) in shapes.iter().enumerate() {
            let half = layers.entry(centre(block)[1]).or_default();
            *half = (shape.height as i32 / 2).max(*half);
        }
        let place = |(block, shape): (usize, &Shape)| {
            let ([x, y], width) = (centre(block), shape.width as i32);
            [x - width / 2, y - layers[&y], width, shape.height as i32, y + layers[&y]]
        };
        let route = |from, to| {
            let (upper, lower, name) = key(from, to);
            let points = &graph.edge(&upper, &lower, name)?.points;
            let bends = points.iter().take(points.len().saturating_sub(1)).skip(1);
            let lane = |point: &Point| {
                let y = point.y.round() as i32;
                layers.get(&y).map(|half| [point.x as i32, y - half, y + half])
            };
            Some(bends.filter_map(lane).collect())
        };
        let routes = |(from, shape): (usize, &Shape)| {
            shape.targets.iter().map(|&to| route(from, to)).collect()
        };
        Layout {
            boxes: shapes.iter().enumerate().map(place).collect(),
            routes: shapes.iter().enumerate().map(routes).collect(),
        }
    }
}

/// The edges to lay out: the shortest that fit in [`MAX_CROSSED`]. Each block but the entry has one
/// from the layer just above it, which crosses nothing, so the drawing stays in one piece.
///
/// Invisible edges are added from the last block of each loop to the targets of its exits. Without
/// them, the code after a loop would be placed beside the loop's body, and the drawing would become
/// very wide.
fn routed_edges(shapes: &[Shape]) -> Vec<(usize, usize)> {
    // In this order forward edges still lead forward, and each loop's blocks are together.
    let path = |block: usize| shapes[block].loops.iter().copied().chain([block]);
    let mut order: Vec<_> = (0..shapes.len()).collect();
    order.sort_by(|&a, &b| path(a).cmp(path(b)));
    let mut loop_ends = vec![0; shapes.len()];
    for &block in &order {
        shapes[block].loops.iter().for_each(|&header| loop_ends[header] = block);
    }

    let mut successors: Vec<_> = shapes.iter().map(|shape| shape.targets.clone()).collect();
    let (mut edges, mut layers) = (vec![], vec![0_usize; shapes.len()]);
    for &from in &order {
        for &to in shapes[from].targets.iter().filter(|&&to| to > from) {
            let left = shapes[from].loops.iter().find(|header| !shapes[to].loops.contains(header));
            if let Some(&header) = left.filter(|_| !shapes[to].targets.is_empty())
                && !successors[loop_ends[header]].contains(&to)
            {
                successors[loop_ends[header]].push(to);
            }
        }
        for (index, &to) in successors[from].iter().enumerate() {
            let is_forward = path(from).lt(path(to));
            if is_forward {
                layers[to] = layers[to].max(layers[from] + 1);
            }
            // The two orders can disagree about an edge of an irreducible loop.
            if to != from && (is_forward == (to > from) || index >= shapes[from].targets.len()) {
                edges.push((from, to));
            }
        }
    }
    let crossed =
        |&(from, to): &(usize, usize)| layers[from].abs_diff(layers[to]).saturating_sub(1);
    let mut lengths: Vec<_> = edges.iter().map(crossed).collect();
    lengths.sort_unstable();
    let mut total = 0;
    let too_long = lengths.into_iter().find(|length| {
        total += length;
        total > MAX_CROSSED
    });
    edges.retain(|edge| too_long.is_none_or(|too_long| crossed(edge) < too_long));
    edges
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The blocks of `looping` form a loop.
    fn layout(targets: impl IntoIterator<Item = Vec<usize>>, looping: &[usize]) -> Layout {
        let shape = |(block, targets)| {
            let header = looping.first().filter(|_| looping.contains(&block));
            Shape::new(
                20 + block % 30,
                1 + block % 7,
                targets,
                header.into_iter().copied().collect(),
            )
        };
        Layout::of(&targets.into_iter().enumerate().map(shape).collect::<Vec<_>>())
    }

    #[test]
    fn what_follows_a_loop_stands_below_its_body() {
        let targets = [vec![1], vec![2, 4], vec![3], vec![], vec![5], vec![1]];
        let Layout { boxes, .. } = layout(targets, &[1, 4, 5]);
        assert!(boxes[5][1] < boxes[2][1]);
    }

    #[test]
    fn a_loop_has_its_header_on_top_and_its_arms_apart() {
        let Layout { boxes, routes } =
            layout([vec![1], vec![2, 3], vec![4], vec![4], vec![1, 5], vec![5]], &[1, 2, 3, 4]);
        for (upper, lower) in [(0, 1), (1, 2), (1, 3), (2, 4), (3, 4), (4, 5)] {
            assert!(boxes[upper][1] + boxes[upper][3] < boxes[lower][1], "{upper} over {lower}");
        }
        let (left, right) = (boxes[2].min(boxes[3]), boxes[2].max(boxes[3]));
        assert!(left[0] + left[2] < right[0]);
        assert!(routes[4][0].is_some(), "the back edge has a route");
    }

    #[test]
    fn a_long_chain_of_exits_fits_a_small_stack_and_loses_only_its_longest_routes() {
        const EXIT: usize = 2000;
        let chain = (0..EXIT - 1).map(|block| vec![block + 1, EXIT]).chain([vec![EXIT], vec![]]);
        let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(|| layout(chain, &[]));
        let Layout { routes, .. } = thread.unwrap().join().unwrap();
        assert!(routes[..EXIT].iter().all(|routes| routes[0].is_some()));
        assert!(routes[0][1].is_none() && routes[EXIT - 5][1].is_some());
    }
}
