//! Where blocks and edges go: Dagre's layered layout, from the `dugong` crate.
//!
//! Its cost grows with the layers that edges cross, and in a large function hundreds of edges cross
//! hundreds of layers. So the longest get no route; the page names their ends instead.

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
const MOST_CHARACTERS: usize = 52;
/// Room for the heading.
const FEWEST_CHARACTERS: usize = 22;
/// How many layers the routed edges may cross, all together.
const MOST_CROSSED: usize = 1500;

/// A block's size, and its successors as indices into a list in reverse postorder.
#[derive(PartialEq)]
pub(super) struct Shape {
    width: usize,
    height: usize,
    targets: Vec<usize>,
}

impl Shape {
    pub fn new(characters: usize, lines: usize, targets: Vec<usize>) -> Shape {
        let characters = characters.clamp(FEWEST_CHARACTERS, MOST_CHARACTERS) as f64;
        let width = (characters * CHARACTER) as usize + FRAME.0;
        Shape { width, height: lines * LINE + FRAME.1, targets }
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
            (from.min(to).to_string(), from.max(to).to_string(), (to < from).then_some("back"))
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

/// The shortest edges that fit in [`MOST_CROSSED`]. Each block but the entry has an edge from the
/// layer just above it, which crosses nothing, so the drawing stays in one piece.
fn routed_edges(shapes: &[Shape]) -> Vec<(usize, usize)> {
    let mut edges = vec![];
    let mut layers = vec![0_usize; shapes.len()];
    for (from, shape) in shapes.iter().enumerate() {
        for &to in shape.targets.iter().filter(|&&to| to != from) {
            edges.push((from, to));
            if to > from {
                layers[to] = layers[to].max(layers[from] + 1);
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
        total > MOST_CROSSED
    });
    edges.retain(|edge| too_long.is_none_or(|too_long| crossed(edge) < too_long));
    edges
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(targets: impl IntoIterator<Item = Vec<usize>>) -> Layout {
        let shape = |(block, targets)| Shape::new(20 + block % 30, 1 + block % 7, targets);
        Layout::of(&targets.into_iter().enumerate().map(shape).collect::<Vec<_>>())
    }

    #[test]
    fn a_loop_has_its_header_on_top_and_its_arms_apart() {
        let Layout { boxes, routes } =
            layout([vec![1], vec![2, 3], vec![4], vec![4], vec![1, 5], vec![5]]);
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
        let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(|| layout(chain));
        let Layout { routes, .. } = thread.unwrap().join().unwrap();
        assert!(routes[..EXIT].iter().all(|routes| routes[0].is_some()));
        assert!(routes[0][1].is_none() && routes[EXIT - 5][1].is_some());
    }
}
