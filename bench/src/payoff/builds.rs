//! Compiling one program under several pipelines at once, for a payoff in the eager tier.
//!
//! One pass changes the time of a whole compile by less than the machine's speed drifts between two
//! compiles. So the compiles are interleaved: each function goes through all the pipelines in a
//! random order before the next function starts. Each pipeline is charged the CPU time of its own
//! share. A pipeline that takes part is called a *side*.

use std::collections::BTreeMap;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tare_ir::{EntityRef, FuncId};
use tare_jit::{CompileError, CompiledFunction, ModuleCompiler, Precompiled, Tier};
use tare_runtime::instance::Placement;
use tare_runtime::sys::thread_time;

use crate::allocator::on_empty_heap;
use crate::harness::clock::{is_counting, pause, thread_cost};
use crate::{Error, RunBench, Variant};

/// A small program is compiled again until this time has passed, but no more often than this.
const PATIENCE: Duration = Duration::from_millis(300);
const MAX_ROUNDS: usize = 9;
/// Fewer functions than this are not worth a thread.
const PER_THREAD: usize = 16;

/// The program's code under one pipeline.
pub(super) struct Build {
    pub code: Arc<Precompiled>,
    /// The cost of each whole compile, summed over threads.
    pub times: Vec<f64>,
}

/// The code and the CPU time of one side in one round.
#[derive(Default)]
struct Share {
    functions: Vec<CompiledFunction>,
    time: Duration,
}

/// A build for each of `sides`.
pub(super) fn compile(program: &RunBench, sides: &[&Variant]) -> Result<Vec<Build>, Error> {
    let (module, placement) = (&program.subject.module, placement(program, sides[0])?);
    let (start, mut times) = (Instant::now(), vec![vec![]; sides.len()]);
    let mut rng = fastrand::Rng::with_seed(program.launch.seed.into());
    loop {
        // Each round has new compilers, since preparing callees for the inliner is part of the cost
        // and is cached.
        let compiler = |side: &&Variant| {
            let config = program.subject.configure(&side.config)?;
            ModuleCompiler::new(&config, module, placement.clone()).map_err(Error::refused)
        };
        let compilers = sides.iter().map(compiler).collect::<Result<Vec<_>, Error>>()?;
        let mut roots = compilers[0].roots();
        let entries = module.start.into_iter().chain(program.entry.as_ref().map(|entry| entry.0));
        roots.extend(entries.filter(|&entry| module.defined_functions().any(|id| id == entry)));
        let shares = round(&compilers, &roots, rng.u64(..), thread_time).map_err(Error::program)?;
        for (times, share) in times.iter_mut().zip(&shares) {
            times.push(share.time.as_nanos() as f64);
        }
        if is_counting() {
            // Each side is compiled again by itself on a fresh heap, so that equal work gives equal
            // counts. The first thread to use the second `malloc` arena runs thousands fewer
            // instructions than later ones, so side 0 is counted twice and its first count is
            // discarded.
            for index in [0].into_iter().chain(0..sides.len()) {
                let (times, side) = (&mut times[index], &sides[index]);
                let mut count = || {
                    let alone = round(&[compiler(side)?], &roots, 0, thread_cost);
                    Ok(alone.map_err(Error::program)?[0].time)
                };
                let cost: Result<_, Error> = on_empty_heap(&mut count).map_err(Error::refused)?;
                *times = vec![cost?.as_nanos() as f64];
            }
        }
        if is_counting() || start.elapsed() >= PATIENCE || times[0].len() == MAX_ROUNDS {
            pause();
            let build = |(side, (share, times)): (usize, (Share, _))| Build {
                code: Arc::new(compilers[side].keep(share.functions)),
                times,
            };
            return Ok(shares.into_iter().zip(times).enumerate().map(build).collect());
        }
    }
}

/// The addresses that an instance gets when no other is alive. Each timed instance gets the same
/// ones.
fn placement(program: &RunBench, variant: &Variant) -> Result<Placement, Error> {
    let mut idle = variant.clone();
    (idle.config.tier, idle.config.jobs) = (Tier::Lazy, 1);
    let launched = program.launch.load(&program.subject, &idle, vec![])?;
    Ok(launched.session.instance().placement().clone())
}

/// Compiles `roots` and all that they call, breadth first. The calls that remain after inlining
/// differ from side to side.
fn round(
    compilers: &[ModuleCompiler],
    roots: &[FuncId],
    seed: u64,
    spent: fn() -> Duration,
) -> Result<Vec<Share>, CompileError> {
    let functions = &compilers[0].driver().module().functions;
    let mut shares: Vec<_> = compilers.iter().map(|_| Share::default()).collect();
    let mut asked = vec![vec![false; functions.len()]; compilers.len()];
    let mut wanted: Vec<_> =
        (0..compilers.len()).flat_map(|side| roots.iter().map(move |&root| (side, root))).collect();
    while !wanted.is_empty() {
        let mut wave: BTreeMap<FuncId, Vec<usize>> = BTreeMap::new();
        for (side, function) in wanted.drain(..) {
            if !std::mem::replace(&mut asked[side][function.index()], true) {
                wave.entry(function).or_default().push(side);
            }
        }
        let mut wave: Vec<_> = wave.into_iter().collect();
        wave.sort_by_key(|&(function, _)| std::cmp::Reverse(functions[function].size));
        for (side, time, done) in compile_wave(compilers, &wave, seed, spent) {
            let done = done?;
            wanted.extend(done.callees().map(|callee| (side, callee)));
            shares[side].time += time;
            shares[side].functions.push(done);
        }
    }
    Ok(shares)
}

type Turn = (usize, Duration, Result<CompiledFunction, CompileError>);

fn compile_wave(
    compilers: &[ModuleCompiler],
    wave: &[(FuncId, Vec<usize>)],
    seed: u64,
    spent: fn() -> Duration,
) -> Vec<Turn> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut turns = vec![];
        while let Some((function, sides)) = wave.get(next.fetch_add(1, Relaxed)) {
            // The order is shuffled, because the first side to compile a function finds the caches
            // cold.
            let mut sides = sides.clone();
            fastrand::Rng::with_seed(seed ^ function.index() as u64).shuffle(&mut sides);
            for side in sides {
                let start = spent();
                let done = compilers[side].compile_one(*function);
                turns.push((side, spent().saturating_sub(start), done));
            }
        }
        turns
    };
    std::thread::scope(|scope| {
        let threads = compilers[0].jobs().min(wave.len().div_ceil(PER_THREAD));
        let others: Vec<_> = (1..threads)
            .filter_map(|_| ModuleCompiler::worker().spawn_scoped(scope, work).ok())
            .collect();
        let mut turns = work();
        for other in others {
            turns.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        turns
    })
}
