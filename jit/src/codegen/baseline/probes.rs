//! The profiling probes that are emitted inline. The object profiler's are calls to the runtime.

use super::Baseline;
use crate::codegen::x86::{R11, RAX, Rm, RmImm};
use tare_ir::{Counter, FuncId};

impl Baseline<'_> {
    pub(super) fn count_entry(&mut self, counter: Counter, function: FuncId) {
        self.asm.load(RAX, RmImm::Bits(1));
        let place = self.asm.at(self.placement.counter(counter, function));
        match counter {
            Counter::Executed => self.asm.store(1, place, RAX),
            Counter::Calls => self.asm.increment(place),
        }
    }

    /// Pops an index, and increments the counter that it selects.
    pub(super) fn tally(&mut self) {
        let first = self.placement.tallies().expect("an instance with line probes has counters");
        let index = self.pop();
        self.asm.load(RAX, index);
        self.asm.load(R11, RmImm::Bits(first as u64));
        self.asm.increment(Rm::indexed(R11, RAX, 3));
    }
}
