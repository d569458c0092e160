//! All that depends on the system or the processor: x86-64 Linux.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("tare runs on x86-64 Linux only");

mod activation;
mod interrupt;
mod mapping;
mod native;
mod signals;
mod switch;

pub use activation::GuestStack;
pub use interrupt::Interrupter;
pub(crate) use mapping::Mapping;
pub use native::call_native;
pub(crate) use native::{Libraries, flush_c_output};
pub(crate) use switch::service_address;
