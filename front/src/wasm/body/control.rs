//! Translates structured control flow and calls to a graph. A stack of frames mirrors the open
//! blocks, and the values that a branch carries become block parameters.

use super::Translator;
use super::exceptions::Handling;
use crate::wasm::types::Indices;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tare_ir::{
    Block, CallMode, Callee, Cond, EntityRef, FuncId, Node, Op, RefType, TableId, TrapKind, Type,
};
use wasmparser::{BlockType, BrTable, Operator, Result};

/// An open `block`, `loop`, `if` or `try`, or the function itself.
pub(super) struct Frame<'a> {
    /// What a branch to the frame passes.
    label_types: &'a [Type],
    /// Where such a branch leads. The block after a frame is made only when something needs it.
    label: Option<Block>,
    is_loop: bool,
    /// The stack's height below the frame's own operands.
    pub height: usize,
    /// For an `if` still in its first arm: the second arm, and the operands it starts with.
    otherwise: Option<(Block, SmallVec<[Node; 8]>)>,
    /// The index of the frame that takes what is thrown here.
    pub guard: Option<usize>,
    pub handling: Option<Box<Handling>>,
}

impl<'a> Frame<'a> {
    pub fn function(results: &'a [Type]) -> Frame<'a> {
        Frame {
            label_types: results,
            label: None,
            is_loop: false,
            height: 0,
            otherwise: None,
            guard: None,
            handling: None,
        }
    }
}

/// Whether an operator in unreachable code can be passed over. `depth` counts the blocks opened there.
pub(super) fn skips(operator: &Operator, depth: &mut u32) -> bool {
    use Operator::*;
    match operator {
        Block { .. } | Loop { .. } | If { .. } | Try { .. } | TryTable { .. } => *depth += 1,
        Else | End | Catch { .. } | CatchAll | Delegate { .. } if *depth == 0 => return false,
        End | Delegate { .. } => *depth -= 1,
        _ => {}
    }
    true
}

impl<'a> Translator<'a> {
    /// Translates the operator if it is of this family.
    pub(super) fn control(&mut self, operator: &Operator) -> Result<bool> {
        match *operator {
            Operator::Block { blockty } => _ = self.open(blockty),
            Operator::Loop { blockty } => self.open_loop(blockty),
            Operator::If { blockty } => self.open_if(blockty),
            Operator::Else => self.second_arm(),
            Operator::End => self.close(),
            Operator::Br { relative_depth } => self.jump_to(relative_depth),
            Operator::BrIf { relative_depth } => {
                let condition = self.pop();
                self.jump_if(condition, relative_depth);
            }
            Operator::BrOnNull { relative_depth } => {
                let (ty, reference) = (self.top_type(), self.pop());
                let is_null = self.compare_with_null(Cond::Eq, reference);
                self.jump_if(is_null, relative_depth);
                self.stack.push(self.builder.emit(Op::refine_non_null(ty), ty, &[reference]));
            }
            Operator::BrOnNonNull { relative_depth } => {
                let is_object = self.compare_with_null(Cond::Ne, self.top(1)[0]);
                self.jump_if_proven(
                    is_object,
                    Op::refine_non_null(self.top_type()),
                    relative_depth,
                );
                self.pop();
            }
            Operator::BrOnCast { relative_depth, to_ref_type, .. } => {
                let (target, passes) = self.test(to_ref_type);
                self.jump_if_proven(passes, Op::Refine(target), relative_depth);
            }
            Operator::BrOnCastFail { relative_depth, to_ref_type, .. } => {
                let (target, passes) = self.test(to_ref_type);
                let fails = self.compare_with_null(Cond::Eq, passes);
                self.jump_if(fails, relative_depth);
                self.apply(Op::Refine(target), target.ty(), 1);
            }
            Operator::BrTable { ref targets } => self.switch(targets)?,
            Operator::Return => {
                let results = self.pop_many(self.frames[0].label_types.len());
                self.builder.ret(&results);
            }
            Operator::Unreachable => self.builder.trap(TrapKind::Unreachable),
            _ => match callee(self.indices, operator) {
                Some((callee, mode)) => self.call(callee, mode),
                None => return Ok(self.exception(operator)),
            },
        }
        Ok(true)
    }

    /// Opens a frame whose label follows it, and gives the types of its parameters.
    pub(super) fn open(&mut self, ty: BlockType) -> &'a [Type] {
        self.save_operands();
        let (params, results): (&[Type], &[Type]) = match ty {
            BlockType::Empty => (&[], &[]),
            BlockType::Type(ty) => {
                (&[], std::slice::from_ref(&Type::ALL[self.indices.value(ty) as usize]))
            }
            BlockType::FuncType(index) => {
                let signature = &self.module.signatures[self.indices.signature(index)];
                (signature.params(), signature.results())
            }
        };
        let guard = self.innermost().guard;
        self.frames.push(Frame {
            height: self.stack.len() - params.len(),
            guard,
            ..Frame::function(results)
        });
        params
    }

    pub(super) fn innermost(&mut self) -> &mut Frame<'a> {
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
        self.reload_operands();
    }

    pub(super) fn close(&mut self) {
        self.second_arm();
        if let Some(handling) = self.innermost().handling.take() {
            self.close_try(*handling);
        }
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
        self.builder.switch_to(label);
        self.reload_operands();
        self.stack.extend(self.builder.graph().params(label));
    }

    fn edge_to(&mut self, depth: u32) -> (Block, SmallVec<[Node; 8]>) {
        let frame =
            self.frames.iter_mut().nth_back(depth as usize).expect("validation checked the depth");
        let types = frame.label_types;
        let label = *frame.label.get_or_insert_with(|| self.builder.new_block(types));
        (label, self.top(types.len()).into())
    }

    pub(super) fn jump_to(&mut self, depth: u32) {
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

    fn jump_if(&mut self, condition: Node, depth: u32) {
        let ((target, args), next) = (self.edge_to(depth), self.builder.new_block(&[]));
        self.builder.terminate(Op::Branch, &[condition], &[(target, &args), (next, &[])]);
        self.builder.switch_to(next);
    }

    /// Branches to a label if `condition` holds. On that path the top operand goes through `proof`,
    /// a `Refine`, which keeps its users from being hoisted above the test.
    fn jump_if_proven(&mut self, condition: Node, proof: Op, depth: u32) {
        let (reference, taken, next) =
            (self.top(1)[0], self.builder.new_block(&[]), self.builder.new_block(&[]));
        self.builder.branch(condition, taken, next);
        self.builder.switch_to(taken);
        self.apply(proof, self.top_type(), 1);
        self.jump_to(depth);
        self.pop();
        self.stack.push(reference);
        self.builder.switch_to(next);
    }

    fn compare_with_null(&mut self, cond: Cond, value: Node) -> Node {
        let null = self.builder.constant(self.builder.graph().ty(value), 0);
        self.builder.emit(Op::Compare(cond), Type::I32, &[value, null])
    }

    /// Tests the top, which stays.
    fn test(&mut self, target: wasmparser::RefType) -> (RefType, Node) {
        let (target, reference) = (self.indices.reference(target), self.top(1)[0]);
        (target, self.builder.emit(Op::Test(target), Type::I32, &[reference]))
    }

    fn call(&mut self, callee: Callee, mode: CallMode) {
        if matches!(callee, Callee::Indirect(table, _) if self.module.tables[table].index == Type::I64)
        {
            self.recipe.read_wide_index();
            self.follow_recipe();
        }
        let op = Op::Call(callee, mode);
        let signature = op.call_signature(self.module).expect("validation checked the callee");
        let inputs = self.pop_many(signature.params().len() + usize::from(callee.has_operand()));
        if mode == CallMode::Tail {
            return self.builder.terminate(op, &inputs, &[]);
        }
        let results = match self.innermost().guard.map(|guard| self.landing(guard)) {
            Some(handler) => self.builder.try_call(
                Op::Call(callee, CallMode::Try),
                signature.results(),
                &inputs,
                handler,
            ),
            None => self.builder.call(op, signature.results(), &inputs),
        };
        self.stack.extend(results);
    }
}

/// What the operator calls, and whether as a tail call.
#[inline]
pub(super) fn callee(indices: &Indices, operator: &Operator) -> Option<(Callee, CallMode)> {
    use {CallMode::*, Operator::*};
    let indirect =
        |table: u32, ty| Callee::Indirect(TableId::new(table as usize), indices.signature(ty));
    Some(match *operator {
        Call { function_index } => (Callee::Direct(FuncId::from_u32(function_index)), Plain),
        ReturnCall { function_index } => (Callee::Direct(FuncId::from_u32(function_index)), Tail),
        CallIndirect { type_index, table_index } => (indirect(table_index, type_index), Plain),
        ReturnCallIndirect { type_index, table_index } => (indirect(table_index, type_index), Tail),
        CallRef { type_index } => (Callee::Ref(indices.signature(type_index)), Plain),
        ReturnCallRef { type_index } => (Callee::Ref(indices.signature(type_index)), Tail),
        _ => return None,
    })
}
