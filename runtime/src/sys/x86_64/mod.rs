//! Registers and instructions, under the System V calling convention.

pub(super) mod c_call;
mod callback;
mod direct_call;
mod first_call;
pub(super) mod registers;
pub(super) mod segment;
pub(super) mod stubs;
pub(super) mod switch;
pub(super) mod valgrind;

pub(crate) use callback::thunk_address;
pub use direct_call::DirectCall;
pub use first_call::FirstCallStubs;
pub(crate) use stubs::{service_address, throw_address};

pub(super) const PAGE: usize = 4096;
