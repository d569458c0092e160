//! Prologues, epilogues, and calls to other functions and to the runtime.

use super::Baseline;
use super::control::in_rax;
use super::operands::{Place, is_wide, register};
use crate::codegen::x86::{Alu, Label, R11, RAX, RBP, RCX, RDI, RDX, RSI, RSP, Rm, RmImm, Test};
use crate::codegen::x86::{Passed, Passing};
use std::mem::offset_of;
use tare_ir::{CallMode, Callee, HeapType, Op, SigId, Signature, TableId, TrapKind, Type};
use tare_runtime::instance::{Entry, Routine, Service};

/// The fuel that a call to a runtime service consumes.
const SERVICE_STEPS: u32 = 100;
const SERVICE_VALUES: u64 = 16 * Service::WIDTH as u64;

impl Baseline<'_> {
    /// Emits the prologue. Returns the end of the instruction that must be patched with the frame's
    /// size.
    pub(super) fn prologue(&mut self, signature: &Signature, locals: &[Type]) -> u32 {
        // push rbp; mov rbp, rsp; sub rsp, size
        self.asm.raw(&[0x55, 0x48, 0x89, 0xe5, 0x48, 0x81, 0xec, 0, 0, 0, 0]);
        let size_end = self.asm.here();
        self.frame.saved().for_each(|(reg, slot)| self.asm.copy(slot, reg.into()));
        let (params, results) = (signature.params(), Passing::of_results(signature.results()));
        if results.bytes > 0 {
            self.asm.copy(self.frame.result_area(), RDI.into());
        }
        for (local, &place) in Passing::of_params(params, &results).places.iter().enumerate() {
            self.receive(params[local], place, (RBP, 16), self.frame.locals[local]);
        }
        self.asm.load(RAX, RmImm::Bits(0));
        self.asm.copy(self.frame.age(), RAX.into());
        for (&local, &ty) in self.frame.locals.iter().zip(locals).skip(params.len()) {
            self.asm.copy(local, RAX.into());
            if ty == Type::V128 {
                self.asm.copy(local.plus(8), RAX.into());
            }
        }
        size_end
    }

    /// Emits the epilogue, which returns the results of the function's outermost block. Returns a
    /// label for leaving with the results already in place, as after an OSR entry.
    pub(super) fn epilogue(&mut self, signature: &Signature) -> Label {
        let (types, results) = (signature.results(), Passing::of_results(signature.results()));
        match in_rax(types) {
            Some(ty) if ty.is_float() => self.asm.load_xmm(0, RAX.into()),
            Some(_) => {}
            None => {
                if results.bytes > 0 {
                    self.asm.load(R11, RmImm::In(self.frame.result_area()));
                }
                // The others may go through `rax`.
                let (last, first): (Vec<_>, Vec<_>) =
                    (0..types.len()).partition(|&depth| results.places[depth] == Passed::Reg(RAX));
                for depth in first.into_iter().chain(last) {
                    let value = self.source(depth);
                    self.send(types[depth], value, results.places[depth], R11);
                }
            }
        }
        let leave = self.asm.label();
        self.asm.bind(leave);
        self.restore_saved();
        self.asm.leave(Passing::of_params(signature.params(), &results).bytes);
        leave
    }

    fn restore_saved(&mut self) {
        self.frame.saved().for_each(|(reg, slot)| self.asm.load(reg, RmImm::In(slot)));
    }

    pub(super) fn move_stack(&mut self, op: Alu, bytes: u32) {
        if bytes > 0 {
            self.asm.alu(true, op, Rm::Reg(RSP), RmImm::Bits(bytes.into()));
        }
    }

    /// Emits a call. It is always indirect through the callee's [`Entry`], so it reaches optimized
    /// code as soon as that is installed.
    pub(super) fn call(&mut self, callee: Callee, mode: CallMode) {
        let signature =
            Op::Call(callee, mode).call_signature(self.module).expect("it was validated");
        self.count_call(callee, signature.params().len());
        match callee {
            Callee::Indirect(table, signature) => self.indirect_entry(table, signature),
            Callee::Ref(_) => {
                let entry = self.pop();
                self.asm.load(R11, entry);
                self.may_fault(TrapKind::NullReference);
                self.asm.alu(true, Alu::Compare, Rm::At(R11, 0), RmImm::Bits(0));
            }
            _ => {}
        }
        let results = Passing::of_results(signature.results());
        let arguments = Passing::of_params(signature.params(), &results);
        self.move_stack(Alu::Sub, arguments.bytes + results.bytes);
        self.pass(signature.params(), &arguments.places);
        match mode {
            _ if results.bytes == 0 => {}
            CallMode::Tail => self.asm.load(RDI, RmImm::In(self.frame.result_area())),
            _ => self.asm.load_address(RDI, Rm::At(RSP, arguments.bytes as i32)),
        }
        let code = match callee {
            Callee::Direct(id) => self.asm.at(self.placement.entry(id) + offset_of!(Entry, code)),
            _ => Rm::At(R11, offset_of!(Entry, code) as i32),
        };
        self.locate();
        if mode == CallMode::Tail {
            return self.jump_to_callee(code, arguments.bytes);
        }
        self.asm.call(code);
        self.map_stack();
        self.guard_call();
        self.end_block();
        if let Some(result) = in_rax(signature.results()) {
            if result.is_float() {
                self.asm.unload_xmm(is_wide(result), RAX, 0);
            }
            return self.push_rax(result);
        }
        for (&ty, &place) in signature.results().iter().zip(&results.places) {
            let slot = self.push_slot(ty);
            self.receive(ty, place, (RSP, 0), slot);
        }
        self.move_stack(Alu::Add, results.bytes);
    }

    fn jump_to_callee(&mut self, code: Rm, bytes: u32) {
        let own = self.module.signature(self.function);
        let own = Passing::of_params(own.params(), &Passing::of_results(own.results())).bytes;
        self.restore_saved();
        self.asm.leave_for_tail_call(own, bytes);
        self.asm.op(false, &[0xff], 4, code);
        self.is_reached = false;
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
    fn pass(&mut self, params: &[Type], places: &[Passed]) {
        let first = self.stack.len() - params.len();
        for depth in 0..self.stack.len() {
            let is_in_place =
                depth >= first && places[depth - first] == Passed::Reg(register(depth));
            if self.stack[depth].place == Place::Register && !is_in_place {
                self.spill(depth);
            }
        }
        for (index, &place) in places.iter().enumerate() {
            let value = self.source(first + index);
            self.send(params[index], value, place, RSP);
        }
        self.stack.truncate(first);
    }

    /// Has the runtime do an operation on the top `arity` operands.
    pub(super) fn serve(
        &mut self,
        (service, immediates): (Service, [u32; 2]),
        ty: Type,
        arity: usize,
    ) {
        let first = self.stack.len() - arity;
        let inputs: smallvec::SmallVec<[_; Service::WIDTH]> = (first..self.stack.len())
            .map(|depth| (self.stack[depth].ty, self.source(depth)))
            .collect();
        self.stack.truncate(first);
        self.spill_where(|place| place == Place::Register);
        self.consume_fuel(SERVICE_STEPS);
        self.ask(service, immediates, &inputs);
        self.push_rax(ty);
    }

    /// Calls a service, whose result comes in `rax`.
    pub(super) fn ask(
        &mut self,
        service: Service,
        [first, second]: [u32; 2],
        inputs: &[(Type, RmImm)],
    ) {
        self.asm.alu(true, Alu::Sub, Rm::Reg(RSP), RmImm::Bits(SERVICE_VALUES));
        for (&(ty, input), offset) in inputs.iter().zip((0..).step_by(16)) {
            self.asm.copy(Rm::At(RSP, offset + 8), RmImm::Bits(0));
            self.asm.copy_as(ty, Rm::At(RSP, offset), input);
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
