//! A program's declarations, whole-program facts, and the source of its graphs.

mod bytecode;
mod function;
mod linear;
mod live_locals;
mod location;
mod name;
mod objects;
mod pattern;
mod source;
mod subtyping;
mod whole_program;

pub use bytecode::{Bytecode, Instr, LoopId};
pub use function::{BodySource, Function, FunctionKind, InlineHint};
pub use linear::*;
pub use live_locals::LiveLocals;
pub use location::{DebugInfo, Location};
pub use name::FunctionName;
pub use objects::{Class, Field, Method, Static};
pub use pattern::NamePattern;
pub use source::SourceText;
pub use subtyping::{Definition, Form, HeapType, Member, RefType, Types};

use crate::*;

spelled! {
    /// What a front end says of its input. The default pipeline depends on it.
    #[derive(Default)]
    InputKind {
        /// The `.tare` language, which no other compiler has optimized.
        #[default]
        Tare = "tare",
        /// WebAssembly with no memory, objects or exceptions. Compilers do not emit such modules, so
        /// it is taken to be written by hand.
        Plain = "plain",
        /// WebAssembly whose data is in linear memory, as from C, C++, Rust or Go.
        Linear = "linear",
        /// WebAssembly with garbage-collected structs or arrays, as from Kotlin.
        Gc = "gc",
    }
}

/// A program. Graphs are not stored here: [`build`](Module::build) makes one on demand.
#[derive(Default)]
pub struct Module {
    /// The file or sample that it came from.
    pub name: String,
    /// A hash of that file, if it is text.
    pub text_digest: Option<u64>,
    /// What kind of input it came from.
    pub kind: InputKind,
    /// Whether it declares, throws or catches exceptions.
    pub has_exceptions: bool,
    /// Whether any body has a switch.
    pub has_switches: bool,
    /// The signatures that functions, methods and indirect calls name.
    pub signatures: PrimaryMap<SigId, Signature>,
    /// All functions, imported and native ones included.
    pub functions: PrimaryMap<FuncId, Function>,
    /// The linear memories.
    pub memories: PrimaryMap<MemoryId, Memory>,
    /// The tables.
    pub tables: PrimaryMap<TableId, Table>,
    /// The globals.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The data segments.
    pub data: PrimaryMap<DataId, Data>,
    /// The element segments.
    pub elements: PrimaryMap<ElemId, Elements>,
    /// What others can reach, by name. A command exports its `main` as `_start`.
    pub exports: Vec<(String, Item)>,
    /// The function that runs when an instance is made.
    pub start: Option<FuncId>,
    /// The types of structs, arrays and exceptions.
    pub classes: PrimaryMap<ClassId, Class>,
    /// The fields of all struct types.
    pub fields: PrimaryMap<FieldId, Field>,
    /// The methods of all traits.
    pub methods: PrimaryMap<MethodId, Method>,
    /// The string literals.
    pub texts: PrimaryMap<TextId, String>,
    /// The libraries that `#[link]` names.
    pub libraries: Vec<String>,
    /// The text that offsets refer to, if the program has one.
    pub source: Option<SourceText>,

    /// The objects that exist from the start.
    pub statics: PrimaryMap<StaticId, Static>,
    /// What it declares about references.
    pub types: Types,
    /// Whether its own code makes an `i31`, or turns an `externref` into a `ref`.
    pub makes_unboxed: bool,
    /// In a dump, the percentage of the whole program's calls that go to small functions.
    pub small_calls: Option<u32>,
    bodies: Option<Box<dyn BodySource>>,
    has_references: bool,
    is_closed: bool,
    /// The types that are some other's parent.
    extended: rustc_hash::FxHashSet<HeapType>,
    pub(crate) whole: whole_program::WholeProgram,
}

impl Module {
    /// An empty module.
    pub fn new(name: impl Into<String>) -> Module {
        Module { name: name.into(), ..Module::default() }
    }

    /// A hash of its file without the DWARF. A profile records it, to identify its program.
    pub fn digest(&self) -> u64 {
        self.text_digest.or_else(|| self.bodies.as_ref()?.digest()).unwrap_or(0)
    }

    /// The id of this signature without declared types, which is added if it is new.
    pub fn intern_signature(&mut self, signature: Signature) -> SigId {
        let known = self
            .signatures
            .keys()
            .find(|&id| self.signatures[id] == signature && self.types.signatures[id].is_none());
        known.unwrap_or_else(|| self.signatures.push(signature))
    }

    /// The function's signature.
    #[inline]
    pub fn signature(&self, function: FuncId) -> &Signature {
        &self.signatures[self.functions[function].signature]
    }

    /// The functions that have a body, in order.
    pub fn defined_functions(&self) -> impl Iterator<Item = FuncId> + '_ {
        self.functions.keys().filter(|&id| self.is_defined(id))
    }

    fn is_defined(&self, function: FuncId) -> bool {
        self.functions[function].kind == FunctionKind::Defined
    }

    /// What is exported under `name`.
    pub fn export(&self, name: &str) -> Option<Item> {
        self.exports.iter().find(|(export, _)| export == name).map(|&(_, item)| item)
    }

    /// The function exported as `name`, or else the one so named.
    pub fn find_function(&self, name: &str) -> Option<FuncId> {
        match self.export(name) {
            Some(Item::Function(function)) => Some(function),
            _ => self.functions.keys().find(|&id| self.functions[id].name == name),
        }
    }

    /// Whether it makes or handles objects of the collected heap, other than exceptions.
    pub fn has_objects(&self) -> bool {
        self.kind == InputKind::Gc || self.kind == InputKind::Tare && self.has_references
    }

    /// The memory that WASI reads and writes, and in which the program's allocator works: the one that is
    /// exported as `memory`, or else the first.
    pub fn main_memory(&self) -> Option<MemoryId> {
        match self.export("memory") {
            Some(Item::Memory(memory)) => Some(memory),
            _ => self.memories.keys().next(),
        }
    }

    /// Whether the closed-world assumption holds: no import or export passes a reference, so the
    /// module allocates every object that it sees. A `.tare` program is never closed, because a
    /// benchmark or an embedder may call any of its functions, and `black_box` stands for code that
    /// changes its objects.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Builds a new graph of a defined function.
    pub fn build(&self, function: FuncId) -> Graph {
        let bodies = self.bodies.as_ref().expect("a module with defined functions has bodies");
        bodies.build(self, function)
    }

    /// Whether its front end gives [`bytecode`](Module::bytecode).
    pub fn has_bytecode(&self) -> bool {
        self.bodies.as_ref().is_some_and(|bodies| bodies.has_bytecode())
    }

    /// A defined function's body as bytecode, if it can be written so.
    pub fn bytecode(&self, function: FuncId) -> Option<Bytecode> {
        self.bodies.as_ref()?.bytecode(self, function)
    }

    /// Builds an entry for on-stack replacement. The graph starts at a loop of the function's
    /// bytecode, and its parameters are the locals and then the operands. At the loops in `exits`,
    /// which must be sorted, it passes those values back to baseline code.
    pub fn build_osr(&self, function: FuncId, at: LoopId, exits: &[LoopId]) -> Graph {
        let graph =
            self.bodies.as_ref().and_then(|bodies| bodies.build_osr(self, function, at, exits));
        graph.expect("the loop is one of the function's bytecode").into_osr()
    }

    /// The constant expressions that may give a reference.
    fn const_exprs(&self) -> impl Iterator<Item = &ConstExpr> {
        let items = self.elements.values().flat_map(|elements| &elements.items);
        let globals = self.globals.values().map(|global| &global.initial);
        items.chain(globals).chain(self.tables.values().map(|table| &table.initial))
    }

    /// The steps of those expressions, and the values of all static objects.
    fn const_ops(&self) -> impl Iterator<Item = &ConstOp> {
        self.const_exprs().flatten().chain(self.statics.values().flat_map(|object| &object.values))
    }

    /// Completes a module: makes function names unique, counts callers, and computes the
    /// whole-program facts. The front end must have set each function's `size` and `callees`, and
    /// each table's `written`.
    pub fn finish(&mut self, bodies: impl BodySource + 'static) {
        self.bodies = Some(Box::new(bodies));
        self.name_twins();
        function::count_callers(self);
        self.is_closed =
            self.kind != InputKind::Tare && !self.whole.is_open && self.find_if_closed();
        let classes = self.classes.values().map(|class| &class.definition);
        let definitions = classes.chain(self.types.signatures.values().flatten());
        self.extended = definitions.filter_map(|definition| definition.parent).collect();
        self.has_exceptions |=
            self.classes.keys().any(|class| matches!(self.form(class), Form::Exception(..)));
        let steps =
            self.const_ops().filter(|op| matches!(op, ConstOp::I31 | ConstOp::Reinterpret(_)));
        self.makes_unboxed |= steps.count() > 0;
        self.finish_whole_program();
    }

    /// Like [`finish`](Module::finish), and learns those facts by building each graph once.
    pub fn finish_by_scanning(&mut self, bodies: impl BodySource + 'static) {
        for id in self.defined_functions().collect::<Vec<_>>() {
            let graph = bodies.build(self, id);
            let nodes = graph.nodes_inputs_first();
            self.functions[id].size = nodes.len() as u32;
            self.has_references |= nodes.iter().any(|&node| graph.ty(node) == Type::Ref);
            for node in nodes {
                let op = graph.op(node);
                self.functions[id].callees.extend(op.callee());
                self.note_node(&graph, node);
                match op {
                    Op::I31 | Op::Convert(_) if graph.ty(node) == Type::Ref => {
                        self.makes_unboxed = true
                    }
                    Op::Switch => self.has_switches = true,
                    Op::FuncRef(function) => self.functions[function].escapes = true,
                    Op::Throw | Op::Call(_, CallMode::Try) => self.has_exceptions = true,
                    Op::TableSet(table)
                    | Op::TableGrow(table)
                    | Op::TableFill(table)
                    | Op::TableCopy(table, _)
                    | Op::TableInit(table, _) => self.tables[table].written = true,
                    _ => {}
                }
            }
        }
        // A body that was left out would have made and written more.
        if self.functions.values().all(|function| function.kind != FunctionKind::Absent) {
            self.note_scanned();
        }
        self.finish(bodies);
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Module").field("name", &self.name).finish_non_exhaustive()
    }
}
