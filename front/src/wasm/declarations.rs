//! Validates the sections of a module, and reads them into the declarations of a `Module`.

use super::Image;
use super::constants::const_expr;
use super::types::Indices;
use super::validate::{FEATURES, Unchecked};
use std::iter::Peekable;
use std::ops::Range;
use tare_ir::module::*;
use tare_ir::{EntityRef, FuncId, GlobalId, MemoryId, SecondaryMap, TableId, Type};
use wasmparser::{
    DataKind, ElementItems, ElementKind, ExternalKind, Parser, Payload, Result, TableInit, TypeRef,
    ValidPayload, Validator,
};

/// Goes through a module's sections once. It validates each, and then reads it.
pub(super) struct Reader<'a> {
    image: &'a Image,
    payloads: Peekable<Box<dyn Iterator<Item = Result<Payload<'a>>> + Send + 'a>>,
    validator: Validator,
    /// The content of the name section.
    names: Range<usize>,
    pub unchecked: Unchecked<'a>,
    ranges: SecondaryMap<FuncId, Range<usize>>,
    debug: super::debug::Sections,
}

impl<'a> Reader<'a> {
    pub fn new(image: &'a Image) -> Reader<'a> {
        let mut parser = Parser::new(0);
        parser.set_features(FEATURES);
        let payloads: Box<dyn Iterator<Item = _> + Send> = Box::new(parser.parse_all(&image.bytes));
        Reader {
            image,
            payloads: payloads.peekable(),
            validator: Validator::new_with_features(FEATURES),
            names: 0..0,
            unchecked: Vec::new(),
            ranges: SecondaryMap::new(),
            debug: Default::default(),
        }
    }

    /// Reads all that comes before the data, which is all that the bodies depend on.
    pub fn read_up_to_data(&mut self, module: &mut Module, indices: &mut Indices) -> Result<()> {
        while let Some(payload) =
            self.payloads.next_if(|next| !matches!(next, Ok(Payload::DataSection(_))))
        {
            self.section(payload?, module, indices)?;
        }
        module.has_exceptions = !indices.tags.is_empty();
        module.kind = match module.classes.len() > indices.tags.len() {
            true => InputKind::Gc,
            false if module.memories.is_empty() => InputKind::Plain,
            false => InputKind::Linear,
        };
        Ok(())
    }

    /// Reads the data and the custom sections after it, and names what the module declares.
    pub fn read_rest(&mut self, module: &mut Module, indices: &mut Indices) -> Result<()> {
        while let Some(payload) = self.payloads.next() {
            self.section(payload?, module, indices)?;
        }
        super::names::assign(module, indices, self.image, self.names.clone());
        Ok(())
    }

    /// Where the bodies are, and the debug information.
    pub fn into_places(self) -> (SecondaryMap<FuncId, Range<usize>>, super::debug::Sections) {
        (self.ranges, self.debug)
    }

    fn section(
        &mut self,
        payload: Payload<'a>,
        module: &mut Module,
        indices: &mut Indices,
    ) -> Result<()> {
        if let ValidPayload::Func(function, body) = self.validator.payload(&payload)? {
            self.ranges[FuncId::from_u32(function.index)] =
                body.range().start as usize..body.range().end as usize;
            self.unchecked.push((function, body));
            return Ok(());
        }
        self.debug.note(&payload);
        let mut define = |ty| {
            declare(module, indices, ty, None);
            Ok(())
        };
        match payload {
            Payload::TypeSection(section) => {
                // Equal types share their id.
                let types = self.validator.types(0).expect("a module is being validated");
                let ids = (0..types.core_type_count_in_module())
                    .map(|index| types.core_type_at_in_module(index));
                indices.read_types(module, section, &Vec::from_iter(ids))?
            }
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
                let bytes = self.image.bytes.slice_ref(segment.data);
                let mut data = Data { bytes, offset: None, memory: MemoryId::FIRST };
                if let DataKind::Active { memory_index, offset_expr } = &segment.kind {
                    (data.memory, data.offset) = (
                        MemoryId::new(*memory_index as usize),
                        Some(const_expr(module, indices, offset_expr)?),
                    );
                }
                Ok(module.data.push(data))
            })?,
            Payload::CustomSection(section) if section.name() == "name" => {
                let start = section.data_offset() as usize;
                self.names = start..start + section.data().len();
            }
            _ => {}
        }
        Ok(())
    }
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
