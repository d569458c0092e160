//! A hook that observes the interpreter before each node. The test-case reducer uses it to inspect
//! a failing run.

use super::frames::Frame;
use tare_ir::{Block, ClassId, EntityRef, FuncId, GlobalId, Graph, Node, StaticId, Storage, Type};
use tare_runtime::Stop;
use tare_runtime::heap::Object;
use tare_runtime::instance::{Entry, Instance};

/// Called before each node runs. An error stops the program.
pub type Watcher = Box<dyn FnMut(&Moment) -> Result<(), Stop>>;

/// The state just before a node runs.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub(super) frame: &'a Frame<'a>,
    pub(super) values: &'a [u128],
    pub(super) node: Node,
    pub(super) depth: usize,
}

/// A value, in which a reference is resolved to its target.
#[derive(Clone, Copy)]
pub enum Held<'a> {
    /// A number, or a reference that is null or opaque, as its type and bits.
    Plain(Type, u128),
    /// An `i31`'s value.
    I31(i32),
    /// One of the module's functions.
    Function(FuncId),
    /// A struct or an array.
    Object(Seen<'a>),
}

/// An object, for as long as nothing can move it.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    instance: &'a Instance,
    object: Object,
}

impl<'a> Moment<'a> {
    /// The instance that is running.
    pub fn instance(&self) -> &'a Instance {
        self.frame.instance
    }

    /// The scheduled graph that is running.
    pub fn graph(&self) -> &'a Graph {
        &self.frame.body.graph
    }

    /// The node that is about to run.
    pub fn node(&self) -> Node {
        self.node
    }

    /// Its block, and its index in that.
    pub fn place(&self) -> (Block, usize) {
        (self.frame.block, self.frame.next)
    }

    /// The number of calls in progress.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The bits of one of the node's inputs.
    #[inline]
    pub fn input(&self, index: usize) -> u128 {
        self.values[self.graph().input(self.node, index).index()]
    }

    /// The last value of a node that has run in this call.
    pub fn value(&self, node: Node) -> Held<'_> {
        // SAFETY: a call's references start as null, and the collector keeps them up to date. A
        // function reference is not cleared, which is why the node must have run.
        unsafe { held(self.instance(), self.graph().ty(node), self.values[node.index()]) }
    }

    /// A global's value.
    pub fn global(&self, id: GlobalId) -> Held<'_> {
        let instance = self.instance();
        // SAFETY: the collector keeps globals up to date.
        unsafe { held(instance, instance.module().globals[id].ty, instance.global(id).get()) }
    }
}

/// # Safety
/// If `ty` is `ref`, `bits` must be a reference that stays valid for as long as the result.
unsafe fn held(instance: &Instance, ty: Type, bits: u128) -> Held<'_> {
    let function = || {
        let index = (bits as usize).checked_sub(instance.placement().entry(FuncId::new(0)))?
            / size_of::<Entry>();
        (index < instance.module().functions.len()).then(|| FuncId::new(index))
    };
    match ty {
        Type::Ref if bits % 2 == 1 => Held::I31(bits as i32 >> 1),
        Type::Ref if bits != 0 => {
            // SAFETY: the caller vouches for it.
            Held::Object(Seen { instance, object: unsafe { Object::new(bits) } })
        }
        Type::FuncRef => function().map_or(Held::Plain(ty, bits), Held::Function),
        _ => Held::Plain(ty, bits),
    }
}

impl<'a> Seen<'a> {
    /// Its address, which identifies it until the next collection.
    pub fn address(self) -> usize {
        self.object.bits() as usize
    }

    /// Its class, unless it is an array that has none.
    pub fn class(self) -> Option<ClassId> {
        self.instance.placement().class_of(self.object.header().kind())
    }

    /// Which static it is, if it is one. O(statics).
    pub fn as_static(self) -> Option<StaticId> {
        self.instance
            .module()
            .statics
            .keys()
            .find(|&id| self.instance.placement().static_object(id) == self.address())
    }

    /// An array's length; 0 for a struct.
    pub fn length(self) -> usize {
        self.object.length()
    }

    /// If it has a class, the field or the element with this index.
    pub fn member(self, index: usize) -> Option<Held<'a>> {
        let (module, class) = (self.instance.module(), self.class()?);
        let (storage, offset): (Storage, _) = match module.element(class) {
            Some(storage) => {
                (index < self.length()).then(|| (storage, index * storage.bytes() as usize))?
            }
            None => module.classes[class]
                .fields
                .get(index)
                .map(|&id| (module.fields[id].storage, module.fields[id].offset as usize))?,
        };
        // SAFETY: the member is within a live object, whose references the collector keeps up to date.
        Some(unsafe { held(self.instance, storage.ty(), self.object.read(storage, offset)) })
    }
}
