//! Prepares callees for the inliner, and caches them.
//!
//! A callee is *prepared* by building its graph and running the steps that come before the inliner.
//! The result depends only on the module, the options and the profile, so it is computed once and
//! shared by every caller. In the adaptive tier the counts keep changing, so a callee is prepared
//! again whenever it has since taken a new edge or called a new target.

use crate::analysis::call_sites::{Call, calls_of, size_of};
use crate::{Driver, InlinePolicy, Remarks};
use std::sync::{Arc, Mutex, MutexGuard};
use tare_ir::analysis::SideTable;
use tare_ir::module::InputKind;
use tare_ir::{FuncId, Graph, Op, Type};

/// A callee as the inliner copies it. Nothing has been inlined into it.
pub(crate) struct Prepared {
    /// Its graph.
    pub graph: Graph,
    /// See [`size_of`].
    pub size: u32,
    /// The calls in it.
    pub calls: Vec<Call>,
    /// For each parameter, whether anything uses it.
    pub uses_param: Vec<bool>,
    /// Whether it returns an object that it has made.
    pub returns_new: bool,
}

impl Prepared {
    fn new(mut graph: Graph) -> Prepared {
        graph.unschedule();
        graph.compact();
        let nodes = graph.nodes_inputs_first();
        let mut used = SideTable::new(graph.node_count(), false);
        let edges = graph.reverse_postorder().into_iter().flat_map(|block| graph.edges(block));
        let inputs = nodes.iter().flat_map(|&node| graph.inputs(node));
        inputs.chain(edges.flat_map(|&edge| graph.args(edge))).for_each(|value| used[value] = true);
        let returns = nodes.iter().filter(|&&node| graph.op(node) == Op::Return);
        // A constructor gives what it was passed, or else a new object.
        let makes = nodes.iter().any(|&node| matches!(graph.op(node), Op::New(_)));
        let may_be_new = |value| {
            graph.ty(value) == Type::Ref
                && makes
                && matches!(graph.op(graph.identity(value)), Op::New(_) | Op::Param)
        };
        let returns_new = returns.flat_map(|&node| graph.inputs(node)).any(may_be_new);
        Prepared {
            size: size_of(&graph, &nodes),
            calls: calls_of(&graph),
            uses_param: graph.params(Graph::ENTRY).iter().map(|&param| used[param]).collect(),
            returns_new,
            graph,
        }
    }
}

impl Driver {
    /// The prepared callee, from the cache if possible. The time to prepare it is recorded in `remarks`
    /// as set-up, so that it is not charged to the inliner. Returns `None` if a step fails on the
    /// callee; the callee's own compile reports that failure.
    pub(super) fn prepared(&self, callee: FuncId, remarks: &mut Remarks) -> Option<&Prepared> {
        let slot = self.prepared.slot(callee);
        if slot.get().is_none() {
            let start = remarks.now();
            slot.get_or_init(|| self.prepare_unless_recent(callee));
            remarks.add_set_up(remarks.now() - start);
        }
        slot.get()?.as_deref()
    }

    /// The graphs of the callees that have been prepared since the last call. Ask the driver that
    /// prepared them.
    pub fn take_newly_prepared(&self) -> Vec<&Graph> {
        let mut callees = std::mem::take(&mut *lock(&self.shared.newly_prepared));
        callees.sort_unstable();
        let graph = |callee| Some(&self.prepared.slot(callee).get()?.as_ref()?.graph);
        callees.into_iter().filter_map(graph).collect()
    }

    /// Forgets the callees that were prepared with live feedback, as if no function had been compiled.
    pub fn forget_recent_callees(&self) {
        lock(&self.shared.recent).clear();
    }

    /// Prepares a callee without using the cache, so that a benchmark can measure the work.
    pub fn prepare_uncached(&self, callee: FuncId) -> impl Sized + use<> {
        self.prepare(callee)
    }

    fn prepare_unless_recent(&self, callee: FuncId) -> Option<Arc<Prepared>> {
        let hash = self.feedback.as_ref().and_then(|feedback| feedback.coverage_hash(callee));
        if let Some(hash) = hash
            && let Some((known, prepared)) = lock(&self.shared.recent).get(&callee)
            && *known == hash
        {
            return Some(prepared.clone());
        }
        let prepared = self.prepare(callee)?;
        lock(&self.shared.newly_prepared).push(callee);
        if let Some(hash) = hash {
            lock(&self.shared.recent).insert(callee, (hash, prepared.clone()));
        }
        Some(prepared)
    }

    fn prepare(&self, callee: FuncId) -> Option<Arc<Prepared>> {
        let mut graph = self.build(callee);
        self.verify_built(&graph).ok()?;
        // The `exclude` command applies to the callee's own compile, so it is ignored here.
        let inliner = self.pipeline().position("inline").unwrap_or(0);
        let steps =
            (0..inliner).filter(|&step| self.is_due(step, callee) && !self.never_runs(callee));
        self.run_each(steps, &mut graph, &mut Remarks::off(), &mut ()).ok()?;
        // Pruning pays only where there is much cold code: throws, or paths that a profile found rare.
        if self.options().inline == InlinePolicy::Heuristic
            && (self.feedback.is_some()
                || self.module().kind == InputKind::Gc
                || self.module().has_exceptions)
        {
            crate::transforms::inline::prune(&mut graph, self.module());
        }
        Some(Arc::new(Prepared::new(graph)))
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("nothing panics while holding it")
}
