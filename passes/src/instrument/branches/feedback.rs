//! A profile as the passes ask it.

use super::{BranchProfile, CallCounts, FunctionProfile, branches_of};
use crate::OptionsError;
use rustc_hash::FxHashMap;
use tare_ir::{FuncId, Graph, Module, Site};

/// A call is hot if the program makes it once for every so many branches.
const HOT: u64 = 5000;

pub(crate) struct Feedback {
    functions: FxHashMap<FuncId, FunctionProfile>,
    hot_from: u64,
}

impl Feedback {
    pub fn new(module: &Module, profile: &BranchProfile) -> Result<Feedback, OptionsError> {
        if profile.program != BranchProfile::program_of(module) {
            let name = module.name.escape_debug();
            return Err(OptionsError(format!(
                "the profile is of another program than {name}; take a new one with `--prof branches`"
            )));
        }
        let own = |id: FuncId| {
            let mut counts = profile.functions.get(&module.functions[id].name)?.clone();
            counts.calls.sort_by_key(|call| call.offset);
            counts.branches.sort_by_key(|branch| (branch.offset, branch.nth));
            Some((id, counts))
        };
        let functions: FxHashMap<_, _> = module.defined_functions().filter_map(own).collect();
        let work = functions.values().flat_map(|counts| {
            counts.branches.iter().flat_map(|branch| &branch.edges).chain([&counts.entries])
        });
        Ok(Feedback {
            hot_from: (work.fold(0u64, |sum, &count| sum.saturating_add(count)) / HOT).max(2),
            functions,
        })
    }

    /// How often the function was entered.
    pub fn entries(&self, function: FuncId) -> u64 {
        self.functions.get(&function).map_or(0, |counts| counts.entries)
    }

    /// The counts of the call at `site`, if it was made.
    pub fn call(&self, site: Site) -> Option<&CallCounts> {
        let calls = &self.functions.get(&site.function())?.calls;
        Some(&calls[calls.binary_search_by_key(&site.offset(), |call| call.offset).ok()?])
    }

    /// The count from which a call or a switch is worth more code.
    pub fn hot_from(&self) -> u64 {
        self.hot_from
    }

    /// Puts the counts on the edges of a graph that has just been built.
    pub fn weigh_edges(&self, graph: &mut Graph) {
        let Some(FunctionProfile { branches, .. }) = self.functions.get(&graph.function()) else {
            return;
        };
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
