//! Jump threading through a dispatch loop, which is how Go and others write a `goto`: they set a local to
//! a constant, and jump to a loop that starts with a switch on that local. If the case's block is still
//! open, the jump can go straight to its end.

use super::Baseline;
use crate::codegen::x86::Label;
use tare_ir::Type;
use tare_ir::module::{Bytecode, Instr};

/// A loop that starts with a switch on a local.
pub(super) struct Dispatch {
    header: Label,
    local: u32,
    /// Each case's scope, as its index and its label, with the default last.
    cases: Vec<(usize, Label)>,
    /// The first of the cases' counters.
    counters: Option<usize>,
}

impl Baseline<'_> {
    /// Remembers the switch at hand, if only blocks without values have opened since a loop's header.
    pub(super) fn note_dispatch(
        &mut self,
        code: &Bytecode,
        cases: &[u32],
        counters: Option<usize>,
    ) {
        let [before @ .., (Instr::Get(local), _)] = &code.steps[..self.step] else { return };
        let blocks =
            before.iter().rev().take_while(|(step, _)| *step == Instr::Block(Type::None)).count();
        if let [.., (Instr::Loop(..), _)] = before[..before.len() - blocks] {
            let innermost = self.scopes.len() - 1;
            let scope = |&depth: &u32| innermost - depth as usize;
            let cases =
                cases.iter().map(scope).map(|index| (index, self.scopes[index].label)).collect();
            self.dispatch = Some(Dispatch {
                header: self.scopes[innermost - blocks].label,
                local: *local,
                cases,
                counters,
            });
        }
    }

    /// The depth of the block at which the jump at hand ends up, after the switch if that can be skipped.
    pub(super) fn thread(&mut self, code: &Bytecode, depth: u32) -> u32 {
        let [.., (Instr::Const(_, index), _), (Instr::Set(local), _)] = code.steps[..self.step]
        else {
            return depth;
        };
        let target = self.scope(depth);
        let is_target =
            |dispatch: &&Dispatch| (dispatch.header, dispatch.local) == (target.label, local);
        let Some(Dispatch { cases, counters, .. }) = self.dispatch.as_ref().filter(is_target)
        else {
            return depth;
        };
        let case = (index as usize).min(cases.len() - 1);
        let (scope, label) = cases[case];
        if target.has_values()
            || self.scopes.get(scope).is_none_or(|it| it.label != label || it.has_values())
        {
            return depth;
        }
        if let Some(first) = *counters {
            let counter = self.asm.at(first + 8 * case);
            self.asm.increment(counter);
        }
        (self.scopes.len() - 1 - scope) as u32
    }
}
