//! Entering and leaving the function, and calling others and the runtime.

use super::Baseline;
use super::assembler::{Alu, Label, R11, RAX, RBP, RCX, RDI, RDX, RSI, RSP, Rm, RmImm, Test};
use super::frame::{Passed, passing};
use super::operands::{Place, is_wide, register};
use std::mem::offset_of;
use tare_ir::{HeapType, Op, SigId, Signature, TableId, TrapKind, Type};
use tare_runtime::instance::{Entry, Routine, Service};

/// The steps that a service takes about as long as.
const SERVICE_STEPS: u32 = 100;
const SERVICE_VALUES: u64 = 16 * Service::WIDTH as u64;

pub(super) fn result_of(signature: &Signature) -> Type {
    signature.results().first().copied().unwrap_or(Type::None)
}

impl Baseline<'_> {
    /// Gives where the instruction that holds the frame's size ends.
    pub(super) fn prologue(&mut self, params: &[Type]) -> u32 {
        // push rbp; mov rbp, rsp; sub rsp, size
        self.asm.raw(&[0x55, 0x48, 0x89, 0xe5, 0x48, 0x81, 0xec, 0, 0, 0, 0]);
        let size_end = self.asm.here();
        self.frame.saved().for_each(|(reg, slot)| self.asm.copy(slot, reg.into()));
        for ((place, &ty), &local) in passing(params).0.iter().zip(params).zip(&self.frame.locals) {
            match *place {
                Passed::Reg(reg) => self.asm.copy(local, reg.into()),
                Passed::Xmm(xmm) => self.asm.unload_xmm(is_wide(ty), RAX, xmm),
                Passed::Stack(above) => {
                    self.asm.op(is_wide(ty), &[0x8b], RAX.0, Rm::At(RBP, 16 + above))
                }
            }
            if !matches!(place, Passed::Reg(_)) {
                self.asm.copy(local, RAX.into());
            }
        }
        self.asm.load(RAX, RmImm::Bits(0));
        for &local in self.frame.locals[params.len()..].iter().chain([&self.frame.age()]) {
            self.asm.copy(local, RAX.into());
        }
        size_end
    }

    /// Returns the top, if there is a result. Gives the label that returns what a callee did.
    pub(super) fn epilogue(&mut self, signature: &Signature) -> Label {
        // Closing the function's block left its result in `rax` too.
        if self.stack.pop().is_some_and(|result| result.ty.is_float()) {
            self.asm.load_xmm(0, RAX.into());
        }
        let leave = self.asm.label();
        self.asm.bind(leave);
        self.frame.saved().for_each(|(reg, slot)| self.asm.load(reg, RmImm::In(slot)));
        // leave; ret
        match (passing(signature.params()).1 as u16).to_le_bytes() {
            [0, 0] => self.asm.raw(&[0xc9, 0xc3]),
            [low, high] => self.asm.raw(&[0xc9, 0xc2, low, high]),
        }
        leave
    }

    /// Every call goes through the callee's entry, so it finds better code as soon as there is some.
    pub(super) fn call(&mut self, op: Op) {
        let signature = op.call_signature(self.module).expect("the step is a call");
        op.as_call().inspect(|&(callee, _)| self.count_call(callee, signature.params().len()));
        match op {
            Op::CallIndirect(table, signature) => self.indirect_entry(table, signature),
            Op::CallRef(_) => {
                let entry = self.pop();
                self.asm.load(R11, entry);
            }
            _ => {}
        }
        self.pass(signature.params());
        let code = match op.callee() {
            Some(callee) => self.asm.at(self.placement.entry(callee) + offset_of!(Entry, code)),
            None => Rm::At(R11, offset_of!(Entry, code) as i32),
        };
        match op {
            Op::CallRef(_) => self.may_fault(TrapKind::NullReference),
            _ => self.locate(),
        }
        self.asm.call(code);
        self.map_stack();
        self.guard_call();
        self.end_run();
        let result = result_of(signature);
        if result.is_float() {
            self.asm.unload_xmm(is_wide(result), RAX, 0);
        }
        self.push_rax(result);
    }

    /// Pops an index, and puts the entry that it names in `r11`.
    fn indirect_entry(&mut self, table: TableId, signature: SigId) {
        let index = self.pop();
        self.table_entry(table, index, TrapKind::UndefinedElement);
        // A null entry faults here, since nothing is mapped at address 0.
        self.may_fault(TrapKind::UninitializedElement);
        self.compare_kind(
            Rm::At(R11, offset_of!(Entry, signature) as i32),
            HeapType::Signature(signature),
        );
        self.trap_unless(Test::EQUAL, TrapKind::SignatureMismatch);
    }

    /// Pops the arguments into their places, and saves the other operands. `r11` stays.
    fn pass(&mut self, params: &[Type]) {
        let (first, (places, bytes)) = (self.stack.len() - params.len(), passing(params));
        for depth in 0..self.stack.len() {
            let is_in_place =
                depth >= first && places[depth - first] == Passed::Reg(register(depth));
            if self.stack[depth].place == Place::Register && !is_in_place {
                self.spill(depth);
            }
        }
        self.place_arguments(&places, bytes, |this, index| this.source(first + index));
        self.stack.truncate(first);
    }

    /// No value may be in a register that an earlier one goes to.
    pub(super) fn place_arguments(
        &mut self,
        places: &[Passed],
        bytes: u32,
        value: impl Fn(&mut Self, usize) -> RmImm,
    ) {
        if bytes > 0 {
            self.asm.alu(true, Alu::Sub, Rm::Reg(RSP), RmImm::Bits(bytes.into()));
        }
        for (index, &place) in places.iter().enumerate() {
            let value = value(self, index);
            match place {
                Passed::Reg(reg) => self.asm.load(reg, value),
                Passed::Xmm(xmm) => self.asm.load_xmm(xmm, value),
                Passed::Stack(above) => self.asm.copy(Rm::At(RSP, above), value),
            }
        }
    }

    /// Has the runtime do an operation on the top `arity` operands.
    pub(super) fn serve(
        &mut self,
        (service, immediates): (Service, [u32; 2]),
        ty: Type,
        arity: usize,
    ) {
        let first = self.stack.len() - arity;
        let inputs: smallvec::SmallVec<[_; Service::WIDTH]> =
            (first..self.stack.len()).map(|depth| self.source(depth)).collect();
        self.stack.truncate(first);
        self.spill_where(|place| place == Place::Register);
        self.spend(SERVICE_STEPS);
        self.ask(service, immediates, &inputs);
        self.push_rax(ty);
    }

    /// Calls a service, whose result comes in `rax`.
    pub(super) fn ask(&mut self, service: Service, [first, second]: [u32; 2], inputs: &[RmImm]) {
        self.asm.alu(true, Alu::Sub, Rm::Reg(RSP), RmImm::Bits(SERVICE_VALUES));
        for (&input, offset) in inputs.iter().zip((0..).step_by(16)) {
            self.asm.copy(Rm::At(RSP, offset), input);
            self.asm.copy(Rm::At(RSP, offset + 8), RmImm::Bits(0));
        }
        let instance = self.asm.at(self.placement.instance());
        self.asm.load(RDI, RmImm::In(instance));
        self.asm.load(RSI, RmImm::Bits(service as u64));
        self.asm.load(RDX, RmImm::Bits(u64::from(second) << 32 | u64::from(first)));
        self.asm.load(RCX, RSP.into());
        let routine = self.asm.at(self.placement.routine(Routine::Service));
        self.locate();
        self.asm.call(routine);
        self.map_stack();
        self.asm.load(RAX, RmImm::In(Rm::At(RSP, 0)));
        self.asm.alu(true, Alu::Add, Rm::Reg(RSP), RmImm::Bits(SERVICE_VALUES));
    }
}
