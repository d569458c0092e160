//! The fuel counter that finds hot code, and the transfer to optimized code by on-stack replacement
//! (OSR).
//!
//! There is a *checkpoint* at the function's entry and at each loop header. It subtracts the
//! approximate length of the function or loop body, in bytecode steps, from the instance's fuel
//! counter. When the fuel runs out, the code calls the engine with a *sample*, so functions and
//! loops are sampled in proportion to the work that they do. Until then, a checkpoint costs a
//! subtraction and a branch.
//!
//! At a loop, the engine may answer with the address of an OSR entry. The code then copies the
//! locals and operands into a buffer on the stack and calls that entry, which runs the rest of the
//! call.
//!
//! The entry checkpoint also takes a sample when the stack is deep, because baseline frames are
//! larger than optimized ones.

use super::Baseline;
use super::counted::What;
use crate::codegen::x86::{Alu, Label, R11, RAX, RBP, RDI, RSP, Rm, RmImm, Test};
use crate::codegen::x86::{Passed, Passing};
use tare_ir::Type;
use tare_ir::module::LoopId;
use tare_runtime::instance::Service;

/// The index of the checkpoint at the function's entry.
pub(super) const ENTRY: usize = 0;
/// The most fuel that one checkpoint consumes, since a long body seldom executes all its steps.
const MAX_STEPS: usize = 100;

pub(super) struct Checkpoint {
    out_of_fuel: Label,
    onward: Label,
    /// The end of the instruction whose immediate is patched with the cost, and the step at which
    /// the body starts.
    cost_end: u32,
    first_step: usize,
    /// Its loop and the last one inside that; none for the entry.
    loops: Option<(LoopId, LoopId)>,
    /// The operand stack at the loop header.
    operands: Vec<(Type, RmImm)>,
    counter: Option<usize>,
}

impl Baseline<'_> {
    /// Subtracts `steps` from the fuel counter, and returns the offset at which that instruction
    /// ends.
    pub(super) fn consume_fuel(&mut self, steps: u32) -> u32 {
        let fuel = self.asm.at(self.placement.fuel());
        self.asm.op(false, &[0x81], Alu::Sub as u8, fuel);
        self.asm.raw(&steps.to_le_bytes());
        self.asm.here()
    }

    /// Emits a checkpoint for a loop, or for the function's entry. No operand may be in a register.
    pub(super) fn checkpoint(&mut self, own_loop: Option<LoopId>) {
        let (out_of_fuel, onward, cost_end) =
            (self.asm.label(), self.asm.label(), self.consume_fuel(0));
        self.asm.jump_if(Test::NEGATIVE, out_of_fuel);
        if own_loop.is_none() {
            // movabs rax, at any address, so that the code is the same under Valgrind, whose stack is low.
            self.asm.raw(&[0x48, 0xb8]);
            self.asm.raw(&self.deep_stack.to_le_bytes());
            self.asm.alu(true, Alu::Compare, Rm::Reg(RBP), RAX.into());
            self.asm.jump_if(Test::BELOW, out_of_fuel);
        }
        self.asm.bind(onward);
        let (first_step, loops) = (self.step, own_loop.map(|id| (id, id)));
        let operands =
            (0..self.stack.len()).map(|depth| (self.stack[depth].ty, self.source(depth))).collect();
        self.end_block();
        let counter = self.count_block();
        self.checkpoints.push(Checkpoint {
            counter,
            out_of_fuel,
            onward,
            cost_end,
            first_step,
            loops,
            operands,
        });
    }

    /// Completes the checkpoint whose loop or function ends here.
    pub(super) fn close_checkpoint(&mut self, index: usize) {
        let latest = self.checkpoints.last().and_then(|last| last.loops);
        let checkpoint = &mut self.checkpoints[index];
        checkpoint.loops = checkpoint.loops.zip(latest).map(|((own, _), (last, _))| (own, last));
        let steps = (self.step - checkpoint.first_step).clamp(1, MAX_STEPS);
        self.asm.patch(checkpoint.cost_end, steps as u32);
        if let Some((counter, (own, last))) = checkpoint.counter.zip(checkpoint.loops) {
            self.record(counter, What::Loop(own, last));
        }
    }

    /// Emits each checkpoint's out-of-line path, which takes a sample. `leave` returns from the
    /// function.
    pub(super) fn samples(&mut self, locals: &[Type], leave: Label) {
        let mut osr_calls: Vec<(Label, Vec<(Type, RmImm)>)> = Vec::new();
        let checkpoints = std::mem::take(&mut self.checkpoints);
        let most = checkpoints.iter().map(|it| it.operands.len()).max().unwrap_or(0);
        let (bytes, with_locals) = (16 * (1 + locals.len() + most) as u32, self.asm.label());
        for &Checkpoint { out_of_fuel, onward, loops, ref operands, .. } in &checkpoints {
            let (first, last) = loops.map_or((0, 0), |(first, last)| (first.0 + 1, last.0));
            self.asm.bind(out_of_fuel);
            self.asm.alu(true, Alu::Add, self.frame.age(), RmImm::Bits(1));
            let inputs = [RmImm::In(self.frame.age()), RBP.into(), RmImm::Bits(last.into())]
                .map(|input| (Type::I64, input));
            self.ask(Service::Sample, [self.function.as_u32(), first], &inputs);
            if loops.is_some() {
                self.asm.alu(true, Alu::Compare, Rm::Reg(RAX), RmImm::Bits(0));
                if osr_calls.last().is_none_or(|last| last.1 != *operands) {
                    osr_calls.push((self.asm.label(), operands.clone()));
                }
                self.asm.jump_if(Test::NOT_EQUAL, osr_calls[osr_calls.len() - 1].0);
            }
            self.asm.jump(onward);
        }
        if osr_calls.is_empty() {
            return;
        }
        // The callee's frame stands for this one, so this call has no place in a backtrace.
        self.info.hide_from(self.asm.here());
        for (label, operands) in osr_calls {
            self.asm.bind(label);
            self.asm.load(R11, RAX.into());
            self.move_stack(Alu::Sub, bytes);
            for (index, (ty, operand)) in operands.into_iter().enumerate() {
                self.asm.copy_as(ty, osr_slot(locals.len() + index), operand);
            }
            self.asm.jump(with_locals);
        }
        self.asm.bind(with_locals);
        self.call_osr_entry(locals);
        if self.counting.is_some() && checkpoints.len() > 2 {
            self.asm.alu(true, Alu::Compare, Rm::At(RSP, 0), RmImm::Bits(0));
            self.asm.jump_if(Test::EQUAL, leave);
            self.resume_after_osr_exit(locals, &checkpoints, bytes);
        } else {
            self.asm.jump(leave);
        }
    }

    /// Copies the locals into the OSR buffer, and calls the entry whose address is in `r11`.
    fn call_osr_entry(&mut self, locals: &[Type]) {
        self.asm.copy(Rm::At(RSP, 0), RmImm::Bits(0));
        for (index, (&ty, &local)) in locals.iter().zip(&self.frame.locals).enumerate() {
            self.asm.copy_as(ty, osr_slot(index), RmImm::In(local));
        }
        let results = Passing::of_results(self.module.signature(self.function).results());
        if results.bytes > 0 {
            self.send(Type::I64, RmImm::In(self.frame.result_area()), Passed::Reg(RDI), RSP);
        }
        self.send(Type::I64, RSP.into(), Passing::of_params(&[Type::I64], &results).places[0], RSP);
        self.asm.call(Rm::Reg(R11));
    }

    /// Handles an OSR entry that exited at another loop: restores the locals and operands from the
    /// buffer, and jumps to that loop.
    fn resume_after_osr_exit(&mut self, locals: &[Type], checkpoints: &[Checkpoint], bytes: u32) {
        for (index, (&ty, &local)) in locals.iter().zip(&self.frame.locals).enumerate() {
            self.asm.copy_as(ty, local, RmImm::In(osr_slot(index)));
        }
        for Checkpoint { onward, loops, operands, .. } in checkpoints {
            let (Some((LoopId(id), _)), other) = (*loops, self.asm.label()) else { continue };
            self.asm.alu(false, Alu::Compare, Rm::At(RSP, 0), RmImm::Bits((id + 1).into()));
            self.asm.jump_if(Test::NOT_EQUAL, other);
            for (index, &(ty, operand)) in operands.iter().enumerate() {
                if let RmImm::In(slot) = operand {
                    self.asm.copy_as(ty, slot, RmImm::In(osr_slot(locals.len() + index)));
                }
            }
            self.move_stack(Alu::Add, bytes);
            self.asm.jump(*onward);
            self.asm.bind(other);
        }
    }
}

/// A value's slot in the OSR buffer.
fn osr_slot(index: usize) -> Rm {
    Rm::At(RSP, 16 + 16 * index as i32)
}
