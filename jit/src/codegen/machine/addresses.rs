//! Folding the sum that makes an address in linear memory into the access itself.
//!
//! WebAssembly's sums wrap at 32 bits, so they cannot join a 64-bit address. With memory's start in
//! `gs`, an access can use a 32-bit address, which wraps just so (Narayan et al., "Segue"). An
//! access's own offset does not wrap, so only one without an offset is changed.

use super::function::*;
use super::peephole::has_memory;
use cranelift_entity::SecondaryMap;
use iced_x86::{Mnemonic, OpKind, Register};
use tare_ir::TrapKind;

/// `base + index * scale + displacement`, in 32 bits.
#[derive(Clone, Copy)]
struct Sum {
    base: Option<Value>,
    index: Option<(Value, u32)>,
    displacement: u32,
}

pub(super) fn fold(function: &mut Function, segment: usize) {
    // A sum that something else needs is computed anyway.
    let (mut is_needed, mut uses) =
        (SecondaryMap::<Value, bool>::new(), SecondaryMap::<Value, u32>::new());
    let mut accesses = Vec::new();
    for (block, data) in &function.blocks {
        for inst in data.insts.clone() {
            let Inst { x86, trap, .. } = &function.insts[inst];
            let is_access = *trap == Some(TrapKind::MemoryOutOfBounds)
                && x86.memory_displacement64() == segment as u64
                && x86.memory_index() == Register::None;
            for operand in function.operands_of(inst).iter().filter(|it| it.role == Role::Use) {
                // Two registers for one are worth it only close by.
                let is_near = function.values[operand.value].home == block;
                let sum = (is_access && operand.field == Field::Base)
                    .then(|| sum_of(function, operand.value))
                    .flatten();
                match sum.filter(|sum| is_near || sum.base.and(sum.index).is_none()) {
                    Some(sum) => accesses.push((inst, operand.value, sum)),
                    None => is_needed[operand.value] = true,
                }
                uses[operand.value] += 1;
            }
        }
        data.edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| is_needed[arg] = true);
    }
    for (inst, address, mut sum) in
        accesses.into_iter().filter(|&(_, address, _)| !is_needed[address])
    {
        let is_own =
            |&value: &Value| uses[value] == 1 && !is_needed_elsewhere(function, value, address);
        if let Some(inner) = sum
            .base
            .filter(is_own)
            .and_then(|base| sum_of(function, base))
            .filter(|inner| inner.index.and(sum.index).is_none())
        {
            sum = Sum {
                base: inner.base,
                index: inner.index.or(sum.index),
                displacement: inner.displacement.wrapping_add(sum.displacement),
            };
        }
        rewrite(function, inst, sum);
    }
}

fn is_needed_elsewhere(function: &Function, value: Value, user: Value) -> bool {
    let home = function.values[value].home;
    home != function.values[user].home
        || function.blocks[home].edges.iter().take(2).any(|edge| edge.args.contains(&value))
}

fn sum_of(function: &Function, value: Value) -> Option<Sum> {
    let inst = function.definition(value)?;
    let (x86, operands) = (&function.insts[inst].x86, function.operands_of(inst));
    if !x86.op0_register().is_gpr32()
        || function.insts[inst].is_constrained
        || x86.mnemonic() != Mnemonic::Lea && has_memory(x86)
    {
        return None;
    }
    let named = |field| {
        operands.iter().find(|it| it.field == field && it.role == Role::Use).map(|it| it.value)
    };
    let [first, second] = [0, 1].map(|index| named(Field::Explicit(index)));
    let constant =
        (x86.op_count() == 2).then(|| x86.try_immediate(1).ok()).flatten().map(|bits| bits as u32);
    let (base, index, displacement) = match (x86.mnemonic(), constant) {
        (Mnemonic::Lea, _) if !matches!(x86.memory_base(), Register::RSP | Register::RBP) => (
            named(Field::Base),
            named(Field::Index).map(|index| (index, x86.memory_index_scale())),
            x86.memory_displacement32(),
        ),
        (Mnemonic::Add, Some(addend)) => (first, None, addend),
        (Mnemonic::Add, None) => (first, Some((second?, 1)), 0),
        (Mnemonic::Sub, Some(subtrahend)) => (first, None, subtrahend.wrapping_neg()),
        (Mnemonic::Shl, Some(count @ 1..=3)) => (None, Some((first?, 1 << count)), 0),
        (Mnemonic::Mov, None) if x86.op1_kind() == OpKind::Register => (Some(second?), None, 0),
        _ => return None,
    };
    Some(Sum { base, index, displacement })
}

fn rewrite(function: &mut Function, inst: usize, Sum { base, index, displacement }: Sum) {
    let x86 = &mut function.insts[inst].x86;
    x86.set_segment_prefix(Register::GS);
    x86.set_memory_base(base.map_or(Register::None, |_| Register::EAX));
    x86.set_memory_index(index.map_or(Register::None, |_| Register::EAX));
    x86.set_memory_index_scale(index.map_or(1, |(_, scale)| scale));
    x86.set_memory_displacement32(displacement);
    x86.set_memory_displ_size(if base.is_none() { 4 } else { u32::from(displacement != 0) });
    let parts = [(base, Field::Base), (index.map(|(index, _)| index), Field::Index)];
    let parts =
        parts.into_iter().filter_map(|(value, field)| Some(Operand::new(value?, Role::Use, field)));
    let mut operands = smallvec::SmallVec::<[Operand; 6]>::from_slice(function.operands_of(inst));
    let at = operands.iter().position(|it| it.field == Field::Base).expect("the access has a base");
    operands.remove(at);
    operands.insert_many(at, parts);
    function.set_operands(inst, operands);
}
