//! Structured control and calls.

use super::Translator;
use crate::wasm::declarations::value_type;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tare_ir::{Block, EntityRef, FuncId, Node, Op, SigId, TableId, TrapKind, Type};
use wasmparser::{BlockType, BrTable, Operator, Result};

/// An open `block`, `loop` or `if`, or the function itself.
pub(super) struct Frame<'a> {
    /// What a branch to the frame passes.
    label_types: &'a [Type],
    /// Where such a branch leads. The block after a frame is made only when something needs it.
    label: Option<Block>,
    is_loop: bool,
    /// The stack's height below the frame's own operands.
    height: usize,
    /// For an `if` still in its first arm: the second arm, and the operands it starts with.
    otherwise: Option<(Block, SmallVec<[Node; 8]>)>,
}

impl<'a> Frame<'a> {
    pub fn function(results: &'a [Type]) -> Frame<'a> {
        Frame { label_types: results, label: None, is_loop: false, height: 0, otherwise: None }
    }
}

/// Whether an operator in unreachable code can be passed over. `depth` counts the blocks opened there.
pub(super) fn skips(operator: &Operator, depth: &mut u32) -> bool {
    match operator {
        Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => *depth += 1,
        Operator::Else | Operator::End if *depth == 0 => return false,
        Operator::End => *depth -= 1,
        _ => {}
    }
    true
}

impl<'a> Translator<'a> {
    /// Translates the operator if it is of this family.
    pub(super) fn control(&mut self, operator: &Operator) -> Result<bool> {
        let indirect =
            |table: u32, signature| (TableId::new(table as usize), SigId::from_u32(signature));
        match *operator {
            Operator::Block { blockty } => _ = self.open(blockty),
            Operator::Loop { blockty } => self.open_loop(blockty),
            Operator::If { blockty } => self.open_if(blockty),
            Operator::Else => self.second_arm(),
            Operator::End => self.close(),
            Operator::Br { relative_depth } => self.jump_to(relative_depth),
            Operator::BrIf { relative_depth } => {
                let (condition, (target, args)) = (self.pop(), self.edge_to(relative_depth));
                let next = self.builder.new_block(&[]);
                self.builder.terminate(Op::Branch, &[condition], &[(target, &args), (next, &[])]);
                self.builder.switch_to(next);
            }
            Operator::BrTable { ref targets } => self.switch(targets)?,
            Operator::Return => {
                let results = self.pop_many(self.frames[0].label_types.len());
                self.builder.ret(&results);
            }
            Operator::Unreachable => self.builder.trap(TrapKind::Unreachable),
            Operator::Call { function_index } => {
                self.call(Op::Call(FuncId::from_u32(function_index)))
            }
            Operator::ReturnCall { function_index } => {
                self.call(Op::TailCall(FuncId::from_u32(function_index)))
            }
            Operator::CallIndirect { type_index, table_index } => {
                let (table, signature) = indirect(table_index, type_index);
                self.call(Op::CallIndirect(table, signature));
            }
            Operator::ReturnCallIndirect { type_index, table_index } => {
                let (table, signature) = indirect(table_index, type_index);
                self.call(Op::TailCallIndirect(table, signature));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Opens a frame whose label follows it, and gives the types of its parameters.
    fn open(&mut self, ty: BlockType) -> &'a [Type] {
        let (params, results): (&[Type], &[Type]) = match ty {
            BlockType::Empty => (&[], &[]),
            BlockType::Type(ty) => (&[], std::slice::from_ref(&Type::ALL[value_type(ty) as usize])),
            BlockType::FuncType(index) => {
                let signature = &self.module.signatures[SigId::from_u32(index)];
                (signature.params(), signature.results())
            }
        };
        self.frames
            .push(Frame { height: self.stack.len() - params.len(), ..Frame::function(results) });
        params
    }

    fn innermost(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("validation matched each `end` with its frame")
    }

    fn open_loop(&mut self, ty: BlockType) {
        let params = self.open(ty);
        (self.innermost().label_types, self.innermost().is_loop) = (params, true);
        self.jump_to(0);
        self.enter_label();
    }

    fn open_if(&mut self, ty: BlockType) {
        let condition = self.pop();
        let params = self.open(ty);
        let (then, otherwise) = (self.builder.new_block(&[]), self.builder.new_block(&[]));
        self.innermost().otherwise = Some((otherwise, self.top(params.len()).into()));
        self.builder.branch(condition, then, otherwise);
        self.builder.switch_to(then);
    }

    /// Ends an `if`'s first arm, if that is still open.
    fn second_arm(&mut self) {
        let Some((block, operands)) = self.innermost().otherwise.take() else { return };
        self.jump_to(0);
        let height = self.innermost().height;
        self.stack.splice(height.., operands);
        self.builder.switch_to(block);
    }

    fn close(&mut self) {
        self.second_arm();
        if self.innermost().label.is_some() && !self.innermost().is_loop {
            self.jump_to(0);
            self.enter_label();
        }
        self.frames.pop();
    }

    fn enter_label(&mut self) {
        let &mut Frame { label, height, .. } = self.innermost();
        let label = label.expect("a jump made the label");
        self.stack.truncate(height);
        self.stack.extend(self.builder.graph().params(label));
        self.builder.switch_to(label);
    }

    fn edge_to(&mut self, depth: u32) -> (Block, SmallVec<[Node; 8]>) {
        let frame =
            self.frames.iter_mut().nth_back(depth as usize).expect("validation checked the depth");
        let types = frame.label_types;
        let label = *frame.label.get_or_insert_with(|| self.builder.new_block(types));
        (label, self.top(types.len()).into())
    }

    fn jump_to(&mut self, depth: u32) {
        if !self.builder.is_terminated() {
            let (target, args) = self.edge_to(depth);
            self.builder.jump(target, &args);
        }
    }

    /// Each distinct target gets a block of its own, so that its arguments are listed once however
    /// many cases lead there.
    fn switch(&mut self, table: &BrTable) -> Result<()> {
        let (mut known, mut distinct, mut cases) = (FxHashMap::default(), Vec::new(), Vec::new());
        for depth in table.targets().chain([Ok(table.default())]) {
            let depth = depth?;
            cases.push(*known.entry(depth).or_insert_with(|| {
                distinct.push((self.builder.new_block(&[]), depth));
                distinct[distinct.len() - 1].0
            }));
        }
        let index = self.pop();
        self.builder.switch(index, &cases);
        for (block, depth) in distinct {
            self.builder.switch_to(block);
            self.jump_to(depth);
        }
        Ok(())
    }

    fn call(&mut self, op: Op) {
        let signature = op.call_signature(self.module).expect("validation checked the callee");
        let inputs = self.pop_many(signature.params().len() + usize::from(op.callee().is_none()));
        if matches!(op, Op::TailCall(_) | Op::TailCallIndirect(..)) {
            self.builder.terminate(op, &inputs, &[]);
        } else {
            self.stack.extend(self.builder.call(op, signature.results(), &inputs));
        }
    }
}
