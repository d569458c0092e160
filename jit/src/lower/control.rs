//! Terminators.

use super::{Lowering, trap_code};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, JumpTableData};
use smallvec::SmallVec;
use tare_ir::{Block, Edge, Op};

impl Lowering<'_, '_> {
    pub(super) fn terminator(&mut self, block: Block) {
        let (node, edges) = (self.graph.terminator(block), self.graph.edges(block));
        match self.graph.op(node) {
            Op::Jump => {
                let (target, args) = self.edge(edges[0]);
                self.builder.ins().jump(target, &args);
            }
            Op::Branch => {
                let ((yes, yes_args), (no, no_args)) = (self.edge(edges[0]), self.edge(edges[1]));
                let condition = self.condition(self.graph.input(node, 0));
                self.builder.ins().brif(condition, yes, &yes_args, no, &no_args);
            }
            Op::Switch => {
                let case = |&edge: &Edge| {
                    let (target, args) = self.edge(edge);
                    self.builder.func.dfg.block_call(target, &args)
                };
                let mut cases: Vec<_> = edges.iter().map(case).collect();
                let default = cases.pop().expect("a switch has a default");
                let (table, index) = (
                    self.builder.create_jump_table(JumpTableData::new(default, &cases)),
                    self.input(node, 0),
                );
                self.builder.ins().br_table(index, table);
            }
            Op::Return => {
                let results = self.inputs(node);
                self.builder.ins().return_(&results);
            }
            Op::Trap(kind) => _ = self.builder.ins().trap(trap_code(kind)),
            _ => self.tail_call(node),
        }
    }

    fn edge(&mut self, edge: Edge) -> (ir::Block, SmallVec<[BlockArg; 8]>) {
        (
            self.block(edge.target()),
            self.graph.args(edge).map(|arg| self.value(arg).into()).collect(),
        )
    }
}
