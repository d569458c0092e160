//! Background compilation: spare threads compile functions that the program will probably need.
//!
//! The program's own thread compiles whatever it needs at once. The other threads take *guesses*
//! from a priority queue, the likeliest first. There are two kinds of guess. One is a callee that
//! will get no baseline code, so that its first call would have to wait for the optimizer. The
//! other is a function that is getting hot, whose priority is its urgency.
//!
//! Background threads only compile. The program's thread takes each result and installs it, and a
//! function's code does not depend on which thread compiled it. A wrong guess therefore costs only
//! CPU time and the memory for its result.
//!
//! A repeatable run has no background thread. It [imitates](Imitation) one, which takes guesses from the
//! same queue, so that about the same functions get optimized at about the same points of the program.

use crate::codegen::backend::Workspace;
use crate::codegen::compiler::Unit;
use crate::{Cause, CompileError, CompiledFunction, ModuleCompiler, Tier};
use rustc_hash::FxHashMap;
use std::collections::BinaryHeap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use tare_ir::FuncId;

/// Guesses less likely than this are not worth a processor's time.
const MIN_LIKELIHOOD: f32 = 1e-4;
/// The likelihood of a baseline function's callees. It is below the urgency of any hot function, so
/// those go first.
const BEHIND_HOT: f32 = 0.02;

/// A hot function is dropped from the queue if it has given no sample for this long. It has stopped
/// running, most often because it is now inlined.
const FRESH: Duration = Duration::from_millis(1);

/// The handle that the program's thread holds. When it is dropped, the background threads finish
/// their current function and end.
pub(super) struct Ahead {
    shared: Arc<Shared>,
    workspace: Workspace,
    has_spare_threads: bool,
}

struct Shared {
    compiler: Arc<ModuleCompiler>,
    state: Mutex<State>,
    /// Signalled when a compile finishes, a guess is queued, or the engine is dropped.
    changed: Condvar,
}

#[derive(Default)]
struct State {
    progress: FxHashMap<Unit, Progress>,
    guesses: BinaryHeap<Guess>,
    /// When each hot unit was last offered.
    offered: FxHashMap<Unit, Instant>,
    imitation: Option<Imitation>,
    /// The threads that wait for `changed`; without any, no system call is spent on waking them.
    waiting: usize,
    closed: bool,
}

/// Stands in for a background thread, on a clock that counts the steps of baseline code. It compiles
/// nothing, but is busy with each unit for a time that depends on its size. The program's thread does the
/// compile when it comes to install the code.
struct Imitation {
    now: Instant,
    /// The unit that it is busy with, and until when.
    current: Option<(Unit, Instant)>,
}

/// The time that passes in a typical run for a thousand steps of baseline code, and that the optimizer takes
/// for one node of a function's expected size, and for any compile.
const KILOSTEP: Duration = Duration::from_nanos(500);
const PER_NODE: Duration = Duration::from_nanos(2500);
const PER_COMPILE: Duration = Duration::from_micros(150);

enum Progress {
    /// Queued but not started, with the highest likelihood that it has been given.
    Guessed(f32),
    Compiling,
    /// The imitation is busy with it, or has finished.
    Imitated {
        is_finished: bool,
    },
    Ready(Box<Result<CompiledFunction, CompileError>>),
    Taken,
}

/// An entry of the queue, ordered by likelihood. That is kept as the bits of a positive `f32`,
/// which sort as the number does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Guess {
    likelihood: u32,
    unit: Unit,
    cause: Cause,
}

impl Ahead {
    pub fn start(compiler: Arc<ModuleCompiler>) -> Ahead {
        let is_repeatable = compiler.config().is_repeatable();
        let is_alone = compiler.config().tier == Tier::Eager || is_repeatable;
        let imitation = is_repeatable.then(|| Imitation { now: Instant::now(), current: None });
        let state = Mutex::new(State { imitation, ..State::default() });
        let shared = Arc::new(Shared { compiler, state, changed: Condvar::new() });
        // A function that dwarfs the others is most often an interpreter's loop. Everything waits
        // for it, so it cannot start too early.
        let giant =
            shared.compiler.giant().filter(|_| !is_alone && !shared.compiler.has_baseline());
        shared.guess(None, 1.0, &Vec::from_iter(giant.map(|giant| (giant, 1.0))));
        // Without a thread, the guest compiles everything by itself.
        let spawned = (1..if is_alone { 1 } else { shared.compiler.jobs() }).filter_map(|_| {
            let shared = shared.clone();
            ModuleCompiler::worker().spawn(move || shared.work()).ok()
        });
        let has_spare_threads = spawned.count() > 0 || is_repeatable;
        Ahead { shared, workspace: Workspace::default(), has_spare_threads }
    }

    pub fn has_spare_threads(&self) -> bool {
        self.has_spare_threads
    }

    /// In a repeatable run, lets the imitated thread work for as long as baseline code takes for `steps`.
    pub fn advance(&self, steps: u32) {
        let (compiler, mut state) = (&self.shared.compiler, self.shared.lock());
        let Some(Imitation { now, current }) = &mut state.imitation else { return };

        *now += KILOSTEP * steps / 1000;
        let now = *now;
        match *current {
            Some((_, end)) if now < end => return,
            Some((unit, _)) => {
                if let Some(Progress::Imitated { is_finished }) = state.progress.get_mut(&unit) {
                    *is_finished = true;
                }
            }
            None => {}
        }
        let current = state.claim(|_| true).map(|Guess { unit, .. }| {
            state.progress.insert(unit, Progress::Imitated { is_finished: false });
            (unit, now + PER_COMPILE + PER_NODE * compiler.expected_size(unit.function))
        });
        state.imitation = Some(Imitation { now, current });
    }

    /// Returns the result for a unit that is needed now. It takes a finished compile, waits for one
    /// in progress, or compiles on this thread.
    pub fn take(&mut self, unit: Unit, cause: Cause) -> Result<CompiledFunction, CompileError> {
        let (shared, functions) =
            (&*self.shared, &self.shared.compiler.driver().module().functions);
        let mut state = shared.lock();
        loop {
            match state.progress.insert(unit, Progress::Taken) {
                Some(Progress::Ready(done)) => {
                    drop(state);
                    return done.inspect(|done| {
                        shared.guess_callees(unit, done.cause, 1.0, &done.callees)
                    });
                }
                Some(Progress::Compiling) => _ = state.progress.insert(unit, Progress::Compiling),
                _ => {
                    drop(state);
                    return shared.compile(&mut self.workspace, unit, 1.0, cause);
                }
            }
            // Another thread has it. Meanwhile, do what will not take much longer than that.
            let is_short = |guess: &Guess| {
                functions[guess.unit.function].size < functions[unit.function].size / 8
            };
            state = match state.claim(is_short) {
                Some(guess) => shared.follow(state, &mut self.workspace, guess, false),
                None => shared.wait(state),
            };
        }
    }

    /// Queues those callees of a baseline function that will get no baseline code themselves.
    pub fn guess_from_baseline(&self, caller: FuncId) {
        let callees = &self.shared.compiler.driver().module().functions[caller].callees;
        let callees: Vec<_> = callees.iter().map(|&callee| (callee, 1.0)).collect();
        if self.has_spare_threads {
            self.shared.guess(Some(caller), BEHIND_HOT, &callees);
        }
    }

    /// Whether a spare thread has finished the unit, which has not been taken.
    pub fn is_ready(&self, unit: Unit) -> bool {
        matches!(
            self.shared.lock().progress.get(&unit),
            Some(Progress::Ready(_) | Progress::Imitated { is_finished: true })
        )
    }

    /// Offers a hot unit to the spare threads, which take the most urgent first.
    pub fn offer(&self, unit: Unit, urgency: f32) {
        let mut state = self.shared.lock();
        let now = state.now();
        state.offered.insert(unit, now);
        // Each offer is an entry in the heap, so only a good step up is worth one.
        if !matches!(state.progress.get(&unit), Some(Progress::Guessed(known)) if known * 1.2 > urgency)
        {
            state.add(Guess { likelihood: urgency.to_bits(), unit, cause: Cause::Hot });
        }
        self.shared.wake_for_guesses(&state);
    }

    /// Removes the unit from the queue. Returns false if a thread has already started on it.
    pub fn withdraw(&self, unit: Unit) -> bool {
        let progress = &mut self.shared.lock().progress;
        matches!(progress.get(&unit), None | Some(Progress::Guessed(_)))
            .then(|| progress.remove(&unit))
            .is_some()
    }

    /// The compiles that are finished, and that nobody has taken.
    pub fn unused(&self) -> Vec<CompiledFunction> {
        let ready = |progress: &Progress| match progress {
            Progress::Ready(done) => {
                done.as_ref().as_ref().ok().map(CompiledFunction::without_code)
            }
            _ => None,
        };
        let mut unused: Vec<_> = self.shared.lock().progress.values().filter_map(ready).collect();
        unused.sort_by_key(|done| done.function);
        unused
    }
}

impl Drop for Ahead {
    fn drop(&mut self) {
        self.shared.lock().closed = true;
        self.shared.changed.notify_all();
    }
}

impl Shared {
    fn work(&self) {
        let (mut workspace, mut state) = (Workspace::default(), self.lock());
        while !state.closed {
            state = match state.claim(|_| true) {
                Some(guess) => self.follow(state, &mut workspace, guess, true),
                None => self.wait(state),
            };
        }
    }

    /// Compiles a claimed guess, and releases the lock while it does.
    fn follow<'a>(
        &'a self,
        state: MutexGuard<State>,
        workspace: &mut Workspace,
        guess: Guess,
        is_background: bool,
    ) -> MutexGuard<'a, State> {
        drop(state);
        let done =
            self.compile(workspace, guess.unit, f32::from_bits(guess.likelihood), guess.cause);
        let done = done.map(|done| CompiledFunction { is_background, ..done });
        let mut state = self.lock();
        state.progress.insert(guess.unit, Progress::Ready(Box::new(done)));
        self.wake(&state);
        state
    }

    fn compile(
        &self,
        workspace: &mut Workspace,
        unit: Unit,
        likelihood: f32,
        cause: Cause,
    ) -> Result<CompiledFunction, CompileError> {
        let done = self.compiler.compile_to_run(workspace, unit, &|callees| {
            self.guess_callees(unit, cause, likelihood, callees)
        })?;
        Ok(CompiledFunction { cause, ..done })
    }

    /// Queues a unit's callees, unless it was compiled for being hot. Such a function has been
    /// running, so its likely callees have code already.
    fn guess_callees(&self, unit: Unit, cause: Cause, likelihood: f32, callees: &[(FuncId, f32)]) {
        if cause != Cause::Hot {
            self.guess(Some(unit.function), likelihood, callees);
        }
    }

    fn guess(&self, caller: Option<FuncId>, likelihood: f32, callees: &[(FuncId, f32)]) {
        let wanted: Vec<_> =
            callees.iter().filter(|&&(callee, _)| self.compiler.skips_baseline(callee)).collect();
        let mut state = self.lock();
        for &(function, share) in wanted {
            let likelihood = (likelihood * share).to_bits();
            state.add(Guess { likelihood, unit: function.into(), cause: Cause::Ahead(caller) });
        }
        self.wake_for_guesses(&state);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while holding the state")
    }

    fn wait<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.waiting += 1;
        let mut state = self.changed.wait(state).expect("nothing panics while holding the state");
        state.waiting -= 1;
        state
    }

    fn wake(&self, state: &State) {
        if state.waiting > 0 {
            self.changed.notify_all();
        }
    }

    fn wake_for_guesses(&self, state: &State) {
        if !state.guesses.is_empty() {
            self.wake(state);
        }
    }
}

impl State {
    fn now(&self) -> Instant {
        self.imitation.as_ref().map_or_else(Instant::now, |imitation| imitation.now)
    }

    /// Queues a guess, unless its unit has been started or is already queued with at least this
    /// likelihood.
    fn add(&mut self, guess: Guess) {
        let likelihood = f32::from_bits(guess.likelihood);
        let progress = self.progress.entry(guess.unit).or_insert(Progress::Guessed(MIN_LIKELIHOOD));
        if matches!(progress, Progress::Guessed(known) if *known < likelihood) {
            *progress = Progress::Guessed(likelihood);
            self.guesses.push(guess);
        }
    }

    /// Takes the likeliest guess that `fits` accepts, and marks it as started. It gives up after a
    /// few that do not fit.
    fn claim(&mut self, fits: impl Fn(&Guess) -> bool) -> Option<Guess> {
        let (mut passed, mut found) = (Vec::new(), None);
        while let Some(guess) =
            (found.is_none() && passed.len() < 16).then(|| self.guesses.pop()).flatten()
        {
            match self.progress.get(&guess.unit) {
                Some(Progress::Guessed(_))
                    if guess.cause == Cause::Hot
                        && self.now() - self.offered[&guess.unit] > FRESH =>
                {
                    _ = self.progress.remove(&guess.unit)
                }
                Some(Progress::Guessed(_)) if fits(&guess) => found = Some(guess),
                Some(Progress::Guessed(_)) => passed.push(guess),
                _ => {}
            }
        }
        self.guesses.extend(passed);
        found.inspect(|guess| _ = self.progress.insert(guess.unit, Progress::Compiling))
    }
}
