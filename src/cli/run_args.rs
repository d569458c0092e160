//! The options of every command that executes.

use super::compiler_args::{CompilerArgs, one_of, set};
use super::input::Input;
use super::output::{exit_timed_out, warn};
use crate::Registry;
use anyhow::Result;
use clap::builder::{OsStringValueParser, TypedValueParser};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;
use tare_jit::{Config, Mode, Tier, TierUp};
use tare_runtime::RunConfig;
use tare_runtime::sys::Timeout;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Run options")]
pub struct RunArgs {
    /// Call this function with ARGS, and print its results
    #[arg(long, value_name = "NAME")]
    pub invoke: Option<String>,
    /// Let WebAssembly reach a folder, under the same name or as GUEST; `.` is also `/`
    #[arg(long, value_name = "HOST[::GUEST]")]
    pub dir: Vec<OsString>,
    /// Set an environment variable; a bare name passes on its value
    #[arg(long, value_name = "K=V")]
    pub env: Vec<OsString>,
    /// Load a module first, for imports from NAME
    #[arg(long, value_name = "NAME=FILE", value_parser = OsStringValueParser::new().try_map(parse_preload))]
    pub preload: Vec<(String, PathBuf)>,
    /// What an imported function that nothing provides does: refuse the module, or trap if called
    /// [default: error]
    #[arg(long, value_name = "ACTION", value_parser = one_of(&[("error", false), ("trap", true)]))]
    pub unknown_imports: Option<bool>,
    /// Look for extern "C" functions in this library too, and for the imports of WebAssembly that
    /// nothing else provides. That leaves the sandbox
    #[arg(long, value_name = "LIBRARY")]
    pub link: Vec<OsString>,
    /// Machine code, or the reference interpreter [default: jit]
    #[arg(long, value_parser = one_of(&[("jit", Mode::Jit), ("interp", Mode::Interp)]))]
    pub engine: Option<Mode>,
    /// When to compile: all before starting; each function at its first call; or baseline code
    /// first and optimized code once hot [default: adaptive for all but small WebAssembly, else
    /// lazy; eager in `bench calls` and in commands that test the compiler]
    #[arg(long, value_parser = one_of(&[("eager", Tier::Eager), ("lazy", Tier::Lazy), ("adaptive", Tier::Adaptive)]))]
    pub tier: Option<Tier>,
    /// Use the adaptive tier, and optimize a function once it has run N steps for each of its
    /// nodes [default: 32000]
    #[arg(long, value_name = "N")]
    pub compile_threshold: Option<u32>,
    /// Let a spare thread start on a function at the threshold divided by N [default: 32]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    pub head_start: Option<u32>,
    /// Who compiles during the run: spare threads; or the program's own, after a number of steps that
    /// repeats [default: repeatable for counts, --run, `bench run` and `payoff`, else background]
    #[arg(long, value_name = "HOW", value_parser = one_of(&[("background", TierUp::Background), ("repeatable", TierUp::Repeatable)]))]
    pub tier_up: Option<TierUp>,
    /// The most that live objects may take, as in 64M or 2G [default: 2G, or what `ulimit` leaves
    /// room for]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub max_heap: Option<usize>,
    /// The size of the program's stack, from 1M up [default: 17M]
    #[arg(long, value_name = "SIZE", value_parser = parse_stack_size)]
    pub max_stack: Option<usize>,
    /// Collect garbage at every allocation
    #[arg(long)]
    pub gc_stress: bool,
    /// Stop the program after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout)]
    pub timeout: Option<Timeout>,
    /// Name compiled code for Linux `perf`, in /tmp/perf-PID.map
    #[arg(long)]
    pub perf_map: bool,
    /// Write compiled code and its source lines for `perf annotate`, to ./jit-PID.dump
    #[arg(long)]
    pub jitdump: bool,
}

impl RunArgs {
    /// Sets the fields of `config` whose options were given, and leaves the others unchanged.
    /// `args` are the program's arguments.
    pub fn apply(&self, config: &mut Config, args: &[OsString]) -> Result<()> {
        set(&mut config.mode, self.engine);
        set(&mut config.tier, self.tier());
        set(&mut config.compile_threshold, self.compile_threshold);
        set(&mut config.head_start, self.head_start);
        set(&mut config.tier_up, self.tier_up);
        for (name, path) in &self.preload {
            config.preload.push((name.clone(), Input::read(path)?.load()?.0.module));
        }
        let run = &mut config.run;
        run.args.extend(args.iter().filter(|_| self.invoke.is_none()).cloned());
        run.wasi
            .dirs
            .extend(self.folders().into_iter().map(|(host, guest)| (host.into(), guest.into())));
        run.wasi.env.extend(self.env.iter().filter_map(|variable| {
            match split_once(variable, "=") {
                Some((key, value)) => Some((key.into(), value.into())),
                None => Some((variable.clone(), std::env::var_os(variable)?)),
            }
        }));
        run.libraries.extend(self.link.clone());
        run.max_heap = self.max_heap.or(run.max_heap);
        set(&mut run.max_stack, self.max_stack);
        run.gc_stress |= self.gc_stress;
        run.perf_map |= self.perf_map;
        run.jitdump |= self.jitdump;
        set(&mut run.trap_unknown_imports, self.unknown_imports);
        Ok(())
    }

    /// Each folder and the program's name for it.
    fn folders(&self) -> Vec<(&OsStr, &OsStr)> {
        let mut folders: Vec<_> =
            self.dir.iter().map(|dir| split_once(dir, "::").unwrap_or((dir, dir))).collect();
        // The current folder is also opened as `/`, and before `.`. Go's runtime uses only absolute
        // paths and starts in the first folder, while wasi-libc treats `/` and `.` alike.
        if let Some(here) = self.dir.iter().position(|dir| dir == "." || dir == "./")
            && folders.iter().all(|&(_, guest)| guest != "/")
        {
            folders.push(folders[here]);
            folders[here].1 = "/".as_ref();
        }
        folders
    }

    /// The time that `--timeout` allows.
    pub fn time_limit(&self) -> Option<Duration> {
        self.timeout.map(|timeout| timeout.limit)
    }

    /// The tier that is asked for, if any.
    pub fn tier(&self) -> Option<Tier> {
        self.tier.or(self.compile_threshold.map(|_| Tier::Adaptive))
    }

    /// Warns of those of these options that have no effect in `config`.
    pub fn check(&self, config: &Config) {
        let tier = format!("{:?}", config.tier).to_lowercase();
        if self.tier().is_some() && config.mode == Mode::Interp && config.tier != Tier::Eager {
            warn(format_args!("`--tier {tier}` has no effect: the interpreter is always eager"));
        }
        let asks_for_baseline = self.tier() == Some(Tier::Adaptive) || self.head_start.is_some();
        if let Some(cause) = config.target.why_no_baseline().filter(|_| asks_for_baseline) {
            warn(format_args!("{cause}, so this run is lazy; --profile-use gives it feedback"));
        }
        if self.tier_up.is_some() && self.tier == Some(Tier::Eager) && config.tier == Tier::Eager {
            warn("`--tier-up` has no effect in the eager tier");
        }
        if self.head_start.is_some() && self.tier.is_some_and(|tier| tier != Tier::Adaptive) {
            warn(format_args!("`--head-start` has no effect in the {tier} tier"));
        }
        if self.compile_threshold.is_some() && config.tier != Tier::Adaptive {
            warn(format_args!("`--compile-threshold` has no effect in the {tier} tier"));
        }
    }
}

/// The options of a command that compiles and runs.
#[derive(clap::Args, Clone)]
pub struct ConfigArgs {
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    pub compiler: CompilerArgs,
}

impl ConfigArgs {
    /// Builds the configuration that these options and the program's arguments describe, and checks
    /// it.
    pub fn config(&self, registry: &Registry, args: &[OsString]) -> Result<Config> {
        let mut config = self.compiler.config(registry)?;
        self.run.apply(&mut config, args)?;
        self.run.check(&config);
        Ok(config)
    }

    /// The files that they read.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.run.preload.iter().map(|(_, path)| path).chain(self.compiler.inputs())
    }
}

fn split_once<'a>(text: &'a OsStr, separator: &str) -> Option<(&'a OsStr, &'a OsStr)> {
    let bytes = text.as_bytes();
    let at = bytes.windows(separator.len()).position(|part| part == separator.as_bytes())?;
    Some((OsStr::from_bytes(&bytes[..at]), OsStr::from_bytes(&bytes[at + separator.len()..])))
}

fn parse_preload(text: OsString) -> Result<(String, PathBuf), &'static str> {
    let (name, path) = split_once(&text, "=").ok_or("expected NAME=FILE")?;
    Ok((name.to_str().ok_or("a module's NAME is UTF-8")?.into(), path.into()))
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    let text = text.to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|&known| known == unit.trim_end_matches("ib").trim_end_matches('b'));
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * 1024f64.powi(power as i32));
    bytes
        .filter(|bytes| (1.0..=1024f64.powi(4)).contains(bytes))
        .map(|bytes| bytes as usize)
        .ok_or("expected a size up to 1T, such as 64M")
}

fn parse_stack_size(text: &str) -> Result<usize, &'static str> {
    let size = Some(parse_size(text)?).filter(|&size| size >= RunConfig::MIN_STACK);
    size.ok_or("the stack needs at least 1M")
}

fn parse_timeout(text: &str) -> Result<Timeout, &'static str> {
    let seconds = text
        .strip_suffix('s')
        .unwrap_or(text)
        .parse()
        .ok()
        .filter(|seconds| (1e-6..1e9).contains(seconds));
    let limit = Duration::from_secs_f64(seconds.ok_or("expected a positive number of seconds")?);
    Ok(Timeout { limit, on_hang: exit_timed_out })
}
