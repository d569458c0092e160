//! Merges the decisions of all inlining rounds into one call tree.
//!
//! Each round reports every call that it finds in the graph. A call is identified by its site and
//! the sites that it was inlined at, so a later round's decision can be put under the right caller.
//! A "not inlined" decision is dropped if a later round inlined that call, or found it to have
//! another callee after devirtualization.

use crate::{Decision, Reason};
use rustc_hash::FxHashMap;
use tare_ir::{FuncId, Site};

/// The final decision on each call of one function, in preorder: an inlined call is followed by the
/// calls in its body. `decisions` must be in the order in which they were made.
pub fn inline_tree<'a>(decisions: impl IntoIterator<Item = &'a Decision>) -> Vec<Decision> {
    let mut tree = Tree::default();
    for decision in decisions {
        let (frames, mut parent) = (Vec::from_iter(decision.frames()), None);
        for outer in (1..frames.len()).rev() {
            // The inliner has no decision on a body that recursion unrolling copied in.
            let callee = Some(frames[outer - 1].function());
            let unreported = || Decision {
                callers: frames[outer + 1..].into(),
                ..Decision::new(decision.root, frames[outer], callee, true, Reason::EarlierPass)
            };
            parent = Some(tree.node((parent, frames[outer], callee, true), unreported));
        }
        let key = (parent, decision.site, decision.callee, decision.inlined);
        let node = tree.node(key, || decision.clone());
        tree.nodes[node].1 = &decision.step;
        tree.last_step.insert((parent, decision.site), &decision.step);
    }
    tree.preorder()
}

/// The parent node, the call's site, its callee, and whether it was inlined. One site has several
/// nodes if speculation gave it several guarded callees.
type Key = (Option<usize>, Site, Option<FuncId>, bool);

#[derive(Default)]
struct Tree<'a> {
    /// The first decision for each key, and the last step that repeated it.
    nodes: Vec<(Decision, &'a str)>,
    by_key: FxHashMap<Key, usize>,
    children: FxHashMap<Option<usize>, Vec<usize>>,
    /// The last step that reported any call at a site under a parent.
    last_step: FxHashMap<(Option<usize>, Site), &'a str>,
}

impl Tree<'_> {
    /// Finds the node for `key`, or adds one after its siblings of the same site.
    fn node(&mut self, key: Key, decision: impl FnOnce() -> Decision) -> usize {
        *self.by_key.entry(key).or_insert_with(|| {
            let (parent, site, ..) = key;
            let siblings = self.children.entry(parent).or_default();
            let same_site = siblings.iter().rposition(|&node| self.nodes[node].0.site == site);
            siblings.insert(same_site.map_or(siblings.len(), |at| at + 1), self.nodes.len());
            self.nodes.push((decision(), ""));
            self.nodes.len() - 1
        })
    }

    fn preorder(&self) -> Vec<Decision> {
        let children = |parent| {
            self.children.get(&parent).into_iter().flatten().rev().map(move |&node| (parent, node))
        };
        let (mut order, mut stack) = (Vec::new(), Vec::from_iter(children(None)));
        while let Some((parent, node)) = stack.pop() {
            let (decision, step) = &self.nodes[node];
            if decision.inlined || self.last_step[&(parent, decision.site)] == *step {
                order.push(decision.clone());
                stack.extend(children(Some(node)));
            }
        }
        order
    }
}
