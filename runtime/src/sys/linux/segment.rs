//! Sets the base of the `gs` segment to linear memory, and checks that the setting took effect.
//! Where it did not, code must be compiled without the segment, or guest addresses would be used as
//! host addresses.

use super::Mapping;
use crate::sys::x86_64::segment;

/// Sets this thread's `gs` to `base`, and tells whether an access through it now lands there. Some
/// sandboxes refuse the request, and others grant it and do nothing.
pub(crate) fn claim_segment(base: usize) -> bool {
    // Two pages, `base` apart: the read lands on the first if the base is still 0, and on the second if not.
    let Ok(pages) = Mapping::reserve(base + Mapping::PAGE, None) else { return false };
    if [0, base].iter().any(|&page| pages.allow(page..page + Mapping::PAGE).is_err())
        || !segment::set(base)
    {
        return false;
    }
    // SAFETY: both pages are usable, and a thread's base is 0 unless this function has set it.
    unsafe {
        ((pages.start() + base) as *mut u8).write_volatile(1);
        segment::read(pages.start()) == 1
    }
}
