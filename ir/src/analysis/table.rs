//! Side tables for analyses and passes.

use crate::EntityRef;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A value for each node or block, in one allocation of a fixed size.
#[derive(Clone, Debug)]
pub struct SideTable<K, V>(Vec<V>, PhantomData<K>);

impl<K: EntityRef, V: Clone> SideTable<K, V> {
    /// A table for ids below `len`, all set to `initial`.
    pub fn new(len: usize, initial: V) -> Self {
        SideTable(vec![initial; len], PhantomData)
    }

    /// The value for `key`, unless the key is newer than the table.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.0.get(key.index())
    }

    /// Makes room for ids below `len`.
    pub fn grow(&mut self, len: usize, initial: V) {
        self.0.resize(len.max(self.0.len()), initial);
    }
}

impl<K: EntityRef, V> Index<K> for SideTable<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: EntityRef, V> IndexMut<K> for SideTable<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.index()]
    }
}

/// A list for each node or block, such as its predecessors or its uses. The lists are stored in
/// compressed sparse row form, in two allocations.
#[derive(Clone, Debug)]
pub struct Groups<K, V> {
    starts: Vec<u32>,
    values: Vec<V>,
    key: PhantomData<K>,
}

impl<K: EntityRef, V: Copy + Default> Groups<K, V> {
    /// Groups `pairs` by key, keeping their order. It walks them twice.
    pub fn new(keys: usize, pairs: impl Iterator<Item = (K, V)> + Clone) -> Self {
        // Shifted by one, so that filling a group leaves the next one's start behind.
        let mut starts = vec![0u32; keys + 2];
        pairs.clone().for_each(|(key, _)| starts[key.index() + 2] += 1);
        for index in 2..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut values = vec![V::default(); starts[keys + 1] as usize];
        pairs.for_each(|(key, value)| {
            let next = &mut starts[key.index() + 1];
            values[*next as usize] = value;
            *next += 1;
        });
        Groups { starts, values, key: PhantomData }
    }
}

impl<K: EntityRef, V> Index<K> for Groups<K, V> {
    type Output = [V];

    #[inline]
    fn index(&self, key: K) -> &[V] {
        &self.values[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}
