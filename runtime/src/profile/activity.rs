//! What the runtime is doing for a program, as a stack sample names it.

use std::cell::Cell;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// A part of the runtime that is worth a frame of its own.
#[derive(Clone, Copy)]
pub(crate) enum Activity {
    Other,
    Collector,
    Compiler,
}

thread_local! {
    static CURRENT: Cell<Activity> = const { Cell::new(Activity::Other) };
}

impl Activity {
    /// Puts the time of `work` down to this activity.
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self);
        compiler_fence(SeqCst);
        let result = work();
        compiler_fence(SeqCst);
        CURRENT.set(outer);
        result
    }

    /// The frame for what this thread is doing. Safe in a signal handler.
    pub fn current_frame() -> &'static str {
        match CURRENT.get() {
            Activity::Other => "[runtime]",
            Activity::Collector => "[collector]",
            Activity::Compiler => "[compiler]",
        }
    }
}
