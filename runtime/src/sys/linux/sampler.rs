//! Samples one thread's whole stack, for `--prof stack`.

use super::snapshot::{MAX_FRAMES, Snapshot};
use super::timer::{Tick, Timer};
use super::unwind;
use crate::profile::{Label, Samples, StackTree};
use libc::ucontext_t;
use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// What is sampled while no compiled code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Nothing.
    Program,
    /// The host's own Rust and C frames.
    Everything,
}

/// Samples the thread that made it 1,000 times a second on the clock, while it is resumed.
pub struct Sampler {
    shared: Rc<Shared>,
    resumed: Option<Instant>,
    elapsed: Duration,
    timer: Timer,
}

struct Shared {
    scope: Scope,
    /// The handler leaves the rest alone unless this is set.
    is_on: AtomicBool,
    storage: RefCell<(StackTree, Vec<Label>)>,
}

impl Sampler {
    /// The time between two samples.
    pub const PERIOD: Duration = Duration::from_millis(1);

    /// A paused sampler. A thread can have one at a time. It takes over `SIGPROF` for good.
    pub fn new(scope: Scope) -> io::Result<Sampler> {
        unwind::warm_up();
        let storage = RefCell::new((StackTree::new(), Vec::with_capacity(MAX_FRAMES + 1)));
        let shared = Rc::new(Shared { scope, is_on: AtomicBool::new(false), storage });
        let timer = Timer::start(Sampler::PERIOD, shared.clone())?;
        Ok(Sampler { shared, resumed: None, elapsed: Duration::ZERO, timer })
    }

    /// Starts to keep samples. The timer runs throughout, so even short spells get their share.
    pub fn resume(&mut self) {
        self.resumed.get_or_insert_with(Instant::now);
        self.shared.is_on.store(true, SeqCst);
    }

    /// Stops keeping them.
    pub fn pause(&mut self) {
        self.shared.is_on.store(false, SeqCst);
        self.elapsed += self.resumed.take().map_or(Duration::ZERO, |start| start.elapsed());
    }

    /// Stops, and names the frames.
    pub fn finish(mut self) -> Samples {
        self.pause();
        drop(self.timer);
        self.shared.storage.borrow().0.samples(unwind::function_names, self.elapsed)
    }
}

impl Tick for Shared {
    unsafe fn tick(&self, context: &ucontext_t, periods: u64) {
        if self.is_on.load(SeqCst) {
            let (tree, frames) = &mut *self.storage.borrow_mut();
            let with_host = self.scope == Scope::Everything;
            // SAFETY: the caller vouches for the context.
            unsafe { Snapshot::new(tree, frames).take(context, with_host, periods) };
        }
    }
}
