//! Inserts the counting probes into bytecode, so that baseline code counts what optimized code does.
//!
//! A probe that records an operation needs that operation's operands afterwards. So they are copied on
//! the stack first, and the copies are dropped after the probe. O(steps).

use super::events::{Events, Input};
use super::lines::LineCounters;
use super::probes::Prober;
use tare_ir::module::{Bytecode, Instr};
use tare_ir::{FuncId, IntOp, Module, Op, Site, Type};

/// The function's steps with their probes. It is `None` for an allocator, whose probes need its
/// arguments at every return, and for a function of several results whose last line is counted.
pub(super) fn with_probes(
    code: &Bytecode,
    function: FuncId,
    module: &Module,
    prober: &Prober,
    lines: Option<&LineCounters>,
) -> Option<Vec<(Instr, u32)>> {
    if prober.allocator(function).is_some() {
        return None;
    }
    let tally_at = |offset| lines?.tally(Site::new(function, offset));
    let first_step = prober.go.as_ref().map_or(0, |go| go.first_step(code, module, function));
    let mut out = Steps { steps: Vec::new(), offset: 0, address: prober.address };
    // Jumps lead to the function's end too, so the probe of its last line goes after an extra block.
    let last_line = tally_at(code.steps.last()?.1);
    if last_line.is_some() {
        out.add([Instr::Block(match *module.signature(function).results() {
            [] => Type::None,
            [result] => result,
            _ => return None,
        })]);
    }
    let (mut marked, mut far, mut allocated_at) = (None, 0, None);
    for (index, &(step, offset)) in code.steps.iter().enumerate() {
        out.offset = offset;
        if let Some(counter) = prober.probes.counter().filter(|_| index == first_step) {
            out.add([Instr::Apply(Op::Count(counter, function), Type::None, 0)]);
        }
        // A label can be reached without the steps before it, and may follow a jump.
        if matches!(step, Instr::Else | Instr::Catch | Instr::End | Instr::Loop(..)) {
            marked = None;
        } else if let Some(tally) = tally_at(offset).filter(|&tally| marked != Some(tally)) {
            marked = Some(tally);
            out.tally(tally);
        }
        match step {
            Instr::Apply(op, ty, arity) => {
                let operation = (op, arity.into(), std::mem::take(&mut far));
                let site = Site::new(function, offset);
                let events =
                    prober.events(module, operation, site, || allocated_at == Some(offset));
                out.recorded(op, ty, arity, &events);
                allocated_at = op.is_allocation().then_some(offset).or(allocated_at);
            }
            Instr::Far(upper) => {
                far = upper;
                out.add([step]);
            }
            _ => out.add([step]),
        }
    }
    if let Some(tally) = last_line {
        out.tally(tally);
        out.add([Instr::End]);
    }
    Some(out.steps)
}

struct Steps {
    steps: Vec<(Instr, u32)>,
    offset: u32,
    /// The type of addresses in the tracked memory.
    address: Type,
}

impl Steps {
    fn add(&mut self, steps: impl IntoIterator<Item = Instr>) {
        self.steps.extend(steps.into_iter().map(|step| (step, self.offset)));
    }

    fn tally(&mut self, index: u32) {
        self.add([Instr::Const(Type::I32, index.into()), Instr::Apply(Op::Tally, Type::None, 1)]);
    }

    /// Adds an operation, followed by the probes of its events.
    fn recorded(&mut self, op: Op, ty: Type, arity: u8, events: &Events) {
        use Instr::*;
        let mut inputs = events.iter().flat_map(|(_, inputs)| inputs);
        let needs_operands = inputs.any(|input| !matches!(input, Input::Result | Input::Const(..)));
        let saved = if needs_operands { u32::from(arity) } else { 0 };
        let results = u32::from(ty != Type::None);
        self.add((0..saved).map(|_| Pick(saved - 1)));
        self.add([Apply(op, ty, arity)]);
        for (event, inputs) in events {
            for (&input, pushed) in inputs.iter().zip(0..) {
                let operand = |index: usize, above: u32| {
                    Pick(saved - 1 - index as u32 + results + pushed + above)
                };
                match input {
                    Input::Operand(index) => self.add([operand(index, 0)]),
                    Input::Result => self.add([Pick(pushed)]),
                    Input::Const(ty, bits) => self.add([Const(ty, bits)]),
                    Input::Address(offset) => self.add([
                        operand(0, 0),
                        Const(self.address, offset),
                        Arithmetic(Op::Int(IntOp::Add)),
                    ]),
                    Input::StartOfRange(index) => self.add([
                        Const(self.address, 0),
                        operand(index, 1),
                        operand(2, 2),
                        IsZero,
                        Select,
                    ]),
                }
            }
            self.add([Apply(Op::Track(*event), Type::None, inputs.len() as u8)]);
        }
        self.add((saved > 0).then_some(Slide { kept: results, dropped: saved }));
    }
}
