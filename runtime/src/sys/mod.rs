//! All that depends on the system or the processor. The crate's build script refuses any other
//! target than Linux on x86-64 or AArch64. The two processors' folders have the same interface.

mod activation;
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
mod arch;
mod c_arguments;
mod callbacks;
mod guest_stack;
mod linux;

pub use activation::HOST_RESERVE;
pub(crate) use activation::{call_host, keep_backtrace, take_stop};
pub use arch::{DirectCall, FirstCallStubs};
pub(crate) use arch::{ELF_MACHINE, claim_segment, service_address, throw_address, thunk_address};
pub(crate) use callbacks::Callbacks;
pub(crate) use guest_stack::on_host_stack;
pub use guest_stack::{GuestStack, Runner};
pub use linux::*;
