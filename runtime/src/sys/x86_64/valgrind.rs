//! Valgrind's client requests. The crates for these need its headers and libclang to build, and
//! tare must build without either; the sequence is fixed by `valgrind.h`.

/// Makes a request, and gives its answer; on a real processor nothing happens, and it gives 0.
#[inline]
pub fn request(code: usize, argument: usize) -> usize {
    let (words, mut answer) = ([code, argument, 0, 0, 0, 0], 0);
    // SAFETY: the rotations add up to whole turns, and the exchange changes nothing.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(), inout("rdx") answer, options(nostack),
        )
    };
    answer
}
