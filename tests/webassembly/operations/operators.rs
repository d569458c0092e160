//! Every operator of WebAssembly that is not control flow, with a few values for each immediate.

use super::module::STORAGES;
use wasm_encoder::Encode;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasmparser::{AbstractHeapType, HeapType, MemArg, MemArgTarget, Operator, RefType, ValType};
use wasmparser::{BinaryReader, OperatorsReader};

/// An immediate's values. The validator drops those that do not fit the operator.
macro_rules! values {
    (memarg) => {
        memargs()
    };
    (lane) => {
        vec![0, 1, 15]
    };
    (lanes) => {
        vec![[0, 31, 16, 15, 1, 1, 17, 2, 30, 8, 24, 7, 23, 9, 3, 20]]
    };
    (hty) => {
        heap_types()
    };
    (ty) => {
        vec![ValType::V128, ValType::Ref(RefType::ANYREF), ValType::FUNCREF]
    };
    (array_size) => {
        vec![2]
    };
    (array_type_index) => {
        Vec::from_iter(0..STORAGES.len() as u32)
    };
    (array_type_index_dst) => {
        values!(array_type_index)
    };
    (array_type_index_src) => {
        values!(array_type_index)
    };
    (field_index) => {
        values!(array_type_index)
    };
    (global_index) => {
        Vec::from_iter(0..=STORAGES.len() as u32)
    };
    (struct_type_index) => {
        vec![STORAGES.len() as u32]
    };
    (function_index) => {
        vec![0]
    };
    (array_data_index) => {
        vec![0]
    };
    (data_index) => {
        vec![0]
    };
    (array_elem_index) => {
        vec![0, 1, 2]
    };
    (elem_index) => {
        vec![0, 1, 2]
    };
    (mem) => {
        vec![0, 1]
    };
    (dst_mem) => {
        vec![0, 1]
    };
    (src_mem) => {
        vec![0, 1]
    };
    (table) => {
        vec![0, 1, 2]
    };
    (dst_table) => {
        vec![0, 1, 2]
    };
    (src_table) => {
        vec![0, 1, 2]
    };
    ($other:ident) => {
        Vec::new()
    };
}

macro_rules! each_combination {
    ($body:block) => { $body };
    ($body:block $first:ident: $ty:ty, $($rest:tt)*) => {
        let values: Vec<$ty> = values!($first);
        for $first in values {
            each_combination!($body $($rest)*);
        }
    };
}

/// Those that drop a segment come last, after all that read one.
#[allow(clippy::clone_on_copy)]
pub fn all<'a>() -> Vec<Operator<'a>> {
    let mut all = Vec::new();
    macro_rules! add {
        ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {$(
            each_combination!({ all.push(Operator::$op $({ $($arg: $arg.clone()),* })?) } $($($arg: $ty,)*)?);
        )*};
    }
    wasmparser::for_each_operator!(add);
    use Operator::*;
    all.retain(|it| !matches!(it, Unreachable | Else | End | CatchAll | Return | ThrowRef));
    all.retain(|it| !matches!(it, Call { .. } | ReturnCall { .. }));
    all.sort_by_key(|it| matches!(it, DataDrop { .. } | ElemDrop { .. }));
    all.into_iter().map(as_decoded).collect()
}

/// Only the decoder knows the greatest alignment that an access may have.
fn as_decoded(operator: Operator) -> Operator<'static> {
    let mut bytes = Vec::new();
    RoundtripReencoder.instruction(operator).unwrap().encode(&mut bytes);
    OperatorsReader::new(BinaryReader::new(bytes.leak(), 0)).read().unwrap()
}

/// Both memories, at every alignment, since an atomic access takes only its own.
fn memargs() -> Vec<MemArg> {
    let memarg = |(memory, offset), align| MemArg {
        align,
        max_align: align,
        offset,
        target: MemArgTarget::Memory(memory),
        ordering: None,
    };
    [(0, 0), (1, 8)]
        .into_iter()
        .flat_map(|it| (0..4).rev().map(move |align| memarg(it, align)))
        .collect()
}

fn heap_types() -> Vec<HeapType> {
    use AbstractHeapType::*;
    let concrete = [0, STORAGES.len() as u32].map(wasmparser::UnpackedIndex::Module);
    let general = [Any, Eq, I31, Struct, Array, None, Func, NoFunc, Extern];
    let general = general.map(|ty| HeapType::Abstract { shared: false, ty });
    general.into_iter().chain(concrete.map(HeapType::Concrete)).collect()
}
