//! Registers and instructions, under the System V calling convention.

pub(super) mod c_call;
mod callback;
mod direct_call;
mod first_call;
pub(super) mod registers;
mod segment;
pub(super) mod stubs;
pub(super) mod switch;
pub(super) mod valgrind;

pub(crate) use callback::thunk_address;
pub use direct_call::DirectCall;
pub use first_call::FirstCallStubs;
pub(crate) use segment::claim_segment;
pub(crate) use stubs::{service_address, throw_address};

/// The largest page that the system may have.
pub(super) const PAGE: usize = 4096;
pub(crate) const ELF_MACHINE: u16 = libc::EM_X86_64;

/// Makes code that was just written visible to this thread's instruction fetch, which x86-64 does by itself.
pub(super) fn flush_code(_addresses: std::ops::Range<usize>) {}
