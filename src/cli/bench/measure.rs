//! Turns each benchmark's arguments into a [`Job`].

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use tare_bench::{CallBench, Input, Launch, PassBench, PayoffBench, RunBench, Subject, Variant};
use tare_ir::FuncId;
use tare_jit::ModuleCompiler;
use tare_passes::InlinePolicy;
use tare_report::Kind;
use tare_runtime::sys::{Callgrind, Timeout};

use super::harness_args::Job;
use super::vary::{Vary, variants};
use super::{CallsCommand, PassesCommand, PayoffCommand, ProgramArgs, RunCommand};
use crate::Registry;
use crate::cli::compile::select_functions;
use crate::cli::compiler_args::{CompilerArgs, bad_input};
use crate::cli::diagnostics::Diagnostics;
use crate::cli::entry::entry;
use crate::cli::input;
use crate::cli::output::{Usage, note};
use crate::cli::run_args::ConfigArgs;

pub fn passes(command: &PassesCommand, registry: &Registry) -> Result<Job> {
    let mut config = registry.config();
    command.compiler.apply(&mut config)?;
    let mut variants = variants(config, &command.harness.vary, &command.compiler, None)?;
    command.harness.adapt(&mut variants);
    // A pass that is asked for by name is weighed, whether or not it pays on this input.
    variants
        .iter_mut()
        .for_each(|variant| variant.config.options.enabled.extend(command.pass.clone()));
    let bench = PassBench {
        passes: command.pass.clone(),
        functions: command.function.clone(),
        by_function: command.by.is_some(),
    };
    bench.check(&variants).map_err(|error| Usage(error.to_string()))?;

    let mut subjects = Vec::new();
    for path in &command.files {
        let parts = input::Input::read_again(path)?.take_apart()?;
        let loaded = parts
            .iter()
            .map(|part| Subject::load(&part.name, &part.bytes))
            .collect::<Result<Vec<_>, _>>()?;
        // Some core modules of a component only connect the others, and define no function.
        subjects.extend(
            loaded
                .into_iter()
                .filter(|it| parts.len() == 1 || it.module().defined_functions().next().is_some()),
        );
    }
    if subjects.is_empty() && !command.files.is_empty() {
        bail!("{}: no core module defines a function", command.files[0].display());
    }
    let inputs = match (command.scaling, &subjects[..]) {
        (true, _) => None,
        (false, []) => Some(vec![Input::samples()?]),
        (false, _) => Some(Input::each(&subjects)),
    };
    let subjects: Vec<_> = inputs.iter().flatten().flat_map(Input::subjects).cloned().collect();
    let diagnose = diagnose(&command.compiler, subjects, &mut variants);
    Ok(Job {
        // `--by function` and `--scaling` have many rows, so their iterations are short. Replaying
        // one graph for longer would only train the branch predictor.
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
        kind: Kind::Passes,
    })
}

pub fn calls(command: &CallsCommand, registry: &Registry) -> Result<Job> {
    let ProgramArgs { harness, options, .. } = &command.shared;
    if options.run.invoke.is_some() {
        bail!(Usage("`bench calls` chooses its functions with --function, not --invoke".into()));
    }
    let mut varied = harness.vary.clone();
    if varied.iter().all(|vary| vary.option != "inline") {
        let policies =
            options.compiler.inline.map_or(InlinePolicy::ALL.into(), |policy| vec![policy]);
        let values = policies.iter().map(|policy| policy.name().into()).collect();
        varied.push(Vary { option: "inline".into(), values });
    }
    let subjects = match &command.file {
        Some(path) => vec![subject(path)?],
        None => CallBench::matrix()?,
    };
    let mut variants = command.shared.variants(&varied, registry, &[])?;
    let diagnose = diagnose(&options.compiler, subjects.clone(), &mut variants);
    let bench = CallBench::new(subjects, &command.function, command.shared.launch());
    Ok(Job {
        suite: Box::new(move || bench.suite(&variants)),
        once: Box::new(diagnose),
        kind: Kind::Calls,
        // The matrix has many rows, and a loop needs little time to settle.
        time: Some(Duration::from_millis(5)),
    })
}

pub fn run(command: &RunCommand, registry: &Registry) -> Result<Job> {
    let (bench, variants, diagnose) = program(command, None, registry)?;
    Ok(Job {
        suite: Box::new(move || bench.suite(&variants)),
        once: Box::new(diagnose),
        kind: Kind::Run,
        time: None,
    })
}

pub fn payoff(command: &PayoffCommand, registry: &Registry) -> Result<Job> {
    let kernels = match &command.program.file {
        Some(file) if !command.function.is_empty() => kernels(&subject(file)?, &command.function)?,
        _ => Vec::new(),
    };
    let first = kernels.first().map(|(_, name)| &**name);
    let (program, variants, diagnose) = program(&command.program, first, registry)?;
    let mut bench = PayoffBench::new(program, &command.pass);
    bench.functions = kernels.iter().map(|&(id, _)| id).collect();
    bench.by_function = command.by.is_some();
    if bench.by_function && !command.program.shared.harness.counts() {
        bail!(Usage("only counts can tell functions apart; add `--prof instructions`".into()));
    }
    bench.check(&variants).map_err(|error| Usage(error.to_string()))?;
    Ok(Job {
        suite: Box::new(move || bench.suite(&variants)),
        once: Box::new(diagnose),
        kind: Kind::Payoff,
        time: None,
    })
}

/// The `#[bench]` functions that match, with their names.
fn kernels(subject: &Subject, patterns: &[String]) -> Result<Vec<(FuncId, String)>> {
    let (module, all) = (subject.module(), CallBench::kernels(subject.module()));
    let matching = select_functions(module, patterns)?.into_iter().filter(|id| all.contains(id));
    let named: Vec<_> = matching.map(|id| (id, module.functions[id].name.clone())).collect();
    if named.is_empty() {
        bail!(
            "{}: no #[bench] function matches, nor an export that takes an i64 count",
            module.name
        );
    }
    Ok(named)
}

/// Gives the program to run, its variants, and a function that prints their diagnostics.
fn program(
    command: &RunCommand,
    invoke: Option<&str>,
    registry: &Registry,
) -> Result<(RunBench, Vec<Variant>, impl FnOnce() -> Result<()> + use<>)> {
    let RunCommand { file, args, shared, .. } = command;
    let Some(file) = file else { bail!(Usage("this benchmark needs a FILE".into())) };
    let (mut variants, subject) =
        (shared.variants(&shared.harness.vary, registry, args)?, subject(file)?);
    let invoke = invoke.or(shared.options.run.invoke.as_deref());
    let entry = entry(invoke, subject.module(), args)?;
    let diagnose = diagnose(&shared.options.compiler, vec![subject.clone()], &mut variants);
    let mut bench = RunBench::new(subject, entry, shared.launch());
    (bench.returns_status, bench.ignores_failure) = (invoke.is_none(), command.ignore_failure);
    Ok((bench, variants, diagnose))
}

fn subject(path: &Path) -> Result<Subject> {
    let input = input::Input::read_again(path)?;
    Ok(Subject::load(&input.name, &input.bytes)?)
}

impl ProgramArgs {
    fn variants(
        &self,
        varied: &[Vary],
        registry: &Registry,
        args: &[OsString],
    ) -> Result<Vec<Variant>> {
        let (ConfigArgs { run, compiler }, mut config) = (&self.options, registry.config());
        run.preload.iter().try_for_each(|(_, path)| input::Input::read_again(path).map(drop))?;
        compiler.apply(&mut config)?;
        run.apply(&mut config, args)?;
        let mut variants = variants(config, varied, compiler, Some(run))?;
        self.harness.adapt(&mut variants);
        Ok(variants)
    }

    fn launch(&self) -> Launch {
        let run = &self.options.run;
        // Counting instructions can make a program this much slower.
        let slowdown = if Callgrind::get().is_some() { 200 } else { 1 };
        Launch {
            seed: self.harness.fork_seed.unwrap_or_default(),
            timeout: run.timeout.map(|it| Timeout { limit: it.limit * slowdown, ..it }),
            fixture: self.fixture.fixture(run),
        }
    }
}

/// Removes diagnostic options such as `--print-inlining` from the measured variants. Gives a
/// function that compiles each variant once more, unmeasured, to print those diagnostics and to
/// warn about compile commands. That function compiles nothing if there is nothing to print.
fn diagnose(
    args: &CompilerArgs,
    subjects: Vec<Subject>,
    measured: &mut [Variant],
) -> impl FnOnce() -> Result<()> + use<> {
    let (args, variants) = (args.clone(), measured.to_vec());
    for Variant { config, .. } in measured {
        (config.remarks, config.logs, config.time_passes) = Default::default();
    }
    move || {
        let mut diagnostics = Diagnostics::new(&args);
        for (place, variant @ Variant { config, params, .. }) in variants.iter().enumerate() {
            let prints = args.print_compilation
                || config.time_passes
                || config.logs
                || !config.remarks.is_empty();
            if prints && variants.len() > 1 {
                note(format_args!("With {}:", variant.label()));
            }
            for subject in &subjects {
                let module = subject.module();
                let compiler = ModuleCompiler::nominal(&subject.configure(config)?, module)
                    .map_err(bad_input)?;
                if place == 0 {
                    args.check_inlining(
                        compiler.driver(),
                        params.keys().any(|option| option.starts_with("inline")),
                    );
                }
                if prints || !config.options.control.is_empty() {
                    let functions: Vec<_> = module.defined_functions().collect();
                    diagnostics
                        .add(compiler.driver(), &compiler.compile_from(&functions, &|_| false)?);
                }
            }
        }
        diagnostics.finish()
    }
}
