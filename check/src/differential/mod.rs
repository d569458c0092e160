//! Differential runs: a generated input must behave the same however it is compiled.
//!
//! The reference is the interpreter on unoptimized graphs. Against it run the interpreter after
//! each pass of a random pipeline, and then the JIT after all of them.

mod behaviour;
mod draw;
mod profile;
mod remarks;
mod stages;

pub use behaviour::{Behaviour, Call, Coverage, Plan, plan};

use crate::generate;
use std::sync::Arc;
use std::time::Duration;

use tare_jit::{Config, Engine};
use tare_passes::{Registry, Remarks};
use tare_runtime::sys::Timeout;

/// Stops a run that a miscompile has made endless. Generated inputs run for about a millisecond.
const TIMEOUT: Timeout = Timeout { limit: Duration::from_secs(5), on_hang: drop };

/// The language of a generated input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// WebAssembly, from wasm-smith.
    Wasm,
    /// WebAssembly with classes and exceptions.
    Managed,
    /// WebAssembly with crowded calls of every kind.
    Calls,
    /// `.tare`.
    Tare,
}

/// An input and a way to compile it, both drawn from one seed.
pub struct Case {
    /// A name for the input's file.
    pub file_name: String,
    /// The input.
    pub bytes: Vec<u8>,
    /// How it is compiled.
    pub config: Config,
    /// The pass whose remarks are kept.
    watched: Option<String>,
}

/// A case on which the runs did not differ.
#[derive(Debug)]
pub enum Agreement {
    /// All did this.
    Same(Behaviour),
    /// One ran out of stack or heap, which compiling in another way may change.
    Inconclusive,
}

/// Where a run first departed from the reference, and how.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{stage}: {detail}")]
pub struct Difference {
    stage: String,
    detail: String,
}

impl Case {
    /// The case of this seed, with a pipeline of the passes in `registry`.
    pub fn new(language: Language, seed: u64, registry: &Registry) -> Case {
        let (file_name, bytes) = match language {
            Language::Wasm => (format!("seed-{seed}.wasm"), generate::wasm(seed)),
            Language::Managed => (format!("seed-{seed}.wat"), generate::managed(seed).into()),
            Language::Calls => (format!("seed-{seed}.wat"), generate::calls(seed).into()),
            Language::Tare => (format!("seed-{seed}.tare"), generate::program(seed).into()),
        };
        let (mut config, load) = (draw::config(seed, registry), || {
            tare_front::load_on_this_thread(&file_name, &bytes).ok().map(|loaded| loaded.module)
        });
        config.options.profile = profile::draw(seed, load).map(Arc::new);
        Case { file_name, bytes, config, watched: None }
    }

    /// The same, with this pass in its pipeline, and its remarks kept.
    #[must_use]
    pub fn with_pass(mut self, seed: u64, pass: &str) -> Case {
        draw::include(&mut self.config, seed, pass);
        Case { watched: Some(pass.into()), ..self }
    }

    /// The options with which the command line compiles it in the same way, but for its profile.
    pub fn options(&self) -> Vec<String> {
        draw::spell(&self.config)
    }

    /// Makes all the runs, and compares them.
    pub fn check(&self) -> Result<Agreement, Difference> {
        let at = |stage: &str, detail: String| Difference { stage: stage.into(), detail };
        let module = tare_front::load_on_this_thread(&self.file_name, &self.bytes);
        let module = module.map_err(|error| at("loading", error.to_string()))?.module;
        let run = |stage: &str, config: &Config| {
            let mut _watchdog = None;
            let watch = |engine: &mut Engine| {
                _watchdog =
                    Some(TIMEOUT.start(engine.store().interrupter()).expect("a thread starts"));
            };
            Behaviour::of_calls(&module, config, plan(&module), watch)
                .map_err(|error| at(stage, error))
        };
        let mut reference = crate::reference::interpreter();
        reference.options.verify = true;
        reference.run.max_heap = self.config.run.max_heap;
        let mut expected = match run("unoptimized", &reference) {
            Err(error) if error.detail.contains("cannot make its constants") => {
                return Ok(Agreement::Inconclusive);
            }
            other => other?,
        };

        let mut remarks = Remarks::of(self.watched.as_slice());
        let stages = stages::after_each_pass(&module, &self.config, &mut remarks)
            .map_err(|error| at("optimizing", error))?;
        expected.remarks =
            remarks.made().iter().map(|(_, remark)| remarks::kind(remark, &module)).collect();
        expected.changed_by = stages.iter().map(|(step, _)| step.pass().name()).collect();
        let stages = stages
            .into_iter()
            .map(|(step, config)| (format!("interpreted after `{}`", step.label()), config));
        for (stage, config) in stages.chain([("on the JIT".into(), self.config.clone())]) {
            let found = run(&stage, &config)?;
            if expected.is_exhausted() || found.is_exhausted() {
                return Ok(Agreement::Inconclusive);
            }
            if let Some(detail) = found.departure_from(&expected) {
                return Err(at(&stage, detail));
            }
            expected.coverage.has_collected = found.coverage.has_collected;
        }
        Ok(Agreement::Same(expected))
    }
}
