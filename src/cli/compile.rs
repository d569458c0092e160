//! `tare compile`.

use super::compiler_args::{CompilerArgs, bad_input};
use super::input::Input;
use super::output::{Usage, check_outputs, deliver, note, warn_of_extension};
use super::progress::Progress;
use super::rehearsal::{RehearsalArgs, rehearse};
use crate::{Registry, Source};
use anyhow::{Result, anyhow, bail};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tare_bench::{Selection, Subject, Variant};
use tare_ir::{FuncId, Module, text};
use tare_jit::{
    Compilation, CompileTask, CompiledFunction, Config, Goal, Listings, ModuleCompiler,
};
use tare_passes::{Driver, MachinePass};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare compile nbody --function main --emit asm
  tare compile nbody -o nbody.html
  tare compile nbody --function main --after regalloc
  tare compile app.wasm --run -o app.html -- input.txt
  tare compile app.wasm --function 'parse*' --before gvn -o parse.ir
  tare compile parse.ir --passes gvn --no-callees
  tare compile app.tare --function main --emit dot | dot -Tsvg > main.svg")]
pub struct CompileCommand {
    /// A .tare, .wasm, .wat or .ir file, or a sample's name
    file: PathBuf,
    /// With --run, the program's arguments; those that start with `-` go after `--`
    #[arg(allow_negative_numbers = true, requires = "run")]
    args: Vec<OsString>,
    /// What to show [default: by the file's extension, else ir]
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    /// Only the functions that match; `*` is a wildcard
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    /// Only this core module of a component, counted from 0
    #[arg(long, value_name = "N", conflicts_with = "run")]
    module: Option<usize>,
    /// Stop before this pass
    #[arg(long, value_name = "PASS", conflicts_with = "after")]
    before: Option<String>,
    /// Stop after this pass
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    /// Leave the bodies of other functions out of the IR, which is then for reading, not for running
    #[arg(long)]
    no_callees: bool,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    rehearsal: RehearsalArgs,
    #[command(flatten)]
    compiler: CompilerArgs,
    #[command(flatten)]
    target: super::target_args::TargetArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Emit {
    /// The graph IR, as a module that `tare` reads back
    Ir,
    /// The graph, for Graphviz
    Dot,
    /// The direct back end's machine IR, with its registers allocated unless a pass is named
    Mir,
    /// Cranelift's IR, as that back end is or would be given it
    Clif,
    /// Machine code
    Asm,
    /// A page that steps through the passes, down to machine code
    Html,
}

impl CompileCommand {
    fn emit(&self) -> Emit {
        let extension = || self.output.as_ref()?.extension()?.to_str();
        let usual = match self.machine_stop() {
            None => Emit::Ir,
            Some(MachinePass::Encode) => Emit::Asm,
            Some(_) => Emit::Mir,
        };
        self.emit.or_else(|| clap::ValueEnum::from_str(extension()?, true).ok()).unwrap_or(usual)
    }

    /// The last pass of the back end that is to run, if the options name one.
    fn machine_stop(&self) -> Option<MachinePass> {
        let named = |pass: &Option<String>| MachinePass::find(pass.as_ref()?);
        named(&self.after).or_else(|| named(&self.before)?.previous())
    }

    /// The index of the first step that is not to run.
    fn stop_before(&self, driver: &Driver) -> Result<usize> {
        Ok(match (&self.before, &self.after) {
            (Some(pass), _) if MachinePass::find(pass).is_none() => {
                driver.pipeline().position(pass)?
            }
            (_, Some(pass)) if MachinePass::find(pass).is_none() => {
                driver.pipeline().position(pass)? + 1
            }
            _ => driver.pipeline().steps().len(),
        })
    }

    fn goal(&self, driver: &Driver) -> Result<Goal> {
        let listings = match (self.emit(), self.machine_stop()) {
            (Emit::Mir, Some(MachinePass::Encode)) => {
                bail!(Usage("after `encode` there is only `--emit asm`".into()))
            }
            (Emit::Mir, stop) => Listings::After(stop.unwrap_or(MachinePass::AlignLoops)),
            (Emit::Html, _) | (Emit::Asm, Some(MachinePass::Encode)) | (_, None) => Listings::None,
            (_, Some(stop)) => {
                bail!(Usage(format!("after `{}` there is only `--emit mir`", stop.name())))
            }
        };
        Ok(Goal {
            stop_before: Some(self.stop_before(driver)?),
            remarks: false,
            graph: matches!(self.emit(), Emit::Ir | Emit::Dot),
            clif: self.emit() == Emit::Clif,
            code: matches!(self.emit(), Emit::Asm | Emit::Mir),
            listings,
        })
    }

    /// The compiles as text.
    fn listing(&self, driver: &Driver, compiles: Vec<CompiledFunction>) -> Result<String> {
        let (module, stop_before) = (driver.module(), self.stop_before(driver)?);
        let each = |show: &dyn Fn(&CompiledFunction) -> Option<String>| {
            compiles.iter().filter_map(show).collect::<Vec<_>>().join("\n")
        };
        let assembly = |done: &CompiledFunction| {
            let is_plain = title(module, done)
                == module.functions[done.function].name.escape_debug().to_string();
            let heading =
                if is_plain { String::new() } else { format!("; {}\n", title(module, done)) };
            Some(heading + &done.code.as_ref()?.assembly(module))
        };
        Ok(match self.emit() {
            Emit::Dot => each(&|done| Some(text::dot(module, done.graph.as_ref()?))),
            Emit::Clif => {
                each(&|done| Some(format!("; {}\n{}", title(module, done), done.clif.as_ref()?)))
            }
            Emit::Mir => each(&|done| {
                let lines = done.machine.iter().flat_map(|stage| &stage.listing);
                let text: String = lines.flat_map(|(line, _)| [line, "\n"]).collect();
                let absent =
                    "; Cranelift takes it, so it has no machine IR; `--remarks backend` says why\n";
                Some(format!(
                    "; {}\n{}",
                    title(module, done),
                    if text.is_empty() { absent } else { &text }
                ))
            }),
            Emit::Asm => each(&assembly),
            Emit::Ir | Emit::Html => {
                // The dump names the next step, because `tare test` cannot know which pipeline made it.
                let next =
                    driver.pipeline().steps().get(stop_before).filter(|_| self.before.is_some());
                let next = next.map(|step| format!("; next: {step}\n")).unwrap_or_default();
                dump(driver, compiles, stop_before, !self.no_callees) + &next
            }
        })
    }
}

pub fn run(command: &CompileCommand, registry: &Registry) -> Result<ExitCode> {
    let (args, emit) = (&command.compiler, command.emit());
    check_outputs(
        command.output.iter().chain(&args.log_compilation),
        args.inputs().chain([&command.file]).chain(command.rehearsal.inputs()),
    )?;
    let mut config = registry.config();
    command.target.apply(&mut config)?;
    args.apply(&mut config)?;
    args.check(&config)?;
    let modules = select_modules(command)?;
    if modules.len() > 1 && emit == Emit::Ir {
        note(format_args!(
            "This is the IR of {} core modules; `--module N` gives one that tare reads back.",
            modules.len()
        ));
    }
    let shown = modules.iter().map(|source| {
        let module = &source.0.module;
        let title = if modules.len() > 1 && emit != Emit::Dot {
            format!("; {}\n", module.name.escape_debug())
        } else {
            String::new()
        };
        let show = if command.rehearsal.run { show_run } else { show_module };
        let shown = show(command, &config, source)?;
        super::diagnostics::warn_of_debug_info(module);
        Ok(title + &shown)
    });
    let shown = shown.collect::<Result<Vec<_>>>()?.join("\n");
    if let Some(path) =
        command.output.as_ref().filter(|_| emit == Emit::Ir && command.emit.is_none())
    {
        warn_of_extension(
            path,
            &["ir", "txt"],
            "the graph IR",
            "--emit, or a name in .html, .dot, .mir, .clif or .asm,",
        );
    }
    deliver(command.output.as_deref(), shown)?;
    Ok(ExitCode::SUCCESS)
}

/// The input, or those core modules of a component that have the functions asked for.
fn select_modules(command: &CompileCommand) -> Result<Vec<Source>> {
    let input = Input::read(&command.file)?;
    let mut parts = if command.rehearsal.run { vec![input] } else { input.take_apart()? };
    if let Some(index) = command.module {
        if index >= parts.len() {
            bail!(
                "{}: there is no module {index}; it has {}, counted from 0",
                command.file.display(),
                parts.len()
            );
        }
        parts = vec![parts.swap_remove(index)];
    }
    let mut modules = parts.into_iter().map(Input::load).collect::<Result<Vec<_>>>()?;
    let size = |source: &Source| {
        select_functions(&source.0.module, &command.function).map_or(0, |found| found.len())
    };
    let largest = modules.iter().max_by_key(|module| size(module)).cloned();
    modules.retain(|module| size(module) > 0);
    if modules.len() > 1 && command.emit() == Emit::Html {
        note(format_args!(
            "A page shows one core module: this is the one with the most functions, and `--module N` picks another."
        ));
        modules.clear();
    }
    Ok(if modules.is_empty() { Vec::from_iter(largest) } else { modules })
}

/// Shows the module's functions, compiled without feedback.
fn show_module(command: &CompileCommand, config: &Config, source: &Source) -> Result<String> {
    let (config, module) = (&source.configure(config).map_err(bad_input)?, &source.0.module);
    let compiler = ModuleCompiler::nominal(config, module).map_err(bad_input)?;
    let (args, functions) = (&command.compiler, select_functions(module, &command.function)?);
    let mut goal = command.goal(compiler.driver())?;
    goal.code |= args.print_compilation
        || args.time_passes
        || args.log_compilation.is_some()
        || module.functions.values().any(|function| config.options.control.prints(function));
    let compilation = inspect(&compiler, &functions, goal)?;
    super::diagnostics::report(args, &compiler, &compilation, None)?;
    if command.emit() == Emit::Html {
        let tasks: Vec<_> = functions.into_iter().map(CompileTask::from).collect();
        return super::viewer::page(
            &compiler,
            &tasks,
            |_| true,
            command.stop_before(compiler.driver())?,
        );
    }
    command.listing(compiler.driver(), compilation.functions)
}

/// Compiles the functions, with a progress bar if they are many.
fn inspect(compiler: &ModuleCompiler, functions: &[FuncId], goal: Goal) -> Result<Compilation> {
    /// About a quarter of a second's work.
    const MANY_NODES: u64 = 100_000;
    let size = |&function: &FuncId| u64::from(compiler.driver().module().functions[function].size);
    let (all, done) = (functions.iter().map(size).sum::<u64>(), AtomicU64::new(0));
    let progress = (all > MANY_NODES).then(|| Progress::new("compiling"));
    let finished = |function| {
        let done = done.fetch_add(size(&function), Relaxed);
        progress.iter().for_each(|progress| progress.advance_to(done as f64 / all as f64));
    };
    Ok(compiler.inspect(functions, goal, &finished)?)
}

/// Runs the program, and shows what that optimized, compiled again with the same feedback.
fn show_run(command: &CompileCommand, config: &Config, source: &Source) -> Result<String> {
    let (subject, module, mut config) =
        (Subject::of(source.0.clone()), &source.0.module, config.clone());
    let functions = select_functions(module, &command.function)?;
    command.rehearsal.apply(&mut config, &subject, &command.args)?;
    command.rehearsal.options.check(&config);
    let program = command.rehearsal.program(&subject, &command.args)?;
    let session = rehearse(&program, &Variant::new(config))?;
    let (compiler, tasks) = (session.compiler(), session.recording().tasks);
    super::diagnostics::report(&command.compiler, compiler, session.compilation(), None)?;
    let wanted = |task: &CompileTask| functions.binary_search(&task.function()).is_ok();
    if !tasks.iter().any(wanted) {
        let which = if command.function.is_empty() { "" } else { " that matches" };
        bail!(
            "{}: the run optimized no function{which}; `tare run --print-compilation` lists what it compiles, and without --run all are shown",
            module.name
        );
    } else if command.emit() == Emit::Html {
        return super::viewer::page(
            compiler,
            &tasks,
            wanted,
            command.stop_before(compiler.driver())?,
        );
    }
    command.listing(
        compiler.driver(),
        compiler.replay(&tasks, wanted, command.goal(compiler.driver())?)?,
    )
}

/// The defined functions that match any of the patterns; all, if there are none.
pub fn select_functions(module: &Module, patterns: &[String]) -> Result<Vec<FuncId>> {
    let selection = Selection::new(patterns);
    let defined: Vec<_> = module.defined_functions().map(|id| &module.functions[id]).collect();
    selection.check("function", &defined).map_err(|why| anyhow!("{}: {why}", module.name))?;
    Ok(selection.of(module))
}

fn title(module: &Module, done: &CompiledFunction) -> String {
    let name = done.task.as_ref().map(|task| task.name(module));
    name.as_ref().unwrap_or(&module.functions[done.function].name).escape_debug().to_string()
}

/// A module has one body for each function, which is its last whole compile. Entries at loops and earlier
/// compiles follow as comments.
fn dump(
    driver: &Driver,
    compiles: Vec<CompiledFunction>,
    stop_before: usize,
    with_callees: bool,
) -> String {
    let (module, mut bodies, mut others) = (driver.module(), BTreeMap::new(), Vec::new());
    for done in compiles {
        let is_osr = done.task.as_ref().is_some_and(|task| task.is_osr());
        others.extend(if is_osr { Some(done) } else { bodies.insert(done.function, done) });
    }
    let dumped = |done: CompiledFunction| {
        Some((done.graph?, driver.place_before(stop_before, done.function)))
    };
    let mut graphs = bodies.into_values().filter_map(dumped).collect();
    if with_callees {
        text::add_callees(module, &mut graphs);
    }
    let mut dump = tare_passes::dump(module, driver.options(), &graphs);
    for (done, graph) in others.iter().filter_map(|done| Some((done, done.graph.as_ref()?))) {
        let listing = text::Listing::new(module, graph, text::Naming::Sequential).to_string();
        dump += &format!("\n; {}\n", title(module, done));
        dump.extend(listing.lines().map(|line| format!("; {line}\n")));
    }
    dump
}
