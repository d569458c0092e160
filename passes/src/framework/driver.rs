//! The pass manager. It builds a function's graph and runs the pipeline's steps on it.
//!
//! The driver decides which steps apply to a function, gives each pass its [`Context`], calls an
//! [`Observer`] around each step, and turns a panic or an invalid graph into an error that names the
//! pass.

use super::callees::Prepared;
use crate::analysis::memo::Memo;
use crate::analysis::producer::has_inlined;
use crate::instrument::branches::{Feedback, FunctionProfile, Names};
use crate::{CodegenOpt, CodegenOpts, Context, Instrumentation, Observer, Options, OptionsError};
use crate::{Pipeline, Registry, Remarks, Settings};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};
use tare_ir::module::LoopId;
use tare_ir::{EntityRef, FuncId, Graph, Module};

/// Runs one pipeline on the functions of one module. Clones share their caches.
#[derive(Clone)]
pub struct Driver {
    pub(super) shared: Arc<Shared>,
    pub(super) feedback: Option<Arc<Feedback>>,
    pub(super) prepared: Arc<Memo<Option<Arc<Prepared>>>>,
    /// Whether to optimize even the functions that the profile never ran.
    pub optimizes_cold: bool,
}

/// The state that does not depend on feedback.
pub(super) struct Shared {
    module: Arc<Module>,
    options: Options,
    pipeline: Pipeline,
    instrumentation: Instrumentation,
    names: OnceLock<Names>,
    pub already_inlined: Option<u32>,
    /// The callees that the adaptive tier has prepared, each with the hash of its feedback at the time.
    pub recent: Mutex<FxHashMap<FuncId, (u64, Arc<Prepared>)>>,
    /// The callees that have been prepared since [`Driver::take_newly_prepared`].
    pub newly_prepared: Mutex<Vec<FuncId>>,
}

/// A pass that panicked or broke the graph.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{culprit} {problem}, in function `{}`", function.escape_debug())]
pub struct PassError {
    culprit: String,
    function: String,
    problem: String,
}

impl Driver {
    /// Fails if the options name a pass that the registry lacks, or hold another program's profile.
    pub fn new(
        module: Arc<Module>,
        registry: &Registry,
        options: &Options,
    ) -> Result<Driver, OptionsError> {
        let shared = Shared {
            pipeline: Pipeline::new(registry, options, Some(&module))?,
            instrumentation: Instrumentation::new(&module, options.probes)?,
            already_inlined: has_inlined(&module, options.limits.inlined),
            options: options.clone(),
            names: OnceLock::new(),
            recent: Mutex::default(),
            newly_prepared: Mutex::default(),

            module,
        };
        let feedback = |profile| Feedback::new(&shared.module, profile).map(Arc::new);
        Ok(Driver {
            feedback: options.profile.as_ref().map(feedback).transpose()?,
            prepared: Arc::new(Memo::new(shared.module.functions.len())),
            shared: Arc::new(shared),
            optimizes_cold: false,
        })
    }

    /// A driver for one compile of the adaptive tier. It asks `counts` at most once about each
    /// function. With `reports_misses`, the compiled code reports the calls that the counts did not predict.
    pub fn with_live_feedback(
        &self,
        counts: impl Fn(FuncId) -> Option<FunctionProfile> + Send + Sync + 'static,
        reports_misses: bool,
    ) -> Driver {
        let feedback = Feedback::live(self.module(), Box::new(counts), reports_misses);
        Driver {
            feedback: Some(Arc::new(feedback)),
            prepared: Arc::new(Memo::new(self.module().functions.len())),
            ..self.clone()
        }
    }

    /// The module that is compiled.
    #[inline]
    pub fn module(&self) -> &Arc<Module> {
        &self.shared.module
    }

    /// The options that it is compiled with.
    #[inline]
    pub fn options(&self) -> &Options {
        &self.shared.options
    }

    /// The steps that the options select for this module.
    pub fn pipeline(&self) -> &Pipeline {
        &self.shared.pipeline
    }

    /// The probes that the options ask for.
    pub fn instrumentation(&self) -> &Instrumentation {
        &self.shared.instrumentation
    }

    pub(super) fn names(&self) -> &Names {
        self.shared.names.get_or_init(|| Names::new(self.module()))
    }

    /// Builds the graph of a defined function as the first step receives it, with probes and with a
    /// profile's edge weights.
    pub fn build(&self, function: FuncId) -> Graph {
        let mut graph = self.module().build(function);
        // A dump's edges already have their weights, and are no longer the edges that were counted.
        if self.module().functions[function].resume_after.is_none() {
            self.feedback.iter().for_each(|feedback| feedback.weigh_edges(&mut graph));
        }
        self.instrumentation().insert(&mut graph);
        graph
    }

    /// Builds the graph for [on-stack replacement](Module::build_osr) at a loop.
    pub fn build_osr(&self, function: FuncId, at: LoopId, unseen: &[LoopId]) -> Graph {
        let mut graph = crate::instrument::osr::build(self.module(), function, at, unseen);
        self.feedback.iter().for_each(|feedback| feedback.weigh_edges(&mut graph));
        self.instrumentation().insert_at_loop(&mut graph);
        graph
    }

    /// Runs the steps with these indices, except those that [do not apply](Driver::runs) to the function.
    pub fn run_steps(
        &self,
        graph: &mut Graph,
        steps: Range<usize>,
        remarks: &mut Remarks,
        observer: &mut dyn Observer,
    ) -> Result<(), PassError> {
        if steps.start == 0 {
            self.verify_built(graph)?;
        }
        let function = graph.function();
        self.run_each(steps.filter(|&step| self.runs(step, function)), graph, remarks, observer)
    }

    pub(super) fn run_each(
        &self,
        indices: impl Iterator<Item = usize>,
        graph: &mut Graph,
        remarks: &mut Remarks,
        observer: &mut dyn Observer,
    ) -> Result<(), PassError> {
        let (steps, function) = (self.pipeline().steps(), graph.function());
        let mut context = self.context(None);
        for index in indices {
            // A dump that is already scheduled keeps its schedule.
            if index + 1 == steps.len() && graph.is_scheduled() {
                break;
            }
            let step = &steps[index];
            let blame = |problem| self.blame(format!("pass `{}`", step.label()), function, problem);
            context.settings = step.settings.clone();
            remarks.enter(step);
            observer.before(step, graph, remarks);
            catch_panic(|| step.run(graph, &context, remarks))
                .map_err(|message| blame(format!("panicked: {message}")))?;
            observer.after(step, graph, remarks);
            self.verify(graph).map_err(blame)?;
        }
        Ok(())
    }

    /// The view for the step with this index. Without a step, pass options are at their defaults.
    pub fn context(&self, step: Option<usize>) -> Context {
        let settings = |step: usize| self.pipeline().steps()[step].settings.clone();
        Context { driver: self.clone(), settings: step.map_or_else(Settings::default, settings) }
    }

    /// Whether the step with this index runs on the function. The last step always does. Another is
    /// skipped if a command, a directive, the profile or the pass limit says so, or if the function
    /// comes from a dump made after that step and the pipeline is a default one.
    pub fn runs(&self, step: usize, function: FuncId) -> bool {
        step + 1 == self.pipeline().steps().len()
            || !self.is_cold(function)
                && self.is_due(step, function)
                && !self.options().control.excludes(&self.module().functions[function])
    }

    /// Whether the function is left unoptimized because the profile never ran it.
    pub fn is_cold(&self, function: FuncId) -> bool {
        !self.optimizes_cold && self.never_runs(function)
    }

    pub(super) fn never_runs(&self, function: FuncId) -> bool {
        self.feedback.as_ref().is_some_and(|feedback| feedback.never_runs(function))
    }

    pub(super) fn is_due(&self, step: usize, function: FuncId) -> bool {
        let Shared { module, options, pipeline, .. } = &*self.shared;
        let declaration = &module.functions[function];
        let application = step * module.functions.len() + function.index();
        let resumed = declaration.resume_after.as_ref().filter(|_| options.passes.is_none());
        options.pass_limit.is_none_or(|limit| application < limit)
            && resumed.is_none_or(|done| step >= pipeline.resume_after(done))
            && !options.control.disables(|name| pipeline.steps()[step].is_named(name), declaration)
    }

    /// The label of the last step that a function has been through when it reaches this one.
    pub fn place_before(&self, step: usize, function: FuncId) -> Option<String> {
        let last_run = (0..step).rev().find(|&step| self.runs(step, function));
        let resumed = self.module().functions[function].resume_after.clone();
        last_run.map(|step| self.pipeline().steps()[step].label().into()).or(resumed)
    }

    /// The codegen optimizations that no option or directive disables for the function.
    pub fn codegen_opts(&self, function: FuncId) -> CodegenOpts {
        let (control, function) = (&self.options().control, &self.module().functions[function]);
        let is_allowed = |opt: &CodegenOpt| !control.disables(|name| name == opt.name(), function);
        self.pipeline().codegen_opts().iter().copied().filter(is_allowed).collect()
    }

    pub(super) fn verify_built(&self, graph: &Graph) -> Result<(), PassError> {
        let blame = |problem| self.blame("the front end".into(), graph.function(), problem);
        self.verify(graph).map_err(blame)
    }

    fn blame(&self, culprit: String, function: FuncId, problem: String) -> PassError {
        PassError { culprit, function: self.module().functions[function].name.clone(), problem }
    }

    fn verify(&self, graph: &Graph) -> Result<(), String> {
        if !self.options().verify {
            return Ok(());
        }
        // An id from another graph is out of range before it can be described.
        catch_panic(|| tare_ir::verify(graph, self.module()).map_err(|error| error.to_string()))
            .flatten()
            .map_err(|error| format!("left an invalid graph: {error}"))
    }
}

/// Runs `work`, and gives the message of its panic if it has one.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let literal = panic.downcast_ref::<&str>().map(|message| message.to_string());
        literal.or_else(|| panic.downcast_ref().cloned()).unwrap_or_else(|| "no message".into())
    })
}
