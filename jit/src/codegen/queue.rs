//! The work that compiling threads share.

use std::collections::BinaryHeap;
use std::sync::{Condvar, Mutex};
use tare_ir::FuncId;
use tare_ir::analysis::SideTable;

/// Functions that wait for a thread, largest first. Working on one can add more.
pub(crate) struct Queue {
    state: Mutex<QueueState>,
    changed: Condvar,
}

struct QueueState {
    waiting: BinaryHeap<(u32, FuncId)>,
    seen: SideTable<FuncId, bool>,
    in_progress: usize,
}

/// Marks a function as in progress until it is dropped, by a panic too.
pub(crate) struct Claim<'a>(&'a Queue);

impl Queue {
    pub fn new(functions: usize) -> Queue {
        let state = QueueState {
            waiting: BinaryHeap::new(),
            seen: SideTable::new(functions, false),
            in_progress: 0,
        };
        Queue { state: Mutex::new(state), changed: Condvar::new() }
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, QueueState> {
        self.state.lock().expect("nothing panics while holding the queue")
    }

    pub fn add(&self, sized: impl Iterator<Item = (u32, FuncId)>) {
        let QueueState { waiting, seen, .. } = &mut *self.lock();
        let before = waiting.len();
        waiting
            .extend(sized.filter(|&(_, function)| !std::mem::replace(&mut seen[function], true)));
        if before == 0 && !waiting.is_empty() {
            self.changed.notify_all();
        }
    }

    /// The next function; `None` once all are done.
    pub fn take(&self) -> Option<(FuncId, Claim<'_>)> {
        let must_wait = |state: &mut QueueState| state.waiting.is_empty() && state.in_progress > 0;
        let mut state = self
            .changed
            .wait_while(self.lock(), must_wait)
            .expect("nothing panics while holding the queue");
        let (_, function) = state.waiting.pop()?;
        state.in_progress += 1;
        Some((function, Claim(self)))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.in_progress -= 1;
        if state.in_progress == 0 {
            self.0.changed.notify_all();
        }
    }
}
