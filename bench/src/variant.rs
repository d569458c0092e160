//! One of the configurations that a benchmark compares.

use std::sync::Arc;

use tare_jit::{Config, ModuleCompiler, Precompiled, Recording};
use tare_passes::Pipeline;
use tare_report::Params;

use crate::{Error, Subject};

/// A configuration, labelled with the value of each option that is varied.
#[derive(Clone, Default)]
pub struct Variant {
    /// The varied options and their values, which become parameters of each row.
    pub params: Params,
    /// The configuration. A program's output is captured, whatever it says.
    pub config: Config,
    /// If set, `bench passes` weighs what a run compiled, instead of the whole module.
    pub recording: Option<Arc<Recording>>,
    /// Whether `bench calls` optimizes each kernel with the counts of a warm-up.
    pub is_warmed: bool,
    /// If set, instances install this code and compile nothing.
    pub(crate) precompiled: Option<Arc<Precompiled>>,
}

impl Variant {
    /// The one variant of a benchmark that varies nothing.
    pub fn new(config: Config) -> Self {
        Self { config, ..Self::default() }
    }

    pub(crate) fn compiler(&self, subject: &Subject) -> Result<ModuleCompiler, Error> {
        ModuleCompiler::nominal(&subject.configure(&self.config)?, &subject.module)
            .map_err(Error::refused)
    }

    pub(crate) fn pipeline(&self, subject: Option<&Subject>) -> Result<Pipeline, Error> {
        let pipeline = match subject {
            Some(subject) => subject.configure(&self.config)?.pipeline(Some(&subject.module)),
            None => self.config.pipeline(None),
        };
        pipeline.map_err(Error::refused)
    }

    /// Such as `inline=never`.
    pub fn label(&self) -> String {
        let pairs: Vec<_> =
            self.params.iter().map(|(key, value)| format!("{key}={value}")).collect();
        pairs.join(" ")
    }

    /// Such as `app.wasm with inline=never`.
    pub(crate) fn applied_to(&self, program: &str) -> String {
        if self.params.is_empty() {
            program.into()
        } else {
            format!("{program} with {}", self.label())
        }
    }
}
