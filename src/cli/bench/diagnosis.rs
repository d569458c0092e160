//! The unmeasured compile or run that comes before a benchmark's forks. It prints what options such as
//! `--print-inlining` ask for, warns about compile commands, and records the run of `--run`.

use anyhow::Result;
use tare_bench::{Error, RunBench, Subject, Suite, Variant};
use tare_jit::{ModuleCompiler, Recording, Tier};
use tare_report::Kind;

use super::harness_args::Job;
use crate::cli::compiler_args::{CompilerArgs, bad_input};
use crate::cli::diagnostics::Diagnostics;
use crate::cli::output::{note, warn};
use crate::cli::rehearsal::rehearse;

pub struct Diagnosis {
    args: CompilerArgs,
    subjects: Vec<Subject>,
    variants: Vec<Variant>,
    /// The program, if the benchmark runs one. Outside the eager tier, only a run tells what is compiled.
    pub program: Option<RunBench>,
    /// Whether the benchmark replays that run.
    pub records: bool,
}

impl Diagnosis {
    /// Takes the diagnostic options out of the variants that are to be measured.
    pub fn new(args: &CompilerArgs, subjects: Vec<Subject>, measured: &mut [Variant]) -> Diagnosis {
        let (args, variants) = (args.clone(), measured.to_vec());
        for Variant { config, .. } in measured {
            (config.remarks, config.logs, config.time_passes) = Default::default();
        }
        Diagnosis { args, subjects, variants, program: None, records: false }
    }

    /// The job of a benchmark that replays no run.
    pub fn job(self, kind: Kind, suite: impl FnOnce() -> Result<Suite, Error> + 'static) -> Job {
        let (suite, once) = (Box::new(|_| suite()), Box::new(|| self.run()));
        Job { suite, once, by_place: false, kind, time: None }
    }

    /// Gives each variant's recording, if they are wanted. It compiles nothing if there is nothing to print
    /// or record.
    pub fn run(self) -> Result<Vec<Recording>> {
        let (mut diagnostics, mut recordings) = (Diagnostics::new(&self.args), Vec::new());
        for (place, variant @ Variant { config, params, .. }) in self.variants.iter().enumerate() {
            let prints = self.args.print_compilation
                || config.time_passes
                || config.logs
                || !config.remarks.is_empty();
            if prints && self.variants.len() > 1 {
                note(format_args!("With {}:", variant.label()));
            }
            for subject in &self.subjects {
                let module = subject.module();
                let compiler = ModuleCompiler::nominal(&subject.configure(config)?, module)
                    .map_err(bad_input)?;
                if place == 0 {
                    let is_varied = params.keys().any(|option| option.starts_with("inline"));
                    self.args.check_inlining(compiler.driver(), is_varied);
                }
                if !prints && !self.records && config.options.control.is_empty() {
                    continue;
                }
                if let Some(program) =
                    self.program.as_ref().filter(|_| self.records || config.tier != Tier::Eager)
                {
                    let session = rehearse(program, variant)?;
                    diagnostics.add(session.compiler(), session.compilation())?;
                    if self.records && !config.preload.is_empty() {
                        warn("the compiles of the modules of --preload are left out");
                    }
                    recordings.extend(self.records.then(|| session.recording()));
                } else {
                    let functions: Vec<_> = module.defined_functions().collect();
                    diagnostics.add(&compiler, &compiler.compile_from(&functions, &|_| false)?)?;
                }
            }
        }
        diagnostics.finish().map(|()| recordings)
    }
}
