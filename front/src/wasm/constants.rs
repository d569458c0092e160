//! Translates constant expressions. An allocation whose values are all constants becomes a static
//! object, provided that its class has no mutable references. Its address and contents are then
//! known at compile time.

use super::types::Indices;
use tare_ir::module::{ConstExpr, ConstOp, Static};
use tare_ir::{ClassId, FuncId, GlobalId, IntOp, Module, Type};
use wasmparser::{Operator, Result};

pub(super) fn const_expr(
    module: &mut Module,
    indices: &Indices,
    expr: &wasmparser::ConstExpr,
) -> Result<ConstExpr> {
    let mut steps = ConstExpr::new();
    for operator in expr.get_operators_reader() {
        let step = match operator? {
            Operator::End => break,
            Operator::GlobalGet { global_index } => {
                let global = GlobalId::from_u32(global_index);
                match module.globals[global].initial[..] {
                    [only] if only.is_constant() => only,
                    _ => ConstOp::Global(global),
                }
            }
            Operator::RefFunc { function_index } => {
                ConstOp::Function(FuncId::from_u32(function_index))
            }
            Operator::I32Add => ConstOp::Int(Type::I32, IntOp::Add),
            Operator::I32Sub => ConstOp::Int(Type::I32, IntOp::Sub),
            Operator::I32Mul => ConstOp::Int(Type::I32, IntOp::Mul),
            Operator::I64Add => ConstOp::Int(Type::I64, IntOp::Add),
            Operator::I64Sub => ConstOp::Int(Type::I64, IntOp::Sub),
            Operator::I64Mul => ConstOp::Int(Type::I64, IntOp::Mul),
            Operator::RefI31 => ConstOp::I31,
            Operator::AnyConvertExtern => ConstOp::Reinterpret(Type::Ref),
            Operator::ExternConvertAny => ConstOp::Reinterpret(Type::ExternRef),
            ref new @ (Operator::StructNew { struct_type_index }
            | Operator::StructNewDefault { struct_type_index }) => {
                let class = indices.class(struct_type_index);

                if let Operator::StructNewDefault { .. } = new {
                    steps.extend(module.storages(class).map(|it| ConstOp::Value(it.ty(), 0)));
                }
                let count = module.classes[class].fields.len();
                make_static(module, &mut steps, class, count).unwrap_or(ConstOp::New(class))
            }
            Operator::ArrayNewFixed { array_type_index, array_size } => {
                let class = indices.class(array_type_index);
                make_static(module, &mut steps, class, array_size as usize)
                    .unwrap_or(ConstOp::NewFixed(class, array_size))
            }
            Operator::ArrayNew { array_type_index } => {
                ConstOp::NewFilled(indices.class(array_type_index))
            }
            Operator::ArrayNewDefault { array_type_index } => {
                let (class, mut missing) = (indices.class(array_type_index), 1);
                let length = steps.iter().rposition(|step| {
                    missing += if let ConstOp::Int(..) = step { 1 } else { -1 };
                    missing == 0
                });
                let (at, storage) =
                    length.zip(module.element(class)).expect("validation checked the types");
                steps.insert(at, ConstOp::Value(storage.ty(), 0));
                ConstOp::NewFilled(class)
            }
            other => {
                let (ty, bits) =
                    constant(indices, &other).expect("validation allows no other operator here");
                ConstOp::Value(ty, bits)
            }
        };
        steps.push(step);
    }
    Ok(steps)
}

/// Takes the last `count` steps as a static's values, if they can be.
fn make_static(
    module: &mut Module,
    steps: &mut ConstExpr,
    class: ClassId,
    count: usize,
) -> Option<ConstOp> {
    let first = steps.len() - count;
    if !module.can_be_static(class) || !steps[first..].iter().all(|step| step.is_constant()) {
        return None;
    }
    let storages = module.storages(class).chain(module.element(class).into_iter().cycle());
    let values = steps.drain(first..).zip(storages).map(|(step, it)| step.stored_in(it)).collect();
    Some(ConstOp::Static(module.statics.push(Static { class, values })))
}

/// The type and bits that an operator pushes, if it is a constant.
#[inline(always)]
pub(super) fn constant(indices: &Indices, operator: &Operator) -> Option<(Type, u128)> {
    Some(match *operator {
        Operator::I32Const { value } => (Type::I32, (value as u32).into()),
        Operator::I64Const { value } => (Type::I64, (value as u64).into()),
        Operator::F32Const { value } => (Type::F32, value.bits().into()),
        Operator::F64Const { value } => (Type::F64, value.bits().into()),
        Operator::V128Const { value } => (Type::V128, value.i128() as u128),
        Operator::RefNull { hty } => (indices.heap(hty, true).ty(), 0),
        _ => return None,
    })
}
