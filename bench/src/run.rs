//! `bench run`: a program's run time, compile time and code size.

use std::rc::Rc;

use serde_json::json;
use tare_ir::FuncId;
use tare_jit::EngineError;
use tare_report::Kind;
use tare_runtime::{Stop, Value};

use crate::harness::{Case, Meter};
use crate::launch::Launched;
use crate::referee::{Behaviour, Detail, Referee};
use crate::{Error, Launch, Reading, Source, Suite, Variant};

/// A program to run again and again.
#[derive(Clone)]
pub struct RunBench {
    pub(crate) source: Source,
    /// Nothing for a module that is all start function.
    pub(crate) entry: Option<(FuncId, Vec<Value>)>,
    pub(crate) launch: Launch,
    /// Whether the entry is a `main`, whose result is the exit status.
    pub returns_status: bool,
    /// Whether a run that fails, or ends otherwise than the first, is timed all the same.
    pub ignores_failure: bool,
}

impl RunBench {
    /// Each run starts an instance of `source`, and then calls `entry` with its arguments.
    pub fn new(source: Source, entry: Option<(FuncId, Vec<Value>)>, launch: Launch) -> Self {
        Self { source, entry, launch, returns_status: true, ignores_failure: false }
    }

    /// A row for each variant. It is an error if they behave differently.
    pub fn suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        let (mut suite, name) = (self.empty_suite(Kind::Run, variants)?, self.source.short_name());
        let (referee, seed) = (Rc::new(Referee::new(self)), self.launch.seed);
        for variant in variants {
            let case =
                RunCase { referee: referee.clone(), variant: Rc::new(variant.clone()), seed };
            suite.add(name, variant.params.clone(), case);
        }
        Ok(suite)
    }

    pub(crate) fn name(&self) -> &str {
        &self.source.module.name
    }

    /// A suite whose settings describe this program.
    pub(crate) fn empty_suite(&self, kind: Kind, variants: &[Variant]) -> Result<Suite, Error> {
        let (mut suite, name) = (Suite::new(kind), self.source.short_name());
        suite.note_variants(variants)?;
        suite.note_input(name, std::slice::from_ref(&self.source));
        suite.note_fixture(&self.launch.fixture)?;
        let args = variants[0].config.args.iter().skip(1).map(|arg| arg.to_string_lossy());
        suite.set("args", args.collect());
        let functions = &self.source.module.functions;
        let call = self.entry.as_ref().map(|(id, args)| format!("{}{args:?}", functions[*id].name));
        suite.set("entry", json!(call));
        for (variant, (entry, _)) in variants.iter().zip(self.entry.iter().cycle()) {
            if variant.context(&self.source.module)?.is_cold(*entry) {
                let name = &functions[*entry].name;
                suite.warn(format!("the profile never ran `{name}`, so that is not optimized"));
            }
        }
        Ok(suite)
    }

    /// Measures one run, whose code is placed by `seed`.
    pub(crate) fn run(
        &self,
        variant: &Variant,
        seed: u32,
        meter: &mut Meter<'_>,
    ) -> Result<Behaviour, Error> {
        let mut program =
            Launch { seed, ..self.launch.clone() }.load(&self.source, variant, vec![])?;
        let outcome = self.execute(&mut program, meter);
        program.add_warnings(meter);
        let compilation = program.engine.compilation(program.id);
        meter.record(Reading::estimate(
            "compile.time",
            "ns",
            compilation.elapsed.as_nanos() as f64,
        ));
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
        let (id, start) = (program.id, self.source.module.start);
        let entry = self.entry.as_ref().map(|entry| entry.0);
        for function in start.into_iter().chain(entry) {
            program.engine.prepare_call(id, function)?;
        }
        let _watching = program.watch()?;
        // A start function is part of the program's work; filling the memory is not.
        if start.is_none() {
            program.engine.start_up(id, entry)?;
        }
        meter.measure(|| {
            if start.is_some() {
                program.engine.start_up(id, entry)?;
            }
            let call = |(function, args): &(_, Vec<_>)| program.engine.call(id, *function, args);
            self.entry.as_ref().map_or(Ok(vec![]), call)
        })
    }
}

struct RunCase {
    referee: Rc<Referee>,
    variant: Rc<Variant>,
    seed: u32,
}

impl Case for RunCase {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        self.referee.run(&self.variant, self.seed, meter).map(|()| 1)
    }
}
