//! The types of collected objects: structs, their fields, and trait methods.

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
    /// The struct type.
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

impl Module {
    /// Adds a struct type, with its fields laid out as C does.
    pub fn add_class(
        &mut self,
        name: impl Into<String>,
        fields: impl IntoIterator<Item = (String, Storage)>,
    ) -> ClassId {
        let class = self.classes.next_key();
        let mut bytes = 0u32;
        let place = |((name, storage), index): ((String, Storage), u32)| {
            let offset = bytes.next_multiple_of(storage.bytes());
            bytes = offset + storage.bytes();
            self.fields.push(Field { name, class, index, storage, offset })
        };
        let fields = fields.into_iter().zip(0..).map(place).collect();
        self.classes.push(Class { name: name.into(), fields, bytes })
    }
}
