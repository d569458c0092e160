//! Turns each benchmark's arguments into a [`Job`].

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tare_bench::{CallBench, Input, Launch, PassBench, PayoffBench, RunBench, Subject, Variant};
use tare_ir::FuncId;
use tare_jit::{Config, Mode, Tier, TierUp};
use tare_passes::InlinePolicy;
use tare_report::Kind;
use tare_runtime::sys::{Callgrind, Timeout};

use super::diagnosis::Diagnosis;
use super::harness_args::Job;
use super::vary::{Vary, variants};
use super::{CallsCommand, PassesCommand, PayoffCommand, ProgramArgs, RunCommand};
use crate::Registry;
use crate::cli::compile::select_functions;

use crate::cli::entry::entry;
use crate::cli::input;
use crate::cli::output::Usage;

use crate::cli::run_args::ConfigArgs;

pub fn passes(command: &PassesCommand, registry: &Registry) -> Result<Job> {
    let (PassesCommand { harness, compiler, rehearsal, .. }, (files, args)) =
        (command, command.files_and_args());
    let (mut config, by_function) = (registry.config(), command.by.as_deref() == Some("function"));
    command.target.apply(&mut config)?;
    compiler.apply(&mut config)?;
    let mut bench = PassBench {
        passes: command.pass.clone(),
        functions: command.function.clone(),
        by_function,
        run: None,
    };
    let ran = match &files[..] {
        [] if rehearsal.run => bail!(Usage("`--run` needs a FILE to run".into())),
        [file] if rehearsal.run => Some(subject(file)?),
        _ => None,
    };
    if let Some(subject) = &ran {
        rehearsal.apply(&mut config, subject, args)?;
        bench.run = Some(rehearsal.program(subject, args)?);
    }
    let mut variants =
        variants(config, &harness.vary, compiler, rehearsal.run.then_some(&rehearsal.options))?;
    if variants.iter().any(|variant| variant.config.mode != Mode::Jit) {
        bail!(Usage(
            "`bench passes` weighs a compile to machine code; leave out `--engine interp`".into()
        ));
    }
    harness.adapt(&mut variants);
    // A pass that is asked for by name is weighed, whether or not it pays on this input.
    variants
        .iter_mut()
        .for_each(|variant| variant.config.options.enabled.extend(command.pass.clone()));
    bench.check(&variants).map_err(|error| Usage(error.to_string()))?;

    let inputs = match (command.scaling, ran, &files[..]) {
        (true, ..) => None,
        (_, Some(subject), _) => Some(Input::each(&[subject])),
        (_, _, []) => Some(vec![Input::samples()?]),
        _ => Some(Input::each(&core_modules(&files)?)),
    };
    let subjects: Vec<_> = inputs.iter().flatten().flat_map(Input::subjects).cloned().collect();
    let mut diagnosis = Diagnosis::new(compiler, subjects, &mut variants);
    (diagnosis.program, diagnosis.records) = (bench.run.clone(), rehearsal.run);
    Ok(Job {
        // There are many rows, so their iterations are short. Replaying a few graphs for longer would only
        // train the branch predictor.
        time: Some(if by_function { Duration::ZERO } else { Duration::from_millis(2) }),
        suite: Box::new(move |recordings| {
            for (variant, recording) in variants.iter_mut().zip(recordings) {
                variant.recording = Some(Arc::new(recording));
            }
            match inputs {
                Some(inputs) => bench.suite(&inputs, &variants),
                None => bench.scaling_suite(&variants),
            }
        }),
        once: Box::new(|| diagnosis.run()),
        by_place: command.by.is_some(),
        kind: Kind::Passes,
    })
}

/// The programs in the files, with each component taken apart.
fn core_modules(files: &[PathBuf]) -> Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for path in files {
        let parts = input::Input::read_again(path)?.take_apart()?;
        for part in &parts {
            let subject = Subject::load(&part.name, &part.bytes)?;
            // Some core modules of a component only connect the others, and define no function.
            let is_wanted =
                parts.len() == 1 || subject.module().defined_functions().next().is_some();
            subjects.extend(is_wanted.then_some(subject));
        }
    }
    if subjects.is_empty() {
        bail!("{}: no core module defines a function", files[0].display());
    }
    Ok(subjects)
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
    let mut variants = command.shared.variants(registry.config(), &varied, &[])?;
    let diagnosis = Diagnosis::new(&options.compiler, subjects.clone(), &mut variants);
    if varied.len() > harness.vary.len() && options.compiler.inline.is_none() {
        variants = variants.into_iter().flat_map(with_warmed).collect();
    }
    let bench = CallBench::new(subjects, &command.function, command.shared.launch());
    // The matrix has many rows, and a loop needs little time to settle.
    let time = Some(Duration::from_millis(5));
    Ok(Job { time, ..diagnosis.job(Kind::Calls, move || bench.suite(&variants)) })
}

/// The variant and, if it is the heuristic's without a profile, the same after a warm-up.
fn with_warmed(variant: Variant) -> impl Iterator<Item = Variant> {
    let options = &variant.config.options;
    let warmed =
        (options.inline == InlinePolicy::Heuristic && options.profile.is_none()).then(|| {
            let mut warmed = variant.clone();
            warmed.params.insert("inline".into(), "warmed".into());
            warmed.is_warmed = true;
            warmed
        });
    [variant].into_iter().chain(warmed)
}

pub fn run(command: &RunCommand, registry: &Registry) -> Result<Job> {
    let (bench, variants, diagnosis) = program(command, None, TierUp::Repeatable, registry)?;
    Ok(diagnosis.job(Kind::Run, move || bench.suite(&variants)))
}

pub fn warmup(command: &RunCommand, registry: &Registry) -> Result<Job> {
    if command.shared.harness.counts() {
        bail!(Usage("a timeline is by the clock; `bench run --prof instructions` splits a run's instructions".into()));
    }
    let (bench, variants, diagnosis) = program(command, None, TierUp::Background, registry)?;
    if variants.iter().any(|variant| variant.config.mode != Mode::Jit) {
        bail!(Usage("the interpreter has no tiers to warm up; leave out `--engine interp`".into()));
    }
    Ok(diagnosis.job(Kind::Warmup, move || bench.warmup_suite(&variants)))
}

pub fn payoff(command: &PayoffCommand, registry: &Registry) -> Result<Job> {
    let kernels = match &command.program.file {
        Some(file) if !command.function.is_empty() => kernels(&subject(file)?, &command.function)?,
        _ => Vec::new(),
    };
    let first = kernels.first().map(|(_, name)| &**name);
    let (program, variants, diagnosis) =
        program(&command.program, first, TierUp::Repeatable, registry)?;
    let mut bench = PayoffBench::new(program, &command.pass);
    bench.functions = kernels.iter().map(|&(id, _)| id).collect();
    bench.by_function = command.by.is_some();
    if bench.by_function && !command.program.shared.harness.counts() {
        bail!(Usage("only counts can tell functions apart; add `--prof instructions`".into()));
    }
    bench.check(&variants).map_err(|error| Usage(error.to_string()))?;
    Ok(diagnosis.job(Kind::Payoff, move || bench.suite(&variants)))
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

/// Gives the program to run, its variants and their diagnosis. Unless the options say otherwise, it runs in
/// the tier of `tare run`, with this kind of tier-up.
fn program(
    command: &RunCommand,
    invoke: Option<&str>,
    tier_up: TierUp,
    registry: &Registry,
) -> Result<(RunBench, Vec<Variant>, Diagnosis)> {
    let RunCommand { file, args, shared, .. } = command;
    let Some(file) = file else { bail!(Usage("this benchmark needs a FILE".into())) };
    let (subject, mut config) = (subject(file)?, registry.config());
    config.options.pass_limit = shared.options.compiler.pass_limit;
    (config.tier, config.tier_up) = (config.default_tier(subject.module()), tier_up);
    let mut variants = shared.variants(config, &shared.harness.vary, args)?;
    if shared.harness.counts()
        && variants.iter().any(|it| it.config.tier != Tier::Eager && !it.config.is_repeatable())
    {
        bail!(Usage("with background threads, the code that is counted would not be the code that is timed; leave out `--tier-up background`".into()));
    }
    let invoke = invoke.or(shared.options.run.invoke.as_deref());
    let entry = entry(invoke, subject.module(), args)?;
    let mut diagnosis =
        Diagnosis::new(&shared.options.compiler, vec![subject.clone()], &mut variants);
    let mut bench = RunBench::new(subject, entry, shared.launch());
    (bench.returns_status, bench.ignores_failure) = (invoke.is_none(), command.ignore_failure);
    diagnosis.program = Some(bench.clone());
    Ok((bench, variants, diagnosis))
}

fn subject(path: &Path) -> Result<Subject> {
    let input = input::Input::read_again(path)?;
    Ok(Subject::load(&input.name, &input.bytes)?)
}

impl ProgramArgs {
    fn variants(
        &self,
        mut config: Config,
        varied: &[Vary],
        args: &[OsString],
    ) -> Result<Vec<Variant>> {
        let ConfigArgs { run, compiler } = &self.options;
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
