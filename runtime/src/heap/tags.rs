//! Numbers that stay with objects when they move, and come back when they die.

use super::collect::{Emptied, new_address};
use super::{HEADER, Object};
use rustc_hash::FxHashMap;

/// The object profile's tags. A tag does not keep its object alive.
#[derive(Default)]
pub(crate) struct Tags {
    by_address: FxHashMap<usize, usize>,
    dead: Vec<usize>,
}

impl Tags {
    pub fn set(&mut self, object: Object, tag: usize) {
        self.by_address.insert(object.bits() as usize, tag);
    }

    pub fn get(&self, object: Object) -> Option<usize> {
        self.by_address.get(&(object.bits() as usize)).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.by_address.is_empty()
    }

    /// The tags of the objects that have died since the last call.
    pub fn take_dead(&mut self) -> impl Iterator<Item = usize> {
        self.dead.drain(..)
    }

    /// # Safety
    /// What was alive in `from` must just have been copied.
    pub(super) unsafe fn follow(&mut self, from: &Emptied) {
        for (address, tag) in std::mem::take(&mut self.by_address) {
            let is_literal = !from.iter().any(|range| range.contains(&(address - HEADER)));
            // SAFETY: the object was tagged before the copying, which leaves its header in place.
            match if is_literal { Some(address) } else { unsafe { new_address(address) } } {
                Some(address) => drop(self.by_address.insert(address, tag)),
                None => self.dead.push(tag),
            }
        }
    }
}
