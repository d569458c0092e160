//! `tare compile`.

use super::compiler_args::{CompilerArgs, bad_input};
use super::input::Input;
use super::output::{check_outputs, deliver, note, warn_of_extension};
use crate::{Registry, Source};
use anyhow::{Result, anyhow, bail};
use std::path::PathBuf;
use std::process::ExitCode;
use tare_bench::Selection;
use tare_ir::{FuncId, Module, text};
use tare_jit::{CompiledFunction, Config, Goal, ModuleCompiler};
use tare_passes::Driver;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare compile nbody --function main --emit asm
  tare compile nbody -o nbody.html
  tare compile app.wasm --function 'parse*' --before gvn -o parse.ir
  tare compile parse.ir --passes gvn --no-callees
  tare compile app.tare --function main --emit dot | dot -Tsvg > main.svg")]
pub struct CompileCommand {
    /// A .tare, .wasm, .wat or .ir file, or a sample's name
    file: PathBuf,
    /// What to show [default: by the file's extension, else ir]
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    /// Only the functions that match; `*` is a wildcard
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    /// Only this core module of a component, counted from 0
    #[arg(long, value_name = "N")]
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
    compiler: CompilerArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Emit {
    /// The graph IR, as a module that `tare` reads back
    Ir,
    /// The graph, for Graphviz
    Dot,
    /// Cranelift's IR, as it is handed over
    Clif,
    /// Machine code
    Asm,
    /// A page that steps through the passes, down to machine code
    Html,
}

impl CompileCommand {
    fn emit(&self) -> Emit {
        let extension = || self.output.as_ref()?.extension()?.to_str();
        self.emit.or_else(|| clap::ValueEnum::from_str(extension()?, true).ok()).unwrap_or(Emit::Ir)
    }
}

pub fn run(command: &CompileCommand, registry: &Registry) -> Result<ExitCode> {
    let (args, emit) = (&command.compiler, command.emit());
    check_outputs(
        command.output.iter().chain(&args.log_compilation),
        args.inputs().chain([&command.file]),
    )?;
    let config = args.config(registry)?;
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
            "--emit, or a name in .html, .dot, .clif or .asm,",
        );
    }
    deliver(command.output.as_deref(), shown)?;
    Ok(ExitCode::SUCCESS)
}

/// The input, or those core modules of a component that have the functions asked for.
fn select_modules(command: &CompileCommand) -> Result<Vec<Source>> {
    let mut parts = Input::read(&command.file)?.take_apart()?;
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

fn show(command: &CompileCommand, config: &Config, source: &Source) -> Result<String> {
    let (config, module) = (&source.configure(config).map_err(bad_input)?, &source.0.module);
    let (args, emit) = (&command.compiler, command.emit());
    let compiler = ModuleCompiler::nominal(config, module).map_err(bad_input)?;
    let driver = compiler.driver();
    let stop_before = match (&command.before, &command.after) {
        (Some(pass), _) => driver.pipeline().position(pass)?,
        (_, Some(pass)) => driver.pipeline().position(pass)? + 1,
        _ => driver.pipeline().steps().len(),
    };
    let functions = select_functions(module, &command.function)?;
    let reports_code = args.print_compilation || args.time_passes || args.log_compilation.is_some();
    let goal = Goal {
        stop_before: Some(stop_before),
        remarks: false,
        graph: matches!(emit, Emit::Ir | Emit::Dot),
        clif: emit == Emit::Clif,
        code: emit == Emit::Asm
            || reports_code
            || module.functions.values().any(|function| config.options.control.prints(function)),
    };
    let compilation = compiler.inspect(&functions, goal)?;
    super::diagnostics::report(args, driver, &compilation)?;

    let each = |show: &dyn Fn(&CompiledFunction) -> Option<String>| {
        compilation.functions.iter().filter_map(show).collect::<Vec<_>>().join("\n")
    };
    let name = |done: &CompiledFunction| module.functions[done.function].name.escape_debug();
    Ok(match emit {
        Emit::Dot => each(&|done| Some(text::dot(module, done.graph.as_ref()?))),
        Emit::Clif => each(&|done| Some(format!("; {}\n{}", name(done), done.clif.as_ref()?))),
        Emit::Asm => each(&|done| Some(done.code.as_ref()?.assembly(module))),
        Emit::Html => super::viewer::page(&compiler, &functions, stop_before)?,
        Emit::Ir => {
            // The dump names the next step, because `tare test` cannot know which pipeline made it.
            let next =
                driver.pipeline().steps().get(stop_before).filter(|_| command.before.is_some());
            let next = next.map(|step| format!("; next: {step}\n")).unwrap_or_default();
            dump(driver, compilation.functions, stop_before, !command.no_callees) + &next
        }
    })
}

/// The defined functions that match any of the patterns; all, if there are none.
pub fn select_functions(module: &Module, patterns: &[String]) -> Result<Vec<FuncId>> {
    let selection = Selection::new(patterns);
    let defined: Vec<_> = module.defined_functions().map(|id| &module.functions[id]).collect();
    selection.check("function", &defined).map_err(|why| anyhow!("{}: {why}", module.name))?;
    Ok(selection.of(module))
}

fn dump(
    driver: &Driver,
    functions: Vec<CompiledFunction>,
    stop_before: usize,
    with_callees: bool,
) -> String {
    let dumped = |done: CompiledFunction| {
        Some((done.graph?, driver.place_before(stop_before, done.function)))
    };
    let mut graphs = functions.into_iter().filter_map(dumped).collect();
    if with_callees {
        text::add_callees(driver.module(), &mut graphs);
    }
    tare_passes::dump(driver.module(), driver.options(), &graphs)
}
