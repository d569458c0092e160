//! Reads the type and tag sections, and converts wasmparser's types to the IR's.

use rustc_hash::FxHashMap;
use tare_ir::module::{Definition, Form, ImportName, Member};
use tare_ir::{ClassId, EntityRef, HeapType, Module, RefType, SigId, Signature, Storage, Type};
use wasmparser::types::CoreTypeId;
use wasmparser::{
    AbstractHeapType, CompositeInnerType, FieldType, RecGroup, StorageType, SubType, ValType,
};

/// Maps the file's type and tag indices to the module's ids.
#[derive(Default)]
pub(super) struct Indices {
    pub types: Vec<HeapType>,
    pub tags: Vec<ClassId>,
}

impl Indices {
    /// `canonical` has the validator's id for each index.
    pub fn read_types(
        &mut self,
        module: &mut Module,
        section: wasmparser::TypeSectionReader,
        canonical: &[CoreTypeId],
    ) -> wasmparser::Result<()> {
        let mut known = FxHashMap::default();
        for group in section {
            let (group, first) = (group?, self.types.len());
            if let Some(signature) = self.plain_signature(&group) {
                self.types.push(HeapType::Signature(module.signatures.push(signature)));
                continue;
            }
            let (mut classes, mut signatures, mut is_new) =
                (module.classes.len().., module.signatures.len().., false);
            for (ty, id) in group.types().zip(&canonical[first..]) {
                self.types.push(*known.entry(id).or_insert_with(|| {
                    is_new = true;
                    match ty.composite_type.inner {
                        CompositeInnerType::Func(_) => {
                            signatures.next().map(SigId::new).map(HeapType::Signature)
                        }
                        _ => classes.next().map(ClassId::new).map(HeapType::Class),
                    }
                    .expect("the range has no end")
                }));
            }
            if is_new {
                group.types().zip(first..).for_each(|(ty, index)| self.define(module, ty, index));
                module.types.groups.push(self.types[first..].to_vec());
            }
        }
        Ok(())
    }

    /// The signature of a group that WebAssembly 2.0 could have.
    fn plain_signature(&self, group: &RecGroup) -> Option<Signature> {
        let ty = group
            .types()
            .next()
            .filter(|ty| group.types().len() == 1 && ty.is_final && ty.supertype_idxs.is_empty())?;
        let CompositeInnerType::Func(function) = &ty.composite_type.inner else { return None };
        let is_plain = |ty: &ValType| {
            !ty.is_reference_type() || [ValType::FUNCREF, ValType::EXTERNREF].contains(ty)
        };
        function
            .params()
            .iter()
            .chain(function.results())
            .all(is_plain)
            .then(|| self.signature_of(function))
    }

    fn signature_of(&self, function: &wasmparser::FuncType) -> Signature {
        let list = |types: &[ValType]| types.iter().map(|&ty| self.value(ty)).collect::<Vec<_>>();
        Signature::new(list(function.params()), list(function.results()))
    }

    fn define(&self, module: &mut Module, ty: &SubType, index: usize) {
        let parent = ty
            .supertype_idxs
            .first()
            .and_then(|parent| parent.as_module_index())
            .map(|parent| self.types[parent as usize]);
        let definition =
            |form, members| Definition { form, parent, is_open: !ty.is_final, members };
        let member = |field: &FieldType| Member {
            declared: self.declared(field.element_type.unpack()),
            is_mutable: field.mutable,
        };
        let name = format!("type{index}");
        match &ty.composite_type.inner {
            CompositeInnerType::Func(function) => {
                let types = function.params().iter().chain(function.results());
                let members = types
                    .map(|&ty| Member { declared: self.declared(ty), is_mutable: false })
                    .collect();
                let id = module.signatures.push(self.signature_of(function));
                module.types.signatures[id] = Some(definition(Form::Function, members));
            }
            CompositeInnerType::Array(array) => {
                let id = module.declare_struct(name, None, []);
                module.classes[id].definition = definition(
                    Form::Array(self.storage(array.0.element_type)),
                    vec![member(&array.0)],
                );
            }
            CompositeInnerType::Struct(object) => {
                let above =
                    if let Some(HeapType::Class(class)) = parent { Some(class) } else { None };
                let own = object
                    .fields
                    .iter()
                    .enumerate()
                    .skip(above.map_or(0, |class| module.classes[class].fields.len()));
                let id = module.declare_struct(
                    name,
                    above,
                    own.map(|(index, field)| {
                        (format!("field{index}"), self.storage(field.element_type))
                    }),
                );
                module.classes[id].definition =
                    definition(Form::Struct, object.fields.iter().map(member).collect());
            }
            CompositeInnerType::Cont(_) => unreachable!("validation refuses other proposals"),
        }
    }

    pub fn add_tag(
        &mut self,
        module: &mut Module,
        tag: wasmparser::TagType,
        import: Option<ImportName>,
    ) {
        let id = self.signature(tag.func_type_idx);
        let params = module.signatures[id].params().to_vec();
        let members = (0..params.len())
            .map(|index| Member { declared: module.declared(id, index), is_mutable: false })
            .collect();
        let fields =
            params.into_iter().enumerate().map(|(index, ty)| (format!("field{index}"), whole(ty)));
        let class = module.declare_struct("", None, fields);
        module.classes[class].definition =
            Definition { form: Form::Exception(id, import), members, ..Definition::default() };
        self.tags.push(class);
    }

    #[inline]
    pub fn signature(&self, index: u32) -> SigId {
        let HeapType::Signature(id) = self.types[index as usize] else {
            unreachable!("validation checked the sort")
        };
        id
    }

    #[inline]
    pub fn class(&self, index: u32) -> ClassId {
        let HeapType::Class(id) = self.types[index as usize] else {
            unreachable!("validation checked the sort")
        };
        id
    }

    pub fn heap(&self, heap: wasmparser::HeapType, is_nullable: bool) -> RefType {
        use AbstractHeapType::*;
        let heap = match heap {
            wasmparser::HeapType::Concrete(index) => {
                self.types[index.as_module_index().expect("it is as the file has it") as usize]
            }
            wasmparser::HeapType::Abstract { ty, .. } => match ty {
                Any => HeapType::Any,
                Eq => HeapType::Eq,
                I31 => HeapType::I31,
                Struct => HeapType::Struct,
                Array => HeapType::Array,
                None => HeapType::None,
                Func => HeapType::Func,
                NoFunc => HeapType::NoFunc,
                Extern => HeapType::Extern,
                NoExtern => HeapType::NoExtern,
                Exn => HeapType::Exn,
                NoExn => HeapType::NoExn,
                Cont | NoCont => unreachable!("validation refuses other proposals"),
            },
            wasmparser::HeapType::Exact(_) => unreachable!("validation refuses other proposals"),
        };
        RefType::new(heap, is_nullable)
    }

    pub fn reference(&self, ty: wasmparser::RefType) -> RefType {
        self.heap(ty.heap_type(), ty.is_nullable())
    }

    fn declared(&self, ty: ValType) -> Option<RefType> {
        ty.as_reference_type().map(|ty| self.reference(ty))
    }

    /// The reference type, if it says more than [`value`](Indices::value) does.
    pub fn narrower(&self, ty: ValType) -> Option<RefType> {
        self.declared(ty).filter(|&declared| Some(declared) != RefType::all_of(declared.ty()))
    }

    #[inline]
    pub fn value(&self, ty: ValType) -> Type {
        match ty {
            ValType::I32 => Type::I32,
            ValType::I64 => Type::I64,
            ValType::F32 => Type::F32,
            ValType::F64 => Type::F64,
            ValType::V128 => Type::V128,
            ValType::Ref(ty) => self.reference(ty).ty(),
        }
    }

    fn storage(&self, ty: StorageType) -> Storage {
        match ty {
            StorageType::I8 => Storage::U8,
            StorageType::I16 => Storage::U16,
            StorageType::Val(ty) => whole(self.value(ty)),
        }
    }
}

fn whole(ty: Type) -> Storage {
    Storage::from_name(ty.name()).expect("each value has a storage of its name")
}
