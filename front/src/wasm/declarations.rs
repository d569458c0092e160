//! The sections of a validated module, as declarations.

use std::ops::Range;
use tare_ir::module::*;
use tare_ir::{EntityRef, FuncId, GlobalId, IntOp, SecondaryMap, SigId, Signature, TableId, Type};
use wasmparser::{
    DataKind, ElementItems, ElementKind, ExternalKind, Operator, Parser, Payload, Result, TypeRef,
    ValType,
};

/// Fills `module`, and gives the place of each body.
pub(super) fn read(
    bytes: &[u8],
    module: &mut Module,
) -> Result<SecondaryMap<FuncId, Range<usize>>> {
    let (mut ranges, mut next_body, mut names) = (SecondaryMap::new(), 0, None);
    for payload in Parser::new(0).parse_all(bytes) {
        let mut define = |ty| {
            declare(module, ty, None);
            Ok(())
        };
        match payload? {
            Payload::TypeSection(section) => {
                for function in section.into_iter_err_on_gc_types() {
                    let function = function?;
                    let [params, results] = [function.params(), function.results()]
                        .map(|list| list.iter().copied().map(value_type).collect::<Vec<_>>());
                    module.signatures.push(Signature::new(params, results));
                }
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let import = import?;
                    declare(module, import.ty, Some(ImportName::new(import.module, import.name)));
                }
                next_body = module.functions.len();
            }
            Payload::FunctionSection(section) => each(section, |ty| define(TypeRef::Func(ty)))?,
            Payload::TableSection(section) => each(section, |it| define(TypeRef::Table(it.ty)))?,
            Payload::MemorySection(section) => each(section, |ty| define(TypeRef::Memory(ty)))?,
            Payload::GlobalSection(section) => each(section, |global| {
                let (ty, initial) =
                    (value_type(global.ty.content_type), const_expr(&global.init_expr)?);
                Ok(module.globals.push(Global::new(ty, global.ty.mutable, initial)))
            })?,
            Payload::ExportSection(section) => {
                for export in section {
                    let export = export?;
                    module.exports.push((export.name.into(), item(export)));
                }
            }
            Payload::StartSection { func, .. } => module.start = Some(FuncId::from_u32(func)),
            Payload::ElementSection(section) => each(section, |segment| {
                Ok(module.elements.push(elements(segment, &mut module.functions)?))
            })?,
            Payload::DataSection(section) => each(section, |segment| {
                let offset = match &segment.kind {
                    DataKind::Active { offset_expr, .. } => Some(const_expr(offset_expr)?),
                    DataKind::Passive => None,
                };
                Ok(module.data.push(Data::new(segment.data.to_vec(), offset)))
            })?,
            Payload::CodeSectionEntry(body) => {
                ranges[FuncId::new(next_body)] =
                    body.range().start as usize..body.range().end as usize;
                next_body += 1;
            }
            Payload::CustomSection(section) => {
                if let wasmparser::KnownCustom::Name(section) = section.as_known() {
                    names = Some(section);
                }
            }
            _ => {}
        }
    }
    super::names::assign(module, names);
    Ok(ranges)
}

/// The number of functions that a module imports, as far as it can be read.
pub(super) fn imported_functions(bytes: &[u8]) -> usize {
    let sections = Parser::new(0).parse_all(bytes).map_while(Result::ok);
    let imports = sections.filter_map(|payload| {
        if let Payload::ImportSection(section) = payload { Some(section) } else { None }
    });
    imports
        .flat_map(|section| section.into_imports().map_while(Result::ok))
        .filter(|import| matches!(import.ty, TypeRef::Func(_)))
        .count()
}

fn each<T, U>(
    section: impl IntoIterator<Item = Result<T>>,
    mut add: impl FnMut(T) -> Result<U>,
) -> Result<()> {
    section.into_iter().try_for_each(|entry| add(entry?).map(drop))
}

fn declare(module: &mut Module, ty: TypeRef, import: Option<ImportName>) {
    let limits = |least: u64, most: Option<u64>| (least as u32, most.map(|most| most as u32));
    match ty {
        TypeRef::Func(signature) => {
            let kind = import.map_or(FunctionKind::Defined, FunctionKind::Import);
            module.functions.push(Function::new("", SigId::from_u32(signature), kind));
        }
        TypeRef::Table(table) => {
            let ty = value_type(table.element_type.into());
            module.tables.push(Table::new(ty, limits(table.initial, table.maximum), import));
        }
        TypeRef::Memory(memory) => {
            module.memory = Some(Memory::new(limits(memory.initial, memory.maximum), import))
        }
        TypeRef::Global(global) => {
            let ty = value_type(global.content_type);
            let id = module.globals.push(Global::new(ty, global.mutable, []));
            module.globals[id].import = import;
        }
        TypeRef::Tag(_) | TypeRef::FuncExact(_) => {
            unreachable!("validation refuses other proposals")
        }
    }
}

fn item(export: wasmparser::Export) -> Item {
    match export.kind {
        ExternalKind::Table => Item::Table(TableId::new(export.index as usize)),
        ExternalKind::Memory => Item::Memory,
        ExternalKind::Global => Item::Global(GlobalId::from_u32(export.index)),
        _ => Item::Function(FuncId::from_u32(export.index)),
    }
}

fn elements(
    segment: wasmparser::Element,
    functions: &mut tare_ir::PrimaryMap<FuncId, Function>,
) -> Result<Elements> {
    let (ty, mut items): (_, Vec<ConstExpr>) = match segment.items {
        ElementItems::Functions(list) => {
            let reference =
                |index: Result<u32>| Ok([ConstOp::Function(FuncId::from_u32(index?))].into());
            (Type::FuncRef, list.into_iter().map(reference).collect::<Result<_>>()?)
        }
        ElementItems::Expressions(ty, list) => (
            value_type(ty.into()),
            list.into_iter().map(|expr| const_expr(&expr?)).collect::<Result<_>>()?,
        ),
    };
    let target = match &segment.kind {
        ElementKind::Active { table_index, offset_expr } => {
            Some((TableId::new(table_index.unwrap_or(0) as usize), const_expr(offset_expr)?))
        }
        ElementKind::Passive => None,
        // Such a segment only announces what `ref.func` may name, and is empty at run time.
        ElementKind::Declared => {
            for op in items.drain(..).flatten() {
                if let ConstOp::Function(function) = op {
                    functions[function].escapes = true;
                }
            }
            None
        }
    };
    Ok(Elements::new(ty, items, target))
}

fn const_expr(expr: &wasmparser::ConstExpr) -> Result<ConstExpr> {
    let mut steps = ConstExpr::new();
    for operator in expr.get_operators_reader() {
        steps.push(match operator? {
            Operator::End => break,
            Operator::GlobalGet { global_index } => {
                ConstOp::Global(GlobalId::from_u32(global_index))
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
            other => {
                let (ty, bits) =
                    constant(&other).expect("validation allows no other operator here");
                ConstOp::Value(ty, bits)
            }
        });
    }
    Ok(steps)
}

/// The type and bits that an operator pushes, if it is a constant.
#[inline]
pub(super) fn constant(operator: &Operator) -> Option<(Type, u128)> {
    Some(match *operator {
        Operator::I32Const { value } => (Type::I32, (value as u32).into()),
        Operator::I64Const { value } => (Type::I64, (value as u64).into()),
        Operator::F32Const { value } => (Type::F32, value.bits().into()),
        Operator::F64Const { value } => (Type::F64, value.bits().into()),
        Operator::V128Const { value } => (Type::V128, value.i128() as u128),
        Operator::RefNull { hty: wasmparser::HeapType::FUNC } => (Type::FuncRef, 0),
        Operator::RefNull { .. } => (Type::ExternRef, 0),
        _ => return None,
    })
}

pub(super) fn value_type(ty: ValType) -> Type {
    match ty {
        ValType::I32 => Type::I32,
        ValType::I64 => Type::I64,
        ValType::F32 => Type::F32,
        ValType::F64 => Type::F64,
        ValType::V128 => Type::V128,
        ValType::FUNCREF => Type::FuncRef,
        ValType::Ref(_) => Type::ExternRef,
    }
}
