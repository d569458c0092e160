//! Registers and instructions, under the AAPCS64 calling convention.
//!
//! Compiled code keeps no value in `x16` or `x17` across a call, so the stubs use those two freely.

pub(super) mod c_call;
mod callback;
mod direct_call;
mod first_call;
pub(super) mod registers;
pub(super) mod stubs;
pub(super) mod switch;
pub(super) mod valgrind;

pub(crate) use callback::thunk_address;
pub use direct_call::DirectCall;
pub use first_call::FirstCallStubs;
pub(crate) use stubs::{service_address, throw_address};

/// The largest page that the system may have. Linux is built for 4, 16 or 64 KiB.
pub(super) const PAGE: usize = 64 << 10;
pub(crate) const ELF_MACHINE: u16 = libc::EM_AARCH64;

/// There are no segments through which to reach linear memory.
pub(crate) fn claim_segment(_base: usize) -> bool {
    false
}

/// Makes code that was just written visible to this thread's instruction fetch. No other thread runs it.
pub(super) fn flush_code(addresses: std::ops::Range<usize>) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: it only cleans and invalidates the cache lines of these bytes, which are mapped.
    unsafe { __clear_cache(addresses.start, addresses.end) }
}
