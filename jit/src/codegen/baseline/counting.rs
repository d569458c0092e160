//! Emits the counters from which the optimizer gets its profile of branches and calls.
//!
//! A basic block, which here also ends at a call, has at most one counter, and only if something in
//! it is counted. A branch needs a counter on just one edge: the other edge's count is the
//! difference between the counters before and after the branch. An indirect call has a small table
//! of targets and their counts.

use super::Baseline;
use super::counted::{Counted, What};
use super::objects::KIND;
use super::operands::Place;
use crate::codegen::x86::{Alu, R11, RAX, RCX, RDX, Rm, RmImm, SHL, Test};
use std::ops::Range;
use tare_ir::{Callee, Probes};

pub(crate) struct Counting {
    /// The addresses of the counters that are left.
    pub free: Range<usize>,
    pub sites: Vec<Counted>,
    /// The counter of the current basic block.
    current: Option<usize>,
}

impl Counting {
    pub fn new(free: Range<usize>) -> Counting {
        Counting { free, sites: Vec::new(), current: None }
    }

    fn take(&mut self, count: usize) -> usize {
        self.free.start += 8 * count;
        self.free.start - 8 * count
    }
}

impl Baseline<'_> {
    /// Ends the current basic block, so that the next count gets a new counter.
    pub(super) fn end_block(&mut self) {
        self.counting.iter_mut().for_each(|counting| counting.current = None);
    }

    /// Returns the current basic block's counter, and emits its increment if it has none yet. That
    /// clobbers the flags and `r11`.
    pub(super) fn count_block(&mut self) -> Option<usize> {
        let counting = self.counting.as_mut()?;
        Some(counting.current.unwrap_or_else(|| {
            let address = counting.take(1);
            let counter = self.asm.at(*counting.current.insert(address));
            self.asm.increment(counter);
            address
        }))
    }

    /// Counts a conditional jump that was just emitted. `before` is the counter before it, and
    /// `edge` the index of the edge that falls through.
    pub(super) fn count_branch(&mut self, before: Option<usize>, edge: usize) {
        self.end_block();
        if let Some((counter, after)) = before.zip(self.count_block()) {
            self.record(counter, What::Branch { after, edge });
        }
    }

    /// Counts the case whose index is in `rdx`, and gives the first case's counter.
    pub(super) fn count_case(&mut self, cases: usize) -> Option<usize> {
        let first = self.counting.as_mut()?.take(cases);
        self.asm.load(R11, RmImm::Bits(first as u64));
        self.asm.increment(Rm::indexed(R11, RDX, 3));
        self.record(first, What::Switch { cases });
        Some(first)
    }

    /// Counts a call whose operands are on the stack.
    pub(super) fn count_call(&mut self, callee: Callee, params: usize) {
        let cells = 2 * (Probes::TARGETS as usize + 1);
        let Some(first) = self
            .counting
            .as_mut()
            .filter(|_| callee.has_operand())
            .map(|counting| counting.take(cells))
        else {
            if let (Callee::Direct(callee), Some(counter)) = (callee, self.count_block()) {
                self.record(counter, What::Call(callee));
            }
            return;
        };
        let [keyed, probe, hit, claim] = [(); 4].map(|()| self.asm.label());
        let target = self.top();
        let target = self.asm.in_place(target, RAX);
        self.asm.op(false, &[0x8b], RAX.0, target);
        let receiver = callee.has_receiver(self.module).then(|| self.stack.len() - 1 - params);
        if let Some(receiver) = receiver.filter(|&depth| self.stack[depth].place != Place::Const(0))
        {
            let receiver = self.source(receiver);
            self.asm.load(RCX, receiver);
            self.asm.alu(true, Alu::Compare, Rm::Reg(RCX), RmImm::Bits(0));
            self.asm.jump_if(Test::EQUAL, keyed);
            self.asm.op(false, &[0x8b], RCX.0, Rm::At(RCX, KIND));
            self.asm.shift(true, SHL, RCX, 32);
            self.asm.alu(true, Alu::Or, Rm::Reg(RAX), RCX.into());
        }
        // A cell is free while its count is 0, and the last takes what finds no other.
        self.asm.bind(keyed);
        self.asm.load(RDX, RmImm::Bits(first as u64 - 16));
        self.asm.load(RCX, RmImm::Bits((first + 8 * cells - 16) as u64));
        self.asm.bind(probe);
        self.asm.alu(true, Alu::Add, Rm::Reg(RDX), RmImm::Bits(16));
        self.asm.alu(true, Alu::Compare, Rm::At(RDX, 0), RAX.into());
        self.asm.jump_if(Test::EQUAL, hit);
        self.asm.alu(true, Alu::Compare, Rm::At(RDX, 8), RmImm::Bits(0));
        self.asm.jump_if(Test::EQUAL, claim);
        self.asm.alu(true, Alu::Compare, Rm::Reg(RDX), RCX.into());
        self.asm.jump_if(Test::NOT_EQUAL, probe);
        self.asm.bind(claim);
        self.asm.copy(Rm::At(RDX, 0), RAX.into());
        self.asm.bind(hit);
        self.asm.increment(Rm::At(RDX, 8));
        self.record(
            first,
            if let Callee::Ref(_) = callee { What::References } else { What::Indices },
        );
    }

    pub(super) fn record(&mut self, counter: usize, what: What) {
        self.counting.iter_mut().for_each(|counting| {
            counting.sites.push(Counted { offset: self.offset, counter, what })
        });
    }
}
