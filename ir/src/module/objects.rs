//! The types of collected objects: structs, their fields, and trait methods.

use super::{ConstOp, Definition, Form, Member};
use crate::{ClassId, FieldId, FuncId, Module, SigId, Storage};

/// The type of a struct, an array or an exception.
#[derive(Clone, Debug)]
pub struct Class {
    /// Its name in the source.
    pub name: String,
    /// Its fields, in order.
    pub fields: Vec<FieldId>,
    /// The size of its fields in C layout.
    pub bytes: u32,
    /// Its form, its parent, and the declared types of its fields or elements.
    pub definition: Definition,
}

/// A field of one struct type.
#[derive(Clone, Debug)]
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
pub struct Method {
    /// As in `Shape::area`.
    pub name: String,
    /// The signature of every implementer; the receiver comes first.
    pub signature: SigId,
    /// The function for each class that has the trait.
    pub implementers: Vec<(ClassId, FuncId)>,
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
    /// Adds a struct type, laid out as C does: the fields of `parent`, and then its own. Until the
    /// caller narrows its [definition](Class::definition), each field can be written with any value.
    pub fn declare_struct(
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
        let definition = self.unconstrained_struct(&fields);
        self.classes.push(Class { name: name.into(), fields, bytes, definition })
    }

    /// How each field of a class is stored, in order.
    pub fn storages(&self, class: ClassId) -> impl ExactSizeIterator<Item = Storage> + '_ {
        self.classes[class].fields.iter().map(|&field| self.fields[field].storage)
    }

    pub(crate) fn unconstrained_struct(&self, fields: &[FieldId]) -> Definition {
        let members = fields.iter().map(|&field| Member::unconstrained(self.fields[field].storage));
        Definition { members: members.collect(), ..Definition::default() }
    }

    /// Adds an array type whose elements can be written with any value, named as in `[i64]`.
    pub fn declare_array(&mut self, storage: Storage) -> ClassId {
        let class = self.declare_struct(format!("[{}]", storage.name()), None, []);
        let definition = &mut self.classes[class].definition;
        definition.form = Form::Array(storage);
        definition.members.push(Member::unconstrained(storage));
        class
    }
}
