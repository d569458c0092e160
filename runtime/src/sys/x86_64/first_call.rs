//! Lazy-compilation stubs, which stand in for functions that have no code yet.
//!
//! A stub loads the address of its function's entry and jumps to a common routine. If the entry
//! already has code, the routine jumps there. Otherwise it first saves the argument registers, asks
//! the engine to compile the function, and restores them.

use super::stubs::service_stub;
use crate::instance::{Entry, Service};
use std::arch::naked_asm;
use std::mem::offset_of;

const STUB: usize = 16;

/// One stub for each function of an instance, in one piece of code.
pub struct FirstCallStubs;

impl FirstCallStubs {
    /// The code, given the address of each function's entry.
    pub fn code(entries: impl Iterator<Item = usize>) -> Vec<u8> {
        const TRAP: u8 = 0xcc;
        // movabs rax, first_call; jmp rax
        let mut code =
            [&[0x48, 0xb8][..], &(first_call as *const () as usize).to_le_bytes(), &[0xff, 0xe0]]
                .concat();
        for (index, entry) in entries.enumerate() {
            code.resize(FirstCallStubs::offset(index), TRAP);
            // movabs r11, entry; jmp to the start
            let back = -(code.len() as i32 + 15);
            code.extend([0x49, 0xbb]);
            code.extend(entry.to_le_bytes());
            code.push(0xe9);
            code.extend(back.to_le_bytes());
        }
        code
    }

    /// The length of the code for so many functions.
    pub fn len(functions: usize) -> usize {
        STUB * (functions + 1)
    }

    /// Where in that code a function's stub is. It is odd, which no function's address is.
    pub fn offset(function: usize) -> usize {
        STUB * (function + 1) + 1
    }
}

/// Goes on to the function whose entry is in `r11`, with its arguments untouched. If the entry
/// still holds the stub, it first asks the instance for the code.
#[unsafe(naked)]
unsafe extern "C" fn first_call() {
    naked_asm!(
        "test byte ptr [r11 + {code}], 1",
        "jz 2f",
        "push rbp",
        "mov rbp, rsp",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, r11, r11",
        "push \\register",
        ".endr",
        // The values for the service, then the vector registers.
        "sub rsp, {values} + 128",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups [rsp + {values} + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, [r11 + {owner}]",
        "mov esi, {service}",
        "mov edx, [r11 + {function}]",
        "mov rcx, rsp",
        "call {serve}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups xmm\\n, [rsp + {values} + 16 * \\n]",
        ".endr",
        "add rsp, {values} + 128",
        ".irp register, r11, r11, r9, r8, rcx, rdx, rsi, rdi",
        "pop \\register",
        ".endr",
        "pop rbp",
        "2: jmp [r11 + {code}]",
        values = const 16 * Service::WIDTH,
        code = const offset_of!(Entry, code),
        owner = const offset_of!(Entry, owner),
        function = const offset_of!(Entry, function),
        service = const Service::Compile as u32,
        serve = sym service_stub,
    )
}
