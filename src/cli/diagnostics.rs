//! Prints and logs the compiler's diagnostics: remarks, inlining trees, the compile log and pass
//! times.

use super::compiler_args::CompilerArgs;
use super::output::{deliver, note, warn};
use anyhow::Result;
use serde_json::json;
use std::time::Duration;
use tare_ir::{FuncId, Module, Site};
use tare_jit::{Cause, Compilation, CompiledFunction, Form, Mode, ModuleCompiler, Tier};
use tare_passes::{Driver, MachinePass, Remark, inline_tree};
use tare_report::printable;

/// Prints and logs the diagnostics that the options ask for about one module, and warns about
/// compile commands that had no effect. `loading` is the CPU time that it took to parse and validate the file, where that is known.
pub fn report(
    args: &CompilerArgs,
    compiler: &ModuleCompiler,
    compilation: &Compilation,
    loading: Option<Duration>,
) -> Result<()> {
    args.check_inlining(compiler.driver(), false);
    let mut diagnostics = Diagnostics { loading, ..Diagnostics::new(args) };
    diagnostics.add(compiler, compilation)?;
    diagnostics.finish()
}

/// Says what was wrong with the module's debug information, if anything has read that.
pub fn warn_of_debug_info(module: &Module) {
    module.debug_info().and_then(|info| info.warning()).into_iter().for_each(warn);
}

/// Reports on several modules, which share one log.
pub struct Diagnostics<'a> {
    args: &'a CompilerArgs,
    log: String,
    loading: Option<Duration>,

    /// The warnings that applied to every module so far. Only these are shown, since a compile
    /// command may be meant for just one module.
    warnings: Option<Vec<String>>,
}

impl<'a> Diagnostics<'a> {
    pub fn new(args: &'a CompilerArgs) -> Diagnostics<'a> {
        Diagnostics { args, log: String::new(), loading: None, warnings: None }
    }

    pub fn add(&mut self, compiler: &ModuleCompiler, compilation: &Compilation) -> Result<()> {
        let driver = compiler.driver();
        print_for_people(self.args, driver, compilation);
        print_uncompiled(compiler, compilation)?;
        if self.args.time_passes {
            note(times(driver, compilation, self.loading));
        }

        for failure in &compilation.failures {
            warn(format_args!(
                "{failure}. The function went on in the code that it had; `--verify` makes this an error"
            ));
        }
        if self.args.log_compilation.is_some() {
            self.log += &log(driver.module(), compilation);
        }
        let trees = compilation.functions.iter().map(|done| inline_tree(done.remarks.decisions()));
        let new = driver.warnings(&Vec::from_iter(trees.flatten()));
        self.warnings.get_or_insert_with(|| new.clone()).retain(|warning| new.contains(warning));
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.warnings.into_iter().flatten().for_each(warn);
        self.args.log_compilation.as_deref().map_or(Ok(()), |path| deliver(Some(path), self.log))
    }
}

fn print_for_people(args: &CompilerArgs, driver: &Driver, compilation: &Compilation) {
    let module = driver.module();
    let is_left_out = |pass: &&String| driver.pipeline().leaves_out(pass);
    for pass in args.remarks.iter().filter(is_left_out) {
        warn(format_args!(
            "`{pass}` did not run: it is disabled, or does not pay on this kind of input (see --enable-pass)"
        ));
    }
    let is_optimized = |done: &CompiledFunction| done.form != Form::Baseline;
    let is_asked = args.print_inlining || args.verify || !args.remarks.is_empty();
    if is_asked
        && !compilation.functions.is_empty()
        && !compilation.functions.iter().any(is_optimized)
    {
        warn(
            "no function got hot, so no pass ran; `--tier eager` optimizes all that the program can reach",
        );
    }
    if args.print_compilation {
        note(timeline(module, compilation));
    }
    for compiled in &compilation.functions {
        let function = &module.functions[compiled.function];
        if args.print_inlining && compiled.remarks.decisions().next().is_some() {
            note(inlining_tree(module, compiled));
        }
        let wanted = |label: &str| {
            args.remarks.iter().any(|pass| {
                [label, label.split('#').next().unwrap_or(label), "all"].contains(&&**pass)
            })
        };
        for (label, remark) in compiled.remarks.made().iter().filter(|(label, _)| wanted(label)) {
            if !matches!(remark, Remark::Inline(decision) if decision.is_repeat) {
                note(printable(&describe(module, label, remark)));
            }
        }
        if driver.options().control.prints(function) {
            match &compiled.code {
                Some(code) => note(code.assembly(module)),
                None => warn(format_args!(
                    "the `print` command has no code to show for `{}`: the interpreter makes none",
                    function.name
                )),
            }
        }
    }
}

/// Prints the code that a `print` command asks for, of the functions that a run has not compiled.
fn print_uncompiled(compiler: &ModuleCompiler, compilation: &Compilation) -> Result<()> {
    let (module, config) = (compiler.driver().module(), compiler.config());
    if config.tier == Tier::Eager || config.mode != Mode::Jit || config.options.control.is_empty() {
        return Ok(());
    }
    let is_missing = |&id: &FuncId| {
        config.options.control.prints(&module.functions[id])
            && compilation.functions.binary_search_by_key(&id, |done| done.function).is_err()
    };
    for function in module.defined_functions().filter(is_missing) {
        note(
            "; The run never compiled the next function on its own. This is the code that it would get.",
        );
        compiler.compile_one(function)?.code.inspect(|code| note(code.assembly(module)));
    }
    Ok(())
}

/// The lines of `--print-compilation`. Eager compiles are listed in the module's order, and others
/// by their start time.
fn timeline(module: &Module, compilation: &Compilation) -> String {
    let used = compilation.functions.iter().map(|done| (done, ""));
    let mut all: Vec<_> = used
        .chain(compilation.unused.iter().map(|done| {
            (done, if done.cause == Cause::Hot { ", never installed" } else { ", never called" })
        }))
        .collect();
    all.sort_by_key(|(done, _)| (done.cause != Cause::Eager).then_some(done.started));
    let line = |(done, fate): (&CompiledFunction, &str)| {
        let (name, started) =
            (printable(&module.functions[done.function].name), done.started.as_secs_f64() * 1e3);
        let (CompiledFunction { nodes, code_bytes, total, .. }, cause) =
            (done, cause(module, done));
        format!(
            "{started:9.1} ms  {name}: {nodes} nodes, {code_bytes} bytes, in {total:.1?} of CPU time; {}{fate}\n",
            printable(&cause)
        )
    };
    all.into_iter().map(line).collect()
}

fn cause(module: &Module, done: &CompiledFunction) -> String {
    match done.cause {
        Cause::Called if done.form == Form::Baseline => "baseline, at its first call".into(),
        Cause::Hot if done.form == Form::Osr => "hot, to take a running call over".into(),
        Cause::Hot => "hot".into(),
        Cause::Stale => "again, as its guesses went stale".into(),
        Cause::Called => "at its first call".into(),
        Cause::Ahead(Some(caller)) => format!("ahead, for {}", module.functions[caller].name),
        Cause::Ahead(None) => "ahead, as the largest".into(),
        _ => "eager".into(),
    }
}

fn tier(done: &CompiledFunction) -> &'static str {
    match (done.form, done.cause) {
        (Form::Baseline, _) => "baseline",
        (_, Cause::Hot | Cause::Stale) => "adaptive",
        (_, Cause::Eager) => "eager",
        _ => "lazy",
    }
}

fn inlining_tree(module: &Module, compiled: &CompiledFunction) -> String {
    let mut tree = printable(&module.functions[compiled.function].name).into_owned();
    for call in inline_tree(compiled.remarks.decisions()) {
        let (place, callee) = (module.place(call.site), call.callee_name(module));
        let line = format!("@ {place}  {callee}  {}", call.summary());
        tree += &format!("\n{}{}", "  ".repeat(call.depth()), printable(&line));
    }
    tree
}

fn describe(module: &Module, label: &str, remark: &Remark) -> String {
    let (frames, text): (&[Site], _) = match remark {
        Remark::Inline(decision) => {
            let verdict = if decision.inlined { "inlined" } else { "not inlined" };
            let text = format!("{verdict} `{}`: {}", decision.callee_name(module), decision.reason);
            (std::slice::from_ref(&decision.site), text)
        }
        Remark::Note(note) => {
            (&note.frames, format!("{}{}", if note.applied { "" } else { "missed: " }, note.text))
        }
    };
    let position = frames.first().map_or(module.name.clone(), |&site| module.position(site));
    let locations = frames.iter().flat_map(|&site| module.locations(site));
    let inside: Vec<_> = locations.map(|location| location.function().to_string()).collect();
    format!("{position}: {label}: {text} (in {})", inside.join(" < "))
}

/// The table of `--time-passes`. Its times are summed over all functions, and so over all threads.
fn times(driver: &Driver, compilation: &Compilation, loading: Option<Duration>) -> String {
    let sum = |time: &dyn Fn(&CompiledFunction) -> Duration| {
        compilation.functions.iter().map(time).sum::<Duration>()
    };
    let steps = driver
        .pipeline()
        .steps()
        .iter()
        .map(|step| (step.label(), sum(&|done| done.passes.step(step.label()))));
    let baseline =
        sum(&|done| if done.form == Form::Baseline { done.total } else { Duration::ZERO });
    let mut rows = Vec::from_iter(loading.map(|time| ("validate", time)));
    rows.extend((!baseline.is_zero()).then_some(("baseline", baseline)));
    rows.extend([
        ("frontend", sum(&|done| done.frontend)),
        ("prepare", sum(&|done| done.passes.preparing())),
    ]);
    rows.extend(steps);
    rows.push(("lower", sum(&|done| done.lower)));
    let machine = MachinePass::ALL.map(|pass| {
        let own = |done: &CompiledFunction| {
            done.machine.iter().filter(|it| it.pass == pass).map(|it| it.time).sum()
        };
        (pass.name(), sum(&own))
    });
    let back_ends = machine.into_iter().chain([("cranelift", sum(&|done| done.cranelift))]);
    rows.extend(back_ends.filter(|(_, time)| !time.is_zero()));
    let total = sum(&|done| done.total) + loading.unwrap_or_default();
    rows.extend([
        ("other", total.saturating_sub(rows.iter().map(|&(_, time)| time).sum())),
        ("total", total),
    ]);
    let row = |(name, time): (&str, Duration)| {
        format!(
            "{name:18}{:12.3} ms{:7.1}%\n",
            time.as_secs_f64() * 1e3,
            100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)))
        )
    };
    let count = compilation.functions.chunk_by(|a, b| a.function == b.function).count();
    let (elapsed, unused) =
        (compilation.elapsed, compilation.unused.iter().map(|done| done.total).sum());
    let unused = match unused {
        Duration::ZERO => String::new(),
        time => {
            format!("Spare threads spent another {time:.1?} on code that was never installed.\n")
        }
    };

    rows.into_iter().map(row).collect::<String>()
        + &format!(
            "These are CPU times, summed over threads.\n{unused}\
             {count} functions in {elapsed:.1?} on the wall clock"
        )
}

fn log(module: &Module, compilation: &Compilation) -> String {
    let (name, mut events) = (|function| module.functions[function].name.as_str(), Vec::new());
    for compiled in &compilation.functions {
        events.extend(inline_tree(compiled.remarks.decisions()).iter().map(|decision| {
            json!({
                "event": "inline", "root": name(decision.root), "caller": name(decision.site.function()),
                "callee": decision.callee_name(module), "inlined": decision.inlined, "reason": decision.reason.to_string(),
                "site": module.describe(decision.site), "depth": decision.depth(),
            })
        }));
        events.push(json!({
            "event": "compile", "function": name(compiled.function), 
            "tier": tier(compiled), "cause": cause(module, compiled),
            "started_ns": compiled.started.as_nanos() as u64,
            "nodes": compiled.nodes, "code_bytes": compiled.code_bytes, "ns": compiled.total.as_nanos() as u64,
        }));
    }
    events.iter().map(|event| format!("{event}\n")).collect()
}
