//! Running compiled code on a stack of its own.
//!
//! The stack ends in a guard, so prologues need no limit check: overflowing is a fault that the
//! signal handler turns into a trap.

use super::activation::{Activation, HOST_RESERVE};
use super::linux::{Mapping, signals};
use super::x86_64::{c_call, segment, switch};
use crate::code::Caller;
use crate::instance::Entry;
use crate::{Stop, Store, Trap};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

const GUARD: usize = 4 * HOST_RESERVE;
/// What baseline code may take, whose frames are larger. The stack has twice that to spare.
const SHALLOW: usize = 512 << 10;
const STACK: usize = (16 << 20) + 2 * SHALLOW;
const SIGNAL_STACK: usize = 256 << 10;

/// From low to high: a page, the stack for signal handlers, the guard, and the guest's stack.
#[derive(Debug)]
pub struct GuestStack(Mapping);

impl GuestStack {
    /// Maps a stack, readies this thread for compiled code, and installs the signal handlers if they are not there yet.
    pub fn new() -> std::io::Result<GuestStack> {
        signals::install();
        segment::set(crate::instance::Placement::MEMORY)?;
        let guard = Mapping::PAGE + SIGNAL_STACK;
        let mapping = Mapping::reserve(guard + GUARD + STACK, None)?;
        mapping.allow(Mapping::PAGE..guard)?;
        mapping.allow(guard + GUARD..guard + GUARD + STACK)?;
        Ok(GuestStack(mapping))
    }

    /// The address below which only optimized code should put frames.
    pub fn deep(&self) -> usize {
        self.0.addresses().end - SHALLOW
    }

    /// Runs `trampoline(callee, values)`.
    ///
    /// # Safety
    /// Both must be code of `store`, for one signature, and `values` must hold its arguments and
    /// have room for its results.
    pub unsafe fn run(
        &mut self,
        store: &Store,
        trampoline: usize,
        callee: usize,
        values: &mut [u128],
    ) -> Result<(), Stop> {
        // SAFETY: the caller vouches for it all.
        unsafe { self.activate(store, None, trampoline, callee, values.as_mut_ptr()) }
    }

    /// Calls a C function for the interpreter. On this stack, it fails as under compiled code.
    ///
    /// # Safety
    /// `entry` must be a native function of `store`, and the arguments fit for it.
    pub unsafe fn call_c(
        &mut self,
        store: &Store,
        entry: &Entry,
        args: &[u128],
        caller: &dyn Caller,
    ) -> Result<u128, Stop> {
        let (owner, function) = entry.target();
        let (module, code) = (owner.module(), entry.code.load(Relaxed));
        let call = Some((&*module.functions[function].name, caller));
        c_call::with_words(module.signature(function), args, |trampoline, words| {
            // SAFETY: the words are as the trampoline reads them, and the caller vouches for the rest.
            unsafe { self.activate(store, call, trampoline, code, words.cast()) }
        })
    }

    /// # Safety
    /// `trampoline(callee, values)` must be a sound call.
    unsafe fn activate(
        &mut self,
        store: &Store,
        interpreted: Option<(&str, &dyn Caller)>,
        trampoline: usize,
        callee: usize,
        values: *mut u128,
    ) -> Result<(), Stop> {
        let top = self.0.addresses().end;
        let activation = Activation {
            store,
            is_interrupted: store.interrupter().flag(),
            guard: top - STACK - GUARD..top - STACK,
            stack: top - STACK..top,
            host_sp: Cell::new(0),
            interpreted,
            in_host: Cell::new(false),
            fault: Cell::new(None),
            stop: Cell::new(None),
            thrown_from: Default::default(),
        };
        let _signal_stack = signals::SignalStack::set(self.0.start() + Mapping::PAGE, SIGNAL_STACK);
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

/// Runs a service that needs more stack than the guest is sure to have left: a compile.
pub(crate) fn on_host_stack<T>(work: impl FnOnce() -> T) -> T {
    unsafe extern "C" fn run(work: *mut &mut dyn FnMut()) {
        // SAFETY: this is the pointer that was passed below.
        unsafe { (*work)() }
    }
    let Some(top) = Activation::with(|activation| activation.host_sp.get()) else { return work() };
    let (mut work, mut outcome) = (Some(work), None);
    let mut once: &mut dyn FnMut() =
        &mut || outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    // SAFETY: while the guest runs, nothing uses the host's stack below `top`; and no panic unwinds out.
    unsafe { switch::call_on(&raw mut once, run, top) };
    outcome.expect("the work ran").unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
