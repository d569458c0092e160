//! The API for writing passes, which the `tare` crate re-exports as `tare::ir` and `tare::pass`.
//!
//! The built-in passes import from these modules too, so each of them is an example that a pass
//! author can copy. The exceptions are the inliner and `speculate`, which shares its code.

/// What a pass works on: the graph, its operations, analyses and edits.
///
/// The names that `docs/writing-a-pass.md` and the examples use are stable. The rest of this module
/// follows the compiler, as LLVM's C++ API does, and may change in any release.
///
/// ```
/// # extern crate tare_passes as tare;
/// use tare::ir::{IntOp, Op, Type, eval, text, verify};
///
/// let module = text::parse("f.ir", "function $f(i32) -> i32 {\nentry(%x: i32):\n return %x\n}")?;
/// let mut graph = module.build(module.find_function("f").unwrap());
/// let two = graph.int_constant(Type::I32, 2);
/// let sum = graph.add(Op::Int(IntOp::Add), Type::I32, &[two, two], Default::default());
/// graph.set_input(graph.terminator(tare::ir::Graph::ENTRY), 0, sum);
/// verify(&graph, &module)?;
/// assert_eq!(eval::fold(&graph, sum, &[2, 2]), Some(4));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod ir {
    pub use tare_ir::analysis::{
        Cfg, Dominators, Frequencies, Groups, Loops, Params, SideTable, cold_blocks,
    };
    pub use tare_ir::{
        Access, Alias, Builtin, CallMode, Callee, Cond, Conversion, Counter, DivOp, Effect, Event,
        FloatCond, FloatOp, IntOp, Op, Shape, TrapKind, VectorKind, VectorOp,
    };
    pub use tare_ir::{
        Block, Builder, Edge, Graph, Location, Node, Pos, Position, Site, VerifyError, verify,
    };
    pub use tare_ir::{
        ClassId, DataId, ElemId, FieldId, FuncId, GlobalId, MemoryId, MethodId, Module, SigId,
        StaticId, TableId, TextId,
    };
    pub use tare_ir::{EntityRef, HeapType, RefType, SecondaryMap, Signature, Storage, Type};
    pub use tare_ir::{edit, eval};

    /// A module's declarations.
    pub mod module {
        pub use tare_ir::module::{
            Class, ConstOp, Field, Form, Function, FunctionKind, Global, InlineHint, InputKind,
            Memory, Method, Static, Table,
        };
    }

    /// The text form.
    pub mod text {
        pub use tare_ir::text::{Listing, Naming, ParseError, parse};
    }
}

/// What a [`Pass`](crate::Pass) declares about itself, and the analyses that passes share.
///
/// The names that `docs/writing-a-pass.md` and the examples use are stable. The rest of this module
/// follows the compiler, and may change in any release.
///
/// ```
/// # extern crate tare_passes as tare;
/// use tare::ir::Graph;
/// use tare::pass::{PassOption, Place, loop_nest::LoopNest};
/// use tare::{Context, Pass, Remarks};
///
/// struct DeepLoops;
///
/// const DEPTH: PassOption = PassOption::new("depth", 3, "the least depth to report");
///
/// impl Pass for DeepLoops {
///     fn name(&self) -> &'static str {
///         "deep-loops"
///     }
///
///     fn place(&self) -> Place {
///         Place::After("inline")
///     }
///
///     fn options(&self) -> &[PassOption] {
///         &[DEPTH]
///     }
///
///     fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
///         let Some(nest) = LoopNest::new(graph) else { return };
///         for &header in nest.loops.headers() {
///             if nest.loops.depth(header) as usize >= context.option(DEPTH) {
///                 remarks.missed(graph, graph.terminator(header), || "this loop is deep".into());
///             }
///         }
///     }
/// }
/// ```
pub mod pass {
    pub use crate::analysis::{alias, call_sites, facts, lookup, loop_nest};
    pub use crate::{PassOption, Place};

    /// What a profile, or the adaptive tier, has counted; see [`Context::feedback`](crate::Context::feedback).
    pub mod profile {
        pub use crate::branches::{CallCounts, Feedback, Reached};
    }
}
