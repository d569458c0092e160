//! The phases of Cranelift, whose edges come from its timing hooks.
//!
//! A phase lasts until the next one starts, so that work between two hooks goes with the phase that
//! it prepares, and nothing is left out. The hooks neither allocate nor read a clock.

use cranelift_codegen::timing::{Pass, Profiler, set_thread_profiler};
use std::any::Any;
use std::cell::Cell;

/// A stretch of Cranelift's work on a function, in the order that they come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Translating to its IR, its tables, the flow graph, dominators, and removing dead blocks and constant parameters.
    Cfg,
    /// Its optimizer.
    Egraph,
    /// Ordering blocks, and selecting instructions.
    Isel,
    /// Allocating registers.
    Regalloc,
    /// Encoding instructions, and settling branches.
    Emit,
    /// Copying out the code and its tables, and freeing the rest.
    Finish,
}

thread_local! {
    static IS_HOOKED: Cell<bool> = const { Cell::new(false) };
    static LISTENER: Cell<Option<fn(Phase)>> = const { Cell::new(None) };
}

impl Phase {
    /// All of them.
    pub const ALL: [Phase; 6] =
        [Phase::Cfg, Phase::Egraph, Phase::Isel, Phase::Regalloc, Phase::Emit, Phase::Finish];

    /// Its row in a benchmark.
    pub fn name(self) -> &'static str {
        [
            "cranelift.cfg",
            "cranelift.egraph",
            "cranelift.isel",
            "cranelift.regalloc",
            "cranelift.emit",
            "cranelift.finish",
        ][self as usize]
    }

    /// Runs `work`, which generates one function, and tells `listener` as each phase starts.
    pub fn listen<T>(listener: fn(Phase), work: impl FnOnce() -> T) -> T {
        LISTENER.set(Some(listener));
        Phase::Cfg.start();
        let result = work();
        LISTENER.set(None);
        result
    }

    fn start(self) {
        LISTENER.get().inspect(|listener| listener(self));
    }
}

/// Replaces this thread's default hooks, which time every pass whether or not anyone asks.
pub(super) fn silence_cranelift() {
    if !IS_HOOKED.replace(true) {
        set_thread_profiler(Box::new(Hooks));
    }
}

struct Hooks;

/// Starts the phase with this index when it is dropped. It has no size, so boxing it is free.
struct Then<const PHASE: usize>;

impl<const PHASE: usize> Drop for Then<PHASE> {
    fn drop(&mut self) {
        Phase::ALL[PHASE].start();
    }
}

impl Profiler for Hooks {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        match pass {
            Pass::egraph => Phase::Egraph.start(),
            Pass::regalloc => Phase::Regalloc.start(),
            Pass::vcode_emit => Phase::Emit.start(),
            _ => {}
        }
        match pass {
            Pass::remove_constant_phis | Pass::egraph => Box::new(Then::<{ Phase::Isel as usize }>),
            Pass::compile => Box::new(Then::<{ Phase::Finish as usize }>),
            _ => Box::new(()),
        }
    }
}
