//! `bench calls`: one iteration of each `#[bench]` function, and the calls left in its loop.

mod calibrate;
mod machine_loop;

use std::cell::RefCell;
use std::rc::Rc;

use tare_ir::module::{FunctionKind, Item, NamePattern};
use tare_ir::{FuncId, Module, Signature, Type};
use tare_jit::{Compiler, Mode};
use tare_report::Kind;
use tare_runtime::HostFunction;

use crate::harness::{Case, Meter};
use crate::launch::Launched;
use crate::{Error, Launch, Reading, Source, Suite, Variant};
use calibrate::Growth;

/// The samples that make up the call matrix.
const MATRIX: [&str; 2] = ["calls", "calls-wasm"];
/// A function of the matrix is named `KERNEL_KIND`.
const KERNELS: [&str; 2] = ["latency", "throughput"];

/// Programs whose functions each repeat some work `n` times.
pub struct CallBench {
    sources: Vec<Source>,
    patterns: Vec<NamePattern>,
    launch: Launch,
}

impl CallBench {
    /// The programs that compare each kind of call.
    pub fn matrix() -> Result<Vec<Source>, Error> {
        let sample = |name| tare_corpus::sample(name).expect("the matrix is among the samples");
        MATRIX.into_iter().map(|name| Source::sample(sample(name))).collect()
    }

    /// Times the `#[bench]` functions of `sources`; in WebAssembly, the exports that take one `i64`.
    /// If there are `patterns`, only those that match one.
    pub fn new(sources: Vec<Source>, patterns: &[String], launch: Launch) -> Self {
        Self {
            sources,
            patterns: patterns.iter().map(|text| NamePattern::new(text)).collect(),
            launch,
        }
    }

    /// A row for each function under each variant.
    pub fn suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        self.check_selection()?;
        let mut suite = Suite::new(Kind::Calls);
        suite.note_variants(variants)?;
        suite.note_fixture(&self.launch.fixture)?;
        if variants.iter().any(|variant| variant.settings.mode != Mode::Jit) {
            suite.warn(
                "`calls left` is read from machine code; leave out `--engine interp` to get it"
                    .into(),
            );
        }
        // A copy of the matrix that someone has edited still reads as one.
        let has =
            |name: String| self.sources.iter().any(|s| s.module.find_function(&name).is_some());
        let is_matrix = KERNELS.iter().any(|kernel| has(format!("{kernel}_raw")));
        for source in &self.sources {
            suite.note_input(source.short_name(), std::slice::from_ref(source));
            let programs = variants.iter().map(|variant| self.start(source, variant));
            let programs = programs.collect::<Result<Vec<_>, _>>()?;
            for function in self.selected(&source.module) {
                let name = &source.module.functions[function].name;
                let split = name
                    .split_once('_')
                    .filter(|(kernel, _)| is_matrix && KERNELS.contains(kernel));
                for (variant, program) in variants.iter().zip(&programs) {
                    let mut params = variant.params.clone();
                    params.extend(split.map(|(kernel, _)| ("kernel".into(), kernel.into())));
                    let row = split.map_or(name.clone(), |(_, kind)| kind.replace('_', "-"));
                    let is_cold =
                        program.borrow().engine.context(program.borrow().id).is_cold(function);
                    let kernel = if is_cold {
                        // The profile would have it compiled without any pass.
                        suite.warn(format!(
                            "the profile never ran `{name}`, so it is timed without the profile"
                        ));
                        let mut plain = variant.clone();
                        plain.options.profile = None;
                        Kernel::new(self.start(source, &plain)?, function, &plain)?
                    } else {
                        Kernel::new(program.clone(), function, variant)?
                    };
                    if kernel.calls_left.is_none() && variant.settings.mode == Mode::Jit {
                        suite.warn(format!(
                            "`{name}` has no `calls left`: its machine code has no loop, or outermost loops that differ in their calls; \
                             `tare compile {} --function '{name}' --emit asm` shows it",
                            source.module.name
                        ));
                    }
                    suite.add(&row, params, kernel);
                }
            }
        }
        Ok(suite)
    }

    fn start(&self, source: &Source, variant: &Variant) -> Result<Rc<RefCell<Launched>>, Error> {
        let mut program = self.launch.load(source, variant, vec![("step", host_step())])?;
        let _watching = program.watch().map_err(Error::program)?;
        program.engine.start_up(program.id, None).map_err(|error| program.failure(&error))?;
        Ok(Rc::new(RefCell::new(program)))
    }

    fn selected(&self, module: &Module) -> impl Iterator<Item = FuncId> {
        kernels(module).into_iter().filter(|&function| {
            let matches = |pattern: &NamePattern| pattern.matches(&module.functions[function]);
            self.patterns.is_empty() || self.patterns.iter().any(matches)
        })
    }

    fn check_selection(&self) -> Result<(), Error> {
        let mut functions = vec![];
        for module in self.sources.iter().map(|source| &source.module) {
            let found = kernels(module);
            if found.is_empty() {
                return Err(Error::refused(format!(
                    "{}: nothing to time; write `#[bench] fn name(n: i64)`, or in WebAssembly \
                     export a function that takes one i64, and do the work `n` times",
                    module.name
                )));
            }
            functions.extend(found.into_iter().map(|id| &module.functions[id]));
        }
        match self.patterns.iter().find(|pattern| !functions.iter().any(|f| pattern.matches(f))) {
            Some(pattern) => {
                Err(Error::refused(format!("no function to time matches `{pattern}`")))
            }
            None => Ok(()),
        }
    }
}

fn kernels(module: &Module) -> Vec<FuncId> {
    let marked = module.functions.values().any(|function| function.bench);
    let is_exported = |id| module.exports.iter().any(|&(_, item)| item == Item::Function(id));
    let is_kernel = |&id: &FuncId| {
        let function = &module.functions[id];
        let takes_count = module.signature(id).params() == [Type::I64];
        function.kind == FunctionKind::Defined
            && takes_count
            && if marked { function.bench } else { is_exported(id) }
    };
    module.functions.keys().filter(is_kernel).collect()
}

/// The arithmetic of the matrix, for WebAssembly to import as `tare.step`.
fn host_step() -> HostFunction {
    HostFunction::new(Signature::new([Type::I32], [Type::I32]), |_, values| {
        values[0] = (((values[0] as i32).wrapping_mul(2) % 8) as u32).into();
        Ok(())
    })
}

/// One function, compiled one way.
struct Kernel {
    program: Rc<RefCell<Launched>>,
    function: FuncId,
    iterations: i64,
    calls_left: Option<usize>,
}

impl Kernel {
    fn new(
        program: Rc<RefCell<Launched>>,
        function: FuncId,
        variant: &Variant,
    ) -> Result<Self, Error> {
        let (module, placement) = {
            let Launched { engine, id, .. } = &*program.borrow();
            (engine.module(*id).clone(), engine.instance(*id).placement().clone())
        };
        // Compiling is repeatable, so these are the bytes that run.
        let compiler = Compiler::new(variant.context(&module)?, placement, &variant.settings);
        let alone = compiler.compile_from(&[function], &|other| other != function);
        let code = alone.map_err(Error::program)?.functions.pop().and_then(|done| done.code);
        let calls_left = code.and_then(|code| {
            let instructions = code.instructions(&module).into_iter();
            machine_loop::calls_in_loop(
                &instructions.map(|i| (i.offset, i.flow)).collect::<Vec<_>>(),
            )
        });

        let mut kernel = Self { program, function, iterations: 0, calls_left };
        let growth = calibrate::growth(|count| {
            let mut meter = Meter::default();
            kernel.call(count, &mut meter).map(|()| meter.elapsed)
        })?;
        let refusal = |how, advice| {
            let (file, name) = (&module.name, module.functions[function].name.escape_debug());
            Error::refused(format!(
                "{file}: the time of `{name}` {how} `n`, so there is no iteration to time. It must {advice}"
            ))
        };
        kernel.iterations = match growth {
            Growth::Linear(count) => count,
            Growth::Slower => Err(refusal(
                "does not grow in step with",
                "do its work `n` times, and return the result or give it to `black_box`",
            ))?,
            Growth::Faster => Err(refusal(
                "grows faster than",
                "do the same work `n` times: give that work a size of its own",
            ))?,
        };
        Ok(kernel)
    }

    fn call(&self, count: i64, meter: &mut Meter<'_>) -> Result<(), Error> {
        let program = &mut *self.program.borrow_mut();
        let _watching = program.watch().map_err(Error::program)?;
        let outcome =
            meter.measure(|| program.engine.call(program.id, self.function, &[count.into()]));
        drop((program.stdout.take(), program.stderr.take()));
        outcome.map(drop).map_err(|error| program.failure(&error))
    }
}

impl Case for Kernel {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        self.call(self.iterations, meter)?;
        self.program.borrow().add_warnings(meter);
        if let Some(calls) = self.calls_left {
            meter.record(Reading::count("calls.left", "calls", calls as f64));
        }
        Ok(self.iterations as u64)
    }
}
