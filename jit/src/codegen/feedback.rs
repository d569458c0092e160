//! What baseline code has counted so far, and what optimized code has missed, as a branch profile.

use super::baseline::{Counted, Counting, What};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use tare_ir::module::LoopId;
use tare_ir::{EntityRef, FuncId, Module, Probes, Site};
use tare_passes::branches::{BranchCounts, CallCounts, FunctionProfile, Reached};
use tare_runtime::instance::Placement;
use tare_runtime::profile::FeedbackCounters;

/// Roughly the inliner's own rules: the share of a hot call, its callee's size, and the budget.
const HOT: f32 = 1.0 / 24.0;
const MAX_INLINED: u32 = 250;
const MAX_GAIN: u32 = 2000;

pub(crate) struct Feedback {
    module: Arc<Module>,
    placement: Placement,
    counters: FeedbackCounters,
    sites: Vec<OnceLock<Box<[Counted]>>>,
    /// The keys with which optimized code has missed at each call, and how often.
    misses: Mutex<FxHashMap<Site, Vec<(u64, u64)>>>,
}

impl Feedback {
    /// `None` if the system has no room for the counters.
    pub fn new(module: &Arc<Module>, placement: &Placement) -> Option<Feedback> {
        let nodes: usize = module.functions.values().map(|function| function.size as usize).sum();
        Some(Feedback {
            counters: FeedbackCounters::new(2 * nodes + 8192).ok()?,
            sites: module.functions.keys().map(|_| OnceLock::new()).collect(),
            misses: Mutex::default(),
            module: module.clone(),
            placement: placement.clone(),
        })
    }

    /// Gives `compile` the counters that are left, for one function. `None` if they were too few.
    pub fn counting<T>(
        &self,
        function: FuncId,
        compile: impl FnOnce(&mut Counting) -> Option<T>,
    ) -> Option<T> {
        let mut counting = Counting::new(self.counters.free());
        let code = compile(&mut counting).filter(|_| counting.free.start <= counting.free.end)?;
        self.counters.take_until(counting.free.start);
        self.sites[function.index()].get_or_init(|| counting.sites.into());
        Some(code)
    }

    fn misses(&self) -> MutexGuard<'_, FxHashMap<Site, Vec<(u64, u64)>>> {
        self.misses.lock().expect("nothing panics while holding the misses")
    }

    /// Counts a miss that was reported as one call, which keeps it in scale with the earlier counts.
    pub fn miss(&self, site: Site, key: u64) {
        let mut misses = self.misses();
        let known = misses.entry(site).or_default();
        if known.len() <= Probes::TARGETS as usize && known.iter().all(|&(other, _)| other != key) {
            known.push((key, 0));
        }
        let last = known.len() - 1;
        let place = known.iter().position(|&(other, _)| other == key).unwrap_or(last);
        known[place].1 += 1;
    }

    /// The loops that have not run, outside the one given, in order.
    pub fn unseen_loops(&self, function: FuncId, outside: LoopId) -> Vec<LoopId> {
        let sites = self.sites[function.index()].get().into_iter().flatten();
        let loops = sites.filter_map(|site| {
            if let What::Loop(id, last) = site.what { Some((id, last, site.counter)) } else { None }
        });
        let inside =
            loops.clone().find(|&(id, ..)| id == outside).map(|(first, last, _)| first..=last);
        let is_unseen = |&(id, _, counter): &(LoopId, LoopId, usize)| {
            inside.as_ref().is_some_and(|inside| !inside.contains(&id))
                && self.counters.read(counter) == 0
        };
        let mut unseen: Vec<_> = loops.filter(is_unseen).map(|(id, ..)| id).collect();
        unseen.sort_unstable();
        unseen
    }

    /// About the nodes that the function will have, once its hot calls are inlined.
    pub fn expected_size(&self, root: FuncId) -> u32 {
        let (functions, read) =
            (&self.module.functions, |address| self.counters.read(address) as f32);
        let sites =
            |function: FuncId| self.sites[function.index()].get().map_or(&[][..], |sites| sites);
        let busiest = sites(root)
            .iter()
            .filter(|site| matches!(site.what, What::Entry | What::Branch { .. }))
            .fold(1.0, |most, site| read(site.counter).max(most));
        // Each function, with what turns its counts into shares of the root's busiest block.
        let (mut size, mut work) = (0, vec![(root, 1.0 / busiest)]);
        while let Some((function, scale)) =
            work.pop().filter(|_| size < functions[root].size + MAX_GAIN)
        {
            size += functions[function].size + 1;
            let mut follow = |callee: FuncId, count: f32| {
                let entries =
                    sites(callee).first().map_or(1.0, |entry| read(entry.counter).max(1.0));
                work.extend(
                    (count * scale > HOT
                        && functions[callee].size <= MAX_INLINED
                        && callee != root
                        && callee != function)
                        .then_some((callee, count * scale / entries)),
                );
            };
            for &Counted { counter, what, .. } in sites(function) {
                match what {
                    What::Call(callee) => follow(callee, read(counter)),
                    What::References => {
                        (counter..).step_by(16).take(Probes::TARGETS as usize).for_each(|cell| {
                            self.placement
                                .reached(self.counters.read(cell))
                                .inspect(|&(callee, _)| follow(callee, read(cell + 8)));
                        })
                    }
                    _ => {}
                }
            }
        }
        size
    }

    /// The function's counts, if it has had baseline code that counts.
    pub fn of(&self, function: FuncId) -> Option<FunctionProfile> {
        let (mut profile, misses) = (FunctionProfile::default(), self.misses());
        let (read, mut last) = (|address| self.counters.read(address), None);
        for &Counted { offset, counter, what } in self.sites[function.index()].get()? {
            let edges = match what {
                What::Entry => {
                    profile.entries = read(counter);
                    continue;
                }
                What::Loop(..) => continue,
                What::Branch { after, edge } => {
                    let (near, all) = (read(after), read(counter));
                    let mut edges = vec![all.saturating_sub(near); 2];
                    edges[edge] = near;
                    edges
                }
                What::Switch { cases } => (0..cases).map(|case| read(counter + 8 * case)).collect(),
                _ => {
                    let missed =
                        misses.get(&Site::new(function, offset)).map_or(&[][..], |missed| missed);
                    profile.calls.extend(
                        Some(self.call(offset, counter, what, missed))
                            .filter(|call| call.count > 0),
                    );
                    continue;
                }
            };
            let nth = last.filter(|&(at, _)| at == offset).map_or(0, |(_, nth)| nth + 1);
            last = Some((offset, nth));
            if edges.iter().any(|&count| count > 0) {
                profile.branches.push(BranchCounts { offset, nth, edges });
            }
        }
        Some(profile)
    }

    fn call(&self, offset: u32, counter: usize, what: What, missed: &[(u64, u64)]) -> CallCounts {
        let mut call = CallCounts { offset, ..CallCounts::default() };
        if let What::Call(_) = what {
            call.count =
                self.counters.read(counter) + missed.iter().map(|&(_, count)| count).sum::<u64>();
            return call;
        }
        let cell = |index: usize| {
            (self.counters.read(counter + 16 * index), self.counters.read(counter + 16 * index + 8))
        };
        let mut seen: Vec<_> =
            (0..Probes::TARGETS as usize).map(cell).filter(|&(_, count)| count > 0).collect();
        call.count = cell(Probes::TARGETS as usize).1;
        for (index, &(key, count)) in missed.iter().enumerate() {
            match seen.iter_mut().find(|(known, _)| *known == key) {
                _ if index == Probes::TARGETS as usize => call.count += count,
                Some((_, known)) => *known += count,
                None => seen.push((key, count)),
            }
        }
        for (key, count) in seen {
            call.count += count;
            match what {
                What::Indices => _ = call.targets.insert((key as u32).to_string(), count),
                _ => call.reached.extend(
                    self.placement
                        .reached(key)
                        .map(|target| Reached::new(&self.module, target, count)),
                ),
            }
        }
        call
    }
}
