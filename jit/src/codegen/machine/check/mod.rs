//! The checker, which proves that an allocation keeps the meaning of the function. The idea is regalloc2's.
//!
//! It runs the allocated code on names instead of numbers. A *location* is a register or a word of the
//! frame, and a *fact* says that a location holds a value, or a constant. A definition replaces its
//! register's facts by the one new value, and a move copies the facts of one location to another. On an
//! edge, each location of an argument comes to hold the parameter too. Where edges meet, only the
//! facts that all of them bring remain, so a loop is run again until none is lost.
//!
//! Each use must then find its value among the facts of the location that it reads. A call erases the
//! facts of the registers that it may overwrite. At a safepoint, objects may move, so a reference
//! survives only in a slot of the stack map, and that map must hold the live references and no more.
//!
//! It trusts nothing that the allocator computed. It does drop the facts about values that are not
//! live, which can only make it stricter. `rewrites` makes sure that the instructions are still those
//! that were selected.

mod rewrites;

pub(super) use rewrites::check_rewrites;

use super::allocate::live_values;
use super::function::*;
use super::opcode::Opcode;
use crate::codegen::x86::{Reg, Regs};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;
use tare_ir::analysis::{Groups, SideTable};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    Reg(u8),
    /// A slot, until the frame is laid out.
    Slot(Value),
    Scratch,
    /// A slot by its offset.
    Word(u32),
}

#[derive(Clone, Copy, PartialEq)]
enum Fact {
    Value(Value),
    Constant(u64),
}

type Held = SmallVec<[Fact; 2]>;
type Facts = FxHashMap<Location, Held>;

pub(super) fn check(function: &Function) -> Result<(), String> {
    let checker = Checker { function, live: live_values(function) };
    let mut at_start = SideTable::<Block, Option<Facts>>::new(function.blocks.len(), None);
    at_start[Function::ENTRY] = Some(Facts::default());
    // Facts are only ever lost, so a use that fails on an early round would fail on the last.
    let mut work = BTreeSet::from([(Function::ENTRY, Function::ENTRY)]);
    while let Some((_, block)) = work.pop_first() {
        let facts = checker.block(block, at_start[block].clone().expect("an edge has led here"))?;
        for edge in &function.blocks[block].edges {
            let brought = checker.across(edge, &facts);
            let has_changed = match &mut at_start[edge.target] {
                Some(known) => keep_common(known, &brought),
                unknown => {
                    *unknown = Some(brought);
                    true
                }
            };
            // A block that splits an edge is numbered last, but is best run right after its source.
            let turn = if let [(source, _)] = function.blocks[edge.target].incoming[..] {
                source
            } else {
                edge.target
            };
            work.extend(has_changed.then_some((turn, edge.target)));
        }
    }
    Ok(())
}

/// Gives whether a fact was lost.
fn keep_common(known: &mut Facts, brought: &Facts) -> bool {
    let mut has_lost = false;
    known.retain(|location, held| {
        let before = held.len();
        held.retain(|fact| brought.get(location).is_some_and(|other| other.contains(fact)));
        has_lost |= held.len() < before;
        !held.is_empty()
    });
    has_lost
}

struct Checker<'a> {
    function: &'a Function,
    live: Groups<Block, Value>,
}

impl Checker<'_> {
    fn block(&self, block: Block, mut facts: Facts) -> Result<Facts, String> {
        let (data, mut live_roots) = (&self.function.blocks[block], self.live_roots(block));
        for index in data.insts.clone() {
            let inst = &self.function.insts[index];
            let outcome = match inst.op {
                Opcode::Move => self.copy(self.function.moves[inst.immediate as usize], &mut facts),
                Opcode::Caught if index > data.insts.start => {
                    Err("the exception may be gone by then".into())
                }
                _ => self.instruction(inst, &mut facts, &mut live_roots),
            };
            outcome.map_err(|cause| {
                format!("`{}` in {block}: {cause}", self.function.show(inst, None))
            })?;
        }
        let last =
            self.function.insts[data.insts.clone()].last().filter(|last| last.op == Opcode::Call);
        let clobbers = last.map(|call| self.function.calls[call.immediate as usize].clobbers);
        if matches!(data.exit, Exit::Try) && clobbers != Some(Regs::ALLOCATABLE) {
            return Err(format!(
                "the handler of {block} would need a move or a register that it cannot have"
            ));
        }
        Ok(facts)
    }

    fn instruction(
        &self,
        inst: &Inst,
        facts: &mut Facts,
        live_roots: &mut Vec<Vec<Value>>,
    ) -> Result<(), String> {
        let operands = &self.function.operands[inst.range()];
        for (index, operand) in operands.iter().enumerate() {
            self.check_place(inst, operands, index)?;
            let (place, wanted) = (self.function.place_of(operand), self.fact(operand.value));
            if !operand.is_def() && !self.read(place, facts).contains(&wanted) {
                let value = self.function.value(operand.value);
                return Err(format!("{} does not hold {value}", self.function.place(place)));
            }
        }
        if inst.op == Opcode::Call {
            let (call, live) = (
                &self.function.calls[inst.immediate as usize],
                live_roots.pop().unwrap_or_default(),
            );
            // What the convention lets a callee overwrite does not depend on what the call says.
            (call.clobbers | Regs::VOLATILE)
                .iter()
                .for_each(|reg| _ = facts.remove(&Location::Reg(reg.0)));
            self.collect(call, if call.is_safepoint { &live } else { &[] }, facts)?;
        }
        for def in operands.iter().filter(|it| it.is_def()) {
            facts.insert(Location::Reg(def.reg.0), smallvec![Fact::Value(def.value)]);
        }
        Ok(())
    }

    /// That an operand is where its instruction can have it.
    fn check_place(&self, inst: &Inst, operands: &[Operand], index: usize) -> Result<(), String> {
        let (operand, data) = (operands[index], self.function.values[operands[index].value]);
        let is_overwritten = index == 0 && operands.iter().any(|it| it.role == Role::Tied);
        let cause = match (operand.field, operand.reg) {
            (Field::Rm, Operand::IN_MEMORY)
                if !operand.is_def() && !is_overwritten && inst.memory.is_none() =>
            {
                match data.origin {
                    Origin::Constant(_) if !data.is_vector => "is not in the pool",
                    _ => return Ok(()),
                }
            }
            (_, Operand::IN_MEMORY) => "cannot be in memory",
            (_, reg) if reg.0 >= Reg::COUNT as u8 || !data.class().has(reg) => {
                "cannot have that register"
            }
            (Field::Fixed(fixed), reg) if reg != fixed => {
                "is not in the register that it must have"
            }
            (_, reg) if operand.role == Role::Tied && reg != operands[0].reg => {
                "is not where its first operand is"
            }
            (_, reg)
                if operand.is_def()
                    && operands[..index].iter().any(|it| it.is_def() && it.reg == reg) =>
            {
                "shares its register with another result"
            }
            _ => return Ok(()),
        };
        Err(format!("{} {cause}", self.function.value(operand.value)))
    }

    /// Compares a call's stack map with the references that are `live` across it, and moves all objects.
    fn collect(&self, call: &Call, live: &[Value], facts: &mut Facts) -> Result<(), String> {
        let (mut mapped, mut found) = (FxHashSet::default(), FxHashSet::default());
        for &slot in &call.roots {
            let (place, held) =
                (self.function.place(Place::Slot(slot)), self.read(Place::Slot(slot), facts));
            let values = held
                .iter()
                .filter_map(|&fact| if let Fact::Value(it) = fact { Some(it) } else { None });
            let roots: SmallVec<[_; 2]> =
                values.filter(|value| live.binary_search(value).is_ok()).collect();
            if roots.is_empty() {
                return Err(format!("the stack map has {place}, which holds no live reference"));
            } else if !mapped.insert(self.location(Place::Slot(slot))) {
                return Err(format!("the stack map has {place} twice"));
            }
            found.extend(roots);
        }
        if let Some(&missing) = live.iter().find(|value| !found.contains(value)) {
            return Err(format!("the stack map lacks {}", self.function.value(missing)));
        }
        if !live.is_empty() {
            let is_root =
                |fact: &Fact| matches!(*fact, Fact::Value(it) if self.function.values[it].is_root);
            for (&location, held) in facts {
                held.retain(|fact| is_root(fact) == mapped.contains(&location));
            }
        }
        Ok(())
    }

    fn copy(&self, it: Move, facts: &mut Facts) -> Result<(), String> {
        let class = |place| match place {
            Place::Reg(reg) if Regs::ALLOCATABLE.has(reg) => Ok(Some(reg.is_vector())),
            Place::Reg(_) => Err("the register is reserved"),
            Place::Slot(slot) => Ok(Some(self.function.values[slot].is_vector)),
            Place::Constant(_) | Place::Scratch => Ok(None),
        };
        if class(it.to)?.zip(class(it.from)?).is_some_and(|(to, from)| to != from) {
            return Err("it mixes register classes".into());
        }
        let (moved, to) = (self.read(it.from, facts), self.location(it.to));
        let old = facts.insert(to, moved).unwrap_or_default();
        if it.is_swap {
            facts.insert(self.location(it.from), old);
        }
        if let Location::Word(offset) = to {
            // Slots of two sizes must not overlap.
            if self.function.is_vector_move(it) {
                facts.remove(&Location::Word(offset + 8));
            }
            let is_vector = |fact: &mut Fact| matches!(*fact, Fact::Value(it) if self.function.values[it].is_vector);
            facts
                .entry(Location::Word(offset.wrapping_sub(8)))
                .and_modify(|held| held.retain(|it| !is_vector(it)));
        }
        Ok(())
    }

    /// The facts as they are at the start of the edge's target.
    fn across(&self, edge: &Edge, facts: &Facts) -> Facts {
        let (params, live) = (&self.function.blocks[edge.target].params, &self.live[edge.target]);
        let mut passed = FxHashMap::<Result<Value, u64>, SmallVec<[Value; 2]>>::default();
        let key = |fact| match fact {
            Fact::Value(value) => Ok(value),
            Fact::Constant(bits) => Err(bits),
        };
        for (&param, &arg) in params.iter().zip(&edge.args) {
            passed.entry(key(self.fact(arg))).or_default().push(param);
        }
        let stays = |fact: &Fact| match *fact {
            Fact::Value(it) => {
                self.function.values[it].home != edge.target && live.binary_search(&it).is_ok()
            }
            Fact::Constant(_) => true,
        };
        let after = |(&location, held): (&Location, &Held)| {
            let params = held.iter().filter_map(|&fact| passed.get(&key(fact))).flatten();
            let held: Held = held
                .iter()
                .copied()
                .filter(stays)
                .chain(params.map(|&it| Fact::Value(it)))
                .collect();
            (!held.is_empty()).then_some((location, held))
        };
        facts.iter().filter_map(after).collect()
    }

    /// For each call of the block, from the last to the first, the references that are live across it.
    fn live_roots(&self, block: Block) -> Vec<Vec<Value>> {
        let (function, data) = (self.function, &self.function.blocks[block]);
        let (insts, mut all) = (&function.insts[data.insts.clone()], Vec::new());
        if insts.iter().all(|inst| inst.op != Opcode::Call) {
            return all;
        }
        let is_root = |value: &Value| function.values[*value].is_root;
        let after = data.edges.iter().flat_map(|edge| {
            self.live[edge.target].iter().map(|&value| function.before_edge(edge, value))
        });
        let mut live: BTreeSet<_> = after.filter(is_root).collect();
        for inst in insts.iter().rev() {
            let operands = function.operands[inst.range()].iter();
            operands.clone().filter(|it| it.is_def()).for_each(|def| _ = live.remove(&def.value));
            all.extend((inst.op == Opcode::Call).then(|| live.iter().copied().collect()));
            live.extend(operands.filter(|it| !it.is_def()).map(|it| it.value).filter(is_root));
        }
        all
    }

    fn fact(&self, value: Value) -> Fact {
        self.function.constant(value).map_or(Fact::Value(value), Fact::Constant)
    }

    fn read(&self, place: Place, facts: &Facts) -> Held {
        match place {
            Place::Constant(bits) => smallvec![Fact::Constant(bits)],
            _ => facts.get(&self.location(place)).cloned().unwrap_or_default(),
        }
    }

    fn location(&self, place: Place) -> Location {
        let frame = &self.function.frame;
        match place {
            Place::Reg(reg) => Location::Reg(reg.0),
            Place::Slot(slot) => frame.offsets[slot].map_or(Location::Slot(slot), Location::Word),
            Place::Scratch if frame.bytes > 0 => Location::Word(frame.scratch),
            Place::Scratch => Location::Scratch,
            Place::Constant(_) => unreachable!("a constant is never written"),
        }
    }
}
