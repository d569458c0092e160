//! One measured run of a program.

use tare_ir::FuncId;
use tare_jit::EngineError;
use tare_runtime::sys::Callgrind;
use tare_runtime::{Stop, Value};

use super::behaviour::{Behaviour, Detail};
use super::{Launch, Launched};
use crate::harness::{Meter, clock};
use crate::{Error, Reading, Subject, Variant};

/// A program that a benchmark runs repeatedly.
#[derive(Clone)]
pub struct RunBench {
    pub(crate) subject: Subject,
    /// The function to call and its arguments. It is `None` if the module only has a start
    /// function.
    pub(crate) entry: Option<(FuncId, Vec<Value>)>,
    pub(crate) launch: Launch,
    /// Whether the entry is a `main`, whose result is the exit status.
    pub returns_status: bool,
    /// Whether a run that fails, or ends otherwise than the first, is timed all the same.
    pub ignores_failure: bool,
}

impl RunBench {
    /// Each run starts an instance of `subject`, and then calls `entry` with its arguments.
    pub fn new(subject: Subject, entry: Option<(FuncId, Vec<Value>)>, launch: Launch) -> Self {
        Self { subject, entry, launch, returns_status: true, ignores_failure: false }
    }

    pub(crate) fn name(&self) -> &str {
        &self.subject.module.name
    }

    /// Measures one run, whose code is placed by `seed`.
    pub(crate) fn run(
        &self,
        variant: &Variant,
        seed: u32,
        meter: &mut Meter<'_>,
    ) -> Result<Behaviour, Error> {
        clock::pause();
        let mut program =
            Launch { seed, ..self.launch.clone() }.load(&self.subject, variant, vec![])?;
        let outcome = self.execute(&mut program, meter);
        if let Some((functions, callgrind)) = meter.by_function.as_mut().zip(Callgrind::get()) {
            *functions =
                program.session.counts(&callgrind.costs().map_err(Error::program)?).by_function();
        }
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

    fn execute(
        &self,
        program: &mut Launched,
        meter: &mut Meter<'_>,
    ) -> Result<Vec<Value>, EngineError> {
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
        if clock::is_counting() {
            crate::allocator::settle_heap();
        }
        meter.measure(|| {
            if start.is_some() {
                program.session.start(entry)?;
            }
            let call = |(function, args): &(_, Vec<_>)| program.session.call(*function, args);
            self.entry.as_ref().map_or(Ok(vec![]), call)
        })
    }
}
