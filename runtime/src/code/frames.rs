//! Walks the guest's stack along the chain of frame pointers, to find the collector's roots,
//! exception handlers and backtraces.
//!
//! Each step checks that the next frame pointer is aligned, inside the stack and above the last
//! one. A walk therefore always ends and never faults, even if it starts from arbitrary registers
//! in a signal handler. Each frame costs one lookup in the code map.

use super::{Located, locate};
use crate::{Frame, Store};
use std::ops::Range;
use tare_ir::{Module, Site};

/// The stack of the program that has called the runtime, made of either machine frames or the
/// interpreter's.
pub trait Caller {
    /// Visits each slot that holds a reference, so that the collector can read and update it.
    fn visit_roots(&mut self, visit: &mut dyn FnMut(&mut u64));

    /// Visits each call in progress, innermost first, and says whether it was inlined. It stops
    /// when `visit` returns false.
    fn visit_sites(&self, visit: &mut dyn FnMut(&Module, Site, bool) -> bool);

    /// Saves the current stack as the backtrace of the last exception.
    fn keep_backtrace(&mut self) {}

    /// The innermost `most` calls.
    fn backtrace(&self, most: usize) -> Vec<Frame> {
        collect(most, |visit| self.visit_sites(visit))
    }
}

type Visit<'a> = &'a mut dyn FnMut(&Module, Site, bool) -> bool;

fn collect(most: usize, walk: impl FnOnce(Visit)) -> Vec<Frame> {
    let mut frames = Vec::new();
    walk(&mut |module, site, inlined| {
        frames.extend(Frame::all(module, site, inlined));
        frames.len() < most
    });
    frames.truncate(most);
    frames
}

/// Yields each frame of compiled code, innermost first, as a place in its code and its frame
/// pointer. It follows only pointers that lead up the stack, so any registers are safe to start
/// from, in a signal handler too.
#[derive(Clone)]
pub struct Walker<'a> {
    store: &'a Store,
    unread: Range<usize>,
    next: Option<(usize, usize)>,
}

impl<'a> Walker<'a> {
    /// Starts at the instruction `pc`, whose frame is `fp`.
    ///
    /// # Safety
    /// `stack` must stay readable while the walker is used.
    pub(crate) unsafe fn new(
        store: &'a Store,
        stack: Range<usize>,
        pc: usize,
        fp: usize,
    ) -> Walker<'a> {
        Walker { store, unread: stack, next: Some((pc, fp)) }
    }

    /// The instruction at which each frame stands, whether or not it is in compiled code.
    pub(crate) fn addresses(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || self.step().map(|(pc, _)| pc))
    }

    #[inline]
    fn step(&mut self) -> Option<(usize, usize)> {
        let (pc, fp) = self.next.take()?;
        if fp.is_multiple_of(8) && fp >= self.unread.start && fp <= self.unread.end - 16 {
            // SAFETY: the two words are aligned and within the stack.
            let [outer_fp, return_address] = unsafe { (fp as *const [usize; 2]).read() };
            // One byte back is inside the call, and has its position.
            (self.next, self.unread.start) =
                (Some((return_address.wrapping_sub(1), outer_fp)), fp + 16);
        }
        Some((pc, fp))
    }

    pub(crate) fn backtrace(&self, most: usize) -> Vec<Frame> {
        MachineFrames(self.clone()).backtrace(most)
    }
}

impl<'a> Iterator for Walker<'a> {
    type Item = (Located<'a>, usize);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (pc, fp) = self.step()?;
            if let Some(place) = locate(self.store, pc) {
                return Some((place, fp));
            }
        }
    }
}

/// The innermost `most` calls of a stack that has been unwound, from its saved
/// [addresses](Walker::addresses).
pub(crate) fn backtrace_of(store: &Store, addresses: &[usize], most: usize) -> Vec<Frame> {
    collect(most, |visit| visit_sites(addresses.iter().filter_map(|&pc| locate(store, pc)), visit))
}

fn visit_sites<'a>(places: impl Iterator<Item = Located<'a>>, visit: Visit) {
    for place in places {
        let mut sites = place.info.sites(place.offset).peekable();
        while let Some(site) = sites.next() {
            if !visit(place.instance.module(), site, sites.peek().is_some()) {
                return;
            }
        }
    }
}

/// Compiled frames that are all stopped at calls.
pub(crate) struct MachineFrames<'a>(pub Walker<'a>);

impl Caller for MachineFrames<'_> {
    fn visit_roots(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        for (place, fp) in self.0.clone() {
            for below in place.stack_map() {
                // SAFETY: the stack map names a slot of this frame, which is waiting for its call.
                visit(unsafe { &mut *((fp - below as usize) as *mut u64) });
            }
        }
    }

    fn visit_sites(&self, visit: &mut dyn FnMut(&Module, Site, bool) -> bool) {
        visit_sites(self.0.clone().map(|(place, _)| place), visit);
    }

    fn keep_backtrace(&mut self) {
        crate::sys::keep_backtrace(self.0.clone());
    }
}
