//! Lazy-compilation stubs, which stand in for functions that have no code yet.
//!
//! A stub loads the address of its function's entry and jumps to a common routine. That jumps to the
//! entry's code, after asking the engine for it if there is none.

use super::DirectCall;
use super::stubs::service_stub;
use crate::instance::{Entry, Service};
use std::arch::naked_asm;
use std::mem::offset_of;

const STUB: usize = 16;
/// This bit is set in a stub's address, and in no function's.
const MARK: usize = 4;

/// One stub for each function of an instance, in one piece of code.
pub struct FirstCallStubs;

impl FirstCallStubs {
    /// The code, given the address of each function's entry.
    pub fn code(entries: impl Iterator<Item = usize>) -> Vec<u8> {
        // ldr x17, the word after the jump; br x17
        let mut code = [0x5800_0051u32, 0xd61f_0220].map(u32::to_le_bytes).concat();
        code.extend((first_call as *const () as usize).to_le_bytes());
        code.resize(FirstCallStubs::offset(0), 0);
        for entry in entries {
            // ldr x16, the word after the jump; b to the start
            code.extend(0x5800_0050u32.to_le_bytes());
            code.extend(DirectCall::JUMP.linked(code.len(), 0));
            code.extend(entry.to_le_bytes());
        }
        code
    }

    /// The length of the code for so many functions.
    pub fn len(functions: usize) -> usize {
        FirstCallStubs::offset(functions)
    }

    /// Where in that code a function's stub is.
    pub fn offset(function: usize) -> usize {
        STUB * (function + 1) + MARK
    }
}

/// Goes on to the function whose entry is in `x16`, with its arguments untouched. `x8` is one of them: it
/// has the address for the results that no register takes.
#[unsafe(naked)]
unsafe extern "C" fn first_call() {
    naked_asm!(
        "ldr x17, [x16, {code}]",
        "tbz x17, {mark}, 2f",
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        "stp x8, x16, [sp, -16]!",
        // The values for the service, then the vector registers, then the others.
        "sub sp, sp, {values} + 192",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "str q\\n, [sp, {values} + 16 * \\n]",
        "str x\\n, [sp, {values} + 128 + 8 * \\n]",
        ".endr",
        "ldr x0, [x16, {owner}]",
        "mov w1, {service}",
        "ldr w2, [x16, {function}]",
        "mov x3, sp",
        "bl {serve}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "ldr q\\n, [sp, {values} + 16 * \\n]",
        "ldr x\\n, [sp, {values} + 128 + 8 * \\n]",
        ".endr",
        "ldp x8, x16, [x29, -16]",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        "ldr x17, [x16, {code}]",
        "2: br x17",
        values = const 16 * Service::WIDTH,
        mark = const MARK.ilog2(),
        code = const offset_of!(Entry, code),
        owner = const offset_of!(Entry, owner),
        function = const offset_of!(Entry, function),
        service = const Service::Compile as u32,
        serve = sym service_stub,
    )
}
