//! One measured run of a program.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tare_ir::FuncId;
use tare_jit::{EngineError, Session, Tier};
use tare_runtime::sys::{Callgrind, PcSampler};
use tare_runtime::{Stop, Value};

use super::behaviour::{Behaviour, Detail};
use super::whole::{CodeTable, Trace, Whole};
use super::{Launch, Launched, OutputChecker};
use crate::allocator::settle_heap;
use crate::harness::{Meter, clock};
use crate::{Error, Reading, Subject, Variant};

/// How much of each run is measured.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// From the first call on. In the eager tier, that leaves out all compiling.
    Calls,
    /// Also from start to exit, with loading and compiling.
    Whole,
    /// The same with more samples, and how they change over time.
    Timeline,
}

impl Extent {
    /// A program that is compiled while it runs can only be judged as a whole.
    pub fn of(variants: &[Variant]) -> Extent {
        let is_eager = variants.iter().all(|variant| variant.config.tier == Tier::Eager);
        if is_eager { Extent::Calls } else { Extent::Whole }
    }

    fn sampling_period(self) -> Duration {
        Duration::from_micros(if self == Extent::Timeline { 250 } else { 1000 })
    }
}

type Outcome = Result<Vec<Value>, EngineError>;

/// A program that a benchmark runs repeatedly.
#[derive(Clone)]
pub struct RunBench {
    pub(crate) subject: Subject,
    /// The function to call and its arguments. It is `None` if the module only has a start
    /// function.
    pub(crate) entry: Option<(FuncId, Vec<Value>)>,
    pub(crate) launch: Launch,
    pub(crate) extent: Extent,

    /// Whether the entry is a `main`, whose result is the exit status.
    pub returns_status: bool,
    /// Whether a run that fails, or ends otherwise than the first, is timed all the same.
    pub ignores_failure: bool,
}

impl RunBench {
    /// Each run starts an instance of `subject`, and then calls `entry` with its arguments.
    pub fn new(subject: Subject, entry: Option<(FuncId, Vec<Value>)>, launch: Launch) -> Self {
        Self {
            subject,
            entry,
            launch,
            extent: Extent::Calls,
            returns_status: true,
            ignores_failure: false,
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.subject.module.name
    }

    /// Runs the program once without measuring it, and gives its session with any warnings. Each compile
    /// keeps its task, so the session has a [recording](Session::recording).
    pub fn rehearse(&self, variant: &Variant) -> Result<(Session, Vec<String>), Error> {
        let (mut variant, mut meter) = (variant.clone(), Meter::default());
        variant.config.records = true;
        let mut program = self.launch.load(&self.subject, &variant, vec![])?;
        let outcome = self.execute(&mut program, None);
        let seen = self.behaviour(&program, outcome, &mut meter)?;
        OutputChecker::new(self).accept(&seen, &variant, &mut meter)?;
        Ok((program.session, meter.warnings.into_iter().collect()))
    }

    /// Measures one run, whose code is placed by `seed`.
    pub(crate) fn run(
        &self,
        variant: &Variant,
        seed: u32,
        meter: &mut Meter<'_>,
    ) -> Result<Behaviour, Error> {
        clock::pause();
        let launch = Launch { seed, ..self.launch.clone() };
        if self.extent != Extent::Calls && !meter.is_disturbed() {
            let (program, outcome) = self.run_whole(&launch, variant, meter)?;
            return self.behaviour(&program, outcome, meter);
        }
        let mut program = launch.load(&self.subject, variant, vec![])?;
        let outcome = self.execute(&mut program, Some(meter));
        if let Some((functions, callgrind)) = meter.by_function.as_mut().zip(Callgrind::get()) {
            *functions =
                program.session.counts(&callgrind.costs().map_err(Error::program)?).by_function();
        }
        self.behaviour(&program, outcome, meter)
    }

    fn run_whole(
        &self,
        launch: &Launch,
        variant: &Variant,
        meter: &mut Meter<'_>,
    ) -> Result<(Launched, Outcome), Error> {
        // The first compile in a process also fills the libraries' tables, which no other row would pay for.
        static HAS_RUN: AtomicBool = AtomicBool::new(false);
        if clock::is_counting() && !HAS_RUN.swap(true, Relaxed) {
            self.rehearse(variant)?;
        }
        let (stdin, callgrind) = (launch.fixture.set_up()?, Callgrind::get());

        callgrind.inspect(|_| settle_heap());
        let sampler = callgrind.is_none().then(|| PcSampler::start(self.extent.sampling_period()));
        let sampler = sampler
            .transpose()
            .map_err(|error| Error::Refused(format!("cannot start the sampler: {error}")))?;
        let (start, is_alone) =
            (Instant::now(), variant.config.is_repeatable() || callgrind.is_some());
        let (ran, cost) = clock::cost_of(|| {
            let subject = Callgrind::compiling(|| self.subject.reload(is_alone))?;
            let loading = start.elapsed();
            let mut program = launch.load_with(stdin, &subject, variant, vec![])?;
            let outcome = self.execute(&mut program, Some(meter));
            Ok::<_, Error>((program, outcome, [loading, start.elapsed()]))
        });
        let ((program, outcome, times), samples) = (ran?, sampler.map(PcSampler::finish));
        let whole = if let Some(callgrind) = callgrind {
            let counts = program.session.counts(&callgrind.costs().map_err(Error::program)?);
            let (total, code) = (cost.as_nanos() as u64, CodeTable::new(&program.session));
            let whole = Whole::counted(total, callgrind.spent_compiling(), &counts, &code);
            meter.by_function.iter_mut().for_each(|all| *all = whole.by_function(&counts));
            whole
        } else {
            let trace = Trace::new(&program.session, start, times, samples.unwrap_or_default());
            if self.extent == Extent::Timeline {
                crate::warmup::record(&trace, &program.session, meter);
                // A timeline is by the plain wall clock, and the whole must agree with it.
                Whole::timed(trace.wall, &trace)
            } else {
                let compiling_aside =
                    program.session.compilation().background_time().as_nanos() as f64;
                Whole { compiling_aside, ..Whole::timed(cost, &trace) }
            }
        };
        whole.record(meter);
        meter.whole = Some(whole);
        Ok((program, outcome))
    }

    fn behaviour(
        &self,
        program: &Launched,
        outcome: Outcome,
        meter: &mut Meter<'_>,
    ) -> Result<Behaviour, Error> {
        clock::pause();
        program.add_warnings(meter);
        let compilation = program.session.compilation();
        // After a failed compile the program continues in unoptimized code, so its time would
        // mislead.
        compilation.failures.first().map_or(Ok(()), |failure| Err(Error::program(failure)))?;
        for (name, time) in
            [("compile.time", compilation.cpu_time()), ("compile.wall", compilation.elapsed)]
        {
            meter.record(Reading::estimate(name, "ns", time.as_nanos() as f64));
        }
        meter.record(Reading::count("code.bytes", "B", compilation.code_bytes() as f64));
        let exit = |status: u32| (format!("exits with status {status}"), status != 0);
        let mut detail = Detail::default();
        let (ending, has_failed) = match outcome {
            Ok(results) if self.returns_status || results.is_empty() => {
                exit(results.first().and_then(|status| status.as_i32()).unwrap_or(0) as u32)
            }
            Ok(results) => {
                let results: Vec<_> = results.iter().map(Value::to_string).collect();
                (format!("returns {}", results.join(", ")), false)
            }
            Err(EngineError::Stopped(Stop::Exit(status))) => exit(status),
            Err(EngineError::Stopped(Stop::Trap(trap))) => {
                detail = Detail(trap.to_string());
                (format!("traps: {}", trap.kind()), true)
            }
            Err(error) => return Err(program.failure(&error)),
        };
        let (stdout, stderr) = (program.stdout.take(), program.stderr.take());
        Ok(Behaviour { stdout, stderr, ending, has_failed, detail })
    }

    fn execute(&self, program: &mut Launched, meter: Option<&mut Meter<'_>>) -> Outcome {
        let start = self.subject.module.start;
        let entry = self.entry.as_ref().map(|entry| entry.0);
        for function in start.into_iter().chain(entry) {
            program.session.prepare_call(function)?;
        }
        let _watching = program.watch()?;
        // A start function is part of the program's work, so it is measured. Without one,
        // instantiation only initializes memory, and is done beforehand.
        if start.is_none() {
            program.session.start(entry)?;
        }
        let mut calls = || {
            if start.is_some() {
                program.session.start(entry)?;
            }
            let call = |(function, args): &(_, Vec<_>)| program.session.call(*function, args);
            self.entry.as_ref().map_or(Ok(vec![]), call)
        };
        let Some(meter) = meter else { return calls() };
        if clock::is_counting() && self.extent == Extent::Calls {
            settle_heap();
        }
        meter.measure(calls)
    }
}
