//! The arguments of calls to and from C, where they are known only at run time. On both processors,
//! integers and floats take the registers of their kind in order, and the rest a word each on the stack.

use super::arch::c_call::{INT_REGISTERS, call_with_words};
use crate::Stop;
use tare_ir::{Signature, Type};

/// The words of a call: the integer registers, eight floats, a count, and that many for the stack.
pub(super) const FLOATS: usize = INT_REGISTERS;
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
            // SAFETY: the argument is in the next register of its kind, or the next word.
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
