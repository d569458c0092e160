//! Blocks and jumps. Operands from outside a block wait in their slots, and its result comes in
//! `rax`, so all ways into a label agree without any moves on the edges.

use super::Baseline;
use super::assembler::{Alu, Label, RAX, RCX, RDX, Rm, RmImm};
use super::operands::Place;
use tare_ir::Type;

/// An open block, loop or `if`, or the function itself.
pub(super) struct Scope {
    /// Where a jump to it leads.
    label: Label,
    result: Type,
    height: usize,
    /// An `if`'s second arm or a `Try`'s handler, until that begins.
    pub otherwise: Option<Label>,
    /// Where what is thrown here goes.
    pub handler: Option<Label>,
    /// A loop's index among the checkpoints.
    checkpoint: Option<usize>,
}

impl Baseline<'_> {
    pub(super) fn open(&mut self, result: Type) -> &mut Scope {
        self.spill_where(|place| matches!(place, Place::Local(_) | Place::Register));
        let (label, height) = (self.asm.label(), self.stack.len());
        let handler = self.scopes.last().and_then(|outer| outer.handler);
        self.scopes.push(Scope {
            label,
            result,
            height,
            otherwise: None,
            handler,
            checkpoint: None,
        });
        self.scopes.last_mut().expect("one was just added")
    }

    pub(super) fn open_loop(&mut self, result: Type, id: tare_ir::module::LoopId) {
        let checkpoint = Some(self.checkpoints.len());
        let scope = self.open(result);
        scope.checkpoint = checkpoint;
        let label = scope.label;
        self.asm.bind(label);
        self.checkpoint(Some(id));
    }

    pub(super) fn open_if(&mut self, result: Type) {
        let (before, test, otherwise) = (self.count_run(), self.pop_condition(), self.asm.label());
        self.open(result).otherwise = Some(otherwise);
        self.asm.jump_if(test.negated(), otherwise);
        self.count_branch(before, 0);
    }

    pub(super) fn second_arm(&mut self) {
        if self.is_reached {
            self.jump(0);
        }
        let scope = self.scopes.last_mut().expect("an `if` is open");
        self.stack.truncate(scope.height);
        self.asm.bind(scope.otherwise.take().expect("it has one `else`"));
        self.is_reached = true;
        self.end_run();
    }

    pub(super) fn close(&mut self) {
        let scope = self.scopes.pop().expect("a block is open");
        if self.is_reached && scope.result != Type::None {
            let result = self.pop();
            self.asm.load(RAX, result);
        }
        scope.otherwise.inspect(|&otherwise| self.asm.bind(otherwise));
        match scope.checkpoint {
            Some(index) => self.close_checkpoint(index),
            None => self.asm.bind(scope.label),
        }
        self.stack.truncate(scope.height);
        self.push_rax(scope.result);
        self.is_reached = true;
        self.end_run();
    }

    pub(super) fn jump(&mut self, depth: u32) {
        let label = self.prepare_jump(depth);
        self.asm.jump(label);
        self.is_reached = false;
    }

    pub(super) fn jump_if(&mut self, depth: u32) {
        let (before, test, label) =
            (self.count_run(), self.pop_condition(), self.prepare_jump(depth));
        self.asm.jump_if(test, label);
        self.count_branch(before, 1);
    }

    pub(super) fn switch(&mut self, cases: &[u32]) {
        let (index, default) = (self.pop(), cases.len() - 1);
        self.prepare_jump(cases[default]);
        self.asm.load(RCX, index);
        self.asm.load(RDX, RmImm::Bits(default as u64));
        self.asm.alu(false, Alu::Compare, Rm::Reg(RCX), RDX.into());
        // cmovb
        self.asm.op(false, &[0x0f, 0x42], RDX.0, Rm::Reg(RCX));
        self.count_case(cases.len());
        let innermost = self.scopes.len() - 1;
        let labels = cases.iter().map(|&depth| self.scopes[innermost - depth as usize].label);
        self.asm.jump_to_case(labels);
        self.is_reached = false;
    }

    /// Puts the value that the jump passes in its place. The flags stay.
    fn prepare_jump(&mut self, depth: u32) -> Label {
        let Scope { label, result, checkpoint, .. } =
            self.scopes[self.scopes.len() - 1 - depth as usize];
        if result != Type::None && checkpoint.is_none() {
            let value = self.top();
            self.asm.load(RAX, value);
        }
        label
    }
}
