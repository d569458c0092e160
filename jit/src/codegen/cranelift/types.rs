//! Types and signatures in CLIF.

use crate::codegen::low::Convention;
use cranelift_codegen::ir::{self, AbiParam, types};
use cranelift_codegen::isa::CallConv;
use tare_ir::Type;

pub(super) const POINTER: ir::Type = types::I64;

pub(super) fn machine_type(ty: Type) -> ir::Type {
    match ty {
        Type::I32 => types::I32,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        Type::V128 => types::I8X16,
        _ => types::I64,
    }
}

/// The type in which a value crosses a call.
pub(super) fn passed_type(convention: Convention, ty: Type) -> ir::Type {
    if (convention, ty) == (Convention::Guest, Type::I32) { POINTER } else { machine_type(ty) }
}

pub(super) fn signature(
    convention: Convention,
    params: &[Type],
    results: &[Type],
) -> ir::Signature {
    let list = |types: &[Type]| {
        types.iter().map(|&ty| AbiParam::new(passed_type(convention, ty))).collect()
    };
    let call_conv = if convention == Convention::C { CallConv::SystemV } else { CallConv::Tail };
    ir::Signature { params: list(params), returns: list(results), call_conv }
}
