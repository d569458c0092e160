//! The activation, which is the per-thread record of a call from the host into compiled code. This
//! file also has the runtime's side of the calls back out: services, host functions and throws.
//!
//! A trap or an exit ends the guest as `longjmp` would, by restoring the host's stack pointer. That
//! is sound only if no Rust frame is on the guest's stack. So a runtime call that fails first
//! returns to its assembly stub, which then escapes, and the signal handler does not abandon the
//! guest while `IN_HOST` is set.

use crate::code::{Caller, MachineFrames, Walker, backtrace_of};
use crate::instance::{Instance, Memory, Service};
use crate::profile::Activity;
use crate::{Stop, Store, Trap};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tare_ir::TrapKind;

/// The stack that a host function or a C function is sure to have.
pub const HOST_RESERVE: usize = 256 << 10;

/// A call into compiled code that is in progress on this thread.
pub(super) struct Activation<'a> {
    pub store: &'a Store,
    pub runner: &'a dyn super::Runner,
    /// How many C callbacks it is nested in.
    pub depth: u32,
    /// The interrupter's flag, which every call to the host looks at.
    pub is_interrupted: &'a AtomicBool,
    pub guard: Range<usize>,
    pub stack: Range<usize>,
    pub host_sp: Cell<usize>,
    /// The frame of the stub by which compiled code last called the runtime. No unwinder can get back
    /// there from the host's stack, so a stack sample starts from it.
    pub stub_frame: Cell<usize>,
    /// Set if this activation only runs a C function for the interpreter: that function's name, and
    /// the interpreter's stack.
    pub interpreted: Option<(&'a str, &'a dyn Caller)>,
    /// Set by a signal handler: the trap, or `None` for another stop; and the registers.
    pub fault: Cell<Option<(Option<TrapKind>, usize, usize)>>,
    pub stop: Cell<Option<Stop>>,
    /// The calls in progress when the last exception was first thrown, as addresses.
    pub thrown_from: RefCell<Vec<usize>>,
}

thread_local! {
    static CURRENT: Cell<*const Activation<'static>> = const { Cell::new(std::ptr::null()) };
    /// Whether Rust frames are on the current activation's stack, which must then not be abandoned.
    /// It is not a field of `Activation`, because loading the activation's address before the store
    /// would slow every host call.
    pub(super) static IN_HOST: Cell<bool> = const { Cell::new(false) };
}

impl Activation<'_> {
    /// Calls `use_it` if compiled code is running on this thread. Safe in a signal handler.
    #[inline]
    pub fn with<T>(use_it: impl FnOnce(&Activation) -> T) -> Option<T> {
        // SAFETY: the pointer is set only while `during` holds what it points to.
        unsafe { CURRENT.get().as_ref() }.map(use_it)
    }

    /// Makes this the thread's activation while `work` runs.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace((&raw const *self).cast());
        let was_in_host = IN_HOST.replace(false);
        let result = work();
        IN_HOST.set(was_in_host);
        CURRENT.set(outer);
        result
    }

    /// Records why the guest stops in the call whose frame is `fp`, and gives the stack pointer to escape with.
    #[cold]
    fn abandon(&self, stop: Stop, fp: usize) -> usize {
        self.stop
            .set(Some(stop.with_frames(|| self.walker(0, fp).backtrace(Trap::MAX_FRAMES + 1))));
        self.host_sp.get()
    }

    pub fn walker(&self, pc: usize, fp: usize) -> Walker<'_> {
        // SAFETY: the range is the readable part of the guest's stack.
        unsafe { Walker::new(self.store, self.stack.clone(), pc, fp) }
    }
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
    let immediates = [immediates as u32, (immediates >> 32) as u32];
    let work = |activation: &Activation| {
        activation.stub_frame.set(fp);
        // SAFETY: lowering passes a stack slot of the size that `Service::width` gives.
        let values = unsafe {
            std::slice::from_raw_parts_mut(values, service.width(instance.module(), immediates))
        };
        // SAFETY: the values come from compiled code, which keeps the IR's rules.
        Activity::Service(service, immediates[0]).during(|| unsafe {
            instance.serve(
                service,
                immediates,
                values,
                &mut MachineFrames(activation.walker(0, fp)),
            )
        })
    };
    current(|activation| in_host(|| work(activation), |stop| activation.abandon(stop, fp)))
}

/// Calls a host function from an import's stub, which has already checked for enough stack. `body`
/// takes and returns only numbers, in `width` slots at `values`. This function is instantiated for
/// each `body`, which is inlined. It returns 0 on success. Otherwise the stub calls
/// [`Service::Stop`], which can walk the frames for a backtrace.
pub(crate) unsafe extern "C" fn call_host<F: Fn(&mut [u8], &mut [u128]) -> Result<(), Stop>>(
    body: &F,
    memory: Option<&Memory>,
    width: usize,
    values: *mut u128,
) -> usize {
    // SAFETY: lowering passes a stack slot of that size.
    let values = unsafe { std::slice::from_raw_parts_mut(values, width) };
    // SAFETY: a host function is given no other way to the memory.
    let work = || unsafe { Memory::lend(memory, |bytes| body(bytes, values)) };
    in_host(work, keep_stop)
}

/// Out of line, so that a call that succeeds has no registers to save.
#[cold]
#[inline(never)]
fn keep_stop(stop: Stop) -> usize {
    current(|activation| activation.stop.set(Some(stop)));
    1
}

/// Takes the reason why [`call_host`] failed.
pub(crate) fn take_stop() -> Stop {
    current(|activation| activation.stop.take()).expect("a call has failed")
}

#[inline(always)]
fn current<T>(use_it: impl FnOnce(&Activation) -> T) -> T {
    Activation::with(use_it).expect("compiled code runs only in an activation")
}

#[inline(always)]
fn in_host(work: impl FnOnce() -> Result<(), Stop>, fail: impl Fn(Stop) -> usize) -> usize {
    #[cold]
    #[inline(never)]
    fn panicked(_: Box<dyn std::any::Any + Send>) -> Stop {
        Stop::Host("a host function panicked".into())
    }

    IN_HOST.set(true);
    let status = match catch_unwind(AssertUnwindSafe(|| work().err().map_or(0, &fail))) {
        Ok(0) if current(|it| it.is_interrupted.load(Relaxed)) => fail(Stop::Interrupted),
        Ok(status) => status,
        Err(payload) => fail(panicked(payload)),
    };
    IN_HOST.set(false);
    status
}

/// Saves the current stack as the backtrace of the last exception.
pub(crate) fn keep_backtrace(frames: Walker) {
    // The stub's own frame and the trampoline's are in no backtrace.
    let calls = frames.addresses().take(Trap::MAX_FRAMES + 3);
    Activation::with(|activation| drop(activation.thrown_from.borrow_mut().splice(.., calls)));
}

/// Finds the handler for an exception, on behalf of the throw stub, whose frame is `fp`. It writes
/// the instruction, stack pointer and frame pointer at which to continue into `onward`.
pub(super) unsafe extern "C" fn throw(exception: u64, fp: usize, onward: &mut [usize; 3]) {
    let find = |activation: &Activation| {
        activation.stub_frame.set(fp);
        IN_HOST.set(true);
        let (store, frames) = (activation.store, activation.walker(0, fp));
        if store.is_new_throw(exception) || activation.thrown_from.borrow().is_empty() {
            keep_backtrace(frames.clone());
        }
        let handler = frames.clone().find_map(|(place, fp)| place.handler(fp));
        if handler.is_none() {
            // SAFETY: only an object is thrown.
            let stop = store.uncaught(unsafe { crate::heap::Object::new(exception.into()) });
            activation.stop.set(Some(stop.with_frames(|| {
                backtrace_of(store, &activation.thrown_from.borrow(), Trap::MAX_FRAMES + 1)
            })));
        }
        IN_HOST.set(false);
        handler.unwrap_or([
            super::arch::switch::escape_from_throw as *const () as usize,
            activation.host_sp.get(),
            0,
        ])
    };
    let found = Activity::Throw.during(|| Activation::with(find));
    *onward = found.expect("compiled code runs only in an activation");
}
