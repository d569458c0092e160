//! Calling C functions, and sharing their output.

use super::{GuestStack, Mapping};
use crate::code::Caller;
use crate::instance::Entry;
use crate::{Stop, Store};
use std::arch::naked_asm;
use std::sync::atomic::Ordering::Relaxed;

/// Writes out what C's `printf` has buffered.
pub(crate) fn flush_c_output() {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Adds `bytes` to the buffer of C's `stdout`, and if `flush`, writes that out.
pub(crate) fn write_c_output(bytes: &[u8], flush: bool) -> std::io::Result<()> {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps `stdout` valid and locks it, and `bytes` has this length.
    let is_written = unsafe {
        libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) == bytes.len()
            && (!flush || libc::fflush(stdout) == 0)
    };
    if is_written { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// Code that goes on to `function` with 8 in `al`. That is where a variadic function learns how
/// many registers may hold floats, and Cranelift cannot set it. Other functions ignore it.
pub(super) fn variadic_thunk(function: usize) -> std::io::Result<Mapping> {
    // mov eax, 8; jmp [rip]
    let code = [&[0xb8, 8, 0, 0, 0, 0xff, 0x25, 0, 0, 0, 0][..], &function.to_le_bytes()].concat();
    let page = Mapping::usable(Mapping::PAGE, None)?;
    // SAFETY: the page is new and writable.
    unsafe { (page.start() as *mut u8).copy_from(code.as_ptr(), code.len()) };
    page.protect(0..Mapping::PAGE, libc::PROT_READ | libc::PROT_EXEC)?;
    Ok(page)
}

/// The words of a call: six integers, eight floats, a count, and that many for the stack.
const FLOATS: usize = 6;
const COUNT: usize = FLOATS + 8;

impl GuestStack {
    /// Calls a C function for the interpreter. On this stack, it fails as under compiled code.
    ///
    /// # Safety
    /// `entry` must be a native function of `store`, and the arguments fit for it.
    pub unsafe fn call_c(
        &mut self,
        store: &Store,
        entry: &Entry,
        args: &[u128],
        caller: &dyn Caller,
    ) -> Result<u128, Stop> {
        let (owner, function) = entry.target();
        let (module, mut words) = (owner.module(), vec![0; COUNT + 1]);
        let (signature, mut ints, mut floats) =
            (module.signature(function), 0..FLOATS, FLOATS..COUNT);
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

        let call = Some((&*module.functions[function].name, caller));
        let (trampoline, code) = (call_with_words as *const () as usize, entry.code.load(Relaxed));
        // SAFETY: the words are as the trampoline reads them, and the caller vouches for the rest.
        unsafe { self.activate(store, call, trampoline, code, words.as_mut_ptr().cast()) }?;
        let ty = signature.call_type();
        Ok(ty.truncate(words[if ty.is_float() { FLOATS } else { 0 }].into()))
    }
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
