//! The types of collected objects: structs, their fields, and trait methods.

use super::ConstOp;
use crate::{ClassId, FieldId, FuncId, Module, SigId, Storage};

/// A struct type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Class {
    /// Its name in the source.
    pub name: String,
    /// Its fields, in order.
    pub fields: Vec<FieldId>,
    /// The size of its fields in C layout.
    pub bytes: u32,
}

/// A field of one struct type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its name in the source.
    pub name: String,
    /// The struct type that declares it. Its subtypes have the same field.
    pub class: ClassId,
    /// Its place among that type's fields.
    pub index: u32,
    /// How it is stored.
    pub storage: Storage,
    /// Its distance from the first field.
    pub offset: u32,
}

/// A method of a trait.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Method {
    /// As in `Shape::area`.
    pub name: String,
    /// The signature of every implementer; the receiver comes first.
    pub signature: SigId,
    /// The function for each class that has the trait.
    pub implementers: Vec<(ClassId, FuncId)>,
}

impl Method {
    /// A method with these implementers.
    pub fn new(
        name: impl Into<String>,
        signature: SigId,
        implementers: Vec<(ClassId, FuncId)>,
    ) -> Method {
        Method { name: name.into(), signature, implementers }
    }
}

/// An object that exists from the start and never moves. It holds no reference that can change.
#[derive(Clone, Debug)]
pub struct Static {
    /// A struct or an array.
    pub class: ClassId,
    /// Its fields or elements: values, functions and earlier statics.
    pub values: Vec<ConstOp>,
}

impl Module {
    /// Adds a struct type, with its fields laid out as C does.
    pub fn add_class(
        &mut self,
        name: impl Into<String>,
        fields: impl IntoIterator<Item = (String, Storage)>,
    ) -> ClassId {
        self.add_subclass(name, None, fields)
    }

    /// The same, with the fields of `parent` first.
    #[doc(hidden)]
    pub fn add_subclass(
        &mut self,
        name: impl Into<String>,
        parent: Option<ClassId>,
        own: impl IntoIterator<Item = (String, Storage)>,
    ) -> ClassId {
        let class = self.classes.next_key();
        let inherited = parent.map(|parent| &self.classes[parent]);
        let (mut fields, mut bytes) =
            inherited.map(|it| (it.fields.clone(), it.bytes)).unwrap_or_default();
        for (name, storage) in own {
            // Objects are aligned to eight bytes.
            let (index, offset) =
                (fields.len() as u32, bytes.next_multiple_of(storage.bytes().min(8)));
            bytes = offset + storage.bytes();
            fields.push(self.fields.push(Field { name, class, index, storage, offset }));
        }
        self.classes.push(Class { name: name.into(), fields, bytes })
    }
}
