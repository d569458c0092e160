//! Lowers the terminators of blocks.

use super::{Lowering, trap_code};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder};
use smallvec::SmallVec;
use tare_ir::analysis::Cfg;
use tare_ir::{Block, Edge, Op, TrapKind};
use tare_passes::CodegenOpt;
use tare_runtime::instance::Routine;

impl Lowering<'_, '_> {
    pub(super) fn terminator(&mut self, block: Block, cfg: &Cfg) {
        if self.leave_by_call(block) {
            return;
        }
        let (node, edges) = (self.graph.terminator(block), self.graph.edges(block));
        if self.opts.has(CodegenOpt::BackEdgeOrder)
            && let Some(&edge) = edges.iter().find(|edge| cfg.is_retreating(block, edge.target()))
        {
            self.compute_readers_first(edge);
        }
        match self.graph.op(node) {
            Op::Jump => self.jump(edges[0]),
            Op::Throw => {
                let exception = self.input(node, 0);
                self.builder.set_srcloc(ir::SourceLoc::new(self.graph.thrown_at(node).as_u32()));
                self.call_c(Routine::Throw, &[exception]);
                self.builder.ins().trap(trap_code(TrapKind::Unreachable));
            }
            Op::Branch => self.branch(block, cfg),
            Op::Switch => self.switch(block),
            Op::Return => {
                let results: SmallVec<[_; 2]> =
                    self.graph.inputs(node).map(|result| self.wide(result)).collect();
                self.builder.ins().return_(&results);
            }
            Op::HandBack(at) => self.hand_back(node, at),
            Op::Trap(kind) => {
                // Cranelift would fold a bare trap into the branch to it, and give it the branch's position.
                self.builder.ins().sequence_point();
                self.builder.ins().trap(trap_code(kind));
            }
            Op::Call(..) => self.tail_call(node),
            other => unreachable!("{other:?} ends no block"),
        }
    }

    /// Lowers a branch, and splits its taken edge if that is a critical forward edge. Cranelift
    /// would put the block for that edge's moves right after the branch, so that the fall-through
    /// path had to jump over it. A block created here is placed out of line, and disappears if it
    /// stays empty.
    fn branch(&mut self, block: Block, cfg: &Cfg) {
        let (tested, is_negated) =
            self.bare_condition(self.graph.input(self.graph.terminator(block), 0));
        let first = usize::from(is_negated);
        let (taken, falling) = (self.graph.edges(block)[first], self.graph.edges(block)[1 - first]);
        let condition = match self.graph.op(tested) {
            Op::Test(target)
                if self.reads_kind(target)
                    && !self.graph.op(self.graph.input(tested, 0)).is_never_null() =>
            {
                self.test_past_null(
                    tested,
                    target,
                    if target.is_nullable() { taken } else { falling },
                )
            }
            _ => self.condition(tested),
        };
        let is_join =
            cfg.incoming(taken.target()).len() > 1 && !cfg.is_retreating(block, taken.target());
        let detour = (is_join && self.opts.has(CodegenOpt::EdgeBlocks))
            .then(|| self.create_taken(self.share(block, first)));
        let (yes, yes_args) =
            detour.map_or_else(|| self.edge(taken), |detour| (detour, SmallVec::new()));
        let (no, no_args) = self.edge(falling);
        self.builder.ins().brif(condition, yes, &yes_args, no, &no_args);
        if let Some(detour) = detour {
            if self.graph.is_cold(block)
                || self.graph.is_cold(taken.target())
                || taken.weight() == 0 && falling.weight() > 0
            {
                self.builder.set_cold_block(detour);
            }
            self.builder.switch_to_block(detour);
            self.jump(taken);
        }
    }

    /// The probability that the block takes this edge.
    pub(super) fn share(&self, block: Block, edge: usize) -> f32 {
        self.estimates
            .as_ref()
            .map_or(0.0, |estimates| estimates.of_edge((block, edge as u32)) / estimates.of(block))
    }

    pub(super) fn jump(&mut self, edge: Edge) {
        let (target, args) = self.edge(edge);
        self.builder.ins().jump(target, &args);
    }

    pub(super) fn edge(&mut self, edge: Edge) -> (ir::Block, SmallVec<[BlockArg; 8]>) {
        let passed = self.graph.params(edge.target()).iter().zip(self.graph.args(edge));
        (
            self.block(edge.target()),
            passed.map(|(&param, arg)| self.value_for(param, arg).into()).collect(),
        )
    }
}
