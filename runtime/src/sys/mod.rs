//! All that depends on the system or the processor. The crate's build script refuses any other
//! target than x86-64 Linux.

mod activation;
mod callbacks;
mod guest_stack;
mod linux;
mod x86_64;

pub use activation::HOST_RESERVE;
pub(crate) use activation::{call_host, keep_backtrace, take_stop};
pub(crate) use callbacks::Callbacks;
pub(crate) use guest_stack::on_host_stack;
pub use guest_stack::{GuestStack, Runner};
pub use linux::*;
pub use x86_64::{DirectCall, FirstCallStubs};
pub(crate) use x86_64::{service_address, throw_address, thunk_address};
