//! `bench run`: a program's run time, compile time and code size.

use std::rc::Rc;

use serde_json::json;
use tare_ir::FuncId;
use tare_jit::EngineError;
use tare_report::Kind;
use tare_runtime::{Stop, Value};

use crate::harness::{Case, Meter};
use crate::launch::Launched;
use crate::{Error, Launch, Reading, Source, Suite, Variant};

/// A program to run again and again.
#[derive(Clone)]
pub struct RunBench {
    pub(crate) source: Source,
    /// Nothing for a module that is all start function.
    pub(crate) entry: Option<(FuncId, Vec<Value>)>,
    pub(crate) launch: Launch,
}

/// All that can be seen of one run.
#[derive(PartialEq)]
pub(crate) struct Behaviour {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    results: Vec<String>,
    pub status: u32,
}

impl RunBench {
    /// Each run starts an instance of `source`, and then calls `entry` with its arguments.
    pub fn new(source: Source, entry: Option<(FuncId, Vec<Value>)>, launch: Launch) -> Self {
        Self { source, entry, launch }
    }

    /// Runs the program under each variant, unmeasured. It is an error if they behave differently.
    /// Gives warnings for the result.
    pub fn check(&self, variants: &[Variant]) -> Result<Vec<String>, Error> {
        let behaviour = |variant| self.run(variant, &mut Meter::default());
        let Some((first, others)) = variants.split_first() else { return Ok(vec![]) };
        let (expected, mut warnings) = (behaviour(first)?, vec![]);
        if expected.status != 0 {
            warnings.push(format!("the program exits with status {}", expected.status));
        }
        for other in others {
            let Some(difference) = expected.difference(&behaviour(other)?) else { continue };
            if behaviour(first)? != expected {
                let warning =
                    "the program's output changes from run to run, so it was not compared";
                warnings.push(warning.into());
                break;
            }
            let (name, first, other) = (&self.source.module.name, first.label(), other.label());
            return Err(Error::Program(format!(
                "{name} behaves differently with {first} and with {other}: {difference}"
            )));
        }
        Ok(warnings)
    }

    /// A row for each variant.
    pub fn suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        let (mut suite, name) = (self.empty_suite(Kind::Run, variants)?, self.source.short_name());
        let bench = Rc::new(self.clone());
        for variant in variants {
            suite.add(name, variant.params.clone(), RunCase(bench.clone(), variant.clone()));
        }
        Ok(suite)
    }

    /// A suite whose settings describe this program.
    pub(crate) fn empty_suite(&self, kind: Kind, variants: &[Variant]) -> Result<Suite, Error> {
        let (mut suite, name) = (Suite::new(kind), self.source.short_name());
        suite.note_variants(variants)?;
        suite.note_input(name, std::slice::from_ref(&self.source));
        let args = variants[0].config.args.iter().skip(1).map(|arg| arg.to_string_lossy());
        suite.set("args", args.collect());
        let functions = &self.source.module.functions;
        let call = self.entry.as_ref().map(|(id, args)| format!("{}{args:?}", functions[*id].name));
        suite.set("entry", json!(call));
        Ok(suite)
    }

    pub(crate) fn run(&self, variant: &Variant, meter: &mut Meter<'_>) -> Result<Behaviour, Error> {
        let mut program = self.launch.load(&self.source, variant, vec![])?;
        let outcome = self.execute(&mut program, meter);
        let compilation = program.engine.compilation(program.id);
        meter.record(Reading::estimate(
            "compile.time",
            "ns",
            compilation.elapsed.as_nanos() as f64,
        ));
        meter.record(Reading::count("code.bytes", "B", compilation.code_bytes() as f64));
        let (results, status) = match outcome {
            Ok(results) => (results.iter().map(Value::to_string).collect(), 0),
            Err(EngineError::Stopped(Stop::Exit(status))) => (vec![], status),
            Err(error) => return Err(program.failure(&error)),
        };
        Ok(Behaviour {
            stdout: program.stdout.take(),
            stderr: program.stderr.take(),
            results,
            status,
        })
    }

    fn execute(
        &self,
        program: &mut Launched,
        meter: &mut Meter<'_>,
    ) -> Result<Vec<Value>, EngineError> {
        let (id, start) = (program.id, self.source.module.start);
        for function in start.into_iter().chain(self.entry.as_ref().map(|entry| entry.0)) {
            program.engine.prepare_call(id, function)?;
        }
        let _watching = program.watch()?;
        // A start function is part of the program's work; filling the memory is not.
        if start.is_none() {
            program.start()?;
        }
        meter.measure(|| {
            if start.is_some() {
                program.start()?;
            }
            let call = |(function, args): &(_, Vec<_>)| program.engine.call(id, *function, args);
            self.entry.as_ref().map_or(Ok(vec![]), call)
        })
    }
}

struct RunCase(Rc<RunBench>, Variant);

impl Case for RunCase {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        self.0.run(&self.1, meter).map(|_| 1)
    }
}

impl Behaviour {
    pub fn difference(&self, other: &Self) -> Option<String> {
        let streams =
            [("output", &self.stdout, &other.stdout), ("error", &self.stderr, &other.stderr)];
        if let Some((name, ours, theirs)) = streams.into_iter().find(|(_, a, b)| a != b) {
            let shared = ours.iter().zip(theirs).take_while(|(a, b)| a == b);
            let line = 1 + shared.filter(|&(&byte, _)| byte == b'\n').count();
            return Some(format!("standard {name} differs at line {line}"));
        }
        if self.status != other.status {
            return Some(format!("it exits with {} and with {}", self.status, other.status));
        }
        let (ours, theirs) = (self.results.join(", "), other.results.join(", "));
        (ours != theirs).then(|| format!("it returns {ours} and {theirs}"))
    }
}

#[cfg(test)]
mod tests {
    use tare_ir::{Graph, IntOp, Op};
    use tare_passes::{Context, Pass, Registry, Remarks};

    use super::*;

    /// Turns each addition into a subtraction.
    struct Miscompile;

    impl Pass for Miscompile {
        fn name(&self) -> &'static str {
            "miscompile"
        }

        fn run(&self, graph: &mut Graph, _: &Context, _: &mut Remarks) {
            for node in graph.pure_nodes_inputs_first() {
                if graph.op(node) == Op::Int(IntOp::Add) {
                    let inputs: Vec<_> = graph.inputs(node).collect();
                    graph.rewrite(node, Op::Int(IntOp::Sub), &inputs);
                }
            }
        }
    }

    fn check(body: &str) -> Result<Vec<String>, Error> {
        let source = Source::load("p.tare", format!("fn main() {{ {body} }}").as_bytes()).unwrap();
        let entry = source.module.find_function("main").map(|main| (main, vec![]));
        let variants =
            [("good", Registry::default()), ("bad", Registry::default().with_pass(Miscompile))];
        let variants = variants.map(|(name, registry)| Variant {
            params: [("build".into(), name.into())].into(),
            registry,
            ..Variant::default()
        });
        RunBench::new(source, entry, Launch::default()).check(&variants)
    }

    #[test]
    fn variants_must_print_the_same() {
        assert!(check(r#"println!("{}", black_box(2) * 3);"#).unwrap().is_empty());
        let error =
            check(r#"println!("sum"); println!("{}", black_box(2) + black_box(3));"#).unwrap_err();
        let expected = "p.tare behaves differently with build=good and with build=bad: \
                        standard output differs at line 2";
        assert_eq!(error.to_string(), expected);
    }

    #[test]
    fn a_program_that_prints_the_time_is_not_blamed_on_the_compiler() {
        let body = r#"println!("{} {}", nanos(), nanos());"#;
        assert!(check(body).unwrap()[0].contains("changes from run to run"));
    }
}
