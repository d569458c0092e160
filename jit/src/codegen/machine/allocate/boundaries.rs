//! What the registers hold where a block starts. Its likeliest ways in decide, and the others adapt.

use super::liveness::Entry;
use super::{Allocator, CROSSES, State};
use crate::codegen::machine::function::*;
use crate::codegen::x86::{Reg, Regs};
use smallvec::SmallVec;
use tare_ir::analysis::SideTable;

/// A value that is less near is not loaded ahead of its use.
const NEAR: f32 = 0.03;
/// The merges that a block looks past for one whose state is known.
const MAX_MERGES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Boundary {
    pub entry: State,
    pub exit: State,
    /// For a loop's header, what the first walk brought round.
    plan: Option<State>,
    /// For a merge, the webs that its likeliest way in so far brings, and that way's frequency.
    proposal: Option<(State, f32)>,
    /// The first merge along the likeliest edges.
    next_merge: Option<Block>,
    /// The merge whose proposal the block aims for.
    aim: Option<Block>,
}

pub(super) fn boundaries(function: &Function) -> SideTable<Block, Boundary> {
    let blank = Boundary {
        entry: State::empty(),
        exit: State::empty(),
        plan: None,
        proposal: None,
        next_merge: None,
        aim: None,
    };
    let mut all = SideTable::new(function.blocks.len(), blank);
    for (block, data) in function.blocks.iter().rev() {
        let next = data
            .edges
            .iter()
            .max_by(|a, b| a.frequency.total_cmp(&b.frequency))
            .map(|edge| edge.target);
        all[block].next_merge =
            next.and_then(
                |next| {
                    if function.is_merge(next) { Some(next) } else { all[next].next_merge }
                },
            );
    }
    all
}

/// How a value arrives over some edges, in shares of their frequency.
struct Arrival {
    /// Its register on the likeliest of those that have it in one.
    reg: Option<Reg>,
    missing: f32,
    unstored: f32,
}

impl Allocator<'_> {
    pub(super) fn enter(&mut self, block: Block) {
        let incoming = self.function.blocks[block].incoming.iter().copied();
        let mut ways: SmallVec<[_; 4]> = incoming.filter(|&(source, _)| source < block).collect();
        ways.sort_by(|&a, &b| {
            self.function.edge(b).frequency.total_cmp(&self.function.edge(a).frequency)
        });
        self.take_aim(block, ways.first().and_then(|&(source, _)| self.boundaries[source].aim));
        let mut state = match ways[..] {
            [] => State::empty(),
            _ if self.function.is_header(block) => self.start_loop(block, &ways),
            [(source, _)] if !self.function.is_merge(block) => self.boundaries[source].exit,
            _ => self.merge(block, &ways),
        };
        for reg in state.taken.iter() {
            match self.live.find(block, state.held(reg)) {
                Some(entry) => self.next_uses[reg.index()] = entry.next_use(),
                None => state.release(reg),
            }
        }
        (self.state, self.boundaries[block].entry) = (state, state);
        if self.function.is_header(block) {
            self.boundaries[block].proposal = Some((self.as_webs(state), f32::INFINITY));
            self.take_aim(block, Some(block));
        }
    }

    /// Aims for the nearest merge ahead that has a proposal, or else for `otherwise`.
    fn take_aim(&mut self, block: Block, otherwise: Option<Block>) {
        let mut merges = std::iter::successors(self.boundaries[block].next_merge, |&merge| {
            self.boundaries[merge].next_merge
        })
        .take(MAX_MERGES);
        let aim = merges.find(|&merge| self.boundaries[merge].proposal.is_some()).or(otherwise);
        self.goal = aim
            .and_then(|merge| self.boundaries[merge].proposal)
            .map_or(State::empty(), |(webs, _)| webs);
        self.boundaries[block].aim = aim;
    }

    pub(super) fn leave(&mut self, block: Block) {
        self.boundaries[block].exit = self.state;
        for edge in &self.function.blocks[block].edges {
            if self.function.is_merge(edge.target)
                && self.boundaries[edge.target]
                    .proposal
                    .is_none_or(|(_, frequency)| frequency < edge.frequency)
            {
                self.boundaries[edge.target].proposal =
                    Some((self.as_webs(self.state), edge.frequency));
            }
        }
    }

    fn as_webs(&self, mut state: State) -> State {
        state.taken.iter().for_each(|reg| state.put(reg, self.webs.of[state.held(reg)], false));
        state
    }

    /// `ways` has the likeliest first.
    fn arrival(&self, ways: &[(Block, u32)], value: Value) -> Arrival {
        let (mut arrival, mut total) = (Arrival { reg: None, missing: 0.0, unstored: 0.0 }, 0.0);
        for &way in ways {
            let (edge, exit) = (self.function.edge(way), &self.boundaries[way.0].exit);
            let brought = self.function.before_edge(edge, value);
            let reg = exit.find(brought);
            let is_stored = (brought == value || self.webs.of[brought] == self.webs.of[value])
                && !reg.is_some_and(|reg| exit.is_dirty(reg));
            arrival.reg = arrival.reg.or(reg);
            arrival.missing += if reg.is_none() && is_stored { edge.frequency } else { 0.0 };
            arrival.unstored += if is_stored { 0.0 } else { edge.frequency };
            total += edge.frequency;
        }
        Arrival { missing: arrival.missing / total, unstored: arrival.unstored / total, ..arrival }
    }

    /// The values that some of the ways have in registers, and the parameters, the nearest first.
    fn candidates(&self, block: Block, ways: &[(Block, u32)]) -> SmallVec<[(&Entry, Arrival); 24]> {
        let likeliest = &self.boundaries[ways[0].0].exit;
        let held = likeliest.taken.iter().map(|reg| likeliest.held(reg));
        let passing = held.filter(|&value| self.function.values[value].home != block);
        let values = passing.chain(self.function.blocks[block].params.iter().copied());
        let mut found: SmallVec<[_; 24]> = values
            .filter_map(|value| Some((self.live.find(block, value)?, self.arrival(ways, value))))
            .collect();
        // Loading a value on the ways that lack it must cost less than the others would lose.
        found.retain(|(entry, arrival)| {
            arrival.missing <= entry.nearness.clamp(NEAR, 0.5) + arrival.unstored / 2.0
        });
        found.sort_by(|a, b| b.0.nearness.total_cmp(&a.0.nearness));
        found
    }

    fn merge(&self, block: Block, ways: &[(Block, u32)]) -> State {
        let (mut state, mut homeless) = (State::empty(), SmallVec::<[_; 8]>::new());
        let (likeliest, edge) = (&self.boundaries[ways[0].0].exit, self.function.edge(ways[0]));
        for (entry, arrival) in self.candidates(block, ways) {
            let is_dirty = arrival.unstored > 0.3 && self.function.constant(entry.value).is_none();
            match likeliest.find(self.function.before_edge(edge, entry.value)) {
                Some(reg) if state.free().has(reg) => state.put(reg, entry.value, is_dirty),
                _ => homeless.push((entry, arrival.reg, is_dirty)),
            }
        }
        for (entry, elsewhere, is_dirty) in homeless {
            let hinted =
                self.hinted(entry.value).iter().chain(elsewhere).find(|&reg| state.free().has(reg));
            let reg = hinted.or_else(|| self.pick(entry.value, entry.next_use(), state.free()));
            reg.inspect(|&reg| state.put(reg, entry.value, is_dirty));
        }
        state
    }

    fn start_loop(&self, block: Block, ways: &[(Block, u32)]) -> State {
        let Some(mut state) = self.boundaries[block].plan else {
            return self.guess_loop(block, ways);
        };
        // What the loop hardly uses is not loaded for it, and stays where it is if it can.
        let (plan, outside) = (state, &self.boundaries[ways[0].0].exit);
        let is_idle = |&reg: &Reg| {
            let value = plan.held(reg);
            self.function.values[value].home != block
                && self.live.find(block, value).is_some_and(|entry| entry.nearness < NEAR)
        };
        plan.taken.iter().filter(is_idle).for_each(|reg| state.release(reg));
        for reg in (plan.taken - state.taken).iter() {
            let Some(own) = outside.find(plan.held(reg)) else { continue };
            let class = if Regs::PRESERVED.has(reg) { Regs::PRESERVED } else { Regs::ALLOCATABLE };
            let choices = [own, reg].map(|reg| reg.set() & class & plan.taken & state.free());
            choices
                .into_iter()
                .find_map(Regs::first)
                .inspect(|&to| state.put(to, plan.held(reg), plan.is_dirty(reg)));
        }
        // What is stored already need not be again.
        for reg in state.dirty.iter() {
            let value = state.held(reg);
            state.put(
                reg,
                value,
                self.function.values[value].home == block
                    || self.arrival(ways, value).unstored > 0.3,
            );
        }
        state
    }

    /// On the first walk, the values that lose most by calls get the preserved registers, and the nearest get the rest.
    fn guess_loop(&self, block: Block, ways: &[(Block, u32)]) -> State {
        let (mut state, outside, edge) =
            (State::empty(), &self.boundaries[ways[0].0].exit, self.function.edge(ways[0]));
        let held = |entry: &Entry| outside.find(self.function.before_edge(edge, entry.value));
        let mut wanted: Vec<_> = self
            .live
            .at(block)
            .iter()
            .filter(|entry| entry.nearness >= NEAR || held(entry).is_some())
            .collect();
        let mut vectors: Vec<_> =
            wanted.extract_if(.., |entry| self.function.values[entry.value].is_vector).collect();
        wanted.sort_by(|a, b| b.next_use().reloads.total_cmp(&a.next_use().reloads));
        let crossing = (wanted.iter().zip(Regs::PRESERVED.iter()))
            .filter(|(entry, _)| entry.next_use().reloads > CROSSES)
            .count();
        for group in [&mut wanted[crossing..], &mut vectors[..]] {
            group.sort_by(|a, b| b.nearness.total_cmp(&a.nearness));
        }
        wanted.truncate(Regs::GENERAL.iter().count());
        vectors.truncate(Regs::VECTOR.iter().count());
        for (group, allowed) in [
            (&wanted[..crossing], Regs::PRESERVED),
            (&wanted[crossing..], Regs::GENERAL),
            (&vectors[..], Regs::VECTOR),
        ] {
            // First those that can stay where they are.
            for may_move in [false, true] {
                for entry in group
                    .iter()
                    .filter(|entry| state.find(entry.value).is_none())
                    .collect::<SmallVec<[_; 16]>>()
                {
                    let free = state.free() & allowed;
                    let own = held(entry).filter(|&reg| free.has(reg));
                    let reg = own.or_else(|| {
                        self.pick(entry.value, entry.next_use(), free)
                            .filter(|_| may_move && entry.nearness >= NEAR)
                    });
                    let is_dirty = self.function.values[entry.value].home == block
                        || self.arrival(ways, entry.value).unstored > 0.3;
                    reg.inspect(|&reg| {
                        state.put(
                            reg,
                            entry.value,
                            is_dirty && self.function.constant(entry.value).is_none(),
                        )
                    });
                }
            }
        }
        state
    }

    /// Has each header expect what its back edges brought. False if there is none.
    pub(super) fn plan_headers(&mut self) -> bool {
        let mut has_loop = false;
        for block in self.function.blocks.keys() {
            let incoming = self.function.blocks[block].incoming.iter().copied();
            let mut ways: SmallVec<[_; 4]> =
                incoming.filter(|&(source, _)| source >= block).collect();
            ways.sort_by(|&a, &b| {
                self.function.edge(b).frequency.total_cmp(&self.function.edge(a).frequency)
            });
            self.boundaries[block].proposal = None;
            if !ways.is_empty() {
                let (mut plan, guessed) = (self.merge(block, &ways), self.boundaries[block].entry);
                // A value that came round to another register has lost its own on the way, unless that was a mere detour.
                for reg in plan.taken.iter() {
                    let (value, is_dirty) = (plan.held(reg), plan.is_dirty(reg));
                    let is_param = self.function.values[value].home == block;
                    if let Some(own) = guessed.find(value).filter(|&own| {
                        is_param && plan.free().has(own) && !Regs::PRESERVED.has(reg)
                    }) {
                        plan.release(reg);
                        plan.put(own, value, is_dirty);
                    }
                }
                // The code before the loop can then make each value where the loop wants it.
                self.boundaries[block].proposal = Some((self.as_webs(plan), f32::INFINITY));
                (self.boundaries[block].plan, has_loop) = (Some(plan), true);
            }
        }
        has_loop
    }
}
