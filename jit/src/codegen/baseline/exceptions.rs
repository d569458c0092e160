//! Throwing and catching. A handler gets its exception in `rax`, and no other register, so a function
//! that has one keeps all its locals in the frame.

use super::Baseline;
use crate::codegen::x86::{Label, RAX, RDI};
use tare_ir::{TrapKind, Type};
use tare_runtime::code::Handler;
use tare_runtime::instance::Routine;

impl Baseline<'_> {
    pub(super) fn open_try(&mut self, result: Type) {
        let handler = Some(self.asm.label());
        let scope = self.open(result);
        (scope.otherwise, scope.handler) = (handler, handler);
    }

    pub(super) fn catch(&mut self) {
        self.second_arm();
        let [.., outer, own] = &mut self.scopes[..] else {
            unreachable!("a `Try` is open in the function")
        };
        own.handler = outer.handler;
        self.push_rax(Type::Ref);
    }

    fn handler(&self) -> Option<Label> {
        self.scopes.last().and_then(|scope| scope.handler)
    }

    /// Throws as from within the block at this depth.
    pub(super) fn throw(&mut self, depth: u32) {
        let exception = self.pop();
        if let Some(handler) = self.scopes[self.scopes.len() - 1 - depth as usize].handler {
            self.asm.load(RAX, exception);
            self.asm.jump(handler);
        } else {
            self.asm.load(RDI, exception);
            let routine = self.asm.at(self.placement.routine(Routine::Throw));
            self.locate();
            self.asm.call(routine);
            self.trap(TrapKind::Unreachable);
        }
        self.is_reached = false;
    }

    /// Registers the enclosing handler, if any, for the call that was just emitted.
    pub(super) fn guard_call(&mut self) {
        self.guarded_calls.extend(self.handler().map(|handler| (self.asm.here(), handler)));
    }

    pub(super) fn record_handlers(&mut self) {
        let handler = |&(call, label): &(u32, Label)| {
            (call, Handler { offset: self.asm.offset_of(label), frame: self.frame.bytes() })
        };
        self.info.handlers = self.guarded_calls.iter().map(handler).collect();
    }
}
