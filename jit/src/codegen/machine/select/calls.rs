//! The calling convention: entries, calls and returns.
//!
//! The caller's callee-saved registers are values like any other, which the entry defines and each
//! return uses. So they are saved only on the paths that need their registers: shrink-wrapping.

use super::*;
use crate::codegen::low::{CallId, Callee, Convention, List};
use crate::codegen::x86::{Passed, Passing, R11, RDI, Regs};
use smallvec::SmallVec;
use tare_ir::Access;

type Fixed = SmallVec<[(Value, Reg); 16]>;

/// What the function's caller gave it, beside the arguments.
#[derive(Default)]
pub(super) struct Own {
    preserved: Fixed,
    /// The address for the results that no register holds, if there are any.
    result_area: Option<Value>,
}

impl Selector<'_> {
    pub(super) fn declare_own(&mut self) {
        self.own.preserved =
            Regs::PRESERVED.iter().map(|reg| (self.temporary(false), reg)).collect();
        let has_area = Passing::of_results(&self.low.results).bytes > 0;
        self.own.result_area = has_area.then(|| self.temporary(false));
    }

    pub(super) fn enter(&mut self) {
        let (low, params) = (self.low, self.low.blocks[low::Function::ENTRY].params);
        let passing = Passing::of_params(&low.types(params), &Passing::of_results(&low.results));
        self.function.frame.pops =
            if low.convention == Convention::Guest { passing.bytes } else { 0 };
        let mut given = self.in_registers(params, &passing);
        given.extend(self.own.result_area.map(|area| (area, RDI)));
        given.extend_from_slice(&self.own.preserved);
        self.pos = Pos::default();
        self.inst(Opcode::Entry, true).fixed(Role::Def, &given);
        self.load_from_memory(params, &passing, Area::Incoming, 0);
    }

    pub(super) fn call(&mut self, id: CallId, has_handler: bool) {
        let (call, (arguments, results)) = (self.low.calls[id], self.passings(id));
        let target = match call.callee {
            // A fault in a call would look like one in its callee's frame.
            Callee::At(code)
                if self.foldable(code, 8).is_some_and(|(_, load)| load.trap.is_none()) =>
            {
                Some(self.source(code, 8))
            }
            Callee::At(code) => Some(Source::Value(self.passed(code))),
            Callee::Direct(_) => None,
        };
        let mut sent = self.send(call.args, &arguments, Address::at(Area::Outgoing, 0));
        if results.bytes > 0 {
            let (area, address) =
                (self.temporary(false), Address::at(Area::Outgoing, arguments.bytes as i32));
            self.inst(Opcode::Lea, true).address(address).def(area, Field::Reg);
            sent.push((area, RDI));
        }
        let mut received = self.in_registers(call.results, &results);
        // C leaves the upper half of an `i32` undefined.
        let is_narrow =
            call.convention == Convention::C && self.low.types(call.results)[..] == [Type::I32];
        let narrow = received.first_mut().filter(|_| is_narrow).map(|(result, _)| {
            let raw = self.temporary(false);
            (raw, std::mem::replace(result, raw))
        });
        // A handler finds nothing in any register but its exception.
        let clobbers = if has_handler { Regs::ALLOCATABLE } else { Regs::VOLATILE };
        let index = self.declare_call(id, clobbers, &arguments, results.bytes);
        let mut inst = self.inst(Opcode::Call, false);
        inst.inst.is_constrained = true;
        target.inspect(|&target| _ = inst.source(target));
        inst.immediate(index).fixed(Role::Use, &sent).fixed(Role::Def, &received);
        if let Some((raw, result)) = narrow {
            self.inst(Opcode::Load(Access::Whole), false)
                .read(raw, Field::Rm)
                .def(result, Field::Reg);
        }
    }

    /// Loads those results of the call that has just returned which are in no register.
    pub(super) fn receive_from_memory(&mut self, id: CallId) {
        let results = self.low.calls[id].results;
        if self.low.list(results).len() > 1 {
            let (arguments, passing) = self.passings(id);
            self.load_from_memory(results, &passing, Area::Outgoing, arguments.bytes as i32);
        }
    }

    pub(super) fn tail_call(&mut self, id: CallId) {
        let (call, (arguments, _)) = (self.low.calls[id], self.passings(id));
        let mut sent = self.send(call.args, &arguments, Address::at(Area::Outgoing, 0));
        if let Callee::At(code) = call.callee {
            sent.push((self.passed(code), R11));
        }
        sent.extend(self.own.result_area.map(|area| (area, RDI)));
        sent.extend_from_slice(&self.own.preserved);
        let index = self.declare_call(id, Regs::NONE, &arguments, 0);
        self.inst(Opcode::TailCall, false).immediate(index).fixed(Role::Use, &sent);
    }

    pub(super) fn leave(&mut self, results: List) {
        let area = Address { base: self.own.result_area, ..Address::at(Area::Absolute, 0) };
        let mut sent = self.send(results, &Passing::of_results(&self.low.results), area);
        sent.extend_from_slice(&self.own.preserved);
        self.inst(Opcode::Return, false).fixed(Role::Use, &sent);
    }

    /// Those of a call's arguments, and of its results.
    fn passings(&self, id: CallId) -> (Passing, Passing) {
        let low::Call { args, results, .. } = self.low.calls[id];
        let results = Passing::of_results(&self.low.types(results));
        (Passing::of_params(&self.low.types(args), &results), results)
    }

    fn declare_call(
        &mut self,
        id: CallId,
        clobbers: Regs,
        arguments: &Passing,
        result_bytes: u32,
    ) -> i32 {
        let (call, frame) = (self.low.calls[id], &mut self.function.frame);
        frame.outgoing = frame.outgoing.max(arguments.bytes + result_bytes);
        self.function.calls.push(Call {
            callee: if let Callee::Direct(callee) = call.callee { Some(callee) } else { None },
            clobbers,
            pops: if call.convention == Convention::Guest { arguments.bytes } else { 0 },
            is_safepoint: call.may_collect,
            roots: Vec::new(),
        });
        self.function.calls.len() as i32 - 1
    }

    /// Stores the values that go to memory, from `first` on, and gives the registers of the others.
    fn send(&mut self, values: List, passing: &Passing, first: Address) -> Fixed {
        let mut fixed = Fixed::new();
        for (&value, &place) in self.low.list(values).iter().zip(&passing.places) {
            match place {
                Passed::Reg(reg) => fixed.push((self.passed(value), reg)),
                Passed::Xmm(number) => fixed.push((self.passed(value), Reg::xmm(number))),
                Passed::Memory(offset) => {
                    let ty = self.low.ty(value);
                    let address = Address { memory: Memory { offset, ..first.memory }, ..first };
                    self.store_to(address, value, if ty.is_int() { 8 } else { ty.bits() / 8 });
                }
            }
        }
        fixed
    }

    /// The registers of the values that arrive in one and have been asked for.
    fn in_registers(&self, values: List, passing: &Passing) -> Fixed {
        let wanted = |(&value, &place): (&low::Value, &Passed)| {
            let reg = match place {
                Passed::Reg(reg) => reg,
                Passed::Xmm(number) => Reg::xmm(number),
                Passed::Memory(_) => return None,
            };
            Some((self.notes[value].value.expand()?, reg))
        };
        self.low.list(values).iter().zip(&passing.places).filter_map(wanted).collect()
    }

    fn load_from_memory(&mut self, values: List, passing: &Passing, area: Area, first: i32) {
        for (&value, &place) in self.low.list(values).iter().zip(&passing.places) {
            if let (Passed::Memory(offset), Some(result)) =
                (place, self.notes[value].value.expand())
            {
                self.load_from(
                    Address::at(area, first + offset),
                    self.low.ty(value),
                    Access::Whole,
                    result,
                );
            }
        }
    }
}
