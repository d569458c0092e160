//! `tare run --prof`: the options, and what is kept while the program runs.

mod collect;
mod files;
mod instructions;

pub use instructions::enter_valgrind;

use super::output::{Usage, note, warn};
use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use tare_ir::{Allocator, Module, Probes};
use tare_jit::{Config, EngineError, Mode, Session};
use tare_runtime::Stop;
use tare_runtime::profile::Published;
use tare_runtime::sys::{Callgrind, Cost, Sampler, Scope, Termination};

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Profiling options")]
pub struct ProfileArgs {
    /// Report this when the program ends, however it does
    #[arg(long, value_name = "PROFILER", value_delimiter = ',')]
    prof: Vec<Kind>,
    /// Write a file instead of tables: .json, a .html page, .pb.gz for pprof, .lcov for coverage, or
    /// the stack samples as .svg or .folded
    #[arg(long, value_name = "FILE", requires = "prof")]
    prof_out: Vec<PathBuf>,
    /// The lines in each table, and the busiest objects to keep
    #[arg(long, value_name = "N|all", default_value = "20", value_parser = parse_top)]
    top: usize,
    /// Write each object's making, reads and writes as JSON Lines
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// The functions and lines that ran, and those that did not
    Executed,
    /// How often each function was entered
    Calls,
    /// Reads and writes by object, field, type and allocation site
    Objects,
    /// Where the time goes: 1,000 stack samples a second
    Stack,
    /// The instructions that ran, by function, line and kind, counted under Valgrind
    Instructions,
    /// How often each edge, call and call target was taken, for --profile-use
    Branches,
}

/// The profilers of a program that is running.
pub struct Profiling<'a> {
    args: &'a ProfileArgs,
    sampler: Option<Sampler>,
    costs: Option<std::io::Result<Vec<Cost>>>,
    _published: Option<Published>,
    /// This field is last, because dropping it can end the process.
    _termination: Termination,
}

impl ProfileArgs {
    /// Whether any profiler is asked for.
    pub fn is_given(&self) -> bool {
        !self.prof.is_empty()
    }

    /// Whether instructions are counted.
    pub fn counts(&self) -> bool {
        self.has(Kind::Instructions)
    }

    /// The files that the profilers write.
    pub fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.prof_out.iter().chain(&self.trace)
    }

    /// Adds the probes that the profilers need, and refuses what could not be reported afterwards.
    pub fn prepare(&self, config: &mut Config, module: &Module) -> Result<()> {
        let is_dump = module.functions.values().any(|function| function.resume_after.is_some());
        let probes = &mut config.options.probes;
        probes.executed |= self.has(Kind::Executed);
        probes.lines |= self.has(Kind::Executed) && module.has_user_lines() && !is_dump;
        probes.calls |= self.has(Kind::Calls);
        probes.branches |= self.has(Kind::Branches);
        probes.trace |= self.trace.is_some();
        probes.objects |= self.has(Kind::Objects) || probes.trace;
        if self.counts() && (config.mode == Mode::Interp || self.has(Kind::Stack)) {
            bail!(Usage("`--prof instructions` counts machine code, under Valgrind; drop `--engine interp` and `--prof stack`".into()));
        }
        if config.mode == Mode::Interp && self.has(Kind::Stack) {
            bail!(Usage("`--prof stack` samples machine code; drop `--engine interp`".into()));
        }
        self.prof_out.iter().try_for_each(|path| self.check_format(path, module))?;
        if probes.objects
            && !module.memories.is_empty()
            && !module.has_objects()
            && Allocator::find_all(module).is_empty()
        {
            bail!(
                "{}: the objects of WebAssembly are the blocks of its `malloc` and `free`, its `operator new` or \
                 Rust's allocator, and it defines no such functions; keep the name section, or export them",
                module.name
            );
        }
        if is_dump && *probes != Probes::default() {
            warn("this is a dump: what its passes have inlined or removed is not counted");
        }
        Ok(())
    }

    /// Starts to profile an instance that is compiled and has not started.
    pub fn start(&self, session: &Session) -> Result<Option<Profiling<'_>>> {
        let instance = session.instance();
        if self.prof.is_empty() && instance.placement().probes() == Probes::default() {
            return Ok(None);
        }
        let create = |path: &PathBuf| {
            File::create(path).with_context(|| format!("cannot write {}", path.display()))
        };
        let trace = self.trace.as_ref().map(create).transpose()?;
        instance.configure_objects(self.top, trace.map(|file| Box::new(file) as Box<dyn Write>));
        let _termination = Termination::delay(session.engine.store().interrupter().clone())
            .context("cannot watch for signals")?;
        let _published = Published::new(instance).unwrap_or_else(|error| {
            warn(format_args!("`tare attach` will not find this program: {error}"));
            None
        });
        let sampler = self.has(Kind::Stack).then(|| Sampler::new(Scope::Program));
        let mut sampler = sampler.transpose().context("cannot start the sampler")?;
        sampler.iter_mut().for_each(Sampler::resume);
        if let Some(callgrind) = Callgrind::get() {
            tare_bench::settle_heap();
            callgrind.leave_out_compiles();
            callgrind.start();
        }
        Ok(Some(Profiling { args: self, sampler, costs: None, _published, _termination }))
    }

    fn has(&self, kind: Kind) -> bool {
        self.prof.contains(&kind)
    }
}

impl Profiling<'_> {
    /// Stops counting instructions when the program has ended, so that reporting is not counted.
    pub fn stop_counting(&mut self) {
        self.costs = Callgrind::get().map(Callgrind::costs);
    }

    /// Reports the profile and returns the run's outcome. An error in reporting replaces the
    /// outcome only if the program ended normally. If a signal stopped the program, the process
    /// ends here by that signal.
    pub fn finish<T>(mut self, session: &Session, outcome: Result<T>) -> Result<T> {
        let stop = match outcome.as_ref().map_err(|error| error.downcast_ref()) {
            Err(Some(EngineError::Stopped(stop))) => Some(stop),
            _ => None,
        };
        let Err(failure) = self.report(session, stop) else { return outcome };
        match outcome.as_ref().map_err(|error| error.downcast_ref()) {
            Ok(_) | Err(Some(EngineError::Stopped(Stop::Exit(_)))) => Err(failure),
            Err(_) => {
                note(format_args!("error: {failure:#}"));
                outcome
            }
        }
    }

    fn report(&mut self, session: &Session, stop: Option<&Stop>) -> Result<()> {
        let (args, instance) = (self.args, session.instance());
        let samples = self.sampler.take().map(Sampler::finish);
        let counts = self.costs.take().transpose()?.map(|costs| session.counts(&costs));
        let mut profile = args.collect(session, samples, counts.as_ref(), stop)?;
        let branches =
            session.engine.branch_profile(session.id).filter(|_| args.has(Kind::Branches));
        profile.branches = branches.as_ref().map(serde_json::to_value).transpose()?;
        if args.prof_out.is_empty() {
            branches.iter().for_each(|branches| {
                note(super::branches::table(instance.module(), branches, args.top))
            });
            note(profile.to_table(args.top));
        } else {
            profile.warning().into_iter().for_each(warn);
        }
        args.prof_out
            .iter()
            .try_for_each(|path| args.write(path, &profile, session, counts.as_ref()))?;
        Ok(instance.flush_trace()?)
    }
}

pub fn parse_top(text: &str) -> Result<usize, &'static str> {
    let number = if text == "all" { Some(usize::MAX) } else { text.parse().ok() };
    number.filter(|&number| number > 0).ok_or("expected a positive number, or `all`")
}
