//! The arenas that hold a graph's tables, and variable-length lists within them.

use std::ops::{Deref, DerefMut, Range};

/// A vector whose clone has the original's capacity. A pass that is benchmarked on a clone
/// therefore reallocates exactly when it would have on the original.
#[derive(Debug)]
pub(super) struct Pool<T>(Vec<T>);

/// A growable run of items in a [`Pool`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct List {
    pub start: u32,
    pub len: u32,
    capacity: u32,
}

impl List {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    pub fn shifted(self, by: u32) -> List {
        List { start: self.start + by, ..self }
    }

    /// Keeps the first `at` items and returns the rest, moving none.
    pub fn split_off(&mut self, at: u32) -> List {
        let tail =
            List { start: self.start + at, len: self.len - at, capacity: self.capacity - at };
        (self.len, self.capacity) = (at, at);
        tail
    }
}

impl<T: Copy> Pool<T> {
    #[inline]
    pub fn list(&mut self, items: impl IntoIterator<Item = T>) -> List {
        let start = self.len() as u32;
        self.extend(items);
        let len = self.len() as u32 - start;
        List { start, len, capacity: len }
    }

    #[inline]
    pub fn get(&self, list: List) -> &[T] {
        &self.0[list.range()]
    }

    #[inline]
    pub fn get_mut(&mut self, list: List) -> &mut [T] {
        &mut self.0[list.range()]
    }

    #[inline]
    pub fn push_to(&mut self, list: &mut List, item: T) {
        if list.len == list.capacity {
            let end = self.len() as u32;
            if list.start + list.len == end {
                list.capacity += 1;
            } else {
                self.0.extend_from_within(list.range());
                (list.start, list.capacity) = (end, (list.len * 2).max(2));
            }
            self.0.resize((list.start + list.capacity) as usize, item);
        }
        self.0[(list.start + list.len) as usize] = item;
        list.len += 1;
    }

    /// Makes `list` hold `items`, in its old place if they fit.
    pub fn assign(&mut self, list: &mut List, items: &[T]) {
        if items.len() <= list.capacity as usize {
            list.len = items.len() as u32;
            self.get_mut(*list).copy_from_slice(items);
        } else {
            *list = self.list(items.iter().copied());
        }
    }

    pub fn retain_in(&mut self, list: &mut List, mut keep: impl FnMut(usize, T) -> bool) {
        let items = self.get_mut(*list);
        let mut kept = 0;
        for index in 0..items.len() {
            if keep(index, items[index]) {
                items[kept] = items[index];
                kept += 1;
            }
        }
        list.len = kept as u32;
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool(Vec::new())
    }
}

impl<T: Copy> Clone for Pool<T> {
    fn clone(&self) -> Self {
        let mut items = Vec::with_capacity(self.capacity());
        items.extend_from_slice(self);
        Pool(items)
    }
}

impl<T> Deref for Pool<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Pool<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}
