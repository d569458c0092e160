//! The `gs` segment, which Linux leaves to programs. Compiled code reaches linear memory through it.

const ARCH_SET_GS: libc::c_int = 0x1001;

/// Asks the system to set its base for this thread, and tells whether the system said yes.
pub fn set(base: usize) -> bool {
    // SAFETY: neither Rust nor the C library uses this segment.
    unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, base) == 0 }
}

/// Reads the byte at `offset` from the segment's base.
///
/// # Safety
/// That byte must be readable.
pub unsafe fn read(offset: usize) -> u8 {
    let byte;
    // SAFETY: the caller vouches for the address.
    unsafe {
        std::arch::asm!("mov {}, gs:[{}]", out(reg_byte) byte, in(reg) offset, options(readonly, nostack))
    };
    byte
}
