//! Operators on linear memory, globals and tables.

use tare_ir::{Access, DataId, ElemId, EntityRef, FuncId, GlobalId, Module, Op, TableId, Type};
use wasmparser::{MemArg, Operator};

/// The operation, its type and the number of its operands, if the operator is of this family.
#[inline]
pub(super) fn operation(module: &Module, operator: &Operator) -> Option<(Op, Type, u8)> {
    use Access::*;
    use Operator::*;
    let id = |table: u32| TableId::new(table as usize);
    Some(match *operator {
        I32Load { memarg } => (load(Whole, memarg), Type::I32, 1),
        I64Load { memarg } => (load(Whole, memarg), Type::I64, 1),
        F32Load { memarg } => (load(Whole, memarg), Type::F32, 1),
        F64Load { memarg } => (load(Whole, memarg), Type::F64, 1),
        V128Load { memarg } => (load(Whole, memarg), Type::V128, 1),
        I32Load8S { memarg } => (load(S8, memarg), Type::I32, 1),
        I32Load8U { memarg } => (load(U8, memarg), Type::I32, 1),
        I32Load16S { memarg } => (load(S16, memarg), Type::I32, 1),
        I32Load16U { memarg } => (load(U16, memarg), Type::I32, 1),
        I64Load8S { memarg } => (load(S8, memarg), Type::I64, 1),
        I64Load8U { memarg } => (load(U8, memarg), Type::I64, 1),
        I64Load16S { memarg } => (load(S16, memarg), Type::I64, 1),
        I64Load16U { memarg } => (load(U16, memarg), Type::I64, 1),
        I64Load32S { memarg } => (load(S32, memarg), Type::I64, 1),
        I64Load32U { memarg } => (load(U32, memarg), Type::I64, 1),
        I32Store { memarg }
        | I64Store { memarg }
        | F32Store { memarg }
        | F64Store { memarg }
        | V128Store { memarg } => (store(Whole, memarg), Type::None, 2),
        I32Store8 { memarg } | I64Store8 { memarg } => (store(U8, memarg), Type::None, 2),
        I32Store16 { memarg } | I64Store16 { memarg } => (store(U16, memarg), Type::None, 2),
        I64Store32 { memarg } => (store(U32, memarg), Type::None, 2),
        MemorySize { .. } => (Op::MemorySize, Type::I32, 0),
        MemoryGrow { .. } => (Op::MemoryGrow, Type::I32, 1),
        MemoryCopy { .. } => (Op::MemoryCopy, Type::None, 3),
        MemoryFill { .. } => (Op::MemoryFill, Type::None, 3),
        MemoryInit { data_index, .. } => {
            (Op::MemoryInit(DataId::from_u32(data_index)), Type::None, 3)
        }
        DataDrop { data_index } => (Op::DataDrop(DataId::from_u32(data_index)), Type::None, 0),

        GlobalGet { global_index } => {
            let global = GlobalId::from_u32(global_index);
            (Op::GlobalGet(global), module.globals[global].ty, 0)
        }
        GlobalSet { global_index } => {
            (Op::GlobalSet(GlobalId::from_u32(global_index)), Type::None, 1)
        }

        RefFunc { function_index } => {
            (Op::FuncRef(FuncId::from_u32(function_index)), Type::FuncRef, 0)
        }
        TableGet { table } => (Op::TableGet(id(table)), module.tables[id(table)].ty, 1),
        TableSet { table } => (Op::TableSet(id(table)), Type::None, 2),
        TableSize { table } => (Op::TableSize(id(table)), Type::I32, 0),
        TableGrow { table } => (Op::TableGrow(id(table)), Type::I32, 2),
        TableFill { table } => (Op::TableFill(id(table)), Type::None, 3),
        TableCopy { dst_table, src_table } => {
            (Op::TableCopy(id(dst_table), id(src_table)), Type::None, 3)
        }
        TableInit { elem_index, table } => {
            (Op::TableInit(id(table), ElemId::from_u32(elem_index)), Type::None, 3)
        }
        ElemDrop { elem_index } => (Op::ElemDrop(ElemId::from_u32(elem_index)), Type::None, 0),
        _ => return None,
    })
}

pub(super) fn load(access: Access, memarg: MemArg) -> Op {
    Op::Load(access, memarg.offset as u32)
}

pub(super) fn store(access: Access, memarg: MemArg) -> Op {
    Op::Store(access, memarg.offset as u32)
}
