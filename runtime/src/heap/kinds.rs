//! Run-time type identifiers, called *kinds*, and the subtype test on them.
//!
//! Types are canonicalized for each store: structurally equal types get the same kind, whichever
//! modules define them.
//!
//! The subtype test uses Cohen's displays, and takes constant time. A type's *display* lists its
//! supertypes from the root down, and ends with the type itself. All displays are stored end to end
//! in one table, and a kind is the index at which its display starts. So `kind` is a subtype of
//! `target` exactly if the entry at `kind + depth(target)` is `target`.
//!
//! The test needs no check of the display's length. `target` only ever appears at offset
//! `depth(target)` within a display, so a display in which the read finds it must start at `kind`.
//! A read past the end of the display therefore never matches.

use super::collect::Shape;
use rustc_hash::FxHashMap;
use tare_ir::module::Form;
use tare_ir::{ClassId, HeapType, Module, PrimaryMap, RefType, SigId, Storage};

/// The abstract types at the root of a display. The kind of each is its index plus [`FIRST_SORT`].
const SORTS: [HeapType; 4] = [HeapType::Struct, HeapType::Array, HeapType::Func, HeapType::Exn];
/// Kinds below this are the strings and arrays that the runtime makes without a class, by their storage.
const FIRST_SORT: u32 = 12;
const FIRST_KIND: usize = FIRST_SORT as usize + SORTS.len();
const _: () = assert!(Storage::ALL.len() <= FIRST_SORT as usize);

/// The kinds of one module's types.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ModuleKinds {
    pub classes: PrimaryMap<ClassId, u32>,
    pub signatures: PrimaryMap<SigId, u32>,
    /// The kinds of the classes that implement methods lie side by side from this one on.
    pub first_implementer: u32,
    pub by_kind: FxHashMap<u32, ClassId>,
}

impl ModuleKinds {
    pub fn of(&self, ty: HeapType) -> Option<u32> {
        match ty {
            HeapType::Class(class) => Some(self.classes[class]),
            HeapType::Signature(signature) => Some(self.signatures[signature]),
            _ => {
                SORTS.iter().zip(FIRST_SORT..).find(|(sort, _)| **sort == ty).map(|(_, kind)| kind)
            }
        }
    }

    /// The type as the store knows it, with a kind in place of a class or a signature.
    pub fn resolve(&self, ty: RefType) -> RefType {
        let heap = match ty.heap() {
            HeapType::Class(class) => HeapType::Class(ClassId::from_u32(self.classes[class])),
            HeapType::Signature(id) => HeapType::Class(ClassId::from_u32(self.signatures[id])),
            other => other,
        };
        RefType::new(heap, ty.is_nullable())
    }
}

pub(crate) struct Kinds {
    pub displays: Vec<u32>,
    /// Indexed by kind, as `depths` is.
    pub(super) shapes: Vec<Shape>,
    depths: Vec<u8>,
    /// The kinds of each recursive group, by its structure.
    groups: FxHashMap<Vec<Token>, Vec<u32>>,
}

/// One token in the encoding of a recursion group's structure, by which equal groups are found.
#[derive(PartialEq, Eq, Hash)]
enum Token {
    /// Starts a type: its sort, whether it is open, and the number of its parameters.
    Type(HeapType, bool, usize),
    /// A member's storage or type by name, and whether it is mutable.
    Member(&'static str, bool),
    /// A type outside the group.
    Outside(RefType),
    /// The type with this index in the group, and whether null is allowed.
    Inside(usize, bool),
}

impl Default for Kinds {
    fn default() -> Kinds {
        let mut shapes: Vec<_> =
            Storage::ALL.iter().map(|&storage| Shape::of_array(storage)).collect();
        shapes.resize(FIRST_KIND, Shape::default());
        // A sort is its own display, so that it has a witness.
        let displays =
            (0..FIRST_KIND as u32).map(|kind| if kind < FIRST_SORT { 0 } else { kind }).collect();
        Kinds { displays, shapes, depths: vec![0; FIRST_KIND], groups: FxHashMap::default() }
    }
}

impl Kinds {
    /// The words that compiled code may read, of which the last few stay zero.
    pub const MAX_WORDS: usize = 1 << 21;

    /// The words of the display of a class that has no parent.
    pub const PLAIN_WORDS: usize = 2;

    /// Gives a module's types their kinds. Those that implement methods come first, since their kinds index the method tables.
    pub fn register(&mut self, module: &Module) -> ModuleKinds {
        let mut kinds = ModuleKinds {
            classes: module.classes.keys().map(|_| 0).collect(),
            signatures: module.signatures.keys().map(|_| 0).collect(),
            first_implementer: self.displays.len() as u32,
            by_kind: FxHashMap::default(),
        };
        let (classes, signatures) = (
            || module.classes.keys().map(HeapType::Class),
            || module.signatures.keys().map(HeapType::Signature),
        );
        let is_plain = |&ty: &HeapType| module.definition(ty).is_none();
        for &(class, _) in module.methods.values().flat_map(|method| &method.implementers) {
            if kinds.classes[class] == 0 {
                self.add(module, &mut kinds, HeapType::Class(class));
            }
        }
        signatures().filter(is_plain).for_each(|id| self.add_group(module, &mut kinds, &[id]));
        module.types.groups.iter().for_each(|group| self.add_group(module, &mut kinds, group));
        // What is in no group equals no other type: a tag above all.
        for ty in signatures().chain(classes()) {
            let missing: Vec<_> = ty
                .ancestors(|ty| module.parent(ty))
                .take_while(|&ty| kinds.of(ty) == Some(0))
                .collect();
            missing.into_iter().rev().for_each(|ty| self.add(module, &mut kinds, ty));
        }
        kinds.by_kind = kinds.classes.iter().map(|(class, &kind)| (kind, class)).collect();
        kinds
    }

    fn add_group(&mut self, module: &Module, kinds: &mut ModuleKinds, group: &[HeapType]) {
        let structure = structure(module, kinds, group);
        if let Some(known) = self.groups.get(&structure) {
            return group.iter().zip(known).for_each(|(&ty, &kind)| set(kinds, ty, kind));
        }
        group.iter().for_each(|&ty| self.add(module, kinds, ty));
        self.groups.insert(structure, group.iter().filter_map(|&ty| kinds.of(ty)).collect());
    }

    fn add(&mut self, module: &Module, kinds: &mut ModuleKinds, ty: HeapType) {
        let kind = self.displays.len();
        set(kinds, ty, kind as u32);
        self.displays.extend(ty.ancestors(|ty| module.parent(ty)).map_while(|ty| kinds.of(ty)));
        self.displays[kind..].reverse();
        self.depths.resize(self.displays.len(), (self.displays.len() - kind - 1) as u8);
        self.shapes.resize(self.displays.len(), Shape::default());
        if let HeapType::Class(class) = ty {
            self.shapes[kind] = Shape::of_class(module, class);
        }
    }

    /// Whether `kind` is a subtype of `target`.
    #[inline]
    pub fn is_below(&self, kind: u32, target: u32) -> bool {
        self.displays.get(kind as usize + usize::from(self.depths[target as usize]))
            == Some(&target)
    }

    /// Whether every value of one [resolved](ModuleKinds::resolve) type is one of the other.
    pub fn is_subtype(&self, below: RefType, above: RefType) -> bool {
        let parent = |ty| {
            let HeapType::Class(kind) = ty else { unreachable!("the type is resolved") };
            let kind = kind.as_u32() as usize;
            let parent = self.displays[kind + usize::from(self.depths[kind]) - 1];
            SORTS
                .get((parent - FIRST_SORT) as usize)
                .copied()
                .unwrap_or(HeapType::Class(ClassId::from_u32(parent)))
        };
        below.is_nullable() <= above.is_nullable() && below.heap().is_below(above.heap(), parent)
    }

    /// Whether objects of this kind are arrays.
    pub fn is_array(&self, kind: u32) -> bool {
        self.shapes[kind as usize].is_array()
    }
}

fn set(kinds: &mut ModuleKinds, ty: HeapType, kind: u32) {
    match ty {
        HeapType::Class(class) => kinds.classes[class] = kind,
        HeapType::Signature(signature) => kinds.signatures[signature] = kind,
        _ => unreachable!("only classes and signatures are defined"),
    }
}

fn structure(module: &Module, kinds: &ModuleKinds, group: &[HeapType]) -> Vec<Token> {
    let places: FxHashMap<HeapType, usize> = group.iter().copied().zip(0..).collect();
    let name = |ty: RefType| match places.get(&ty.heap()) {
        Some(&index) => Token::Inside(index, ty.is_nullable()),
        None => Token::Outside(kinds.resolve(ty)),
    };
    let mut tokens = Vec::new();
    for &ty in group {
        let definition = module.definition(ty);
        let (sort, params, members): (_, _, Vec<_>) = match ty {
            HeapType::Signature(id) => {
                let (params, results) =
                    (module.signatures[id].params(), module.signatures[id].results());
                (
                    HeapType::Func,
                    params.len(),
                    params.iter().chain(results).map(|ty| ty.name()).collect(),
                )
            }
            HeapType::Class(class) => match module.form(class) {
                Form::Array(storage) => (HeapType::Array, 0, vec![storage.name()]),
                _ => (
                    HeapType::Struct,
                    0,
                    module.classes[class]
                        .fields
                        .iter()
                        .map(|&field| module.fields[field].storage.name())
                        .collect(),
                ),
            },
            _ => unreachable!("only classes and signatures are defined"),
        };
        tokens.push(Token::Type(sort, definition.is_some_and(|it| it.is_open), params));
        tokens.extend(
            definition.and_then(|it| it.parent).map(|parent| name(RefType::new(parent, false))),
        );
        for (index, storage) in members.into_iter().enumerate() {
            let member = definition.map(|it| it.members[index]).unwrap_or_default();
            tokens.push(Token::Member(storage, member.is_mutable));
            tokens.extend(member.declared.map(name));
        }
    }
    tokens
}
