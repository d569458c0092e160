//! Valgrind's client requests, in the sequence that `valgrind.h` fixes for AArch64.

/// Makes a request, and gives its answer; on a real processor nothing happens, and it gives 0.
#[inline]
pub fn request(code: usize, argument: usize) -> usize {
    let (words, mut answer) = ([code, argument, 0, 0, 0, 0], 0);
    // SAFETY: the rotations add up to whole turns, and the `orr` changes nothing.
    unsafe {
        std::arch::asm!(
            "ror x12, x12, 3", "ror x12, x12, 13", "ror x12, x12, 51", "ror x12, x12, 61", "orr x10, x10, x10",
            in("x4") words.as_ptr(), inout("x3") answer, options(nostack),
        )
    };
    answer
}
