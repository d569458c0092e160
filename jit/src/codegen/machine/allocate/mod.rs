//! Register allocation in one walk through the blocks, after Braun and Hack.
//!
//! A value stays in its register until one is needed, and then the one with the worst outlook goes. So
//! a call or a crowd on a cold path spills and reloads on that path alone. The caller's preserved
//! registers are values like any other, which are saved only where their registers are needed. With
//! loops, a first walk finds what each header should expect, and a second counts.

mod boundaries;
mod constraints;
mod instructions;
mod moves;

pub(super) use moves::{Move, Place};

use super::function::*;
use super::liveness::Liveness;
use super::webs::Webs;
use super::x86::*;
use cranelift_entity::packed_option::ReservedValue;
use std::ops::Range;
use tare_ir::analysis::SideTable;

/// With more reloads ahead, a value is better off in a preserved register.
const CROSSES: f32 = 0.3;
/// The order in which volatile registers are given out: those that carry arguments come last.
const BY_PREFERENCE: [Regs; 4] = [1 << RAX, 1 << RCX | 1 << RDX, 0x0f00, ALLOCATABLE];

/// The moves that go with the registers in the operands.
pub(super) struct Allocation {
    /// In order, each with the point that it comes at: see [`Allocation::before`].
    pub inside: Vec<(usize, Move)>,
    /// For each edge of each block, its part of `between`.
    pub on_edges: Vec<Range<usize>>,
    pub between: Vec<Move>,
}

impl Allocation {
    /// The point just before an instruction of a block, or before its end.
    pub fn before(block: Block, inst: usize) -> usize {
        inst + block.as_u32() as usize
    }

    pub fn moves(&self) -> impl Iterator<Item = &Move> {
        self.inside.iter().map(|(_, it)| it).chain(&self.between)
    }
}

/// What the registers hold. A live value that none holds is in its slot, or is a constant.
#[derive(Clone, Copy)]
struct State {
    values: [Value; 16],
    taken: Regs,
    /// Those whose values are not in their slots too.
    dirty: Regs,
}

impl State {
    fn empty() -> State {
        State { values: [Value::reserved_value(); 16], taken: 0, dirty: 0 }
    }

    #[inline]
    fn find(&self, value: Value) -> Option<Reg> {
        let found = self
            .values
            .iter()
            .enumerate()
            .fold(0u32, |found, (reg, &held)| found | u32::from(held == value) << reg);
        (found != 0).then(|| found.trailing_zeros() as Reg)
    }

    #[inline]
    fn held(&self, reg: Reg) -> Value {
        self.values[usize::from(reg)]
    }

    #[inline]
    fn free(&self) -> Regs {
        ALLOCATABLE & !self.taken
    }

    #[inline]
    fn is_dirty(&self, reg: Reg) -> bool {
        self.dirty >> reg & 1 == 1
    }

    #[inline]
    fn put(&mut self, reg: Reg, value: Value, is_dirty: bool) {
        self.values[usize::from(reg)] = value;
        self.taken |= 1 << reg;
        self.dirty = self.dirty & !(1 << reg) | Regs::from(is_dirty) << reg;
    }

    #[inline]
    fn release(&mut self, reg: Reg) {
        self.values[usize::from(reg)] = Value::reserved_value();
        self.taken &= !(1 << reg);
        self.dirty &= !(1 << reg);
    }
}

/// Where a value would best be.
#[derive(Clone, Copy, PartialEq)]
enum Wish {
    None,
    Reg(Reg),
    /// Where the next merge has this web.
    Web(Value),
}

struct Allocator<'a> {
    function: &'a mut Function,
    live: &'a Liveness,
    webs: &'a Webs,
    wishes: SideTable<Value, Wish>,
    state: State,
    outlooks: [Outlook; 16],
    /// The webs that the registers are to hold at the next merge.
    goal: State,
    boundaries: SideTable<Block, boundaries::Boundary>,
    moves: Vec<(usize, Move)>,
    /// The point at hand, and its instruction's place in its block.
    point: usize,
    position: f32,
}

pub(super) fn allocate(function: &mut Function, live: &Liveness, webs: &Webs) -> Allocation {
    let mut allocator = Allocator {
        wishes: wishes(function, webs),
        boundaries: boundaries::boundaries(function),
        function,
        live,
        webs,
        state: State::empty(),
        outlooks: [Outlook::DEAD; 16],
        goal: State::empty(),
        moves: Vec::new(),
        point: 0,
        position: 0.0,
    };
    allocator.walk();
    if allocator.plan_headers() {
        allocator.walk();
    }
    allocator.finish()
}

/// A wish passes backwards through the instructions that work in place.
fn wishes(function: &Function, webs: &Webs) -> SideTable<Value, Wish> {
    let mut wishes = SideTable::new(function.values.len(), Wish::None);
    for value in function.values.keys().filter(|&value| webs.is_shared[value]) {
        wishes[value] = Wish::Web(webs.of[value]);
    }
    for inst in (0..function.insts.len()).rev() {
        let operands = function.operands_of(inst);
        for operand in operands {
            let (value, wish) = match (operand.role, operand.field) {
                (Role::Use, Field::Fixed(reg)) => (operand.value, Wish::Reg(reg)),
                (Role::Tied, _) if operands[0].outlook.is_dead() => {
                    (operands[0].value, wishes[operand.value])
                }
                _ => continue,
            };
            if !webs.is_shared[value] {
                wishes[value] = wish;
            }
        }
    }
    wishes
}

impl Allocator<'_> {
    fn walk(&mut self) {
        self.moves.clear();
        for block in self.function.blocks.keys() {
            self.enter(block);
            for (position, inst) in self.function.blocks[block].insts.clone().enumerate() {
                (self.point, self.position) = (Allocation::before(block, inst), position as f32);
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
        self.moves.push((self.point, Move::new(Place::Reg(to), from)));
    }

    /// Frees a register, whose value goes to its slot unless it is there.
    fn evict(&mut self, reg: Reg) {
        if self.state.is_dirty(reg) {
            self.moves.push((self.point, Move::spill(self.state.held(reg), reg, self.webs)));
        }
        self.state.release(reg);
    }

    fn wished(&self, value: Value) -> Regs {
        match self.wishes[value] {
            Wish::Reg(reg) => Some(reg),
            Wish::Web(web) => self.goal.find(web),
            Wish::None => None,
        }
        .map_or(0, |reg| 1 << reg)
    }

    /// The best of the `free` registers for a value.
    fn pick(&self, value: Value, outlook: Outlook, free: Regs) -> Option<Reg> {
        let (wished, unclaimed) = (self.wished(value), !self.goal.taken);
        let [best, rest] =
            if outlook.reloads > CROSSES { [PRESERVED, VOLATILE] } else { [VOLATILE, PRESERVED] };
        let is_worth_a_move = outlook.reloads
            > if matches!(self.wishes[value], Wish::Reg(_)) { CROSSES } else { 1.0 };
        let choices = [
            wished & best,
            if is_worth_a_move { 0 } else { wished },
            best & unclaimed,
            if is_worth_a_move { best } else { 0 },
            wished,
            rest & unclaimed,
            best,
            rest,
        ];
        let regs = choices.into_iter().map(|regs| regs & free).find(|&regs| regs != 0)?;
        BY_PREFERENCE.into_iter().find_map(|preferred| members(preferred & regs).next())
    }

    /// A preserved register among `allowed` whose value would lose less by calls than this one.
    fn outbid(&self, outlook: Outlook, allowed: Regs, margin: f32) -> Option<Reg> {
        let loss = |reg: Reg| {
            self.outlooks[usize::from(reg)].reloads
                + if self.state.is_dirty(reg) { 0.5 } else { 0.0 }
        };
        let is_soon = |reg: Reg| self.outlooks[usize::from(reg)].distance < self.position + 8.0;
        let cheapest = members(PRESERVED & allowed & self.state.taken)
            .filter(|&reg| !is_soon(reg))
            .min_by(|&a, &b| loss(a).total_cmp(&loss(b)))?;
        (loss(cheapest) + margin < outlook.reloads).then_some(cheapest)
    }

    /// Gives a free register among `allowed`, for which another value may have to go.
    fn take(&mut self, value: Value, outlook: Outlook, allowed: Regs) -> Reg {
        let free = self.state.free() & allowed;
        let has_preserved = free & PRESERVED != 0
            || outlook.reloads <= CROSSES
            || free & self.goal.taken & self.wished(value) != 0;
        let outbid = (!has_preserved).then(|| self.outbid(outlook, allowed, 0.1)).flatten();
        let reg = outbid.or_else(|| self.pick(value, outlook, free)).unwrap_or_else(|| {
            let worst = members(self.state.taken & allowed)
                .max_by(|&a, &b| self.dispensability(a).total_cmp(&self.dispensability(b)));
            worst.expect("no instruction needs every register")
        });
        self.evict(reg);
        reg
    }

    /// Its distance, and more if it needs no store or a call will take the register first.
    fn dispensability(&self, reg: Reg) -> f32 {
        let Outlook { distance, before_call, .. } = self.outlooks[usize::from(reg)];
        let is_volatile = VOLATILE >> reg & 1 == 1;
        distance
            + if self.state.is_dirty(reg) { 0.0 } else { 16.0 }
            + if is_volatile { 64.0 * (1.0 - before_call) } else { 0.0 }
    }
}
