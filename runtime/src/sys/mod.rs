//! All that depends on the system or the processor: x86-64 Linux.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("tare runs on x86-64 Linux only");

mod activation;
mod allowance;
mod child;
mod code_space;
mod crash;
mod diversion;
mod first_call;
mod interrupt;
mod libraries;
mod mapping;
mod native;
mod sampler;
mod signals;
mod snapshot;
mod stdin;
mod switch;
mod termination;
mod unwind;

pub(crate) use activation::on_host_stack;
pub use activation::{GuestStack, HOST_RESERVE};
pub(crate) use allowance::{Allowance, Size};
pub use child::tethered;
pub use code_space::CodeSpace;
pub use diversion::Diversion;
pub use first_call::FirstCallStubs;
pub use interrupt::Interrupter;
pub(crate) use libraries::Libraries;
pub(crate) use mapping::Mapping;
pub(crate) use native::{flush_c_output, write_c_output};
pub use sampler::{Sampler, Scope};
pub use signals::keep_child_statuses;
pub use stdin::{EmptyInput, reopen_c_input};
pub(crate) use switch::service_address;
pub use termination::Termination;
