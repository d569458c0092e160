//! Sampled stacks, as a tree of their common beginnings.
//!
//! A signal handler adds to it, so it never allocates: all its room is taken at the start. It holds
//! on to the modules, since a program's code may be gone by the time that its frames are named.

use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tare_ir::{FuncId, Location, Module, Site};

const MAX_NODES: usize = 400_000;
const MAX_MODULES: usize = 4096;
/// Recursion from several lines makes nearly every stack a new one. So once the tree is half full,
/// only this many of the innermost frames keep their lines.
const PRECISE_FRAMES: usize = 6;
const ROOT: u32 = 0;
const NO_ROOM: &str = "[no room]";

/// What a sampler saw.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    /// Each stack's function names, outermost first, and how often it was seen.
    pub stacks: BTreeMap<Vec<String>, u64>,
    /// The same with their lines, innermost first.
    pub traces: Vec<(Vec<Location>, u64)>,
    /// For how long it looked.
    pub elapsed: Duration,
}

/// One frame. A module is given by its index in the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Label {
    /// The flag says that the frame was inlined into the next.
    Site(u16, Site, bool),
    Function(u16, FuncId, bool),
    /// Such as `[collector]`.
    Outside(&'static str),
    /// An instruction of Rust or C code.
    Native(usize),
}

pub(crate) struct StackTree {
    /// Each node's parent and label, and the samples that end at it.
    nodes: Vec<(u32, Label, u64)>,
    children: FxHashMap<(u32, Label), u32>,
    modules: Vec<Arc<Module>>,
    /// The samples for which there was no room.
    unplaced: u64,
}

impl StackTree {
    pub fn new() -> StackTree {
        let mut nodes = Vec::with_capacity(MAX_NODES);
        nodes.push((ROOT, Label::Outside(""), 0));
        StackTree {
            nodes,
            children: FxHashMap::with_capacity_and_hasher(MAX_NODES, Default::default()),
            modules: Vec::with_capacity(MAX_MODULES),
            unplaced: 0,
        }
    }

    /// For a frame that is `depth` from the top of its stack.
    pub fn label(
        &mut self,
        module: &Arc<Module>,
        site: Site,
        inlined: bool,
        depth: usize,
    ) -> Label {
        let index = match self.modules.iter().rposition(|known| Arc::ptr_eq(known, module)) {
            Some(index) => index,
            None if self.modules.len() == MAX_MODULES => return Label::Outside(NO_ROOM),
            None => {
                self.modules.push(module.clone());
                self.modules.len() - 1
            }
        };
        match module.may_have_lines()
            && (depth < PRECISE_FRAMES || self.nodes.len() < MAX_NODES / 2)
        {
            true => Label::Site(index as u16, site, inlined),
            false => Label::Function(index as u16, site.function(), inlined),
        }
    }

    pub fn add(&mut self, innermost_first: &[Label], samples: u64) {
        let mut node = ROOT;
        for &label in innermost_first.iter().rev() {
            node = match self.children.get(&(node, label)) {
                Some(&child) => child,
                None if self.nodes.len() == MAX_NODES => return self.unplaced += samples,
                None => {
                    let child = self.nodes.len() as u32;
                    self.nodes.push((node, label, 0));
                    self.children.insert((node, label), child);
                    child
                }
            };
        }
        self.nodes[node as usize].2 += samples;
    }

    /// `resolve` names the functions at a native address, innermost first.
    pub fn samples(&self, resolve: impl Fn(usize) -> Vec<String>, elapsed: Duration) -> Samples {
        let (mut traces, mut resolved) = (Vec::new(), FxHashMap::default());
        let locate = |&label: &Label| match label {
            Label::Site(module, site, inlined) => {
                Location::mark_inlined(self.modules[usize::from(module)].locations(site), inlined)
            }
            Label::Function(module, id, inlined) => {
                let name = &self.modules[usize::from(module)].functions[id].name;
                Location::mark_inlined(vec![Location::new(name)], inlined)
            }
            Label::Outside(name) => vec![Location::outside(name)],
            Label::Native(address) => {
                let frames = resolve(address).into_iter().map(|name| Location::outside(&name));
                Location::mark_inlined(frames.collect(), false)
            }
        };
        for &(mut parent, mut label, samples) in self.nodes[1..].iter().filter(|node| node.2 > 0) {
            let mut trace = Vec::new();
            loop {
                trace.extend_from_slice(resolved.entry(label).or_insert_with_key(locate));
                if parent == ROOT {
                    break;
                }
                (parent, label, _) = self.nodes[parent as usize];
            }
            traces.push((trace, samples));
        }
        traces
            .extend((self.unplaced > 0).then(|| (vec![Location::outside(NO_ROOM)], self.unplaced)));
        let mut stacks = BTreeMap::new();
        for (trace, samples) in &traces {
            *stacks
                .entry(trace.iter().rev().map(|it| it.function().into()).collect())
                .or_default() += samples;
        }
        Samples { stacks, traces, elapsed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_tree_does_not_grow_and_loses_no_sample() {
        let mut tree = StackTree::new();
        let (main, room) = (Label::Outside("main"), tree.children.capacity());
        (0..MAX_NODES + 10).for_each(|address| tree.add(&[Label::Native(address), main], 1));
        tree.add(&[main], 1);
        assert_eq!((tree.children.capacity(), tree.nodes.capacity()), (room, MAX_NODES));
        let stacks = tree.samples(|_| vec!["inlined".into(), "f".into()], Duration::ZERO).stacks;
        let stacks: Vec<_> = stacks.iter().map(|(stack, &n)| (stack.join(";"), n)).collect();
        let expected = [("[no room]", 12), ("main", 1), ("main;f;inlined", MAX_NODES as u64 - 2)];
        assert_eq!(stacks, expected.map(|(stack, n)| (stack.to_string(), n)));
    }
}
