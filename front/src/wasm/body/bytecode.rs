//! One validated function body as [`Bytecode`].

use super::{memory, scalar};
use crate::wasm::declarations::{constant, value_type};
use tare_ir::module::{Bytecode, Instr, LoopId};
use tare_ir::{EntityRef, FuncId, Module, Op, SigId, Signature, TableId, Type};
use wasmparser::{BlockType, FunctionBody, Operator};

/// `None` if the body has vectors, tail calls, or several values where bytecode has one.
pub(in crate::wasm) fn bytecode(
    module: &Module,
    function: FuncId,
    body: &FunctionBody,
    spans: &[u32],
) -> Option<Bytecode> {
    let mut code = Bytecode::default();
    code.locals = super::locals(module, function, body).ok()?;
    if !is_plain(module.signature(function)) || code.locals.contains(&Type::V128) {
        return None;
    }
    code.steps.reserve(body.as_bytes().len() / 2);
    let mut operators = body.get_operators_reader().ok()?;
    // After a jump, the blocks opened in the unreachable code.
    let mut dead_depth = None;
    for index in 0.. {
        if operators.eof() {
            break;
        }
        let (operator, offset) = operators.read_with_offset().ok()?;
        if dead_depth.as_mut().is_some_and(|depth| super::control::skips(&operator, depth))
            || operator == Operator::Nop
        {
            continue;
        }
        let step = step(module, &operator, LoopId(index), &mut code.switches)?;
        dead_depth =
            matches!(step, Instr::Jump(_) | Instr::Switch(_) | Instr::Return | Instr::Unreachable)
                .then_some(0);
        code.steps.push((step, spans.get(index as usize).copied().unwrap_or(offset as u32)));
    }
    Some(code)
}

fn is_plain(signature: &Signature) -> bool {
    signature.results().len() <= 1
        && !signature.params().iter().chain(signature.results()).any(|&ty| ty == Type::V128)
}

#[inline]
fn step(
    module: &Module,
    operator: &Operator,
    id: LoopId,
    switches: &mut Vec<Vec<u32>>,
) -> Option<Instr> {
    let narrow = |ty: Type| (ty != Type::V128).then_some(ty);
    let result = |block| match block {
        BlockType::Empty => Some(Type::None),
        BlockType::Type(ty) => narrow(value_type(ty)),
        BlockType::FuncType(_) => None,
    };
    let call = |op: Op| is_plain(op.call_signature(module)?).then_some(Instr::Call(op));
    Some(match *operator {
        Operator::LocalGet { local_index } => Instr::Get(local_index),
        Operator::LocalSet { local_index } => Instr::Set(local_index),
        Operator::LocalTee { local_index } => Instr::Tee(local_index),
        Operator::Drop => Instr::Drop,
        Operator::Select | Operator::TypedSelect { .. } => Instr::Select,
        Operator::I32Eqz | Operator::I64Eqz | Operator::RefIsNull => Instr::IsZero,
        Operator::Block { blockty } => Instr::Block(result(blockty)?),
        Operator::Loop { blockty } => Instr::Loop(result(blockty)?, id),
        Operator::If { blockty } => Instr::If(result(blockty)?),
        Operator::Else => Instr::Else,
        Operator::End => Instr::End,
        Operator::Br { relative_depth } => Instr::Jump(relative_depth),
        Operator::BrIf { relative_depth } => Instr::JumpIf(relative_depth),
        Operator::BrTable { ref targets } => {
            let cases = targets.targets().chain([Ok(targets.default())]);
            switches.push(cases.collect::<Result<_, _>>().ok()?);
            Instr::Switch(switches.len() as u32 - 1)
        }
        Operator::Return => Instr::Return,
        Operator::Unreachable => Instr::Unreachable,
        Operator::Call { function_index } => call(Op::Call(FuncId::from_u32(function_index)))?,
        Operator::CallIndirect { type_index, table_index } => {
            call(Op::CallIndirect(TableId::new(table_index as usize), SigId::from_u32(type_index)))?
        }
        _ => {
            if let Some((ty, bits)) = constant(operator) {
                Instr::Const(narrow(ty)?, bits as u64)
            } else if let Some(op) = scalar::arithmetic(operator) {
                Instr::Arithmetic(op)
            } else if let Some((conversion, to)) = scalar::conversion(operator) {
                Instr::Apply(Op::Convert(conversion), to, 1)
            } else {
                let (op, ty, arity) = memory::operation(module, operator)?;
                Instr::Apply(op, narrow(ty)?, arity)
            }
        }
    })
}
