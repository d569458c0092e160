//! Removal of block parameters.

use crate::analysis::Cfg;
use crate::{Graph, Node};

/// Removes each block parameter that `is_kept` rejects, along with its argument on every edge. The
/// function's own parameters always stay. O(parameters + arguments).
pub fn retain_params(graph: &mut Graph, cfg: &Cfg, is_kept: impl Fn(&Graph, Node) -> bool) {
    let mut keep = Vec::new();
    for &block in &cfg.order()[1..] {
        keep.clear();
        keep.extend(graph.params(block).iter().map(|&param| is_kept(graph, param)));
        if keep.contains(&false) {
            graph.retain_params(block, cfg.incoming(block), &keep);
        }
    }
}
