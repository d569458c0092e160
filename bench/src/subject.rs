//! What a benchmark is about: the programs, and the ways to compile them.

use std::io::Read;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tare_ir::{Module, Probes};
use tare_jit::Settings;
use tare_passes::{Context, Options, Pipeline, Registry};
use tare_report::Params;
use tare_runtime::RunConfig;

use crate::{Error, Fixture, Suite};

/// A program that has been loaded, with the bytes that it came from.
#[derive(Clone)]
pub struct Source {
    pub(crate) bytes: Rc<[u8]>,
    pub(crate) module: Arc<Module>,
}

impl Source {
    /// Loads a program in any input language.
    pub fn load(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let module = tare_front::load_on_this_thread(name, bytes).map_err(Error::program)?;
        Ok(Self { bytes: bytes.into(), module: Arc::new(module) })
    }

    /// One of the samples that come with tare.
    pub fn sample(sample: &tare_corpus::Sample) -> Result<Self, Error> {
        Self::load(sample.file_name(), sample.source().as_bytes())
    }

    /// Its module.
    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// Without its folder, so that results from two checkouts can be compared.
    pub(crate) fn short_name(&self) -> &str {
        self.module.name.rsplit('/').next().unwrap_or_default()
    }
}

/// One way to compile: one value of each option that a benchmark varies.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Variant {
    /// The varied options and their values, which become parameters of each row.
    pub params: Params,
    /// The passes to choose from.
    pub registry: Registry,
    /// The options of the passes.
    pub options: Options,
    /// Those of the back end and the engine.
    pub settings: Settings,
    /// The surroundings of a program that runs. Its output is always captured.
    pub config: RunConfig,
}

impl Variant {
    pub(crate) fn context(&self, module: &Arc<Module>) -> Result<Arc<Context>, Error> {
        let context = Context::new(module.clone(), &self.registry, &self.options);
        context.map(Arc::new).map_err(Error::refused)
    }

    /// The pipeline, before any step is left out for the kind of input.
    pub(crate) fn pipeline(&self) -> Result<Pipeline, Error> {
        Pipeline::new(&self.registry, &self.options, None).map_err(Error::refused)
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

    fn describe_options(&self) -> Value {
        let Self { options, settings, config, .. } = self;
        let (control, limits) = (&options.control, options.limits.describe().into_iter());
        let Probes { executed, calls, objects, trace, branches, .. } = options.probes;
        let probes = json!({
            "executed": executed, "calls": calls, "objects": objects, "trace": trace, "branches": branches,
        });
        json!({
            "level": format!("{:?}", options.level),
            "inline": options.inline.name(),
            "inline_limits": Map::from_iter(limits.map(|(name, value, _)| (name.into(), value.into()))),
            "control": (!control.is_empty()).then(|| sha256([format!("{control:?}").as_bytes()])),
            "verify": options.verify,
            "probes": (options.probes != Default::default()).then_some(probes),
            "profile": options.profile.as_ref().map(|profile| sha256([json!(**profile).to_string().as_bytes()])),
            "backend_opt": format!("{:?}", settings.backend_opt).to_lowercase(),
            "engine": format!("{:?}", settings.mode).to_lowercase(),
            "jobs": settings.jobs,
            "pass_limit": options.pass_limit,
            "gc_stress": config.gc_stress,
        })
    }
}

impl Suite {
    pub(crate) fn set(&mut self, setting: &str, value: Value) {
        self.outline.settings.insert(setting.into(), value);
    }

    pub(crate) fn note_input(&mut self, name: &str, sources: &[Source]) {
        let inputs = self.outline.settings.entry("inputs").or_insert_with(|| json!({}));
        inputs[name] = sha256(sources.iter().map(|source| &*source.bytes)).into();
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if !self.outline.warnings.contains(&warning) {
            self.outline.warnings.push(warning);
        }
    }

    /// An input that a command may write anew is known by that command alone.
    pub(crate) fn note_fixture(&mut self, fixture: &Fixture) -> Result<(), Error> {
        if let Some(line) = &fixture.prepare {
            self.set("prepare", line.to_string_lossy().into());
        } else if let Some(path) = &fixture.stdin {
            let mut bytes = vec![];
            fixture
                .set_up()?
                .file()
                .read_to_end(&mut bytes)
                .map_err(|error| Error::file(path, error))?;
            self.set("stdin", sha256([&bytes[..]]).into());
        }
        Ok(())
    }

    /// Records the pipeline and the options: for each variant by its label, if any was varied.
    pub(crate) fn note_variants(&mut self, variants: &[Variant]) -> Result<(), Error> {
        let (mut pipelines, mut options) = (Map::new(), Map::new());
        for variant in variants {
            pipelines.insert(variant.label(), variant.pipeline()?.to_string().into());
            options.insert(variant.label(), variant.describe_options());
        }
        if variants.is_empty() || pipelines.len() < variants.len() {
            return Err(Error::refused("a benchmark needs variants, each with its own parameters"));
        }
        for (setting, mut values) in [("pipeline", pipelines), ("options", options)] {
            self.set(setting, values.remove("").unwrap_or(Value::Object(values)));
        }
        Ok(())
    }
}

fn sha256<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}
