//! Runs compiled code on a stack of its own, separate from the host's.
//!
//! The stack ends in a guard region, so prologues need no stack-limit check. An overflow faults,
//! and the signal handler, which has an alternate stack, turns the fault into a trap. Runtime work
//! that needs much stack, such as a compile, switches back to the host's stack.

use super::activation::{Activation, HOST_RESERVE};
use super::arch::switch;
use super::c_arguments;
use super::linux::{Mapping, signals};
use crate::code::Caller;
use crate::instance::Entry;
use crate::{RunConfig, Stop, Store, Trap};
use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

const GUARD: usize = 4 * HOST_RESERVE;
/// The part of the stack that baseline code may use. Its frames are larger than optimized ones, so a
/// function that is called deeper than this is optimized at once.
const SHALLOW: usize = 512 << 10;
const SIGNAL_STACK: usize = 256 << 10;

/// An engine that can call a store's functions, whether they are compiled or interpreted.
pub trait Runner {
    /// That store.
    fn store(&self) -> &Store;

    /// Calls `entry` with the arguments in `values`, and leaves the results there.
    ///
    /// # Safety
    /// The arguments must fit, and there must be room for the results.
    unsafe fn call(
        &self,
        stack: &mut GuestStack,
        entry: &Entry,
        values: &mut [u128],
    ) -> Result<(), Stop>;
}

/// The guest's stack. In a callback, it is the unused part of the outer call's stack.
#[derive(Debug)]
pub struct GuestStack {
    /// From low to high: a page, the stack for signal handlers, the guard, and the guest's stack.
    /// A callback's has none of its own.
    mapping: Option<Mapping>,
    usable: Range<usize>,
    depth: u32,
}

impl Activation<'_> {
    pub fn stack_below(&self, top: usize) -> GuestStack {
        GuestStack { mapping: None, usable: self.stack.start..top & !15, depth: self.depth + 1 }
    }
}

impl GuestStack {
    /// Maps a stack of `size` bytes, and installs the signal handlers if they are not there yet.
    pub fn new(size: usize) -> std::io::Result<GuestStack> {
        if !(RunConfig::MIN_STACK..=1 << 40).contains(&size) {
            return Err(std::io::Error::other(format!(
                "{size} bytes is not between 1 MiB and 1 TiB"
            )));
        }
        let size = size.next_multiple_of(Mapping::PAGE);
        signals::install();
        let guard = Mapping::PAGE + SIGNAL_STACK;
        let mapping = Mapping::reserve(guard + GUARD + size, None)?;
        mapping.allow(Mapping::PAGE..guard)?;
        mapping.allow(guard + GUARD..guard + GUARD + size)?;
        let top = mapping.addresses().end;
        Ok(GuestStack { mapping: Some(mapping), usable: top - size..top, depth: 0 })
    }

    /// The bytes that calls can use.
    pub fn size(&self) -> usize {
        self.usable.len()
    }

    /// The address below which only optimized code should put frames.
    pub fn deep(&self) -> usize {
        self.usable.end - SHALLOW
    }

    /// Runs `trampoline(callee, values)`.
    ///
    /// # Safety
    /// Both must be code of the runner's store, for one signature, and `values` must hold its arguments and
    /// have room for its results.
    pub unsafe fn run(
        &mut self,
        runner: &dyn Runner,
        trampoline: usize,
        callee: usize,
        values: &mut [u128],
    ) -> Result<(), Stop> {
        // SAFETY: the caller vouches for it all.
        unsafe { self.activate(runner, None, trampoline, callee, values.as_mut_ptr()) }
    }

    /// Calls a C function for the interpreter. On this stack, it fails as under compiled code.
    ///
    /// # Safety
    /// `entry` must be a native function of the runner's store, and the arguments fit for it.
    pub unsafe fn call_c(
        &mut self,
        runner: &dyn Runner,
        entry: &Entry,
        args: &[u128],
        caller: &dyn Caller,
    ) -> Result<u128, Stop> {
        let (owner, function) = entry.target();
        let (module, code) = (owner.module(), entry.code.load(Relaxed));
        let call = Some((module.functions[function].name.as_str(), caller));
        c_arguments::with_words(module.signature(function), args, |trampoline, words| {
            // SAFETY: the words are as the trampoline reads them, and the caller vouches for the rest.
            unsafe { self.activate(runner, call, trampoline, code, words.cast()) }
        })
    }

    /// # Safety
    /// `trampoline(callee, values)` must be a sound call.
    unsafe fn activate(
        &mut self,
        runner: &dyn Runner,
        interpreted: Option<(&str, &dyn Caller)>,
        trampoline: usize,
        callee: usize,
        values: *mut u128,
    ) -> Result<(), Stop> {
        let (store, Range { start, end: top }) = (runner.store(), self.usable.clone());
        let activation = Activation {
            store,
            runner,
            depth: self.depth,
            is_interrupted: store.interrupter().flag(),
            guard: start - GUARD..start,
            stack: start..top,
            host_sp: Cell::new(0),
            stub_frame: Cell::new(0),
            interpreted,
            fault: Cell::new(None),
            stop: Cell::new(None),
            thrown_from: Default::default(),
        };
        let _signal_stack = self.mapping.as_ref().map(|mapping| {
            signals::SignalStack::set(mapping.start() + Mapping::PAGE, SIGNAL_STACK)
        });
        // SAFETY: the caller vouches for the code, and `&mut self` for the stack being unused.
        let escaped = activation.during(|| unsafe {
            switch::enter(callee, values, trampoline, top, activation.host_sp.as_ptr())
        });
        match activation.fault.get() {
            _ if !escaped => Ok(()),
            // The abandoned frames are still there to be read.
            Some((Some(kind), pc, fp)) => Err(Stop::from(kind)
                .with_frames(|| activation.walker(pc, fp).backtrace(Trap::MAX_FRAMES + 1))),
            _ => Err(activation.stop.take().unwrap_or(Stop::Interrupted)),
        }
    }
}

/// Runs `work` on the host's stack. This is for work that needs more stack than the guest is sure
/// to have left, such as a compile.
pub(crate) fn on_host_stack<T>(work: impl FnOnce() -> T) -> T {
    let mut work = Some(work);
    let mut once = || work.take().expect("it runs once")();
    leave_guest_stack(|_| once()).unwrap_or_else(once)
}

/// Switches to the host's stack and runs `work`, passing it the address below which the guest's
/// stack is free. Returns `None` if the caller is not on the guest's stack.
pub(super) fn leave_guest_stack<T>(work: impl FnOnce(usize) -> T) -> Option<T> {
    unsafe extern "C" fn run(work: *mut &mut dyn FnMut(usize), left_at: usize) {
        // SAFETY: this is the pointer that was passed below.
        unsafe { (*work)(left_at) }
    }
    let (mut work, mut outcome) = (Some(work), None);
    let here = (&raw const work).addr();
    let top = Activation::with(|activation| {
        activation.stack.contains(&here).then(|| activation.host_sp.get())
    })??;
    let mut once: &mut dyn FnMut(usize) = &mut |left_at| {
        outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(|| work(left_at))))
    };
    // SAFETY: while the guest runs, nothing uses the host's stack below `top`; and no panic unwinds out.
    unsafe { switch::call_on(&raw mut once, run, top) };
    outcome.map(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}
