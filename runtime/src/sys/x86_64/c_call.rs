//! Calling C functions with arguments that are known only at run time.

use crate::Stop;
use std::arch::naked_asm;
use tare_ir::{Signature, Type};

/// Code that goes on to `function` with 8 in `al`. That is where a variadic function learns how
/// many registers may hold floats, and Cranelift cannot set it. Other functions ignore it.
pub fn variadic_thunk(function: usize) -> Vec<u8> {
    // mov eax, 8; jmp [rip]
    [&[0xb8, 8, 0, 0, 0, 0xff, 0x25, 0, 0, 0, 0][..], &function.to_le_bytes()].concat()
}

/// The words of a call: six integers, eight floats, a count, and that many for the stack.
pub(super) const FLOATS: usize = 6;
pub(super) const COUNT: usize = FLOATS + 8;

/// Has `run` make the call `trampoline(function, words)`, and gives the C function's result.
pub fn with_words(
    signature: &Signature,
    args: &[u128],
    run: impl FnOnce(usize, *mut u64) -> Result<(), Stop>,
) -> Result<u128, Stop> {
    let (mut words, mut ints, mut floats) = (vec![0; COUNT + 1], 0..FLOATS, FLOATS..COUNT);
    for (ty, &bits) in signature.params().iter().zip(args) {
        match if ty.is_float() { floats.next() } else { ints.next() } {
            Some(register) => words[register] = bits as u64,
            None => words.push(bits as u64),
        }
    }
    // An even number keeps the stack aligned.
    let on_stack = (words.len() - COUNT - 1).next_multiple_of(2);
    words.resize(COUNT + 1 + on_stack, 0);
    words[COUNT] = on_stack as u64;

    run(call_with_words as *const () as usize, words.as_mut_ptr())?;
    let ty = signature.call_type();
    Ok(ty.truncate(words[if ty.is_float() { FLOATS } else { 0 }].into()))
}

/// Calls `function` by System V's rules. The result replaces the first integer or float.
#[unsafe(naked)]
unsafe extern "C" fn call_with_words(function: usize, words: *mut u64) {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "push rsi",
        "push rdi",
        "mov r10, rsi",
        "mov rcx, [r10 + 8 * {count}]",
        "2: jrcxz 3f",
        "push qword ptr [r10 + 8 * rcx + 8 * {count}]",
        "dec rcx",
        "jmp 2b",
        "3:",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, qword ptr [r10 + 8 * {floats} + 8 * \\n]",
        ".endr",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9",
        "mov \\register, [r10]",
        "add r10, 8",
        ".endr",
        "call qword ptr [rbp - 16]",
        "mov r10, [rbp - 8]",
        "mov [r10], rax",
        "movq qword ptr [r10 + 8 * {floats}], xmm0",
        "leave",
        "ret",
        count = const COUNT,
        floats = const FLOATS,
    )
}

/// The frame of the callbacks' entry stub: the saved argument registers, the frame record, and then
/// C's stack arguments.
#[repr(C)]
pub struct Call {
    registers: [u64; COUNT],
    pub fp: usize,
    pub return_address: usize,
    on_stack: [u64; 0],
}

impl Call {
    /// # Safety
    /// C must have made the call with this signature.
    pub unsafe fn arguments(
        call: *const Call,
        signature: &Signature,
    ) -> impl Iterator<Item = u128> {
        let (mut ints, mut floats, mut on_stack) = (0..FLOATS, FLOATS..COUNT, 0..);
        signature.params().iter().map(move |ty| {
            // SAFETY: by System V's rules, the argument is in the next register of its kind, or the next word.
            let word = unsafe {
                match if ty.is_float() { floats.next() } else { ints.next() } {
                    Some(register) => (*call).registers[register],
                    None => (&raw const (*call).on_stack)
                        .cast::<u64>()
                        .add(on_stack.next().unwrap_or(0))
                        .read(),
                }
            };
            ty.truncate(word.into())
        })
    }

    pub fn set_result(&mut self, ty: Type, bits: u128) {
        self.registers[if ty.is_float() { FLOATS } else { 0 }] = bits as u64;
    }
}
