//! The `gs` segment, which Linux leaves to programs. Compiled code reaches linear memory through it, but
//! only where setting its base took effect. Otherwise guest addresses would be used as host addresses.

use crate::sys::Mapping;

const ARCH_SET_GS: libc::c_int = 0x1001;

/// Sets this thread's `gs` to `base`, and tells whether an access through it now lands there. Some
/// sandboxes refuse the request, and others grant it and do nothing.
pub fn claim_segment(base: usize) -> bool {
    // Two pages, `base` apart: the read lands on the first if the base is still 0, and on the second if not.
    let Ok(pages) = Mapping::reserve(base + Mapping::PAGE, None) else { return false };
    if [0, base].iter().any(|&page| pages.allow(page..page + Mapping::PAGE).is_err()) || !set(base)
    {
        return false;
    }
    // SAFETY: both pages are usable, and a thread's base is 0 unless this function has set it.
    unsafe {
        ((pages.start() + base) as *mut u8).write_volatile(1);
        read(pages.start()) == 1
    }
}

/// Asks the system to set its base for this thread, and tells whether the system said yes.
fn set(base: usize) -> bool {
    // SAFETY: neither Rust nor the C library uses this segment.
    unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, base) == 0 }
}

/// Reads the byte at `offset` from the segment's base.
///
/// # Safety
/// That byte must be readable.
unsafe fn read(offset: usize) -> u8 {
    let byte;
    // SAFETY: the caller vouches for the address.
    unsafe {
        std::arch::asm!("mov {}, gs:[{}]", out(reg_byte) byte, in(reg) offset, options(readonly, nostack))
    };
    byte
}
