//! Folding the sum that makes an address in linear memory into the access itself.
//!
//! WebAssembly's sums wrap at 32 bits, so they cannot join a 64-bit address. With memory's start in
//! `gs`, an access can use a 32-bit address, which wraps just so (Narayan et al., "Segue"). An
//! access's own offset does not wrap, so only one without an offset is changed.

use crate::codegen::machine::function::*;
use crate::codegen::machine::opcode::Opcode;
use crate::codegen::x86::{Alu, SHL};
use smallvec::SmallVec;
use tare_ir::analysis::SideTable;
use tare_ir::{Access, TrapKind};

/// `base + (index << shift) + offset`, in 32 bits.
#[derive(Clone, Copy)]
struct Sum {
    base: Option<Value>,
    index: Option<Value>,
    shift: u8,
    offset: i32,
}

pub(in super::super) fn fold_addresses(function: &mut Function, segment: usize) {
    // A sum that something else needs is computed anyway.
    let (mut is_needed, mut accesses) = (SideTable::new(function.values.len(), false), Vec::new());
    let start = Memory { area: Area::Absolute, shift: 0, offset: segment as i32 };
    for (block, data) in &function.blocks {
        for inst in data.insts.clone() {
            let (Inst { trap, memory, .. }, operands) =
                (&function.insts[inst], function.operands_of(inst));
            let is_access = *trap == Some(TrapKind::MemoryOutOfBounds)
                && *memory == Some(start)
                && operands.iter().all(|it| it.field != Field::Index);
            for operand in operands.iter().filter(|it| it.role == Role::Use) {
                let sum = (is_access && operand.field == Field::Base)
                    .then(|| sum_of(function, operand.value));
                // Two registers for one are worth it only close by.
                let is_worth_it = |sum: &Sum| {
                    sum.base.and(sum.index).is_none()
                        || function.values[operand.value].home == block
                };
                match sum.flatten().filter(is_worth_it) {
                    Some(sum) => accesses.push((inst, operand.value, sum)),
                    None => is_needed[operand.value] = true,
                }
            }
        }
        data.edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| is_needed[arg] = true);
    }
    for (inst, address, sum) in accesses.into_iter().filter(|&(_, address, _)| !is_needed[address])
    {
        rewrite(function, inst, sum);
        let definition = function.definition(address).expect("an instruction made the sum");
        function.insts[definition].remove();
    }
}

fn sum_of(function: &Function, value: Value) -> Option<Sum> {
    let definition = function.definition(value)?;
    let (inst, operands) = (&function.insts[definition], function.operands_of(definition));
    let named = |field| {
        operands.iter().find(|it| it.field == field && it.role == Role::Use).map(|it| it.value)
    };
    let sum = Sum { base: named(Field::Rm), index: None, shift: 0, offset: 0 };
    match (inst.op, inst.memory) {
        _ if inst.is_wide || inst.sets_live_flags => None,
        (Opcode::Lea, Some(Memory { area: Area::Absolute, shift, offset })) => {
            Some(Sum { base: named(Field::Base), index: named(Field::Index), shift, offset })
        }
        (Opcode::AluImm(Alu::Add), None) => Some(Sum { offset: inst.immediate, ..sum }),
        (Opcode::Alu(Alu::Add), None) => Some(Sum { index: named(Field::Reg), ..sum }),
        (Opcode::ShiftImm(SHL), None) if inst.immediate <= 3 => {
            Some(Sum { base: None, index: sum.base, shift: inst.immediate as u8, offset: 0 })
        }
        (Opcode::Load(Access::Whole), None) => Some(sum),
        _ => None,
    }
}

fn rewrite(function: &mut Function, inst: usize, Sum { base, index, shift, offset }: Sum) {
    function.insts[inst].memory = Some(Memory { area: Area::Segment, shift, offset });
    let parts = [(base, Field::Base), (index, Field::Index)];
    let parts =
        parts.into_iter().filter_map(|(value, field)| Some(Operand::new(value?, Role::Use, field)));
    let mut operands = SmallVec::<[Operand; 6]>::from_slice(function.operands_of(inst));
    let at = operands.iter().position(|it| it.field == Field::Base).expect("the access has a base");
    operands.remove(at);
    operands.insert_many(at, parts);
    function.set_operands(inst, operands);
}
