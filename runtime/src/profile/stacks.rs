//! Sampled stacks, as a tree of their common beginnings.
//!
//! A signal handler adds to it, so it never allocates: all its room is taken at the start. Names
//! are copied in at once, since a program's code may be gone by the time they are read.

use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::time::Duration;

const MAX_NODES: usize = 400_000;
const MAX_NAMES: usize = 50_000;
const NAME_BYTES: usize = 16 << 20;
const ROOT: u32 = 0;

/// What a sampler saw.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Samples {
    /// Each stack's function names, outermost first, and how often it was seen.
    pub stacks: BTreeMap<Vec<String>, u64>,
    /// For how long it looked.
    pub elapsed: Duration,
}

/// One frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Label {
    /// The hash of a name that the tree knows.
    Name(u64),
    /// An instruction of Rust or C code.
    Native(usize),
}

pub(crate) struct StackTree {
    /// Each node's parent and label, and the samples that end at it.
    nodes: Vec<(u32, Label, u64)>,
    children: FxHashMap<(u32, Label), u32>,
    names: FxHashMap<u64, Range<usize>>,
    text: String,
    /// The samples for which there was no room.
    unplaced: u64,
}

impl StackTree {
    pub fn new() -> StackTree {
        let mut nodes = Vec::with_capacity(MAX_NODES);
        nodes.push((ROOT, Label::Name(0), 0));
        StackTree {
            nodes,
            children: FxHashMap::with_capacity_and_hasher(MAX_NODES, Default::default()),
            names: FxHashMap::with_capacity_and_hasher(MAX_NAMES, Default::default()),
            text: String::with_capacity(NAME_BYTES),
            unplaced: 0,
        }
    }

    pub fn label(&mut self, name: &str) -> Label {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(name);
        let place = self.text.len()..self.text.len() + name.len();
        if self.names.len() < MAX_NAMES && place.end <= NAME_BYTES {
            self.names.entry(hash).or_insert_with(|| {
                self.text.push_str(name);
                place
            });
        }
        Label::Name(hash)
    }

    pub fn add(&mut self, innermost_first: &[Label]) {
        let mut node = ROOT;
        for &label in innermost_first.iter().rev() {
            node = match self.children.get(&(node, label)) {
                Some(&child) => child,
                None if self.nodes.len() == MAX_NODES => return self.unplaced += 1,
                None => {
                    let child = self.nodes.len() as u32;
                    self.nodes.push((node, label, 0));
                    self.children.insert((node, label), child);
                    child
                }
            };
        }
        self.nodes[node as usize].2 += 1;
    }

    /// `resolve` names the functions at a native address, innermost first.
    pub fn stacks(&self, resolve: impl Fn(usize) -> Vec<String>) -> BTreeMap<Vec<String>, u64> {
        let (mut stacks, mut resolved) = (BTreeMap::new(), FxHashMap::default());
        for &(mut parent, mut label, samples) in self.nodes[1..].iter().filter(|node| node.2 > 0) {
            let mut stack = Vec::new();
            loop {
                stack.extend_from_slice(resolved.entry(label).or_insert_with(|| match label {
                    Label::Native(address) => resolve(address),
                    Label::Name(hash) => {
                        let name = self.names.get(&hash).map(|place| &self.text[place.clone()]);
                        vec![name.unwrap_or("[no room]").into()]
                    }
                }));
                if parent == ROOT {
                    break;
                }
                (parent, label, _) = self.nodes[parent as usize];
            }
            stack.reverse();
            *stacks.entry(stack).or_default() += samples;
        }
        if self.unplaced > 0 {
            *stacks.entry(vec!["[no room]".into()]).or_default() += self.unplaced;
        }
        stacks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_tree_does_not_grow_and_loses_no_sample() {
        let mut tree = StackTree::new();
        let (main, room) = (tree.label("main"), tree.children.capacity());
        (0..MAX_NODES + 10).for_each(|address| tree.add(&[Label::Native(address), main]));
        tree.add(&[main]);
        assert_eq!((tree.children.capacity(), tree.nodes.capacity()), (room, MAX_NODES));
        let stacks = tree.stacks(|_| vec!["inlined".into(), "f".into()]);
        let stacks: Vec<_> = stacks.iter().map(|(stack, &n)| (stack.join(";"), n)).collect();
        let expected = [("[no room]", 12), ("main", 1), ("main;f;inlined", MAX_NODES as u64 - 2)];
        assert_eq!(stacks, expected.map(|(stack, n)| (stack.to_string(), n)));
    }
}
