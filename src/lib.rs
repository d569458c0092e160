//! tare is an optimizing JIT compiler that weighs its own work.
//!
//! Write a [`Pass`] and hand it to [`main`], and it has the whole command line, benchmarks included.

mod cli;
mod registry;

pub use cli::main;
pub use registry::Registry;
pub use tare_bench::{CountingAllocator, Observation, Profiler, Reading};
pub use tare_passes::{Context, Pass, Remarks};

/// What a pass works on: the graph, its operations and its analyses.
pub mod ir {
    pub use tare_ir::analysis::{Cfg, Dominators, Loops, SideTable};
    pub use tare_ir::{
        Access, Cond, Conversion, DivOp, Effect, FloatCond, FloatOp, IntOp, Op, TrapKind,
    };
    pub use tare_ir::{Block, Edge, FuncId, Graph, Node, Pos, Signature, Type};
}
