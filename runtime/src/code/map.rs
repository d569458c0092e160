//! The code map, which leads from a machine address to its function, trap kind, source position,
//! stack map and exception handler.
//!
//! Each instance's code is kept in address order, and so are the tables of each function, so
//! lookups are binary searches. The map is append-only and is read without locks or allocation,
//! which makes it safe to use in a signal handler.

use crate::Store;
use crate::instance::Instance;
use crate::profile::Perf;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use tare_ir::{EntityRef, FuncId, Pos, Position, Site, TrapKind};

/// The metadata of one piece of machine code. Offsets are relative to its start, and each table is
/// sorted by them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CodeInfo {
    /// The function that it is the code or the stub of; none for a trampoline.
    pub function: Option<FuncId>,
    /// The instructions that may fault, and what a fault there means.
    pub traps: Vec<(u32, TrapKind)>,
    /// The position of the code from each offset on.
    pub spans: Vec<(u32, Pos)>,
    /// The table that those positions index.
    pub positions: Vec<Position>,
    /// The live references at each return address.
    pub stack_maps: Vec<(u32, StackMap)>,
    /// The handler of the call that returns to each offset.
    pub handlers: Vec<(u32, Handler)>,
    /// The position of each call to C, and its callee; sorted by position.
    pub c_calls: Vec<(Pos, FuncId)>,
    /// A range of further frame slots, a word apart, each of which holds a reference or null at
    /// every call.
    pub spilled_roots: std::ops::Range<u32>,
}

/// The landing pad of a call that can catch an exception.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Handler {
    /// The offset of its code.
    pub offset: u32,
    /// How far the stack pointer is below the frame pointer there.
    pub frame: u32,
}

/// The slots that hold references, as distances below the frame pointer.
pub type StackMap = Box<[u32]>;

impl CodeInfo {
    /// Marks the code from `offset` on as having no source position. It uses an index past the end
    /// of `positions`, so that table must be complete.
    pub fn hide_from(&mut self, offset: u32) {
        self.spans.push((offset, Pos::new(self.positions.len())));
    }

    /// The site of the instruction at `offset`, then each call that it was inlined at.
    pub fn sites(&self, offset: u32) -> impl Iterator<Item = Site> + '_ {
        let innermost = self.positions.get(self.pos(offset).index());
        std::iter::successors(innermost, |position| {
            position.inlined_at().map(|call| &self.positions[call.index()])
        })
        .map(|position| position.site())
    }

    /// The position of the instruction at `offset`.
    pub fn pos(&self, offset: u32) -> Pos {
        let span = self.spans.partition_point(|&(start, _)| start <= offset).checked_sub(1);
        span.map_or(Pos::new(0), |span| self.spans[span].1)
    }
}

/// One instance's code. It is only ever appended to, in address order, and reading takes no lock,
/// so a signal handler may read it while another thread adds to it.
#[derive(Debug)]
pub struct CodeMap {
    slots: Box<[OnceLock<Box<Installed>>]>,
    len: AtomicUsize,
    perf: Option<Perf>,
}

type Installed = (Range<usize>, CodeInfo);

impl CodeMap {
    pub(crate) fn with_capacity(pieces: usize, perf: Option<Perf>) -> CodeMap {
        let slots = (0..pieces).map(|_| OnceLock::new()).collect();
        CodeMap { slots, len: AtomicUsize::new(0), perf }
    }

    /// Adds code that lies above all added before. One thread at a time may do so. In a perf map,
    /// `suffix` follows the function's name.
    pub fn add(&self, addresses: Range<usize>, info: CodeInfo, suffix: &str) {
        let next = self.len.load(Ordering::Relaxed);
        assert!(self.pieces().next_back().is_none_or(|(last, _)| last.end <= addresses.start));
        self.perf.iter().for_each(|perf| perf.add(&addresses, &info, suffix));
        self.slots[next].set(Box::new((addresses, info))).expect("one thread adds at a time");
        self.len.store(next + 1, Ordering::Release);
    }

    /// Whether the code is named for Linux `perf` as it is added.
    pub fn has_perf_map(&self) -> bool {
        self.perf.is_some()
    }

    /// All the code so far.
    pub fn pieces(&self) -> impl DoubleEndedIterator<Item = &(Range<usize>, CodeInfo)> {
        self.slots[..self.len.load(Ordering::Acquire)]
            .iter()
            .filter_map(|slot| slot.get().map(|piece| &**piece))
    }

    fn find(&self, address: usize) -> Option<&Installed> {
        let slots = &self.slots[..self.len.load(Ordering::Acquire)];
        let index =
            slots.partition_point(|slot| slot.get().is_some_and(|piece| piece.0.end <= address));
        slots.get(index)?.get().map(|piece| &**piece).filter(|piece| piece.0.contains(&address))
    }
}

/// An address in compiled code.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    /// The instance that the code was compiled for.
    pub instance: &'a Instance,
    /// The piece of code.
    pub info: &'a CodeInfo,
    /// The distance from its start.
    pub offset: u32,
    start: usize,
}

/// Finds an address among all of a store's code. Safe in a signal handler.
pub fn locate(store: &Store, address: usize) -> Option<Located<'_>> {
    store.instances().iter().rev().find_map(|instance| {
        let (addresses, info) = instance.code().find(address)?;
        Some(Located {
            instance,
            info,
            offset: (address - addresses.start) as u32,
            start: addresses.start,
        })
    })
}

impl<'a> Located<'a> {
    /// What a fault here means, if one is expected.
    pub fn trap(self) -> Option<TrapKind> {
        at(&self.info.traps, self.offset).copied()
    }

    pub(crate) fn is_host_stub(self) -> bool {
        self.info.function.is_some_and(|function| self.instance.is_host(function))
    }

    /// The C function that is called here, unless several share the position.
    pub(crate) fn c_callee(self) -> Option<FuncId> {
        let (calls, pos) = (&self.info.c_calls, self.info.pos(self.offset));
        let from_here = &calls[calls.partition_point(|&(at, _)| at < pos)..];
        match from_here[..from_here.partition_point(|&(at, _)| at == pos)] {
            [(_, callee)] => Some(callee),
            _ => None,
        }
    }

    /// If the call that ends here has a handler: its address, stack pointer and frame pointer.
    pub(crate) fn handler(self, fp: usize) -> Option<[usize; 3]> {
        at(&self.info.handlers, self.offset + 1)
            .map(|it| [self.start + it.offset as usize, fp - it.frame as usize, fp])
    }

    /// The references that are live across the call that ends here.
    pub(super) fn stack_map(self) -> impl Iterator<Item = u32> + use<'a> {
        let mapped = at(&self.info.stack_maps, self.offset + 1).into_iter().flatten().copied();
        mapped.chain(self.info.spilled_roots.clone().step_by(size_of::<u64>()))
    }
}

fn at<T>(sorted: &[(u32, T)], offset: u32) -> Option<&T> {
    sorted.binary_search_by_key(&offset, |&(known, _)| known).ok().map(|index| &sorted[index].1)
}
