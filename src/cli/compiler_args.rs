//! The options of every command that compiles.

use super::input::read_text;
use super::output::warn;
use crate::Registry;
use anyhow::{Result, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::path::PathBuf;
use std::sync::Arc;
use tare_jit::{Backend, BackendOpt, Config, Regalloc};
use tare_passes::{CodegenOpt, Driver, InlinePolicy, Level, OptionsError, Remarks};

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Compiler options")]
pub struct CompilerArgs {
    /// Take options from a TOML file, as `tare tune` writes one; flags win over it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// 0: only `schedule`; 1: the cheap passes; 2: all [default: 2]
    #[arg(short = 'O', long = "opt-level", value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2))]
    pub level: Option<u8>,
    /// Run these passes instead, in this order; `unroll(limit=8)` sets an option
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', action = clap::ArgAction::Set)]
    pub passes: Option<Vec<String>>,
    /// Leave a pass, or a codegen optimization, out; NAME#2 is only its second place
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub disable_pass: Vec<String>,
    /// Run a pass even on a kind of input where it does not pay
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub enable_pass: Vec<String>,
    /// Set a pass's option in all its places, or with PASS#2 in one; `tare passes` lists them
    #[arg(long, value_name = "PASS.NAME=N", value_delimiter = ',')]
    pub pass_option: Vec<String>,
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
    /// Show what a pass did and could not do; `backend` for who made the code, `all` for everything
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub remarks: Vec<String>,
    /// Write inlining decisions and compiles as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub log_compilation: Option<PathBuf>,
    /// What makes machine code [default: direct, or cranelift with one of the next two options]
    #[arg(long, value_name = "NAME", value_parser = one_of(&[("direct", Backend::Direct), ("cranelift", Backend::Cranelift)]))]
    pub backend: Option<Backend>,
    /// Cranelift's own optimizer [default: none]
    #[arg(long, value_name = "LEVEL", value_parser = one_of(&[("none", BackendOpt::None), ("speed", BackendOpt::Speed)]))]
    pub backend_opt: Option<BackendOpt>,
    /// Cranelift's register allocator [default: backtracking]
    #[arg(long, value_name = "ALGORITHM", value_parser = one_of(&[("backtracking", Regalloc::Backtracking), ("single-pass", Regalloc::SinglePass)]))]
    pub regalloc: Option<Regalloc>,
    /// Insert these probes and report nothing: to see their code or cost, or for `tare attach`
    #[arg(long, value_name = "PROBE", value_delimiter = ',', value_parser = ["executed", "lines", "calls", "objects", "branches"])]
    pub probe: Vec<String>,
    /// Optimize by a profile that `run --prof branches --prof-out FILE` wrote
    #[arg(long, value_name = "FILE")]
    pub profile_use: Option<PathBuf>,
    /// Verify the IR after every pass, and check each register allocation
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
    /// Builds the configuration that these options describe, and checks it.
    pub fn config(&self, registry: &Registry) -> Result<Config> {
        let mut config = registry.config();
        self.apply(&mut config)?;
        self.check(&config)?;
        Ok(config)
    }

    /// Sets the fields of `config` whose options were given, and leaves the others unchanged.
    pub fn apply(&self, config: &mut Config) -> Result<()> {
        // Even at its default value, an option of Cranelift's asks for Cranelift, so that `--vary` compares like with like.
        let is_tuned = self.backend_opt.is_some() || self.regalloc.is_some();
        config.backend = self.backend.or(config.backend).or(is_tuned.then_some(Backend::Cranelift));
        set(&mut config.backend_opt, self.backend_opt);
        set(&mut config.regalloc, self.regalloc);
        set(&mut config.jobs, self.jobs.map(usize::from));
        config.remarks.extend(
            self.remarks.iter().cloned().chain(self.print_inlining.then(|| "inline".into())),
        );
        config.logs |= self.log_compilation.is_some();
        config.time_passes |= self.time_passes;

        let options = &mut config.options;
        set(
            &mut options.level,
            self.level.map(|level| [Level::O0, Level::O1, Level::O2][usize::from(level)]),
        );
        set(&mut options.passes, self.passes.clone().map(Some));
        options.disabled.extend(self.disable_pass.clone());
        options.enabled.extend(self.enable_pass.clone());
        options.pass_options.extend(self.pass_option.clone());
        set(&mut options.inline, self.inline);
        let limits =
            self.inline_limit.iter().filter_map(|limit| Some(limit.split_once('=')?.0.trim()));
        options.chosen.extend(limits.chain(self.inline.map(|_| "inline")).map(String::from));
        options.verify |= self.verify;
        set(&mut options.pass_limit, self.pass_limit.map(Some));
        let has_probe = |name| self.probe.iter().any(|probe| probe == name);
        options.probes.executed |= has_probe("executed");
        options.probes.lines |= has_probe("lines");
        options.probes.calls |= has_probe("calls");
        options.probes.objects |= has_probe("objects");
        options.probes.branches |= has_probe("branches");
        if let Some(path) = &self.profile_use {
            options.profile = Some(Arc::new(super::branches::read(path)?));
        }
        self.inline_limit.iter().try_for_each(|limit| options.limits.set(limit))?;
        self.compile_command.iter().try_for_each(|command| options.control.add_command(command))?;
        for path in &self.compile_command_file {
            options
                .control
                .add_command_file(&path.display().to_string(), &read_text(path)?)
                .map_err(bad_input)?;
        }
        for path in &self.directives {
            options
                .control
                .add_directives(&path.display().to_string(), &read_text(path)?)
                .map_err(bad_input)?;
        }
        Ok(())
    }

    /// Refuses those of these options that `config` cannot follow, and warns of those that have no effect in it.
    pub fn check(&self, config: &Config) -> Result<(), OptionsError> {
        let (pipeline, mut whole) = (config.pipeline(None)?, config.clone());
        self.enable_pass.iter().try_for_each(|pass| pipeline.position(pass).map(drop))?;
        whole.options.disabled.clear();
        let whole = whole.pipeline(None)?;
        for pass in self
            .disable_pass
            .iter()
            .filter(|pass| whole.position(pass).is_err() && CodegenOpt::find(pass).is_none())
        {
            warn(format_args!("`--disable-pass {pass}` has no effect: the pipeline lacks it"));
        }
        for pass in self.remarks.iter().filter(|&pass| {
            !["all", Remarks::BACKEND].contains(&&**pass) && !pipeline.leaves_out(pass)
        }) {
            match pipeline.position(pass) {
                Err(_) if config.registry.find(pass).is_some() => {
                    warn(format_args!("`--remarks {pass}` has no effect: the pipeline lacks it"))
                }
                found => drop(found?),
            }
        }
        if let Some(cause) =
            (self.backend == Some(Backend::Direct)).then(|| config.against_direct()).flatten()
        {
            warn(format_args!("`--backend direct` has no effect: {cause}"));
        }
        let is_direct_only =
            |pass: &&String| CodegenOpt::find(pass).is_some_and(CodegenOpt::is_direct_only);
        for pass in self.disable_pass.iter().filter(is_direct_only) {
            if config.usual_backend() != Backend::Direct {
                warn(format_args!(
                    "`--disable-pass {pass}` has no effect: only the direct back end has it"
                ));
            }
        }
        for option in &self.pass_option {
            let step = option.split('.').next().unwrap_or(option);
            if pipeline.position(step).is_err() && !pipeline.leaves_out(step) {
                warn(format_args!(
                    "`--pass-option {option}` has no effect: the pipeline lacks `{step}`"
                ));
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

    /// Warns if inlining options are given, directly or by `--vary`, but the input is a dump that
    /// resumes after `inline`.
    pub fn check_inlining(&self, driver: &Driver, is_varied: bool) {
        let is_asked = is_varied || self.inline.is_some() || !self.inline_limit.is_empty();
        if is_asked && driver.is_past_inlining() {
            let name = &driver.module().name;
            warn(format_args!("inlining options have no effect: {name} resumes after `inline`"));
        }
    }

    /// The files that these options read.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.directives
            .iter()
            .chain(&self.compile_command_file)
            .chain(&self.profile_use)
            .chain(&self.config)
    }
}

/// Parses an option whose value is one of these names.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0))
        .map(|name| choices.iter().find(|choice| choice.0 == name).expect("it is listed").1)
}

/// Overwrites `field` if its option is given.
pub fn set<T>(field: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *field = value;
    }
}

/// Makes `error` count as bad input (status 1) and not as bad usage (status 2). Once the options
/// have been checked, any further error comes from a file.
pub fn bad_input(error: OptionsError) -> anyhow::Error {
    anyhow!("{error}")
}
