//! The module's declarations. Each keeps the index that it has in the typed tree.

use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use tare_ir::module::{
    self, ConstOp, Definition, Form, FunctionKind, Global, Item, Member, SourceText,
};
use tare_ir::{self as ir, ClassId, EntityRef, FuncId, HeapType, Module, RefType, SigId, Storage};

use crate::lang::tree::{Constant, Function, Program, Signature};
use crate::lang::types::{Float, Int, Type, Types};

pub fn module(file_name: &str, source: &str, program: Program) -> Module {
    let mut module = Module::new(file_name);
    module.source = Some(SourceText::new(source));
    module.texts = program.texts.iter().cloned().collect();
    let mut signatures = Signatures { types: &program.types, known: FxHashMap::default() };
    for function in &program.functions {
        declare_function(&mut module, &mut signatures, function);
    }
    for method in &program.methods {
        let signature = signatures.declare(&mut module, &method.signature);
        module.methods.push(module::Method {
            name: method.name.clone(),
            signature,
            implementers: Vec::new(),
        });
    }
    for (structure, name) in program.structs.iter().zip(&program.types.struct_names) {
        let fields = structure.fields.iter().map(|(name, ty)| (name.clone(), storage(*ty)));
        let class = module.declare_struct(name, None, fields);
        let members = structure
            .fields
            .iter()
            .map(|&(_, ty)| Member { declared: declared(&program.types, ty), is_mutable: true });
        module.classes[class].definition.members = members.collect();
        for &(method, function) in &structure.implementations {
            module.methods[EntityRef::new(method)]
                .implementers
                .push((class, FuncId::new(function)));
        }
    }
    if program.has_slices {
        module.declare_struct(
            "slice",
            None,
            super::slices::FIELDS.map(|(name, storage)| (name.into(), storage)),
        );
    }
    let elements: BTreeSet<_> = program.types.inner_types().iter().map(|&ty| storage(ty)).collect();
    elements.into_iter().for_each(|storage| _ = module.declare_array(storage));
    for variable in &program.statics {
        let ty = value_type(variable.ty);
        let initial = match variable.value {
            Constant::Text(text) => ConstOp::Text(EntityRef::new(text)),
            value => ConstOp::Value(ty, bits(value, ty)),
        };
        // Where the first value is an object, the start function stores it.
        let mutable = variable.mutable || variable.value == Constant::None;
        let global = module.globals.push(Global::new(ty, mutable, [initial]));
        module.types.globals[global] = declared(&program.types, variable.ty)
            .map(|ty| ty.with_null(true))
            .filter(|ty| !ty.heap().is_top());
    }
    module
        .exports
        .extend(program.main.map(|main| ("_start".into(), Item::Function(FuncId::new(main)))));
    module.start = program.start.map(FuncId::new);
    module.finish_by_scanning(program);
    module
}

fn declare_function(module: &mut Module, signatures: &mut Signatures, function: &Function) {
    let attributes = &function.attributes;
    let kind = attributes.symbol.clone().map_or(FunctionKind::Defined, FunctionKind::Native);
    // C is not held to declared types.
    let signature = match kind {
        FunctionKind::Native(_) => module.intern_signature(coarse(&function.signature)),
        _ => signatures.declare(module, &function.signature),
    };
    let mut declared = module::Function::new(&function.name, signature, kind);
    declared.bench = attributes.bench;
    declared.hint = attributes.inline;
    module.functions.push(declared);
    if let Some(library) =
        attributes.library.as_ref().filter(|library| !module.libraries.contains(library))
    {
        module.libraries.push(library.clone());
    }
}

/// The signatures that have been declared, by their types.
struct Signatures<'a> {
    types: &'a Types,
    known: FxHashMap<(ir::Signature, Vec<Option<RefType>>), SigId>,
}

impl Signatures<'_> {
    fn declare(&mut self, module: &mut Module, signature: &Signature) -> SigId {
        let result = Some(signature.result).filter(|&ty| value_type(ty) != ir::Type::None);
        let types = signature.params.iter().copied().chain(result);
        let key = (coarse(signature), types.map(|ty| declared(self.types, ty)).collect());
        *self.known.entry(key).or_insert_with_key(|(coarse, declared)| {
            if declared.iter().all(Option::is_none) {
                return module.intern_signature(coarse.clone());
            }
            let members =
                declared.iter().map(|&declared| Member { declared, is_mutable: false }).collect();
            let id = module.signatures.push(coarse.clone());
            module.types.signatures[id] =
                Some(Definition { form: Form::Function, members, ..Definition::default() });
            id
        })
    }
}

fn coarse(signature: &Signature) -> ir::Signature {
    let params: Vec<_> = signature.params.iter().map(|&ty| value_type(ty)).collect();
    ir::Signature::new(params, value_types(signature.result))
}

/// What the `types` pass may assume of a value, if it is a reference. The runtime makes strings and
/// some arrays without a class, so nothing is declared of a sequence.
fn declared(types: &Types, ty: Type) -> Option<RefType> {
    let heap = match ty {
        Type::Option(inner) => return Some(declared(types, types.inner(inner))?.with_null(true)),
        Type::Struct(index) => HeapType::Class(ClassId::new(index)),
        Type::Dyn(_) => HeapType::Struct,
        _ => return RefType::all_of(value_type(ty)),
    };
    Some(RefType::new(heap, false))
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
