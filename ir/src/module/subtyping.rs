//! Reference types and the subtype relation, which are WebAssembly's and serve `.tare` too.
//!
//! A node has only a coarse [`Type`]. What a program declares beyond that is kept here, for casts,
//! for linking, and for passes to reason with.

use super::{ImportName, InputKind, Item};
use crate::text::{FunctionNames, Word};
use crate::{
    ClassId, FieldId, GlobalId, Module, SecondaryMap, SigId, Storage, TableId, TrapKind, Type,
};

/// What a reference may point to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum HeapType {
    Any,
    Eq,
    I31,
    Struct,
    Array,
    None,
    Func,
    NoFunc,
    Extern,
    NoExtern,
    Exn,
    NoExn,
    Class(ClassId),
    Signature(SigId),
}

const ABSTRACT: [(HeapType, &str); 12] = {
    use HeapType::*;
    [
        (Any, "any"),
        (Eq, "eq"),
        (I31, "i31"),
        (Struct, "struct"),
        (Array, "array"),
        (None, "none"),
        (Func, "func"),
        (NoFunc, "nofunc"),
        (Extern, "extern"),
        (NoExtern, "noextern"),
        (Exn, "exn"),
        (NoExn, "noexn"),
    ]
};

impl HeapType {
    /// Whether only null has this type.
    pub fn is_bottom(self) -> bool {
        matches!(self, HeapType::None | HeapType::NoFunc | HeapType::NoExtern | HeapType::NoExn)
    }

    /// Whether it has no supertype.
    pub fn is_top(self) -> bool {
        matches!(self, HeapType::Any | HeapType::Func | HeapType::Extern | HeapType::Exn)
    }

    /// This type and all above it. `parent` gives what is directly above a class or a signature.
    pub fn ancestors(
        self,
        parent: impl Fn(HeapType) -> HeapType,
    ) -> impl Iterator<Item = HeapType> {
        use HeapType::*;
        std::iter::successors(Some(self), move |&below| match below {
            Class(_) | Signature(_) => Some(parent(below)),
            I31 | Struct | Array | None => Some(Eq),
            Eq => Some(Any),
            NoFunc => Some(Func),
            NoExtern => Some(Extern),
            NoExn => Some(Exn),
            Any | Func | Extern | Exn => Option::None,
        })
    }

    /// Whether every value of this type is one of `other`.
    pub fn is_below(self, other: HeapType, parent: impl Fn(HeapType) -> HeapType) -> bool {
        if self.is_bottom() {
            return self.ancestors(&parent).last() == other.ancestors(&parent).last();
        }
        self.ancestors(parent).any(|above| above == other)
    }
}

/// A heap type, with or without null; or one class without its subclasses. It is packed so that an
/// operation can name one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RefType(u32);

impl RefType {
    /// The references to `heap`, and null too if `is_nullable`.
    #[inline]
    pub fn new(heap: HeapType, is_nullable: bool) -> RefType {
        let (sort, index) = match heap {
            HeapType::Class(class) => (1, class.as_u32()),
            HeapType::Signature(signature) => (2, signature.as_u32()),
            _ => (0, ABSTRACT.iter().take_while(|row| row.0 != heap).count() as u32),
        };
        RefType(index << 3 | sort << 1 | u32::from(is_nullable))
    }

    /// The objects of just this class.
    #[inline]
    pub fn exact(class: ClassId) -> RefType {
        RefType(class.as_u32() << 3 | 3 << 1)
    }

    /// Whether it leaves out the subclasses of its class.
    #[inline]
    pub fn is_exact(self) -> bool {
        self.0 >> 1 & 3 == 3
    }

    /// The same with or without null.
    #[must_use]
    pub fn with_null(self, is_nullable: bool) -> RefType {
        RefType(self.0 & !1 | u32::from(is_nullable))
    }

    /// Every value of a node's type, if that is a reference.
    pub fn all_of(ty: Type) -> Option<RefType> {
        let heap = match ty {
            Type::Ref => HeapType::Any,
            Type::FuncRef => HeapType::Func,
            Type::ExternRef => HeapType::Extern,
            _ => return None,
        };
        Some(RefType::new(heap, true))
    }

    /// What it points to.
    #[inline]
    pub fn heap(self) -> HeapType {
        match self.0 >> 1 & 3 {
            1 | 3 => HeapType::Class(ClassId::from_bits(self.0 >> 3)),
            2 => HeapType::Signature(SigId::from_bits(self.0 >> 3)),
            _ => ABSTRACT[self.0 as usize >> 3].0,
        }
    }

    /// Whether null is one of its values.
    #[inline]
    pub fn is_nullable(self) -> bool {
        self.0 & 1 == 1
    }

    /// The same without null.
    #[must_use]
    pub fn non_null(self) -> RefType {
        RefType(self.0 & !1)
    }

    /// The type of a node that holds such a reference.
    pub fn ty(self) -> Type {
        match self.heap() {
            HeapType::Func | HeapType::NoFunc | HeapType::Signature(_) => Type::FuncRef,
            HeapType::Extern | HeapType::NoExtern => Type::ExternRef,
            _ => Type::Ref,
        }
    }
}

/// As the text form has it: `class3`, `exact.class3`, or `null.class3` with null.
impl std::fmt::Display for RefType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.is_nullable() { "null." } else { "" })?;
        f.write_str(if self.is_exact() { "exact." } else { "" })?;
        match self.heap() {
            HeapType::Class(class) => class.fmt(f),
            HeapType::Signature(signature) => signature.fmt(f),
            _ => f.write_str(ABSTRACT[self.0 as usize >> 3].1),
        }
    }
}

impl std::fmt::Debug for RefType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Word for RefType {
    fn spell(self, _: &Module) -> String {
        self.to_string()
    }

    fn read(word: &str, names: &FunctionNames) -> Option<RefType> {
        let bare = word.strip_prefix("null.").unwrap_or(word);
        if let Some(class) = bare.strip_prefix("exact.") {
            let class = ClassId::read(class, names)?;
            return Some(RefType::exact(class).with_null(bare != word))
                .filter(|packed| packed.heap() == HeapType::Class(class));
        }
        let heap = (ABSTRACT.iter().find(|row| row.1 == bare).map(|row| row.0))
            .or_else(|| ClassId::read(bare, names).map(HeapType::Class))
            .or_else(|| SigId::read(bare, names).map(HeapType::Signature))?;
        Some(RefType::new(heap, bare != word)).filter(|packed| packed.heap() == heap)
    }
}

/// What a module declares about its types beyond [`Type`] and [`Storage`].
#[derive(Clone, Debug, Default)]
pub struct Types {
    /// None for a signature that its [`Type`]s describe fully.
    pub signatures: SecondaryMap<SigId, Option<Definition>>,
    /// The types of globals, where they are narrower than [`RefType::all_of`].
    pub globals: SecondaryMap<GlobalId, Option<RefType>>,
    /// The same for tables' entries.
    pub tables: SecondaryMap<TableId, Option<RefType>>,
    /// The recursive groups. Each names only its own members and those of earlier ones. Another
    /// module's group of the same structure has the same types.
    pub groups: Vec<Vec<HeapType>>,
}

/// A class or a signature.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    /// What its values are.
    pub form: Form,
    /// The type that it extends, which comes earlier.
    pub parent: Option<HeapType>,
    /// Whether others may extend it.
    pub is_open: bool,
    /// Its fields, its one element, or its parameters and then its results.
    pub members: Vec<Member>,
}

/// The sorts of [`Definition`].
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Form {
    /// A struct. It shares the [`FieldId`]s of its parent.
    #[default]
    Struct,
    /// An array. Its class has no fields.
    Array(Storage),
    /// The exceptions of one tag, with the signature's parameters as fields. Each instance has a
    /// class of its own, unless it imports the tag.
    Exception(SigId, Option<ImportName>),
    /// A signature.
    Function,
}

/// A field, an element, a parameter or a result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Member {
    /// Its type, if it is a reference.
    pub declared: Option<RefType>,
    /// Whether it can be written after its object is made.
    pub is_mutable: bool,
}

impl Member {
    /// A member that can be written with any value of this storage.
    pub fn unconstrained(storage: Storage) -> Member {
        Member { declared: RefType::all_of(storage.ty()), is_mutable: true }
    }
}

impl Module {
    /// The definition of a class, or of a signature that has one.
    #[inline]
    pub fn definition(&self, of: HeapType) -> Option<&Definition> {
        match of {
            HeapType::Class(class) => Some(&self.classes[class].definition),
            HeapType::Signature(signature) => self.types.signatures[signature].as_ref(),
            _ => None,
        }
    }

    /// What a class's objects are.
    #[inline]
    pub fn form(&self, class: ClassId) -> &Form {
        &self.classes[class].definition.form
    }

    /// How a class stores its elements, if it is an array.
    #[inline]
    pub fn element(&self, class: ClassId) -> Option<Storage> {
        if let Form::Array(storage) = *self.form(class) { Some(storage) } else { None }
    }

    /// What is directly above a class or a signature.
    pub fn parent(&self, of: HeapType) -> HeapType {
        match self.definition(of) {
            Some(Definition { parent: Some(parent), .. }) => *parent,
            Some(Definition { form: Form::Array(_), .. }) => HeapType::Array,
            Some(Definition { form: Form::Exception(..), .. }) => HeapType::Exn,
            _ if matches!(of, HeapType::Signature(_)) => HeapType::Func,
            _ => HeapType::Struct,
        }
    }

    /// Whether every value of `below` is one of `above`.
    pub fn is_subtype(&self, below: HeapType, above: HeapType) -> bool {
        if let (HeapType::Signature(a), HeapType::Signature(b)) = (below, above)
            && self.definition(below).or(self.definition(above)).is_none()
        {
            return self.signatures[a] == self.signatures[b];
        }
        below.is_below(above, |ty| self.parent(ty))
    }

    /// Whether every value of `below`, null included, is one of `above`.
    pub fn is_within(&self, below: RefType, above: RefType) -> bool {
        let (own, wanted) = (below.heap(), above.heap());
        let fits = match above.is_exact() && !own.is_bottom() {
            true => own == wanted && (below.is_exact() || self.is_leaf(own)),
            false => wanted.is_top() || self.is_subtype(own, wanted),
        };
        fits && below.is_nullable() <= above.is_nullable()
    }

    /// Describes a type for the user, with the program's own class names, as in `just Point or
    /// null`.
    pub fn describe_type(&self, ty: RefType) -> String {
        let name = match ty.heap() {
            HeapType::Class(class) => format!(
                "{}`{}`",
                if ty.is_exact() { "just " } else { "" },
                self.classes[class].name
            ),
            heap if heap.is_bottom() => return "null".into(),
            _ => format!("`{}`", ty.non_null()),
        };
        name + if ty.is_nullable() { " or null" } else { "" }
    }

    /// Whether an object of just this class passes a test for `target`, if that is known before linking.
    pub fn is_instance(&self, class: ClassId, target: RefType) -> Option<bool> {
        if let HeapType::Class(asked) = target.heap() {
            self.is_exactly(class, asked)?;
        }
        Some(self.is_within(RefType::exact(class), target))
    }

    /// Whether two classes are the same, if that is known before linking: two imported tags may be one.
    pub fn is_exactly(&self, class: ClassId, asked: ClassId) -> Option<bool> {
        let is_imported = |class| matches!(self.form(class), Form::Exception(_, Some(_)));
        (class == asked || !is_imported(class) || !is_imported(asked)).then_some(class == asked)
    }

    /// What is declared of a field.
    #[inline]
    pub fn member(&self, field: FieldId) -> Member {
        let field = &self.fields[field];
        self.classes[field.class].definition.members[field.index as usize]
    }

    /// Whether the class's objects hold no reference that can change, as a static object must.
    pub fn can_be_static(&self, class: ClassId) -> bool {
        let is_fixed =
            |it: &Member| !it.is_mutable || it.declared.is_none_or(|ty| !ty.ty().is_traced());
        self.classes[class].definition.members.iter().all(is_fixed)
    }

    /// The type of a signature's parameter, or past those of its result, if that is a reference.
    pub fn declared(&self, id: SigId, index: usize) -> Option<RefType> {
        if let Some(definition) = &self.types.signatures[id] {
            return definition.members[index].declared;
        }
        let signature = &self.signatures[id];
        RefType::all_of(*signature.params().iter().chain(signature.results()).nth(index)?)
    }

    pub(super) fn find_if_closed(&self) -> bool {
        let has_references = |id: SigId| {
            let signature = &self.signatures[id];
            signature.params().iter().chain(signature.results()).any(|ty| ty.is_reference())
        };
        let leaks = |item| match item {
            Item::Function(function) => has_references(self.functions[function].signature),
            Item::Global(global) => self.globals[global].ty.is_reference(),
            Item::Tag(class) => {
                matches!(*self.form(class), Form::Exception(id, _) if has_references(id))
            }
            Item::Table(_) => true,
            Item::Memory(_) => false,
        };
        let functions = self.functions.iter().filter(|(_, it)| {
            !matches!(it.kind, super::FunctionKind::Defined | super::FunctionKind::Absent)
        });
        let globals = self.globals.iter().filter(|(_, it)| it.import.is_some());
        let tables = self.tables.iter().filter(|(_, it)| it.import.is_some());
        let tags =
            self.classes.keys().filter(|&it| matches!(self.form(it), Form::Exception(_, Some(_))));
        !(self.exports.iter().map(|&(_, item)| item))
            .chain(functions.map(|(id, _)| Item::Function(id)))
            .chain(globals.map(|(id, _)| Item::Global(id)))
            .chain(tables.map(|(id, _)| Item::Table(id)))
            .chain(tags.map(Item::Tag))
            .any(leaks)
    }

    /// Whether no value is of a subtype of this class or signature.
    pub fn is_leaf(&self, of: HeapType) -> bool {
        matches!(of, HeapType::Class(_) | HeapType::Signature(_))
            && self.definition(of).is_none_or(|definition| {
                !definition.is_open || self.is_closed && !self.extended.contains(&of)
            })
    }

    /// Whether a `ref` may be an `i31` or a host value. Those are not pointers to objects, so code
    /// must test for them before it reads an object's header.
    pub fn has_unboxed(&self) -> bool {
        self.makes_unboxed || !self.is_closed && self.kind != InputKind::Tare
    }

    /// The trap that [`Unwrap`](crate::Op::Unwrap) raises on null, which depends on the source
    /// language.
    pub fn null_trap(&self) -> TrapKind {
        if self.kind == InputKind::Tare { TrapKind::UnwrapNone } else { TrapKind::NullReference }
    }
}
