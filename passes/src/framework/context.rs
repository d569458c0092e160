//! What a pass may read besides its graph.

use crate::analysis::call_sites::Prepared;
use crate::analysis::memo::Memo;
use crate::analysis::producer::has_inlined;
use crate::instrument::branches::{BranchProfile, Counters, Feedback, FunctionProfile, Names};
use crate::instrument::lines::{Coverage, LineCounters};
use crate::instrument::probes::Prober;
use crate::{
    CodegenOpt, CodegenOpts, InlinePolicy, Options, OptionsError, Pipeline, Registry, Remarks,
};
use crate::{InlineLimits, PassOption, Settings};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock};
use tare_ir::module::{InlineHint, LoopId};
use tare_ir::{ClassId, EntityRef, FuncId, Graph, Module};

/// A module, the options and the pipeline that it is compiled with, and its prepared callees.
pub struct Context {
    shared: Arc<Shared>,
    feedback: Option<Arc<Feedback>>,
    prepared: Arc<Memo<Option<Arc<Prepared>>>>,
    /// Those of the step that is running.
    pub(super) settings: Settings,
}

/// What does not depend on feedback.
struct Shared {
    module: Arc<Module>,
    options: Options,
    pipeline: Pipeline,
    prober: Prober,
    counters: Option<Counters>,
    lines: Option<LineCounters>,
    already_inlined: Option<u32>,
    names: OnceLock<Names>,
    /// What compiles with live feedback have prepared, and the hash of what they knew.
    recent: Mutex<FxHashMap<FuncId, (u64, Arc<Prepared>)>>,
}

impl Context {
    /// Fails if the options name a pass that the registry lacks.
    pub fn new(
        module: Arc<Module>,
        registry: &Registry,
        options: &Options,
    ) -> Result<Context, OptionsError> {
        let feedback = |profile: &Arc<_>| Feedback::new(&module, profile).map(Arc::new);
        let pipeline = Pipeline::new(registry, options, Some(&module))?;
        let options = &*options.with_recorded(Some(&module), registry)?;
        let counters = options.probes.branches.then(|| Counters::new(&module)).transpose()?;
        let taken = counters.as_ref().map_or(0, |counters| counters.end);
        let lines = options.probes.lines.then(|| LineCounters::new(&module, taken)).transpose()?;
        Ok(Context {
            feedback: options.profile.as_ref().map(feedback).transpose()?,
            prepared: Arc::new(Memo::new(module.functions.len())),
            settings: Settings::default(),
            shared: Arc::new(Shared {
                pipeline,
                prober: Prober::new(&module, options.probes),
                counters,
                lines,
                already_inlined: has_inlined(&module, options.limits.inlined),
                options: options.clone(),
                names: OnceLock::new(),
                recent: Mutex::default(),
                module,
            }),
        })
    }

    /// A context for one compile of the adaptive tier, which asks `counts` at most once about each
    /// function. With `reports_misses`, the code tells of the calls that those did not lead it to expect.
    #[doc(hidden)]
    pub fn informed_by(
        &self,
        counts: impl Fn(FuncId) -> Option<FunctionProfile> + Send + Sync + 'static,
        reports_misses: bool,
    ) -> Context {
        let feedback =
            Some(Arc::new(Feedback::live(self.module(), Box::new(counts), reports_misses)));
        Context {
            shared: self.shared.clone(),
            feedback,
            prepared: Arc::new(Memo::new(self.module().functions.len())),
            settings: Settings::default(),
        }
    }

    pub(super) fn with_settings(&self, settings: &Settings) -> Context {
        let Context { shared, feedback, prepared, .. } = self;
        Context {
            shared: shared.clone(),
            feedback: feedback.clone(),
            prepared: prepared.clone(),
            settings: settings.clone(),
        }
    }

    /// The value of one of the running pass's [options](crate::Pass::options).
    #[inline]
    pub fn option(&self, option: PassOption) -> usize {
        self.settings.get(option.name()).unwrap_or(option.default()) as usize
    }

    /// The limits for the running pass, if its options are [`InlineLimits::OPTIONS`].
    pub fn inline_limits(&self) -> InlineLimits {
        let mut limits = self.options().limits.clone();
        self.settings.all().iter().for_each(|&setting| limits.assign(setting));
        limits
    }

    /// If the module's own compiler has inlined, the percentage of calls that still go to small functions.
    pub fn already_inlined(&self) -> Option<u32> {
        self.shared.already_inlined
    }

    /// The function that a profile names as a target.
    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.names().functions.get(name).copied()
    }

    /// The class that a profile names as a receiver.
    pub fn class_named(&self, name: &str) -> Option<ClassId> {
        self.names().classes.get(name).copied()
    }

    fn names(&self) -> &Names {
        self.shared.names.get_or_init(|| Names::new(self.module()))
    }

    /// Whether the user wants the calls to `callee` to stay, while `root` is compiled.
    pub fn forbids_inlining(&self, root: FuncId, callee: FuncId) -> bool {
        let (options, functions) = (self.options(), &self.module().functions);
        options.inline == InlinePolicy::Never
            || functions[callee].hint == Some(InlineHint::Never)
            || self.inlining_rule(root, callee).is_some_and(|(inline, _)| !inline)
    }

    /// If a command or a directive decides calls to `callee` while `root` is compiled: whether it has
    /// them inlined, and its text.
    pub fn inlining_rule(&self, root: FuncId, callee: FuncId) -> Option<(bool, &str)> {
        let functions = &self.module().functions;
        self.options()
            .control
            .inline_directive(&functions[root], &functions[callee])
            .map(|directive| (directive.inline, directive.rule))
    }

    /// The module.
    #[inline]
    pub fn module(&self) -> &Arc<Module> {
        &self.shared.module
    }

    /// The options.
    #[inline]
    pub fn options(&self) -> &Options {
        &self.shared.options
    }

    /// The pipeline.
    pub fn pipeline(&self) -> &Pipeline {
        &self.shared.pipeline
    }

    /// A new graph of a defined function, as the pipeline's first step gets it.
    pub fn build(&self, function: FuncId) -> Graph {
        let mut graph = self.shared.module.build(function);
        // A dump's edges have their weights, and are no longer those that were counted.
        if self.module().functions[function].resume_after.is_none() {
            self.feedback.iter().for_each(|feedback| feedback.weigh_edges(&mut graph));
        }
        self.shared.lines.iter().for_each(|lines| lines.insert(&mut graph));
        self.shared
            .counters
            .iter()
            .for_each(|counters| counters.insert(&mut graph, &self.shared.module));
        self.shared.prober.insert(&mut graph, &self.shared.module);
        graph
    }

    /// The same for [on-stack replacement](Module::build_osr), which has no probes.
    #[doc(hidden)]
    pub fn build_osr(&self, function: FuncId, at: LoopId, unseen: &[LoopId]) -> Graph {
        let mut graph = crate::instrument::osr::build(self.module(), function, at, unseen);
        self.feedback.iter().for_each(|feedback| feedback.weigh_edges(&mut graph));
        graph
    }

    /// With branch probes, the profile that the counters hold, given a way to read each.
    pub fn branch_profile(&self, tally: &dyn Fn(u32) -> u64) -> Option<BranchProfile> {
        self.shared.counters.as_ref().map(|counters| counters.read(&self.shared.module, tally))
    }

    /// With line probes, which lines ran, given a way to read each counter.
    #[doc(hidden)]
    pub fn coverage(&self, tally: &dyn Fn(u32) -> u64) -> Option<Coverage> {
        self.shared.lines.as_ref().map(|lines| lines.read(tally))
    }

    /// Whether a profile says that the function never runs. It then gets no passes.
    pub fn is_cold(&self, function: FuncId) -> bool {
        self.feedback.as_ref().is_some_and(|feedback| feedback.never_runs(function))
    }

    /// The optimizations of lowering that no option or directive keeps from the function.
    #[doc(hidden)]
    pub fn codegen_opts(&self, function: FuncId) -> CodegenOpts {
        let (control, function) =
            (&self.shared.options.control, &self.shared.module.functions[function]);
        let is_allowed = |opt: &CodegenOpt| !control.disables(|name| name == opt.name(), function);
        self.shared.pipeline.codegen_opts().iter().copied().filter(is_allowed).collect()
    }

    /// The counts of a profile, or of the adaptive tier's baseline code.
    pub fn feedback(&self) -> Option<&Feedback> {
        self.feedback.as_deref()
    }

    /// Whether the step with this index runs on the function. It does not if a command, a
    /// directive, a profile or the pass limit says so, or if the function comes from a dump made after it
    /// and the pipeline is a default one.
    pub fn runs(&self, step: usize, function: FuncId) -> bool {
        self.runs_as(self.is_cold(function), step, function)
    }

    pub(crate) fn runs_as(&self, is_cold: bool, step: usize, function: FuncId) -> bool {
        step + 1 == self.shared.pipeline.steps().len()
            || !is_cold
                && self.is_due(step, function)
                && !self.shared.options.control.excludes(&self.shared.module.functions[function])
    }

    /// Whether the step runs on a callee's graph for the inliner. Excluding the callee is about its
    /// own compile, so it does not change what is inlined.
    fn prepares(&self, step: usize, callee: FuncId) -> bool {
        self.is_due(step, callee) && !self.is_cold(callee)
    }

    fn is_due(&self, step: usize, function: FuncId) -> bool {
        let (steps, declaration) =
            (self.shared.pipeline.steps(), &self.shared.module.functions[function]);
        let application = step * self.shared.module.functions.len() + function.index();
        let resumed =
            declaration.resume_after.as_ref().filter(|_| self.shared.options.passes.is_none());
        self.shared.options.pass_limit.is_none_or(|limit| application < limit)
            && resumed.is_none_or(|done| step >= self.shared.pipeline.resume_after(done))
            && !self.shared.options.control.disables(|name| steps[step].is_named(name), declaration)
    }

    /// The label of the last step that a function has been through when it reaches this one.
    pub fn place_before(&self, step: usize, function: FuncId) -> Option<String> {
        let last_run = (0..step).rev().find(|&step| self.runs(step, function));
        let resumed = self.shared.module.functions[function].resume_after.clone();
        last_run.map(|step| self.shared.pipeline.steps()[step].label().into()).or(resumed)
    }

    /// A callee after the steps that come before the inliner. It is a pure function of the module
    /// and the options, so it is made once; the time for that is put down in `remarks` as set-up.
    /// `None` if a step fails on it, which the callee's own compile reports.
    pub fn prepared(&self, callee: FuncId, remarks: &mut Remarks) -> Option<&Prepared> {
        let slot = self.prepared.slot(callee);
        if slot.get().is_none() {
            let start = remarks.now();
            slot.get_or_init(|| self.prepare_unless_known(callee));
            remarks.add_set_up(remarks.now() - start);
        }
        slot.get()?.as_deref()
    }

    /// The callees that have been prepared so far, with their graphs.
    pub fn prepared_callees(&self) -> impl Iterator<Item = &Graph> {
        self.prepared.values().flatten().map(|prepared| &prepared.graph)
    }

    /// Prepares a callee once more and keeps nothing, for a benchmark to weigh.
    pub fn prepare_again(&self, callee: FuncId) -> impl Sized + use<> {
        self.prepare(callee)
    }

    fn prepare_unless_known(&self, callee: FuncId) -> Option<Arc<Prepared>> {
        let Some(hash) = self.feedback.as_ref().and_then(|feedback| feedback.coverage_hash(callee))
        else {
            return self.prepare(callee);
        };
        let recent = || self.shared.recent.lock().expect("nothing panics while holding it");
        let known = recent()
            .get(&callee)
            .filter(|(known, _)| *known == hash)
            .map(|(_, prepared)| prepared.clone());
        known.or_else(|| {
            self.prepare(callee)
                .inspect(|prepared| _ = recent().insert(callee, (hash, prepared.clone())))
        })
    }

    fn prepare(&self, callee: FuncId) -> Option<Arc<Prepared>> {
        let mut graph = self.build(callee);
        self.verify_built(&graph).ok()?;
        let inliner = self.shared.pipeline.position("inline").unwrap_or(0);
        for step in (0..inliner).filter(|&step| self.prepares(step, callee)) {
            self.run_step(
                &self.shared.pipeline.steps()[step],
                &mut graph,
                &mut Remarks::off(),
                &mut (),
            )
            .ok()?;
        }
        // Only these have cold code enough: throws, or what a profile has seen to be rare.
        if self.options().inline == InlinePolicy::Heuristic
            && (self.feedback.is_some() || self.module().types.is_managed)
        {
            crate::transforms::inline::prune(&mut graph, self.module());
        }
        Some(Arc::new(Prepared::new(graph)))
    }
}
