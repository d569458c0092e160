//! `bench calls` measures the time of one loop iteration of each `#[bench]` function, called a
//! *kernel*, and counts the calls that remain in the loop's machine code. The built-in kernels, one
//! for each kind of call, form the *call matrix*.

mod calibrate;
mod kernel;
mod machine_loop;
mod overhead;
mod warm_up;

pub(crate) use overhead::add_overhead;

use std::cell::RefCell;
use std::rc::Rc;

use tare_ir::module::{FunctionKind, Item};
use tare_ir::{FuncId, Module, Signature, Type};
use tare_jit::Mode;
use tare_passes::branches::BranchCounts;
use tare_report::Kind;
use tare_runtime::HostFunction;

use crate::program::Launched;
use crate::{Error, Launch, Selection, Subject, Suite, Variant};
use kernel::Kernel;

/// The samples that make up the call matrix.
const MATRIX: [&str; 3] = ["calls", "calls-wasm", "calls-managed"];
/// A function of the matrix is named `KERNEL_KIND`.
const KERNELS: [&str; 2] = ["latency", "throughput"];

/// Programs whose functions each repeat some work `n` times.
pub struct CallBench {
    subjects: Vec<Subject>,
    selection: Selection,
    launch: Launch,
}

impl CallBench {
    /// The functions that take a count: those marked `#[bench]`, or without any, the exports.
    pub fn kernels(module: &Module) -> Vec<FuncId> {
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

    /// The programs that compare each kind of call.
    pub fn matrix() -> Result<Vec<Subject>, Error> {
        let sample = |name| tare_corpus::sample(name).expect("the matrix is among the samples");
        MATRIX.into_iter().map(|name| Subject::sample(sample(name))).collect()
    }

    /// Times the `#[bench]` functions of `subjects`; in WebAssembly, the exports that take one `i64`.
    /// If there are `patterns`, only those that match one.
    pub fn new(subjects: Vec<Subject>, patterns: &[String], launch: Launch) -> Self {
        Self { subjects, selection: Selection::new(patterns), launch }
    }

    /// A row for each function under each variant.
    pub fn suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        self.check_selection()?;
        let mut suite = Suite::new(Kind::Calls);
        suite.note_variants(variants)?;
        self.launch.fixture.note_in(&mut suite)?;
        if variants.iter().any(|variant| variant.config.mode != Mode::Jit) {
            suite.warn(
                "`calls left` is read from machine code; leave out `--engine interp` to get it"
                    .into(),
            );
        }
        let engines = |subject: &Subject, variant: &Variant| match variant.is_warmed {
            true => 1 + Self::kernels(&subject.module).len(),
            false => 1 + usize::from(variant.config.options.profile.is_some()),
        };
        let engines =
            self.subjects.iter().flat_map(|it| variants.iter().map(|variant| engines(it, variant)));
        tare_runtime::sys::expect_engines(engines.sum());
        // The matrix is recognized by its function names, so that an edited copy is reported in the
        // same way.
        let has =
            |name: String| self.subjects.iter().any(|s| s.module.find_function(&name).is_some());
        let is_matrix = KERNELS.iter().any(|kernel| has(format!("{kernel}_raw")));
        for subject in &self.subjects {
            suite.note_input(subject.short_name(), std::slice::from_ref(subject));
            let programs = variants.iter().map(|variant| Ok((self.start(subject, variant)?, None)));
            let mut programs = programs.collect::<Result<Vec<_>, Error>>()?;
            let selected = self.selection.of(&subject.module);
            for function in
                Self::kernels(&subject.module).into_iter().filter(|id| selected.contains(id))
            {
                let name = &subject.module.functions[function].name;
                let split = name
                    .split_once('_')
                    .filter(|(kernel, _)| is_matrix && KERNELS.contains(kernel));
                for (variant, (program, unprofiled)) in variants.iter().zip(&mut programs) {
                    let mut params = variant.params.clone();
                    params.extend(split.map(|(kernel, _)| ("kernel".into(), kernel.into())));
                    let row = split.map_or(name.to_string(), |(_, kind)| kind.replace('_', "-"));
                    let kernel = if variant.is_warmed {
                        Kernel::new(
                            self.start(subject, &self.warmed(subject, variant, function)?)?,
                            function,
                        )?
                    } else if is_profiled(variant, name) {
                        Kernel::new(program.clone(), function)?
                    } else {
                        // The profile says that this function is cold, so it would not be
                        // optimized.
                        suite.warn(format!("the profile never ran `{name}` round its loop, so it is timed without the profile"));
                        let mut plain = variant.clone();
                        plain.config.options.profile = None;
                        let started =
                            unprofiled.take().map_or_else(|| self.start(subject, &plain), Ok)?;
                        Kernel::new(unprofiled.insert(started).clone(), function)?
                    };
                    if kernel.calls_left.is_none() && variant.config.mode == Mode::Jit {
                        suite.warn(format!(
                            "`{name}` has no `calls left`: its machine code has no loop, or outermost loops that differ in their calls; \
                             `tare compile {} --function '{name}' --emit asm` shows it",
                            subject.module.name
                        ));
                    }
                    suite.add(&row, params, kernel);
                }
            }
        }
        Ok(suite)
    }

    fn start(&self, subject: &Subject, variant: &Variant) -> Result<Rc<RefCell<Launched>>, Error> {
        crate::harness::clock::pause();
        let mut program = self.launch.load(subject, variant, vec![("step", host_step())])?;
        let _watching = program.watch().map_err(Error::program)?;
        program.session.start(None).map_err(|error| program.failure(&error))?;
        Ok(Rc::new(RefCell::new(program)))
    }

    fn check_selection(&self) -> Result<(), Error> {
        let mut functions = vec![];
        for module in self.subjects.iter().map(|subject| &subject.module) {
            let found = Self::kernels(module);
            if found.is_empty() {
                return Err(Error::refused(format!(
                    "{}: nothing to time; write `#[bench] fn name(n: i64)`, or in WebAssembly \
                     export a function that takes one i64, and do the work `n` times",
                    module.name
                )));
            }
            functions.extend(found.into_iter().map(|id| &module.functions[id]));
        }
        self.selection.check("function to time", &functions).map_err(Error::Refused)
    }
}

/// Whether the variant has no profile, or one that saw the function do its work.
fn is_profiled(variant: &Variant, function: &str) -> bool {
    let Some(profile) = &variant.config.options.profile else { return true };
    profile.functions.get(function).is_some_and(|counts| {
        let repeats = |branch: &BranchCounts| {
            branch.edges.iter().map(|&count| u128::from(count)).sum::<u128>()
                > counts.entries.into()
        };
        counts.branches.is_empty() || counts.branches.iter().any(repeats)
    })
}

/// The step that the matrix's kernels compute, as a host function that WebAssembly imports as
/// `tare.step`.
fn host_step() -> HostFunction {
    HostFunction::new(Signature::new([Type::I32], [Type::I32]), |_, values| {
        values[0] = (((values[0] as i32).wrapping_mul(2) % 8) as u32).into();
        Ok(())
    })
}
