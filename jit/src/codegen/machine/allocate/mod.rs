//! Register allocation in one walk through the blocks, after Braun and Hack.
//!
//! A value stays in its register until one is needed, and then the one whose next use is furthest
//! goes. So a call or a crowd on a cold path spills and reloads on that path alone. With loops, a first
//! walk finds what each header should expect, and a second counts. O(instructions + live values).

mod boundaries;
mod constraints;
mod insert;
mod instructions;
mod liveness;
mod moves;
mod state;
mod webs;

pub(super) use liveness::live_values;

use super::function::*;
use crate::codegen::x86::{RAX, RCX, RDX, Reg, Regs};
use liveness::{Liveness, NextUse};
use moves::Planned;
use state::State;
use tare_ir::analysis::SideTable;
use webs::Webs;

/// With more reloads ahead, a value is better off in a preserved register.
const CROSSES: f32 = 0.3;
/// The order in which volatile registers are given out: those that carry arguments come last.
const BY_PREFERENCE: [Regs; 4] =
    [RAX.set(), Regs(RCX.set().0 | RDX.set().0), Regs(0x0f00), Regs::ALLOCATABLE];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// Keeps no value in a register from one instruction to the next. This tells a fault of the
    /// allocator's from others.
    SpillEverything,
    OneWalk,
    TwoWalks,
}

/// Where a value would best be.
#[derive(Clone, Copy, PartialEq)]
enum Hint {
    None,
    Reg(Reg),
    /// Where the next merge has this web.
    Web(Value),
}

struct Allocator<'a> {
    function: &'a mut Function,
    effort: Effort,
    live: Liveness,
    webs: Webs,
    hints: SideTable<Value, Hint>,
    state: State,
    next_uses: [NextUse; Reg::COUNT],
    /// The webs that the registers are to hold at the next merge.
    goal: State,
    boundaries: SideTable<Block, boundaries::Boundary>,
    /// In order, each with the [`point`] that it comes at.
    moves: Vec<(usize, Planned)>,
    /// The point at hand, and its instruction's place in its block.
    point: usize,
    position: f32,
}

pub(super) fn allocate(function: &mut Function, effort: Effort) {
    let live = Liveness::new(function);
    let webs = Webs::new(function, &live);
    let mut allocator = Allocator {
        hints: hints(function, &live, &webs),
        boundaries: boundaries::boundaries(function),
        function,
        effort,
        live,
        webs,
        state: State::empty(),
        next_uses: [NextUse::DEAD; Reg::COUNT],
        goal: State::empty(),
        moves: Vec::new(),
        point: 0,
        position: 0.0,
    };
    allocator.walk();
    if effort == Effort::TwoWalks && allocator.plan_headers() {
        allocator.walk();
    }
    let moves = allocator.finish_moves();
    insert::record_roots(allocator.function, &allocator.live, &allocator.webs);
    insert::insert(allocator.function, &allocator.webs, &moves);
}

/// The point just before an instruction of a block, or before its end.
fn point(block: Block, inst: usize) -> usize {
    inst + block.as_u32() as usize
}

/// A hint passes backwards through the instructions that work in place.
fn hints(function: &Function, live: &Liveness, webs: &Webs) -> SideTable<Value, Hint> {
    let mut hints = SideTable::new(function.values.len(), Hint::None);
    for value in function.values.keys().filter(|&value| webs.is_shared[value]) {
        hints[value] = Hint::Web(webs.of[value]);
    }
    for inst in function.insts.iter().rev() {
        let operands = &function.operands[inst.range()];
        for operand in operands {
            let (value, hint) = match (operand.role, operand.field) {
                (Role::Use, Field::Fixed(reg)) => (operand.value, Hint::Reg(reg)),
                (Role::Tied, _) if live.after[inst.range().start].is_dead() => {
                    (operands[0].value, hints[operand.value])
                }
                _ => continue,
            };
            if !webs.is_shared[value] {
                hints[value] = hint;
            }
        }
    }
    hints
}

impl Allocator<'_> {
    fn walk(&mut self) {
        self.moves.clear();
        for block in self.function.blocks.keys() {
            self.enter(block);
            for (position, inst) in self.function.blocks[block].insts.clone().enumerate() {
                (self.point, self.position) = (point(block, inst), position as f32);
                if self.effort == Effort::SpillEverything {
                    self.state.taken.iter().for_each(|reg| self.evict(reg));
                }
                self.instruction(inst);
            }
            self.leave(block);
        }
    }

    fn place(&self, state: &State, value: Value) -> Place {
        match (state.find(value), self.function.constant(value)) {
            (Some(reg), _) => Place::Reg(reg),
            (None, Some(bits)) => Place::Constant(bits),
            (None, None) => Place::Slot(self.webs.of[value]),
        }
    }

    fn emit(&mut self, to: Reg, from: Place) {
        self.moves.push((self.point, Planned::new(Place::Reg(to), from)));
    }

    /// Frees a register, whose value goes to its slot unless it is there.
    #[inline]
    fn evict(&mut self, reg: Reg) {
        if self.state.is_dirty(reg) {
            self.moves.push((self.point, Planned::spill(self.state.held(reg), reg, &self.webs)));
        }
        self.state.release(reg);
    }

    #[inline]
    fn hinted(&self, value: Value) -> Regs {
        match self.hints[value] {
            Hint::Reg(reg) => reg.set(),
            Hint::Web(web) => self.goal.find(web).map_or(Regs::NONE, Reg::set),
            Hint::None => Regs::NONE,
        }
    }

    /// The best of the `free` registers for a value.
    #[inline]
    fn pick(&self, value: Value, next: NextUse, free: Regs) -> Option<Reg> {
        let free = free & self.function.values[value].class();
        let (hinted, unclaimed) = (self.hinted(value) & free, free - self.goal.taken);
        let best = if next.reloads > CROSSES { Regs::PRESERVED } else { Regs::VOLATILE };
        let is_worth_a_move =
            next.reloads > if matches!(self.hints[value], Hint::Reg(_)) { CROSSES } else { 1.0 };
        let choices = [
            hinted & best,
            hinted.when(!is_worth_a_move),
            unclaimed & best,
            (free & best).when(is_worth_a_move),
            hinted,
            unclaimed,
            free & best,
            free,
        ];
        let regs = choices.into_iter().find(|regs| !regs.is_empty())?;
        BY_PREFERENCE.into_iter().find_map(|preferred| (preferred & regs).first())
    }

    /// A preserved register among `allowed` whose value would lose less by calls than this one.
    fn outbid(&self, next: NextUse, allowed: Regs, margin: f32) -> Option<Reg> {
        let loss = |reg: Reg| {
            self.next_uses[reg.index()].reloads + if self.state.is_dirty(reg) { 0.5 } else { 0.0 }
        };
        let is_soon = |reg: Reg| self.next_uses[reg.index()].distance < self.position + 8.0;
        let cheapest = (Regs::PRESERVED & allowed & self.state.taken)
            .iter()
            .filter(|&reg| !is_soon(reg))
            .min_by(|&a, &b| loss(a).total_cmp(&loss(b)))?;
        (loss(cheapest) + margin < next.reloads).then_some(cheapest)
    }

    /// Gives a free register that is not `locked`, for which another value may have to go.
    fn take(&mut self, value: Value, next: NextUse, locked: Regs) -> Reg {
        let allowed = self.function.values[value].class() - locked;
        let free = self.state.free() & allowed;
        let is_content = next.reloads <= CROSSES
            || !(free & Regs::PRESERVED).is_empty()
            || !(free & self.goal.taken & self.hinted(value)).is_empty();
        let outbid = (!is_content).then(|| self.outbid(next, allowed, 0.1)).flatten();
        let reg = outbid.or_else(|| self.pick(value, next, free)).unwrap_or_else(|| {
            let ranked = allowed.iter().map(|reg| (reg, self.dispensability(reg)));
            ranked
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .expect("no instruction needs every register")
                .0
        });
        self.evict(reg);
        reg
    }

    /// Its distance, and more if it needs no store or a call will take the register first.
    fn dispensability(&self, reg: Reg) -> f32 {
        let NextUse { distance, before_call, .. } = self.next_uses[reg.index()];
        distance
            + if self.state.is_dirty(reg) { 0.0 } else { 16.0 }
            + if Regs::VOLATILE.has(reg) { 64.0 * (1.0 - before_call) } else { 0.0 }
    }
}
