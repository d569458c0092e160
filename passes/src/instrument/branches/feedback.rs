//! Answers the queries that passes make of a stored profile, or of the live counts of baseline code.

use super::{BranchProfile, CallCounts, FunctionProfile, branches_of};
use crate::OptionsError;
use crate::analysis::memo::Memo;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use tare_ir::{ClassId, FuncId, Graph, Module, Site};

/// In a full profile, a call is hot if it is made at least once per this many branches that the
/// program executes.
const HOT: u64 = 5000;
/// In a partial profile, a call is hot if it is made at least once per this many runs of its
/// function's hottest block.
const HOT_IN_FUNCTION: u64 = 24;

type Source = Box<dyn Fn(FuncId) -> Option<FunctionProfile> + Send + Sync>;

/// The execution counts that guide a compile.
pub struct Feedback {
    source: Source,
    functions: Memo<Option<FunctionProfile>>,
    /// The count from which a call is hot. `None` if the profile is partial, since its functions
    /// were then counted for different lengths of time.
    hot_from: Option<u64>,
    is_live: bool,
    reports_misses: bool,
}

impl Feedback {
    pub(crate) fn new(
        module: &Arc<Module>,
        profile: &Arc<BranchProfile>,
    ) -> Result<Feedback, OptionsError> {
        if !profile.is_of(module) {
            let name = module.name.escape_debug();
            return Err(OptionsError(format!(
                "the profile is of another program than {name}; take a new one with `--prof branches`"
            )));
        }
        let work = profile.functions.values().flat_map(|counts| {
            counts.branches.iter().flat_map(|branch| &branch.edges).chain([&counts.entries])
        });
        let hot_from = (!profile.is_partial)
            .then(|| (work.fold(0u64, |sum, &count| sum.saturating_add(count)) / HOT).max(2));
        let (names, stored) = (module.clone(), profile.clone());
        let source = Box::new(move |id: FuncId| {
            stored.functions.get(names.functions[id].name.as_str()).cloned()
        });
        let feedback =
            Feedback { hot_from, is_live: false, ..Feedback::live(module, source, false) };
        // Fill the cache now, so that no pass is charged for it.
        module.functions.keys().for_each(|id| _ = feedback.of(id));
        Ok(feedback)
    }

    pub(crate) fn live(module: &Module, source: Source, reports_misses: bool) -> Feedback {
        Feedback {
            source,
            functions: Memo::new(module.functions.len()),
            hot_from: None,
            is_live: true,
            reports_misses,
        }
    }

    fn of(&self, function: FuncId) -> Option<&FunctionProfile> {
        let read = || {
            let mut counts = (self.source)(function)?;
            counts.calls.sort_by_key(|call| call.offset);
            counts.branches.sort_by_key(|branch| (branch.offset, branch.nth));
            Some(counts)
        };
        self.functions.slot(function).get_or_init(read).as_ref()
    }

    /// Whether the compiled code should report a failed speculation with
    /// [`Op::Miss`](tare_ir::Op::Miss).
    pub fn reports_misses(&self) -> bool {
        self.reports_misses
    }

    /// Whether each function was counted only until it was optimized, and some not at all.
    pub fn is_partial(&self) -> bool {
        self.hot_from.is_none()
    }

    /// Whether the function is known never to run.
    pub fn never_runs(&self, function: FuncId) -> bool {
        !self.is_live
            && self.of(function).is_none_or(|counts| counts.entries == 0 && !self.is_partial())
    }

    /// With live feedback, a hash of what the function has done so far. It changes when the
    /// function takes an edge or calls a target for the first time.
    pub(crate) fn coverage_hash(&self, function: FuncId) -> Option<u64> {
        let seen = self.of(function).filter(|_| self.is_live).map_or(0, |counts| {
            let edges = counts
                .branches
                .iter()
                .flat_map(|branch| &branch.edges)
                .filter(|&&count| count > 0)
                .count();
            edges
                + counts
                    .calls
                    .iter()
                    .map(|call| 1 + call.reached.len() + call.targets.len())
                    .sum::<usize>()
        });
        // No call can be hot until the function has been entered this often.
        let enough = u64::from(self.entries(function) >= HOT_IN_FUNCTION);
        self.is_live.then_some((seen as u64) << 2 | enough << 1 | u64::from(self.reports_misses))
    }

    /// How often the function was entered.
    pub fn entries(&self, function: FuncId) -> u64 {
        self.of(function).map_or(0, |counts| counts.entries)
    }

    /// The counts of the call at `site`, if it was made.
    pub fn call(&self, site: Site) -> Option<&CallCounts> {
        let calls = &self.of(site.function())?.calls;
        Some(&calls[calls.binary_search_by_key(&site.offset(), |call| call.offset).ok()?])
    }

    /// The count from which a call is worth more code in this function.
    pub fn hot_from(&self, function: FuncId) -> u64 {
        self.hot_from.unwrap_or_else(|| {
            let edges = self
                .of(function)
                .into_iter()
                .flat_map(|counts| &counts.branches)
                .flat_map(|branch| &branch.edges);
            (edges.fold(self.entries(function), |most, &count| most.max(count)) / HOT_IN_FUNCTION)
                .max(2)
        })
    }

    /// Puts the counts on the edges of a graph that has just been built.
    pub(crate) fn weigh_edges(&self, graph: &mut Graph) {
        let Some(FunctionProfile { branches, .. }) = self.of(graph.function()) else { return };
        for (block, offset, nth) in branches_of(graph) {
            let found =
                branches.binary_search_by_key(&(offset, nth), |branch| (branch.offset, branch.nth));
            let counts = found.map_or(&[][..], |index| &branches[index].edges);
            if counts.len() != graph.edges(block).len() {
                continue;
            }
            let scale = counts.iter().max().map_or(1, |most| most / u64::from(u32::MAX) + 1);
            for (index, count) in counts.iter().enumerate() {
                let weight = count.div_ceil(scale) as u32;
                graph.set_edge(block, index, graph.edges(block)[index].weighted(weight));
            }
        }
    }
}

/// Maps the names in a profile to functions and classes.
pub(crate) struct Names {
    pub functions: FxHashMap<String, FuncId>,
    pub classes: FxHashMap<String, ClassId>,
}

impl Names {
    pub fn new(module: &Module) -> Names {
        let referable = module.functions.iter().filter(|(_, function)| function.escapes);
        Names {
            functions: referable.map(|(id, function)| (function.name.clone(), id)).collect(),
            classes: module.classes.iter().map(|(id, class)| (class.name.clone(), id)).collect(),
        }
    }
}
