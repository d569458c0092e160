//! Reads the sections of a validated module into the declarations of a `Module`.

use super::constants::const_expr;
use super::types::Indices;
use std::ops::Range;
use tare_ir::module::*;
use tare_ir::{EntityRef, FuncId, GlobalId, MemoryId, SecondaryMap, TableId, Type};
use wasmparser::types::CoreTypeId;
use wasmparser::{
    DataKind, ElementItems, ElementKind, ExternalKind, Parser, Payload, Result, TableInit, TypeRef,
};

/// Fills `module`, `indices` and `debug`, and gives the place of each body.
pub(super) fn read(
    bytes: &[u8],
    canonical: &[CoreTypeId],
    module: &mut Module,
    indices: &mut Indices,
    debug: &mut super::debug::Sections,
) -> Result<SecondaryMap<FuncId, Range<usize>>> {
    let (mut ranges, mut next_body, mut names) = (SecondaryMap::new(), 0, None);
    for payload in Parser::new(0).parse_all(bytes) {
        let mut define = |ty| {
            declare(module, indices, ty, None);
            Ok(())
        };
        match payload.inspect(|payload| debug.note(payload))? {
            Payload::TypeSection(section) => indices.read_types(module, section, canonical)?,
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let import = import?;
                    declare(
                        module,
                        indices,
                        import.ty,
                        Some(ImportName::new(import.module, import.name)),
                    );
                }
                next_body = module.functions.len();
            }
            Payload::FunctionSection(section) => each(section, |ty| define(TypeRef::Func(ty)))?,
            Payload::MemorySection(section) => each(section, |ty| define(TypeRef::Memory(ty)))?,
            Payload::TagSection(section) => each(section, |ty| define(TypeRef::Tag(ty)))?,
            Payload::TableSection(section) => each(section, |table| {
                let id = module.tables.next_key();
                declare(module, indices, TypeRef::Table(table.ty), None);
                if let TableInit::Expr(expr) = &table.init {
                    module.tables[id].initial = const_expr(module, indices, expr)?;
                }
                Ok(())
            })?,
            Payload::GlobalSection(section) => each(section, |global| {
                let id = module.globals.next_key();
                declare(module, indices, TypeRef::Global(global.ty), None);
                const_expr(module, indices, &global.init_expr)
                    .map(|initial| module.globals[id].initial = initial)
            })?,
            Payload::ExportSection(section) => {
                for export in section {
                    let export = export?;
                    module.exports.push((export.name.into(), item(indices, export)));
                }
            }
            Payload::StartSection { func, .. } => module.start = Some(FuncId::from_u32(func)),
            Payload::ElementSection(section) => each(section, |segment| {
                elements(module, indices, segment).map(|it| module.elements.push(it))
            })?,
            Payload::DataSection(section) => each(section, |segment| {
                let mut data =
                    Data { bytes: segment.data.to_vec(), offset: None, memory: MemoryId::FIRST };
                if let DataKind::Active { memory_index, offset_expr } = &segment.kind {
                    (data.memory, data.offset) = (
                        MemoryId::new(*memory_index as usize),
                        Some(const_expr(module, indices, offset_expr)?),
                    );
                }
                Ok(module.data.push(data))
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
    module.has_exceptions = !indices.tags.is_empty();
    module.kind = match module.classes.len() > indices.tags.len() {
        true => InputKind::Gc,
        false if module.memories.is_empty() => InputKind::Plain,
        false => InputKind::Linear,
    };
    super::names::assign(module, indices, names);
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

fn declare(module: &mut Module, indices: &mut Indices, ty: TypeRef, import: Option<ImportName>) {
    let index_type = |is_64: bool| if is_64 { Type::I64 } else { Type::I32 };
    match ty {
        TypeRef::Func(signature) => {
            let kind = import.map_or(FunctionKind::Defined, FunctionKind::Import);
            module.functions.push(Function::new("", indices.signature(signature), kind));
        }
        TypeRef::Table(table) => {
            let ty = table.element_type.into();
            let id = module.tables.push(Table {
                ty: indices.value(ty),
                limits: (table.initial, table.maximum),
                import,
                written: false,
                index: index_type(table.table64),
                initial: ConstExpr::new(),
            });
            module.types.tables[id] = indices.narrower(ty);
        }
        TypeRef::Memory(ty) => {
            let (index, limits) = (index_type(ty.memory64), (ty.initial, ty.maximum));
            module.memories.push(Memory { index, limits, is_shared: ty.shared, import });
        }
        TypeRef::Global(global) => {
            let ty = indices.value(global.content_type);
            let id = module.globals.push(Global { import, ..Global::new(ty, global.mutable, []) });
            module.types.globals[id] = indices.narrower(global.content_type);
        }
        TypeRef::Tag(tag) => indices.add_tag(module, tag, import),
        TypeRef::FuncExact(_) => unreachable!("validation refuses other proposals"),
    }
}

fn item(indices: &Indices, export: wasmparser::Export) -> Item {
    match export.kind {
        ExternalKind::Table => Item::Table(TableId::new(export.index as usize)),
        ExternalKind::Memory => Item::Memory(MemoryId::new(export.index as usize)),
        ExternalKind::Global => Item::Global(GlobalId::from_u32(export.index)),
        ExternalKind::Tag => Item::Tag(indices.tags[export.index as usize]),
        _ => Item::Function(FuncId::from_u32(export.index)),
    }
}

fn elements(
    module: &mut Module,
    indices: &Indices,
    segment: wasmparser::Element,
) -> Result<Elements> {
    let (ty, mut items): (_, Vec<ConstExpr>) = match segment.items {
        ElementItems::Functions(list) => {
            let reference =
                |index: Result<u32>| Ok([ConstOp::Function(FuncId::from_u32(index?))].into());
            (Type::FuncRef, list.into_iter().map(reference).collect::<Result<_>>()?)
        }
        ElementItems::Expressions(ty, list) => (
            indices.value(ty.into()),
            list.into_iter()
                .map(|expr| const_expr(module, indices, &expr?))
                .collect::<Result<_>>()?,
        ),
    };
    let target = match &segment.kind {
        ElementKind::Active { table_index, offset_expr } => Some((
            TableId::new(table_index.unwrap_or(0) as usize),
            const_expr(module, indices, offset_expr)?,
        )),
        ElementKind::Passive => None,
        // Such a segment only announces what `ref.func` may name, and is empty at run time.
        ElementKind::Declared => {
            for op in items.drain(..).flatten() {
                if let ConstOp::Function(function) = op {
                    module.functions[function].escapes = true;
                }
            }
            None
        }
    };
    Ok(Elements { ty, items, target })
}
