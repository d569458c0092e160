//! Alias analysis: decides which reads and writes may access the same state.
//!
//! It has two levels of precision. [`Classes`] is a type-based summary of what a node or a whole
//! loop may write. A [`Location`] is the exact place that one read or write accesses. Comparing two
//! locations is valid only while the nodes in them keep their values, so never across a back edge
//! that redefines one. Every query is O(1), and [`loop_writes`] is O(nodes).

use tare_ir::analysis::{Cfg, Loops, SideTable};
use tare_ir::{
    Alias, Block, Effect, EntityRef, Graph, IntOp, MemoryId, Module, Node, Op, Storage, Type,
};

/// A set of alias classes. Far-apart globals or fields share a bit, which only loses precision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Classes(u128);

impl Classes {
    /// No class.
    pub const NONE: Classes = Classes(0);
    /// Every class.
    pub const ALL: Classes = Classes(u128::MAX);

    /// The set of one class.
    #[inline]
    pub fn of(class: Alias, module: &Module) -> Classes {
        let bit = match class {
            Alias::Memory => 0,
            Alias::MemorySize => 1,
            Alias::Tables => 2,
            Alias::Global(global) if module.globals[global].import.is_some() => 3,
            Alias::Element(storage) => 4 + storage as usize,
            Alias::Global(global) => 16 + global.index() % 32,
            Alias::Field(field) => 48 + field.index() % 80,
        };
        Classes(1 << bit)
    }

    /// What an operation may change. A new object's first values change nothing that was there.
    #[inline]
    pub fn written_by(op: Op, module: &Module) -> Classes {
        match op.effect() {
            Effect::Write(class) => Classes::of(class, module),
            Effect::Opaque => Classes::ALL,
            _ => Classes::NONE,
        }
    }

    /// Whether some class is in both.
    #[inline]
    pub fn intersects(self, other: Classes) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOrAssign for Classes {
    #[inline]
    fn bitor_assign(&mut self, other: Classes) {
        self.0 |= other.0;
    }
}

/// For each loop's header, the union of `writes` over the loop and those inside it.
/// `writes` is usually [`Classes::written_by`].
pub fn loop_writes(
    graph: &Graph,
    cfg: &Cfg,
    loops: &Loops,
    writes: impl Fn(Op) -> Classes,
) -> SideTable<Block, Classes> {
    let mut written = SideTable::new(graph.block_count(), Classes::NONE);
    for &block in cfg.order() {
        if let Some(header) = loops.innermost(block) {
            graph.body(block).iter().for_each(|&node| written[header] |= writes(graph.op(node)));
        }
    }
    for &header in loops.headers().iter().rev() {
        if let Some(outer) = loops.parent(header) {
            let inside = written[header];
            written[outer] |= inside;
        }
    }
    written
}

/// A field of an object, an element of an array, a global, or some bytes of linear memory.
/// Equal locations are the same place, and an access to one traps only if one to the other does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The variable part of an address or index.
    base: Option<Node>,
    object: Option<Node>,
    /// The constant that is added to `base`, wrapping.
    addend: i64,
    /// What a load or store adds to its address, without wrapping.
    offset: u32,
    /// The bytes of linear memory; 1 for all else.
    width: u8,
    /// The memory that is accessed. Other classes use the first, so that equality works.
    memory: MemoryId,
    class: Alias,
}

impl Location {
    /// The place that a node reads or writes, if it is a plain load, store, get or set.
    #[inline]
    pub fn of(graph: &Graph, node: Node) -> Option<Location> {
        let op = graph.op(node);
        let (Effect::Read(class) | Effect::Write(class)) = op.effect() else { return None };
        let whole = Location::whole(class);
        let object = || Some(graph.identity(graph.input(node, 0)));
        Some(match op {
            Op::GlobalGet(_) | Op::GlobalSet(_) => whole,
            Op::GetField(_) | Op::SetField(_) => Location { object: object(), ..whole },
            Op::GetElement(_) | Op::SetElement(_) | Op::InitElement(_) => {
                let (base, addend) = split_sum(graph, graph.input(node, 1));
                Location { object: object(), base, addend, ..whole }
            }
            Op::Load(memory, access, offset) | Op::Store(memory, access, offset) => {
                let value = if matches!(op, Op::Load(..)) { node } else { graph.input(node, 1) };
                let (base, addend) = split_sum(graph, graph.input(node, 0));
                let width = access.bytes(graph.ty(value)) as u8;
                Location { base, addend, offset, width, memory, ..whole }
            }
            _ => return None,
        })
    }

    /// A field of an object.
    pub fn field(object: Node, field: tare_ir::FieldId) -> Location {
        Location { object: Some(object), ..Location::whole(Alias::Field(field)) }
    }

    fn whole(class: Alias) -> Location {
        let memory = MemoryId::FIRST;
        Location { base: None, object: None, addend: 0, offset: 0, width: 1, memory, class }
    }

    /// Its alias class.
    #[inline]
    pub fn class(&self) -> Alias {
        self.class
    }

    /// Whether a write to one may change the other.
    #[inline]
    pub fn may_overlap(&self, other: &Location, graph: &Graph, module: &Module) -> bool {
        match (self.class, other.class) {
            // Two imports may name one memory.
            (Alias::Memory, Alias::Memory) if self.memory != other.memory => {
                [self, other].iter().all(|at| module.memories[at.memory].import.is_some())
            }
            (Alias::Memory, Alias::Memory) => {
                // However the sums wrap, the addresses are this far apart modulo 2^32, in a 64-bit memory too.
                let start = |at: &Location| (at.addend as u32).wrapping_add(at.offset);
                let ahead = start(other).wrapping_sub(start(self));
                self.base != other.base
                    || ahead < self.width.into()
                    || ahead.wrapping_neg() < other.width.into()
            }
            (Alias::Global(a), Alias::Global(b)) => {
                a == b || [a, b].iter().all(|&global| module.globals[global].import.is_some())
            }
            (a, b) => {
                a == b
                    && (self.base != other.base || self.addend == other.addend)
                    && self.object.zip(other.object).is_none_or(|(a, b)| may_be_same(graph, a, b))
            }
        }
    }
}

/// What reading gives after `value` was stored: a packed field keeps only the low bits.
pub fn as_stored(graph: &mut Graph, value: Node, storage: Storage) -> Node {
    if storage.bytes() >= 4 || matches!(graph.op(value), Op::Compare(_) | Op::FloatCompare(_)) {
        return value;
    }
    let mask = (1 << (8 * storage.bytes())) - 1;
    if let Some(bits) = graph.bits(value) {
        return graph.constant(Type::I32, bits & mask);
    }
    let mask = graph.constant(Type::I32, mask);
    graph.add(Op::Int(IntOp::And), Type::I32, &[value, mask], graph.pos(value))
}

/// Whether two references may be equal. A new object differs from any other allocation, and from
/// the function's arguments.
fn may_be_same(graph: &Graph, a: Node, b: Node) -> bool {
    let is_new = |node| graph.op(node).is_allocation();
    let is_given = |node| graph.params(Graph::ENTRY).iter().take(16).any(|&param| param == node);
    a == b || !(is_new(a) && (is_new(b) || is_given(b)) || is_new(b) && is_given(a))
}

/// An integer as a variable part plus a constant.
#[inline]
fn split_sum(graph: &Graph, value: Node) -> (Option<Node>, i64) {
    match graph.op(value) {
        Op::Const => (None, graph.int(value).unwrap_or(0)),
        Op::Int(IntOp::Add) => match graph.int(graph.input(value, 1)) {
            Some(addend) => (Some(graph.input(value, 0)), addend),
            None => (Some(value), 0),
        },
        _ => (Some(value), 0),
    }
}
