//! The `gs` segment, which Linux leaves to programs. Compiled code reaches linear memory through it.

const ARCH_SET_GS: libc::c_int = 0x1001;

/// Sets its base for this thread.
pub fn set(base: usize) -> std::io::Result<()> {
    // SAFETY: neither Rust nor the C library uses this segment.
    let status = unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, base) };
    if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}
