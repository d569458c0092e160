//! From each benchmark's arguments to its suite.

use std::ffi::OsString;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tare_bench::{
    CallBench, Error, Input, Launch, PassBench, PayoffBench, RunBench, Source, Suite, Variant,
};
use tare_jit::Compiler;
use tare_passes::Context;
use tare_passes::InlinePolicy;
use tare_runtime::instance::Placement;

use super::harness_args::HarnessArgs;
use super::vary::{Choice, Vary, choices};
use super::{CallsCommand, PassesCommand, PayoffCommand, RunCommand};
use crate::Registry;
use crate::cli::compiler_args::CompilerArgs;
use crate::cli::diagnostics::Diagnostics;
use crate::cli::fixture_args::FixtureArgs;
use crate::cli::input;
use crate::cli::output::{Usage, note};
use crate::cli::run_args::RunArgs;
use crate::cli::watchdog::Watchdog;

/// A benchmark whose arguments have been checked.
pub struct Job {
    /// What each fork sets up.
    pub suite: Box<dyn FnOnce() -> Result<Suite, Error>>,
    /// What is done just once, before the forks.
    pub once: Box<dyn FnOnce() -> Result<()>>,
    /// Whether the measured region runs a program, rather than the compiler.
    pub runs_program: bool,
    /// The profilers that are on without being asked for.
    pub profilers: &'static [&'static str],
    /// An iteration's time, where the usual one does not suit.
    pub time: Option<Duration>,
}

pub fn passes(command: &PassesCommand, registry: &Registry) -> Result<Job> {
    let mut variants = variants(choices(&command.harness.vary, false)?, registry, "", &[])?;
    // A pass that is asked for by name is weighed, whether or not it pays on this input.
    variants.iter_mut().for_each(|variant| variant.options.enabled.extend(command.pass.clone()));
    let mut bench = PassBench::default();
    (bench.passes, bench.functions) = (command.pass.clone(), command.function.clone());
    bench.by_function = command.by.is_some();
    bench.check(&variants).map_err(|error| Usage(error.to_string()))?;

    let sources = command.files.iter().map(|path| source(path)).collect::<Result<Vec<_>>>()?;
    let inputs = match (command.scaling, &sources[..]) {
        (true, _) => None,
        (false, []) => Some(vec![Input::samples()?]),
        (false, _) => Some(Input::each(&sources)),
    };
    let sources: Vec<_> = inputs.iter().flatten().flat_map(Input::sources).cloned().collect();
    let diagnose = diagnose(&command.compiler, sources, variants.clone());
    Ok(Job {
        // Both have many rows, and replaying one graph at length only trains the branch predictor.
        time: if bench.by_function {
            Some(Duration::ZERO)
        } else {
            command.scaling.then_some(Duration::from_millis(2))
        },
        suite: Box::new(move || match inputs {
            Some(inputs) => bench.suite(&inputs, &variants),
            None => bench.scaling_suite(&variants),
        }),
        once: Box::new(diagnose),
        runs_program: false,
        profilers: &["alloc"],
    })
}

pub fn calls(command: &CallsCommand, registry: &Registry) -> Result<Job> {
    if command.run.invoke.is_some() {
        bail!(Usage("`bench calls` chooses its functions with --function, not --invoke".into()));
    }
    let mut varied = command.harness.vary.clone();
    if varied.iter().all(|vary| vary.option != "inline") {
        let policies =
            command.compiler.inline.map_or(InlinePolicy::ALL.into(), |policy| vec![policy]);
        let values = policies.iter().map(|policy| policy.name().into()).collect();
        varied.push(Vary { option: "inline".into(), values });
    }
    let sources = match &command.file {
        Some(path) => vec![source(path)?],
        None => CallBench::matrix()?,
    };
    let variants = variants(choices(&varied, true)?, registry, &sources[0].module().name, &[])?;
    let diagnose = diagnose(&command.compiler, sources.clone(), variants.clone());
    let bench = CallBench::new(
        sources,
        &command.function,
        launch(&command.run, &command.fixture, &command.harness)?,
    );
    Ok(Job {
        suite: Box::new(move || bench.suite(&variants)),
        once: Box::new(diagnose),
        runs_program: true,
        profilers: &[],
        // The matrix has many rows, and a loop needs little time to settle.
        time: Some(Duration::from_millis(5)),
    })
}

pub fn run(command: &RunCommand, registry: &Registry) -> Result<Job> {
    let (bench, variants, diagnose) = program(command, registry)?;
    Ok(Job {
        suite: Box::new(move || bench.suite(&variants)),
        once: Box::new(diagnose),
        runs_program: true,
        profilers: &[],
        time: None,
    })
}

pub fn payoff(command: &PayoffCommand, registry: &Registry) -> Result<Job> {
    let (program, variants, diagnose) = program(&command.program, registry)?;
    let bench = PayoffBench::new(program, &command.pass);
    bench.check(&variants).map_err(|error| Usage(error.to_string()))?;
    Ok(Job {
        suite: Box::new(move || bench.suite(&variants)),
        once: Box::new(diagnose),
        runs_program: false,
        profilers: &[],
        time: None,
    })
}

/// The program to run, the ways to compile it, and what prints the diagnostics of those.
fn program(
    command: &RunCommand,
    registry: &Registry,
) -> Result<(RunBench, Vec<Variant>, impl FnOnce() -> Result<()> + use<>)> {
    let Some(file) = &command.file else { bail!(Usage("this benchmark needs a FILE".into())) };
    let (choices, source) = (choices(&command.harness.vary, true)?, source(file)?);
    let variants = variants(choices, registry, &source.module().name, &command.args)?;
    let entry = command.run.entry(source.module(), &command.args)?;
    let diagnose = diagnose(&command.compiler, vec![source.clone()], variants.clone());
    let mut bench =
        RunBench::new(source, entry, launch(&command.run, &command.fixture, &command.harness)?);
    (bench.returns_status, bench.ignores_failure) =
        (command.run.invoke.is_none(), command.ignore_failure);
    Ok((bench, variants, diagnose))
}

fn source(path: &Path) -> Result<Source> {
    if path.exists() && !path.is_file() && !path.is_dir() {
        bail!(
            "{}: every fork reads the input again, so it must be a file, not a pipe or a device",
            path.display()
        );
    }
    let input = input::Input::read(path)?;
    Ok(Source::load(&input.name, &input.bytes)?)
}

fn variants(
    choices: Vec<Choice>,
    registry: &Registry,
    program: &str,
    args: &[OsString],
) -> Result<Vec<Variant>> {
    let variant = |Choice { params, compiler, run }| {
        let mut variant = Variant::default();
        (variant.params, variant.registry) = (params, registry.passes.clone());
        (variant.options, variant.settings) = (compiler.options(registry)?, compiler.settings());
        // Diagnostics come from a compile of their own, which is not measured.
        (variant.settings.remarks, variant.settings.time_passes) = (vec![], false);
        if let Some(run) = run {
            (variant.settings, variant.config) =
                (run.settings(variant.settings), run.config(program, args));
        }
        Ok(variant)
    };
    choices.into_iter().map(variant).collect()
}

fn launch(run: &RunArgs, fixture: &FixtureArgs, harness: &HarnessArgs) -> Result<Launch> {
    let mut launch = Launch::default();
    launch.fixture = fixture.fixture();
    launch.seed = harness.fork_seed.unwrap_or_default();
    for (name, path) in &run.preload {
        launch.preload.push((name.clone(), source(path)?));
    }
    if let Some(limit) = run.timeout {
        launch.watch = Some(Rc::new(move |interrupter| {
            Ok(Box::new(Watchdog::start(limit, interrupter).map_err(|error| format!("{error:#}"))?))
        }));
    }
    Ok(launch)
}

/// One compile under each variant, for `--print-inlining` and its like, and for warnings about
/// commands. Nothing is compiled if there could be nothing to say.
fn diagnose(
    args: &CompilerArgs,
    sources: Vec<Source>,
    variants: Vec<Variant>,
) -> impl FnOnce() -> Result<()> + use<> {
    let args = args.clone();
    move || {
        let asked = args.settings();
        let prints = args.print_compilation || asked.time_passes || !asked.remarks.is_empty();
        if let Some(variant) = variants.first() {
            let is_varied = variant.params.keys().any(|option| option.starts_with("inline"));
            for module in sources.iter().map(Source::module) {
                let context = Context::new(module.clone(), &variant.registry, &variant.options)?;
                args.check_inlining(&context, is_varied);
            }
        }
        let mut diagnostics = Diagnostics::new(&args);
        for variant in
            variants.iter().filter(|variant| prints || !variant.options.control.is_empty())
        {
            if prints && variants.len() > 1 {
                note(format_args!("With {}:", variant.label()));
            }
            let mut settings = variant.settings.clone();
            (settings.remarks, settings.time_passes) = (asked.remarks.clone(), asked.time_passes);
            for module in sources.iter().map(Source::module) {
                let context =
                    Arc::new(Context::new(module.clone(), &variant.registry, &variant.options)?);
                let compiler =
                    Compiler::new(context.clone(), Placement::nominal(module), &settings);
                let functions: Vec<_> = module.defined_functions().collect();
                diagnostics.add(&context, &compiler.compile_from(&functions, &|_| false)?);
            }
        }
        diagnostics.finish()
    }
}
