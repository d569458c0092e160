//! Operators on linear memory, globals and tables.

use tare_ir::module::ConstOp;
use tare_ir::{
    Access, DataId, ElemId, EntityRef, FuncId, GlobalId, MemoryId, Module, Op, TableId, Type,
};
use wasmparser::{MemArg, Operator};

/// The operation, its type and the number of its operands, if the operator is of this family.
#[inline(always)]
pub(super) fn operation(module: &Module, operator: &Operator) -> Option<(Op, Type, u8)> {
    use Access::*;
    use Operator::*;
    let id = |memory: u32| MemoryId::new(memory as usize);
    let index = |memory| module.memories[id(memory)].index;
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
        MemorySize { mem } => (Op::MemorySize(id(mem)), index(mem), 0),
        MemoryGrow { mem } => (Op::MemoryGrow(id(mem)), index(mem), 1),
        MemoryCopy { dst_mem, src_mem } => {
            (Op::MemoryCopy(id(dst_mem), id(src_mem)), Type::None, 3)
        }
        MemoryFill { mem } => (Op::MemoryFill(id(mem)), Type::None, 3),
        MemoryInit { data_index, mem } => {
            (Op::MemoryInit(id(mem), DataId::from_u32(data_index)), Type::None, 3)
        }
        DataDrop { data_index } => (Op::DataDrop(DataId::from_u32(data_index)), Type::None, 0),

        GlobalGet { global_index } => {
            let global = GlobalId::from_u32(global_index);
            match module.globals[global].initial[..] {
                [ConstOp::Static(object)] if !module.globals[global].mutable => {
                    (Op::Static(object), Type::Ref, 0)
                }
                _ => (Op::GlobalGet(global), module.globals[global].ty, 0),
            }
        }
        GlobalSet { global_index } => {
            (Op::GlobalSet(GlobalId::from_u32(global_index)), Type::None, 1)
        }

        RefFunc { function_index } => {
            (Op::FuncRef(FuncId::from_u32(function_index)), Type::FuncRef, 0)
        }
        ElemDrop { elem_index } => (Op::ElemDrop(ElemId::from_u32(elem_index)), Type::None, 0),
        TableCopy { dst_table: table, .. } | TableCopy { src_table: table, .. }
            if is_wide(module, table) =>
        {
            return None;
        }
        TableGet { table }
        | TableSet { table }
        | TableSize { table }
        | TableGrow { table }
        | TableFill { table }
        | TableInit { table, .. }
        | TableCopy { dst_table: table, .. }
            if !is_wide(module, table) =>
        {
            return table_operation(module, operator);
        }
        _ => return None,
    })
}

pub(super) fn is_wide(module: &Module, table: u32) -> bool {
    module.tables[TableId::new(table as usize)].index == Type::I64
}

/// The same for an operator on a table, as if its indices had 32 bits.
pub(super) fn table_operation(module: &Module, operator: &Operator) -> Option<(Op, Type, u8)> {
    use Operator::*;
    let id = |table: u32| TableId::new(table as usize);
    Some(match *operator {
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
        _ => return None,
    })
}

#[inline]
pub(super) fn target(memarg: MemArg) -> MemoryId {
    let wasmparser::MemArgTarget::Memory(index) = memarg.target else {
        unreachable!("validation refuses other proposals")
    };
    MemoryId::new(index as usize)
}

/// The operation has only the low half of the offset; see [`far_offset`].
#[inline]
pub(super) fn load(access: Access, memarg: MemArg) -> Op {
    Op::Load(target(memarg), access, memarg.offset as u32)
}

#[inline]
pub(super) fn store(access: Access, memarg: MemArg) -> Op {
    Op::Store(target(memarg), access, memarg.offset as u32)
}

/// The upper half of the operator's offset.
pub(super) fn far_offset(operator: &Operator) -> u32 {
    describe(operator).1.map_or(0, |memarg| (memarg.offset >> 32) as u32)
}

/// The name of the operator's visitor, such as `visit_i32_load`, with its first immediate if that is a
/// memory access or a lane. The lane is 0 otherwise.
pub(super) fn describe(operator: &Operator) -> (&'static str, Option<MemArg>, u8) {
    macro_rules! row {
        ($visit:ident memarg = $memarg:ident $($other:tt)*) => {
            (stringify!($visit), Some(*$memarg), 0)
        };
        ($visit:ident lane = $lane:ident) => {
            (stringify!($visit), None, *$lane)
        };
        ($visit:ident $($other:tt)*) => {
            (stringify!($visit), None, 0)
        };
    }
    macro_rules! describe {
        ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
            #[allow(unused_variables)]
            match operator {
                $(Operator::$op $({ $($arg),* })? => row!($visit $($($arg = $arg)*)?),)*
                _ => unreachable!("validation refuses other proposals"),
            }
        };
    }
    wasmparser::for_each_operator!(describe)
}
