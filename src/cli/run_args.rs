//! The options of every command that executes.

use super::compiler_args::context;
use super::input::Input;
use super::output::{Usage, warn};
use crate::Registry;
use anyhow::{Result, anyhow, bail};
use clap::builder::{OsStringValueParser, TypedValueParser};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;
use tare_ir::module::Item;
use tare_ir::{FuncId, Module};
use tare_jit::{Engine, Mode, Settings, Tier};
use tare_passes::Options;
use tare_runtime::{RunConfig, Value};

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
    #[arg(long, value_name = "ACTION", default_value = "error", value_parser = ["error", "trap"])]
    pub unknown_imports: String,
    /// Look for extern "C" functions in this library too
    #[arg(long, value_name = "LIBRARY")]
    pub link: Vec<OsString>,
    /// Machine code, or the reference interpreter
    #[arg(long, default_value = "jit", value_parser = ["jit", "interp"])]
    pub engine: String,
    /// When to compile: all before starting; each function at its first call; or baseline code
    /// first and optimized code once hot [default: eager, but `run` picks the quickest that can
    /// answer what the other options ask]
    #[arg(long, value_parser = ["eager", "lazy", "adaptive"])]
    pub tier: Option<String>,
    /// Use the adaptive tier, and optimize a function once it has run N steps for each of its
    /// nodes [default: 16000]
    #[arg(long, value_name = "N")]
    pub compile_threshold: Option<u32>,
    /// The most that live objects may take, as in 64M or 2G [default: 2G, or what `ulimit` leaves
    /// room for]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub max_heap: Option<usize>,
    /// Collect garbage at every allocation
    #[arg(long)]
    pub gc_stress: bool,
    /// Stop the program after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
    /// Name compiled code for Linux `perf`, in /tmp/perf-PID.map
    #[arg(long)]
    pub perf_map: bool,
}

impl RunArgs {
    /// The surroundings of the program `name`.
    pub fn config(&self, name: &str, args: &[OsString]) -> RunConfig {
        let mut config = RunConfig::default();
        config.args = [name.into()]
            .iter()
            .chain(args.iter().filter(|_| self.invoke.is_none()))
            .cloned()
            .collect();
        for (host, guest) in self.folders() {
            config.wasi = config.wasi.dir(host.into(), guest.into());
        }
        for variable in &self.env {
            let given = split_once(variable, "=").map(|(key, value)| (key, value.into()));
            if let Some((key, value)) =
                given.or_else(|| Some((variable, std::env::var_os(variable)?)))
            {
                config.wasi = config.wasi.env(key, value);
            }
        }
        (config.libraries, config.max_heap, config.gc_stress) =
            (self.link.clone(), self.max_heap, self.gc_stress);
        config.perf_map = self.perf_map;
        config.trap_unknown_imports = self.unknown_imports == "trap";
        config
    }

    /// Each folder and the program's name for it.
    fn folders(&self) -> Vec<(&OsStr, &OsStr)> {
        let mut folders: Vec<_> =
            self.dir.iter().map(|dir| split_once(dir, "::").unwrap_or((dir, dir))).collect();
        // Go knows only absolute names, and starts in the first folder. C takes `/` to mean `.`.
        if let Some(here) = self.dir.iter().position(|dir| dir == "." || dir == "./")
            && folders.iter().all(|&(_, guest)| guest != "/")
        {
            folders.push(folders[here]);
            folders[here].1 = "/".as_ref();
        }
        folders
    }

    /// The programs that these options read.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.preload.iter().map(|(_, path)| path)
    }

    /// The tier that is asked for, if any.
    pub fn tier(&self) -> Option<Tier> {
        match self.tier.as_deref() {
            Some("eager") => Some(Tier::Eager),
            Some("lazy") => Some(Tier::Lazy),
            Some(_) => Some(Tier::Adaptive),
            None => self.compile_threshold.map(|_| Tier::Adaptive),
        }
    }

    /// The compiler's settings, with the engine chosen.
    pub fn settings(&self, mut settings: Settings) -> Settings {
        settings.mode = if self.engine == "interp" { Mode::Interp } else { Mode::Jit };
        settings.tier = self.tier().unwrap_or_default();
        settings.compile_threshold = self.compile_threshold.unwrap_or(settings.compile_threshold);
        let tier = self.tier.as_deref().unwrap_or("adaptive");
        if self.engine == "interp" && settings.tier != Tier::Eager {
            warn(format_args!("`--tier {tier}` has no effect: the interpreter is always eager"));
        }
        if self.compile_threshold.is_some() && settings.tier != Tier::Adaptive {
            warn(format_args!("`--compile-threshold` has no effect in the {tier} tier"));
        }
        settings
    }

    /// Loads and starts the modules that the program imports from.
    pub fn preload(
        &self,
        engine: &mut Engine,
        registry: &Registry,
        options: &Options,
    ) -> Result<()> {
        // Only the program's own module is profiled.
        let mut options = options.clone();
        (options.probes, options.profile) = Default::default();
        for (name, path) in &self.preload {
            let id = engine.load(context(Input::read(path)?.load()?, registry, &options)?)?;
            engine.start_up(id, None)?;
            engine.register(name, id);
        }
        Ok(())
    }

    /// The function to call and its arguments; none for a module that is all start function.
    pub fn entry(
        &self,
        module: &Module,
        args: &[OsString],
    ) -> Result<Option<(FuncId, Vec<Value>)>> {
        let choices = || {
            let exports = module
                .exports
                .iter()
                .filter(|(_, item)| matches!(item, Item::Function(_)))
                .map(|(name, _)| &**name);
            let names: Vec<_> = exports
                .chain(module.defined_functions().map(|id| &*module.functions[id].name))
                .collect();
            let distinct =
                names.iter().enumerate().filter(|&(index, name)| !names[..index].contains(name));
            let shown: Vec<_> = distinct.map(|(_, name)| *name).take(9).collect();
            if shown.len() == 9 { shown[..8].join(", ") + ", ..." } else { shown.join(", ") }
        };
        let Some(name) = &self.invoke else {
            // Beside a start function, a mere name is no entry: it is that function, or called by it.
            let names = ["_start", "main"].into_iter();
            let names =
                names.filter(|name| module.start.is_none() || module.export(name).is_some());
            let mut mains = names.filter_map(|name| module.find_function(name));
            return match mains.find(|&main| module.signature(main).params().is_empty()) {
                None if module.start.is_none() => {
                    if let Some(name) =
                        ["_start", "main"].iter().find(|name| module.find_function(name).is_some())
                    {
                        bail!(
                            "{}: `{name}` takes parameters; run it with `--invoke {name}` and its arguments",
                            module.name
                        );
                    }
                    bail!(
                        "{}: there is no `_start` or `main` to run; name a function with --invoke. It has: {}",
                        module.name,
                        choices()
                    )
                }
                main => Ok(main.map(|main| (main, Vec::new()))),
            };
        };
        let function = module.find_function(name).ok_or_else(|| {
            anyhow!("{}: no function is named `{name}`. It has: {}", module.name, choices())
        })?;
        let signature = module.signature(function);
        if args.len() != signature.params().len() {
            bail!(Usage(format!(
                "`{name}{signature}` takes {} argument{}, not {}",
                signature.params().len(),
                if signature.params().len() == 1 { "" } else { "s" },
                args.len()
            )));
        }
        if module.start == Some(function) && module.export(name).is_none() {
            return Ok(None);
        }
        let parse = |(arg, &ty): (&OsString, _)| {
            let refusal = || {
                let article = if format!("{ty}").starts_with(['i', 'f', 'e']) { "an" } else { "a" };
                Usage(format!(
                    "`{}` is not {article} {ty}, which `{name}{signature}` takes there",
                    arg.display()
                ))
            };
            arg.to_str().and_then(|text| Value::parse(ty, text)).ok_or_else(refusal)
        };
        Ok(Some((
            function,
            args.iter().zip(signature.params()).map(parse).collect::<Result<_, _>>()?,
        )))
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

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .strip_suffix('s')
        .unwrap_or(text)
        .parse()
        .ok()
        .filter(|seconds| (1e-6..1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}
