//! The options of every command that compiles.

use super::input::read_text;
use super::output::warn;
use crate::Registry;
use anyhow::{Result, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::path::PathBuf;
use std::sync::Arc;
use tare_ir::Module;
use tare_jit::{BackendOpt, Settings};
use tare_passes::InlinePolicy;
use tare_passes::{Context, Level, Options, OptionsError, Pipeline};

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Compiler options")]
pub struct CompilerArgs {
    /// 0: only `schedule`; 1: the cheap passes; 2: all
    #[arg(short = 'O', long = "opt-level", value_name = "LEVEL", default_value = "2", value_parser = clap::value_parser!(u8).range(0..=2))]
    pub level: u8,
    /// Run these passes instead, in this order
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', action = clap::ArgAction::Set)]
    pub passes: Option<Vec<String>>,
    /// Leave a pass out; NAME#2 is only its second place
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub disable_pass: Vec<String>,
    /// Run a pass even on a kind of input where it does not pay
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub enable_pass: Vec<String>,
    /// Which calls to inline [default: heuristic]
    #[arg(long, value_name = "POLICY", ignore_case = true,
          value_parser = PossibleValuesParser::new(InlinePolicy::ALL.map(InlinePolicy::name)).try_map(|name| name.parse::<InlinePolicy>()))]
    pub inline: Option<InlinePolicy>,
    /// Set one of the inliner's limits; `tare passes` lists them
    #[arg(long, value_name = "NAME=N", value_delimiter = ',')]
    pub inline_limit: Vec<String>,
    /// inline, dontinline, exclude, compileonly or print, for the functions that match; `*` is a wildcard
    #[arg(long, value_name = "COMMAND,PATTERN")]
    pub compile_command: Vec<String>,
    /// A file of compile commands, one to a line
    #[arg(long, value_name = "FILE")]
    pub compile_command_file: Vec<PathBuf>,
    /// A JSON5 list of {match, inline, exclude, disable_pass}
    #[arg(long, value_name = "FILE")]
    pub directives: Vec<PathBuf>,
    /// Show each call's inlining decision and its reason
    #[arg(long)]
    pub print_inlining: bool,
    /// Show each function that is compiled
    #[arg(long)]
    pub print_compilation: bool,
    /// Show the time of each pass and of the rest of the compile
    #[arg(long)]
    pub time_passes: bool,
    /// Show what a pass did and could not do; `all` for every pass
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub remarks: Vec<String>,
    /// Write inlining decisions and compiles as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub log_compilation: Option<PathBuf>,
    /// Cranelift's own optimizer
    #[arg(long, value_name = "LEVEL", default_value = "speed", value_parser = ["none", "speed"])]
    pub backend_opt: String,
    /// Insert these probes and report nothing: to see their code or cost, or for `tare attach`
    #[arg(long, value_name = "PROBE", value_delimiter = ',', value_parser = ["executed", "calls", "objects", "branches"])]
    pub probe: Vec<String>,
    /// Optimize by a profile that `run --prof branches --prof-out FILE` wrote
    #[arg(long, value_name = "FILE")]
    pub profile_use: Option<PathBuf>,
    /// Verify each graph after every pass, and Cranelift's IR
    #[arg(long)]
    pub verify: bool,
    /// The threads that compile [default: one for each processor]
    #[arg(long, short = 'j', value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Run only the first N pass applications, as `tare bisect` counts them
    #[arg(long, value_name = "N")]
    pub pass_limit: Option<usize>,
}

impl CompilerArgs {
    /// The options for the passes, checked against the registry. It warns of those that can have no effect.
    pub fn options(&self, registry: &Registry) -> Result<Options> {
        let mut options = Options::default();
        options.level = [Level::O0, Level::O1, Level::O2][usize::from(self.level)];
        options.passes.clone_from(&self.passes);
        options.disabled.clone_from(&self.disable_pass);
        options.enabled.clone_from(&self.enable_pass);
        options.inline = self.inline.unwrap_or_default();
        (options.verify, options.pass_limit) = (self.verify, self.pass_limit);
        [
            options.probes.executed,
            options.probes.calls,
            options.probes.objects,
            options.probes.branches,
        ] = ["executed", "calls", "objects", "branches"]
            .map(|name| self.probe.iter().any(|probe| probe == name));
        options.profile =
            self.profile_use.as_deref().map(super::branches::read).transpose()?.map(Arc::new);
        self.inline_limit.iter().try_for_each(|limit| options.limits.set(limit))?;
        self.compile_command.iter().try_for_each(|command| options.control.add_command(command))?;
        // A bad file is bad input, not bad usage.
        for path in &self.compile_command_file {
            options
                .control
                .add_command_file(&path.display().to_string(), &read_text(path)?)
                .map_err(|error| anyhow!("{error}"))?;
        }
        for path in &self.directives {
            options
                .control
                .add_directives(&path.display().to_string(), &read_text(path)?)
                .map_err(|error| anyhow!("{error}"))?;
        }
        self.check(registry, &Pipeline::new(&registry.passes, &options, None)?)?;
        let mut whole = options.clone();
        whole.disabled.clear();
        let whole = Pipeline::new(&registry.passes, &whole, None)?;
        for pass in self.disable_pass.iter().filter(|pass| whole.position(pass).is_err()) {
            warn(format_args!("`--disable-pass {pass}` has no effect: the pipeline lacks it"));
        }
        Ok(options)
    }

    fn check(&self, registry: &Registry, pipeline: &Pipeline) -> Result<(), OptionsError> {
        self.enable_pass.iter().try_for_each(|pass| pipeline.position(pass).map(drop))?;
        for pass in self.remarks.iter().filter(|&pass| pass != "all" && !pipeline.leaves_out(pass))
        {
            match pipeline.position(pass) {
                Err(_) if registry.passes.find(pass).is_some() => {
                    warn(format_args!("`--remarks {pass}` has no effect: the pipeline lacks it"))
                }
                found => drop(found?),
            }
        }
        let policy = self.inline.map(|policy| format!("--inline {}", policy.name()));
        let limits = self.inline_limit.iter().map(|limit| format!("--inline-limit {limit}"));
        for option in policy
            .into_iter()
            .chain(limits)
            .chain(self.print_inlining.then(|| "--print-inlining".into()))
        {
            if pipeline.position("inline").is_err() {
                warn(format_args!("`{option}` has no effect: the pipeline has no inliner"));
            }
        }
        Ok(())
    }

    /// Warns if the inliner is told what to do, here or by `--vary`, and the input is past it.
    pub fn check_inlining(&self, context: &Context, is_varied: bool) {
        let is_asked = is_varied || self.inline.is_some() || !self.inline_limit.is_empty();
        if is_asked && context.is_past_inlining() {
            let name = &context.module().name;
            warn(format_args!("inlining options have no effect: {name} resumes after `inline`"));
        }
    }

    /// The files that these options read.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.directives.iter().chain(&self.compile_command_file).chain(&self.profile_use)
    }

    /// Whether some option asks about every function, not only about those that run.
    pub fn is_about_whole_program(&self) -> bool {
        let lists = [
            self.remarks.len(),
            self.compile_command.len(),
            self.compile_command_file.len(),
            self.directives.len(),
        ];
        self.verify || self.time_passes || self.print_inlining || lists != [0; 4]
    }

    /// Whether some option changes the optimizer or asks about it, so that all code should go through it.
    pub fn is_about_optimizer(&self) -> bool {
        let lists = [&self.disable_pass, &self.enable_pass, &self.inline_limit, &self.probe];
        let is_default = self.level == 2
            && self.backend_opt == "speed"
            && self.inline.is_none()
            && self.passes.is_none()
            && self.pass_limit.is_none();
        !is_default || lists.iter().any(|list| !list.is_empty()) || self.log_compilation.is_some()
    }

    /// The settings for the engine and the back end.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.backend_opt =
            if self.backend_opt == "none" { BackendOpt::None } else { BackendOpt::Speed };
        (settings.jobs, settings.time_passes) =
            (self.jobs.map_or(0, usize::from), self.time_passes);
        settings.remarks.clone_from(&self.remarks);
        settings.remarks.extend(
            (self.print_inlining || self.log_compilation.is_some()).then(|| "inline".into()),
        );
        settings
    }
}

/// The context for compiling `module` with `options`.
pub fn context(
    module: Arc<Module>,
    registry: &Registry,
    options: &Options,
) -> Result<Arc<Context>> {
    // The options were checked, so what fails now is the input: a profile that does not fit it.
    Ok(Arc::new(
        Context::new(module, &registry.passes, options).map_err(|error| anyhow!("{error}"))?,
    ))
}
