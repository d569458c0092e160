//! That the allocator has kept the instructions. It may only add moves, swap the operands of an
//! instruction that commutes, and make an addition a `lea`.

use crate::codegen::machine::function::*;
use crate::codegen::machine::opcode::Opcode;
use crate::codegen::x86::{Alu, SHL};
use smallvec::SmallVec;

/// What an instruction computes, whatever its registers.
#[derive(Clone, PartialEq)]
struct Meaning {
    op: Opcode,
    is_wide: bool,
    immediate: i32,
    memory: Option<Memory>,
    operands: SmallVec<[(Value, Field); 4]>,
}

pub(in super::super) fn check_rewrites(before: &Function, after: &Function) -> Result<(), String> {
    for (block, old) in &before.blocks {
        let new = &after.blocks[block];
        let kept = |function: &Function, data: &BlockData| {
            let is_real =
                |&inst: &usize| !matches!(function.insts[inst].op, Opcode::Nop | Opcode::Move);
            Vec::from_iter(data.insts.clone().filter(is_real))
        };
        let (olds, news) = (kept(before, old), kept(after, new));
        if olds.len() != news.len() {
            return Err(format!("{block} had {} instructions, and has {}", olds.len(), news.len()));
        }
        for (old, new) in olds.into_iter().zip(news) {
            let (was, is) = (meaning(before, old), meaning(after, new));
            let may_be_lea = !before.insts[old].sets_live_flags;
            let is_form =
                |it: &Meaning| *it == is || may_be_lea && as_lea(it).as_ref() == Some(&is);
            if !is_form(&was) && !commuted(&was).as_ref().is_some_and(is_form) {
                let (was, is) =
                    (before.show(&before.insts[old], None), after.show(&after.insts[new], None));
                return Err(format!("`{was}` in {block} has become `{is}`"));
            }
        }
        for (old, new) in old.edges.iter().zip(&new.edges) {
            let new = if before.blocks.is_valid(new.target) {
                new
            } else {
                &after.blocks[new.target].edges[0]
            };
            if (old.target, &old.args) != (new.target, &new.args) {
                return Err(format!("the edge from {block} to {} has changed", old.target));
            }
        }
    }
    Ok(())
}

fn meaning(function: &Function, inst: usize) -> Meaning {
    let Inst { op, is_wide, immediate, memory, .. } = function.insts[inst];
    let operands = function.operands_of(inst).iter().map(|it| (it.value, it.field)).collect();
    Meaning {
        op,
        is_wide,
        immediate: if op == Opcode::Lea { 0 } else { immediate },
        memory,
        operands,
    }
}

fn commuted(it: &Meaning) -> Option<Meaning> {
    let op = match it.op {
        Opcode::Alu(Alu::Add | Alu::And | Alu::Or | Alu::Xor) | Opcode::Mul => it.op,
        Opcode::MoveIf(test) => Opcode::MoveIf(test.negated()),
        Opcode::FloatMoveIf(test) => Opcode::FloatMoveIf(test.negated()),
        _ => return None,
    };
    let [(first, Field::Reg), (second, Field::Rm), result] = it.operands[..] else { return None };
    Some(Meaning {
        op,
        operands: [(second, Field::Reg), (first, Field::Rm), result][..].into(),
        ..it.clone()
    })
}

fn as_lea(it: &Meaning) -> Option<Meaning> {
    let (fields, shift, offset): (&[Field], _, _) = match (it.op, it.immediate, it.memory) {
        (Opcode::Alu(Alu::Add), _, None) => (&[Field::Base, Field::Index, Field::Reg], 0, 0),
        (Opcode::AluImm(Alu::Add), addend, None) => (&[Field::Base, Field::Reg], 0, addend),
        (Opcode::ShiftImm(SHL), count @ 1..=3, None) => {
            (&[Field::Index, Field::Reg], count as u8, 0)
        }
        _ => return None,
    };
    let operands =
        it.operands.iter().zip(fields).map(|(&(value, _), &field)| (value, field)).collect();
    let memory = Some(Memory { area: Area::Absolute, shift, offset });
    Some(Meaning { op: Opcode::Lea, is_wide: it.is_wide, immediate: 0, memory, operands })
}
