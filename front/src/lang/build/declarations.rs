//! The module's declarations. Each keeps the index that it has in the typed tree.

use tare_ir::module::{self, ConstOp, FunctionKind, Global, Item, SourceText};
use tare_ir::{self as ir, ClassId, EntityRef, FuncId, Module, SigId, Storage};

use crate::lang::tree::{Constant, Function, Program, Signature};
use crate::lang::types::{Float, Int, Type};

pub fn module(file_name: &str, source: &str, program: Program) -> Module {
    let mut module = Module::new(file_name);
    module.source = Some(SourceText::new(source));
    module.texts = program.texts.iter().cloned().collect();
    for function in &program.functions {
        declare_function(&mut module, function);
    }
    for method in &program.methods {
        let signature = signature(&mut module, &method.signature);
        module.methods.push(module::Method::new(&method.name, signature, Vec::new()));
    }
    for (structure, name) in program.structs.iter().zip(&program.types.struct_names) {
        let class: ClassId = module.add_class(
            name,
            structure.fields.iter().map(|(name, ty)| (name.clone(), storage(*ty))),
        );
        for &(method, function) in &structure.implementations {
            module.methods[EntityRef::new(method)]
                .implementers
                .push((class, FuncId::new(function)));
        }
    }
    if program.has_slices {
        module.add_class(
            "slice",
            super::slices::FIELDS.map(|(name, storage)| (name.into(), storage)),
        );
    }
    for declared in &program.statics {
        let ty = value_type(declared.ty);
        let initial = match declared.value {
            Constant::Text(text) => ConstOp::Text(EntityRef::new(text)),
            value => ConstOp::Value(ty, bits(value, ty)),
        };
        // Where the first value is an object, the start function stores it.
        let mutable = declared.mutable || declared.value == Constant::None;
        module.globals.push(Global::new(ty, mutable, [initial]));
    }
    module
        .exports
        .extend(program.main.map(|main| ("_start".into(), Item::Function(FuncId::new(main)))));
    module.start = program.start.map(FuncId::new);
    module.finish_by_scanning(program);
    module
}

fn declare_function(module: &mut Module, function: &Function) {
    let attributes = &function.attributes;
    let kind = attributes.symbol.clone().map_or(FunctionKind::Defined, FunctionKind::Native);
    let mut declared =
        module::Function::new(&function.name, signature(module, &function.signature), kind);
    declared.bench = attributes.bench;
    declared.hint = attributes.inline;
    module.functions.push(declared);
    if let Some(library) =
        attributes.library.as_ref().filter(|library| !module.libraries.contains(library))
    {
        module.libraries.push(library.clone());
    }
}

fn signature(module: &mut Module, signature: &Signature) -> SigId {
    let params: Vec<_> = signature.params.iter().map(|&ty| value_type(ty)).collect();
    module.intern_signature(ir::Signature::new(params, value_types(signature.result)))
}

/// How a value is held in a graph. A `bool`, a `u8` or a `u16` is a zero-extended `i32`.
pub fn value_type(ty: Type) -> ir::Type {
    match ty {
        Type::Unit | Type::Never => ir::Type::None,
        _ => storage(ty).ty(),
    }
}

/// The one type that holds a `ty`, or none if it has no value.
pub fn value_types(ty: Type) -> Vec<ir::Type> {
    Some(value_type(ty)).filter(|&ty| ty != ir::Type::None).into_iter().collect()
}

pub fn storage(ty: Type) -> Storage {
    match ty {
        Type::Bool | Type::Int(Int::U8) => Storage::U8,
        Type::Int(Int::U16) => Storage::U16,
        Type::Int(Int::I32 | Int::U32) => Storage::I32,
        Type::Int(Int::I64 | Int::U64) | Type::Pointer(..) | Type::Callback(_) => Storage::I64,
        Type::Float(Float::F32) => Storage::F32,
        Type::Float(Float::F64) => Storage::F64,
        _ => Storage::Ref,
    }
}

/// The bits of a number, or of null.
pub fn bits(constant: Constant, ty: ir::Type) -> u128 {
    match constant {
        Constant::Int(value) => ty.truncate(value as u128),
        Constant::Float(value) if ty == ir::Type::F32 => (value as f32).to_bits().into(),
        Constant::Float(value) => value.to_bits().into(),
        Constant::None | Constant::Text(_) => 0,
    }
}
