//! Running compiled code on a stack of its own.
//!
//! The stack ends in a guard, so prologues need no limit check: overflowing is a fault that the
//! signal handler turns into a trap.

use super::{Mapping, signals, switch};
use crate::code::{Caller, MachineFrames, Walker};
use crate::instance::{Instance, Service};
use crate::{Stop, Store, Trap};
use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use tare_ir::TrapKind;

/// The stack that a host function or a C function is sure to have.
pub const HOST_RESERVE: usize = 256 << 10;
const GUARD: usize = 4 * HOST_RESERVE;
/// What baseline code may take, whose frames are larger. The stack has twice that to spare.
const SHALLOW: usize = 512 << 10;
const STACK: usize = (16 << 20) + 2 * SHALLOW;
const SIGNAL_STACK: usize = 256 << 10;

/// From low to high: a page, the stack for signal handlers, the guard, and the guest's stack.
#[derive(Debug)]
pub struct GuestStack(Mapping);

/// A call into compiled code that is in progress on this thread.
pub(super) struct Activation<'a> {
    pub store: &'a Store,
    pub guard: Range<usize>,
    pub stack: Range<usize>,
    pub host_sp: Cell<usize>,
    /// If all that runs is a C function for the interpreter: its name, and who called it.
    pub interpreted: Option<(&'a str, &'a dyn Caller)>,
    /// Whether Rust frames are on the guest's stack, which must not be abandoned.
    pub in_host: Cell<bool>,
    /// Set by a signal handler: the trap, or `None` for another stop; and the registers.
    pub fault: Cell<Option<(Option<TrapKind>, usize, usize)>>,
    pub stop: Cell<Option<Stop>>,
}

thread_local! {
    static CURRENT: Cell<*const Activation<'static>> = const { Cell::new(std::ptr::null()) };
}

impl Activation<'_> {
    /// Calls `use_it` if compiled code is running on this thread. Safe in a signal handler.
    pub fn with<T>(use_it: impl FnOnce(&Activation) -> T) -> Option<T> {
        // SAFETY: the pointer is set only while `GuestStack::activate` holds what it points to.
        unsafe { CURRENT.get().as_ref() }.map(use_it)
    }

    pub fn walker(&self, pc: usize, fp: usize) -> Walker<'_> {
        // SAFETY: the range is the readable part of the guest's stack.
        unsafe { Walker::new(self.store, self.stack.clone(), pc, fp) }
    }
}

impl GuestStack {
    /// Maps a stack, and installs the signal handlers if they are not there yet.
    pub fn new() -> std::io::Result<GuestStack> {
        signals::install();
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

    /// # Safety
    /// `trampoline(callee, values)` must be a sound call.
    pub(super) unsafe fn activate(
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
            guard: top - STACK - GUARD..top - STACK,
            stack: top - STACK..top,
            host_sp: Cell::new(0),
            interpreted,
            in_host: Cell::new(false),
            fault: Cell::new(None),
            stop: Cell::new(None),
        };
        let _signal_stack = signals::SignalStack::set(self.0.start() + Mapping::PAGE, SIGNAL_STACK);
        let outer = CURRENT.replace((&raw const activation).cast());
        // SAFETY: the caller vouches for the code, and `&mut self` for the stack being unused.
        let escaped =
            unsafe { switch::enter(callee, values, trampoline, top, activation.host_sp.as_ptr()) };
        CURRENT.set(outer);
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

/// Records why the guest is about to be abandoned, and gives the stack pointer to escape with.
pub(super) extern "C" fn note_exit(status: u32) -> usize {
    let noted = Activation::with(|activation| {
        activation.stop.set(Some(Stop::Exit(status)));
        activation.host_sp.get()
    });
    noted.expect("compiled code runs only in an activation")
}

/// The host's side of the service stub, whose frame is `fp`. Gives 0 to go on, or the stack
/// pointer to escape with.
pub(super) unsafe extern "C" fn serve(
    instance: &Instance,
    service: Service,
    immediates: u64,
    values: *mut u128,
    fp: usize,
) -> usize {
    let served = Activation::with(|activation| {
        activation.in_host.set(true);
        let immediates = [immediates as u32, (immediates >> 32) as u32];
        // SAFETY: lowering passes a stack slot of the size that `Service::width` gives.
        let values = unsafe {
            std::slice::from_raw_parts_mut(values, service.width(instance.module(), immediates))
        };
        let mut caller = MachineFrames(activation.walker(0, fp));
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: the values come from compiled code, which keeps the IR's rules.
            let outcome = unsafe { instance.serve(service, immediates, values, &mut caller) };
            outcome.map_err(|stop| stop.with_frames(|| caller.0.backtrace(Trap::MAX_FRAMES + 1)))
        }));
        let stop = match outcome {
            Ok(Ok(())) => {
                activation.store.interrupter().is_requested().then_some(Stop::Interrupted)
            }
            Ok(Err(stop)) => Some(stop),
            Err(_) => Some(Stop::Host("a host function panicked".into())),
        };
        activation.in_host.set(false);
        stop.map_or(0, |stop| {
            activation.stop.set(Some(stop));
            activation.host_sp.get()
        })
    });
    served.expect("compiled code runs only in an activation")
}
