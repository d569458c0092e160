//! The lazy tier's compiles: the guest's thread compiles what it calls, and spare threads guess
//! along the call graph what it will call next. A function's code is the same whoever compiles it.

use crate::backend::Workspace;
use crate::{Cause, CompileError, CompiledFunction, Compiler};
use std::collections::BinaryHeap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use tare_ir::{EntityRef, FuncId};

/// Guesses less likely than this are not worth a processor's time.
const LEAST_LIKELY: f32 = 1e-4;

/// The guest's handle. Dropping it lets the spare threads end after the function in hand.
pub(super) struct Ahead {
    shared: Arc<Shared>,
    workspace: Workspace,
}

struct Shared {
    compiler: Arc<Compiler>,
    state: Mutex<State>,
    /// A function was finished or guessed, or the engine is gone.
    changed: Condvar,
}

struct State {
    progress: Vec<Progress>,
    guesses: BinaryHeap<Guess>,
    /// The threads that wait for `changed`; without any, no system call is spent on waking them.
    waiting: usize,
    closed: bool,
}

enum Progress {
    /// Not started; the likeliest guess at it so far.
    Guessed(f32),
    Compiling,
    Ready(Box<Result<CompiledFunction, CompileError>>),
    Taken,
}

/// Ordered by likelihood, whose bits order as the number does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Guess {
    likelihood: u32,
    function: FuncId,
    caller: Option<FuncId>,
}

impl Ahead {
    pub fn start(compiler: Arc<Compiler>) -> Ahead {
        let progress =
            compiler.context().module().functions.keys().map(|_| Progress::Guessed(0.0)).collect();
        let state = State { progress, guesses: BinaryHeap::new(), waiting: 0, closed: false };
        let shared =
            Arc::new(Shared { compiler, state: Mutex::new(state), changed: Condvar::new() });
        // A function that dwarfs the others is most often an interpreter's loop. Everything waits
        // for it, so it cannot start too early.
        shared.guess(None, 1.0, &Vec::from_iter(shared.compiler.giant().map(|giant| (giant, 1.0))));
        for _ in 1..shared.compiler.jobs() {
            let shared = shared.clone();
            // Without the thread, the guest compiles everything by itself.
            let _ = Compiler::worker().spawn(move || shared.work());
        }
        Ahead { shared, workspace: Workspace::new() }
    }

    /// The compile of a function that is being called, which is given out once.
    pub fn take(&mut self, function: FuncId) -> Result<CompiledFunction, CompileError> {
        let (shared, functions) =
            (&*self.shared, &self.shared.compiler.context().module().functions);
        let mut state = shared.lock();
        loop {
            match std::mem::replace(&mut state.progress[function.index()], Progress::Taken) {
                Progress::Ready(done) => {
                    drop(state);
                    return done.inspect(|done| shared.guess(Some(function), 1.0, &done.callees));
                }
                Progress::Compiling => state.progress[function.index()] = Progress::Compiling,
                Progress::Guessed(_) | Progress::Taken => {
                    drop(state);
                    return shared.compile(&mut self.workspace, function, 1.0, Cause::Called);
                }
            }
            // Another thread has it. Meanwhile, do what will not take much longer than that.
            let is_short =
                |guess: &Guess| functions[guess.function].size < functions[function].size / 8;
            state = match state.claim(is_short) {
                Some(guess) => shared.follow(state, &mut self.workspace, guess),
                None => shared.wait(state),
            };
        }
    }

    /// The compiles that are finished, and whose functions have not been called.
    pub fn unused(&self) -> Vec<CompiledFunction> {
        let ready = |progress: &Progress| match progress {
            Progress::Ready(done) => {
                done.as_ref().as_ref().ok().map(CompiledFunction::without_code)
            }
            _ => None,
        };
        self.shared.lock().progress.iter().filter_map(ready).collect()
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
        let (mut workspace, mut state) = (Workspace::new(), self.lock());
        while !state.closed {
            state = match state.claim(|_| true) {
                Some(guess) => self.follow(state, &mut workspace, guess),
                None => self.wait(state),
            };
        }
    }

    /// Compiles a claimed guess, without the lock meanwhile.
    fn follow<'a>(
        &'a self,
        state: MutexGuard<State>,
        workspace: &mut Workspace,
        guess: Guess,
    ) -> MutexGuard<'a, State> {
        drop(state);
        let done = self.compile(
            workspace,
            guess.function,
            f32::from_bits(guess.likelihood),
            Cause::Ahead(guess.caller),
        );
        let mut state = self.lock();
        state.progress[guess.function.index()] = Progress::Ready(Box::new(done));
        self.wake(&state);
        state
    }

    fn compile(
        &self,
        workspace: &mut Workspace,
        function: FuncId,
        likelihood: f32,
        cause: Cause,
    ) -> Result<CompiledFunction, CompileError> {
        let done = self.compiler.compile_to_run(workspace, function, &|callees| {
            self.guess(Some(function), likelihood, callees)
        })?;
        Ok(CompiledFunction { cause, ..done })
    }

    fn guess(&self, caller: Option<FuncId>, likelihood: f32, callees: &[(FuncId, f32)]) {
        let mut state = self.lock();
        for &(function, share) in callees {
            let likelihood = likelihood * share;
            if matches!(state.progress[function.index()], Progress::Guessed(known) if known.max(LEAST_LIKELY) < likelihood)
            {
                state.progress[function.index()] = Progress::Guessed(likelihood);
                state.guesses.push(Guess { likelihood: likelihood.to_bits(), function, caller });
            }
        }
        if !state.guesses.is_empty() {
            self.wake(&state);
        }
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
}

impl State {
    /// Marks as started the likeliest of the first few guesses that fits.
    fn claim(&mut self, fits: impl Fn(&Guess) -> bool) -> Option<Guess> {
        let (mut passed, mut found) = (Vec::new(), None);
        while let Some(guess) =
            (found.is_none() && passed.len() < 16).then(|| self.guesses.pop()).flatten()
        {
            match self.progress[guess.function.index()] {
                Progress::Guessed(_) if fits(&guess) => found = Some(guess),
                Progress::Guessed(_) => passed.push(guess),
                _ => {}
            }
        }
        self.guesses.extend(passed);
        found.inspect(|guess| self.progress[guess.function.index()] = Progress::Compiling)
    }
}
