//! Structured control flow. When a block opens, the operands below it are spilled to their stack
//! slots. A single result is passed in `rax`, and several in their slots. All jumps to a label
//! therefore agree on where the values are.

use super::Baseline;
use super::operands::Place;
use crate::codegen::x86::{Alu, Label, RAX, RCX, RDX, Rm, RmImm};
use rustc_hash::FxHashMap;
use tare_ir::Type;
use tare_ir::module::Bytecode;

/// An open block, loop or `if`, or the function itself.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    /// Where a jump to it leads.
    pub label: Label,
    params: &'a [Type],
    results: &'a [Type],
    height: usize,
    /// An `if`'s second arm or a `Try`'s handler, until that begins.
    pub otherwise: Option<Label>,
    /// Where what is thrown here goes.
    pub handler: Option<Label>,
    /// A loop's index among the checkpoints.
    checkpoint: Option<usize>,
}

/// The type of the value that is passed in `rax`, which is `Type::None` if there are no values.
/// Returns `None` if the values do not fit there.
pub(super) fn in_rax(types: &[Type]) -> Option<Type> {
    match *types {
        [] => Some(Type::None),
        [ty] if ty != Type::V128 => Some(ty),
        _ => None,
    }
}

impl<'a> Scope<'a> {
    pub fn has_values(&self) -> bool {
        !self.params.is_empty() || !self.results.is_empty()
    }

    fn result_in_rax(&self) -> Option<Type> {
        in_rax(self.results).filter(|_| self.params.is_empty())
    }

    /// The values that a jump to it puts in their slots.
    fn slotted(&self) -> &'a [Type] {
        match self.checkpoint {
            Some(_) => self.params,
            None => {
                if self.result_in_rax().is_some() {
                    &[]
                } else {
                    self.results
                }
            }
        }
    }
}

impl<'a> Baseline<'a> {
    pub(super) fn open(&mut self, result: Type) -> &mut Scope<'a> {
        let alone = &Type::ALL[result as usize..][..usize::from(result != Type::None)];
        let (params, results) = self.takes.take().unwrap_or((&[], alone));
        let (label, height) = (self.asm.label(), self.stack.len() - params.len());
        (height..self.stack.len()).for_each(|depth| self.spill(depth));
        self.spill_where(|place| matches!(place, Place::Local(_) | Place::Register));
        let handler = self.scopes.last().and_then(|outer| outer.handler);
        self.scopes.push(Scope {
            label,
            params,
            results,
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
        let (before, test, otherwise) =
            (self.count_block(), self.pop_condition(), self.asm.label());
        self.open(result).otherwise = Some(otherwise);
        self.asm.jump_if(test.negated(), otherwise);
        self.count_branch(before, 0);
    }

    pub(super) fn otherwise(&mut self) {
        let params = self.second_arm();
        params.iter().for_each(|&ty| self.push(ty, Place::Slot));
    }

    /// Gives the types of the block's parameters, which are no longer on the stack.
    pub(super) fn second_arm(&mut self) -> &'a [Type] {
        if self.is_reached {
            self.jump(0);
        }
        let scope = self.scopes.last_mut().expect("an `if` is open");
        let params = scope.params;
        self.stack.truncate(scope.height);
        self.asm.bind(scope.otherwise.take().expect("it has one `else`"));
        self.is_reached = true;
        self.end_block();
        params
    }

    pub(super) fn close(&mut self) {
        // What falls out of a loop is its results.
        let scope = self.scopes.pop().expect("a block is open");
        if self.is_reached {
            self.pass_to(Scope { checkpoint: None, ..scope });
        }
        scope.otherwise.inspect(|&otherwise| self.asm.bind(otherwise));
        match scope.checkpoint {
            Some(index) => self.close_checkpoint(index),
            None => self.asm.bind(scope.label),
        }
        self.stack.truncate(scope.height);
        match scope.result_in_rax() {
            Some(result) => self.push_rax(result),
            None => scope.results.iter().for_each(|&ty| _ = self.push_slot(ty)),
        }
        self.is_reached = true;
        self.end_block();
    }

    pub(super) fn scope(&self, depth: u32) -> Scope<'a> {
        self.scopes[self.scopes.len() - 1 - depth as usize]
    }

    pub(super) fn jump(&mut self, depth: u32) {
        let scope = self.scope(depth);
        self.pass_to(scope);
        self.asm.jump(scope.label);
        self.is_reached = false;
    }

    pub(super) fn jump_if(&mut self, depth: u32) {
        let (before, test, scope) = (self.count_block(), self.pop_condition(), self.scope(depth));
        if scope.slotted().is_empty() {
            self.pass_to(scope);
            self.asm.jump_if(test, scope.label);
        } else {
            let onward = self.asm.label();
            self.asm.jump_if(test.negated(), onward);
            self.pass_to(scope);
            self.asm.jump(scope.label);
            self.asm.bind(onward);
        }
        self.count_branch(before, 1);
    }

    pub(super) fn switch(&mut self, code: &Bytecode, cases: &[u32]) {
        let (index, default) = (self.pop(), cases.len() - 1);
        self.asm.load(RCX, index);
        self.asm.load(RDX, RmImm::Bits(default as u64));
        self.asm.alu(false, Alu::Compare, Rm::Reg(RCX), RDX.into());
        // cmovb
        self.asm.op(false, &[0x0f, 0x42], RDX.0, Rm::Reg(RCX));
        let counters = self.count_case(cases.len());
        self.note_dispatch(code, cases, counters);
        // Each target that takes values gets code of its own to pass them.
        let (mut detours, mut order) = (FxHashMap::default(), Vec::new());
        let label = |&depth: &u32| {
            let scope = self.scope(depth);
            if scope.slotted().is_empty()
                && (scope.results.is_empty() || scope.checkpoint.is_some())
            {
                return scope.label;
            }
            *detours.entry(depth).or_insert_with(|| {
                order.push(depth);
                self.asm.label()
            })
        };
        let labels: Vec<_> = cases.iter().map(label).collect();
        self.asm.jump_to_case(labels.into_iter());
        for depth in order {
            self.asm.bind(detours[&depth]);
            self.jump(depth);
        }
        self.is_reached = false;
    }

    /// Puts the values that a jump passes in their places. The flags and the stack stay.
    fn pass_to(&mut self, scope: Scope) {
        let types = scope.slotted();
        if types.is_empty() && !scope.results.is_empty() && scope.checkpoint.is_none() {
            let value = self.top();
            self.asm.load(RAX, value);
        }

        // They move down, so none is overwritten before it is read.
        for (index, &ty) in types.iter().enumerate() {
            let (value, slot) = (
                self.source(self.stack.len() - types.len() + index),
                self.frame.operand(scope.height + index),
            );
            self.asm.copy_as(ty, slot, value);
        }
    }
}
