//! The versions of the Rust compiler and the C library. Both change how many instructions tare's own
//! code runs, so benchmark results and instruction profiles record them.

use std::ffi::CStr;

/// The compiler that built tare, as `rustc --version` prints it.
pub const RUSTC_VERSION: &str = env!("TARE_RUSTC_VERSION");

/// The C library that this process runs with, such as `glibc 2.36`.
pub fn libc_version() -> String {
    // SAFETY: glibc returns a C string that lives as long as the process.
    format!("glibc {}", unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy())
}

/// The processor's model. An Arm processor gives only the numbers of its maker and its design.
pub fn processor_name() -> Option<String> {
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let field =
        |name| Some(info.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim());
    let numbers =
        || Some(format!("implementer {}, part {}", field("CPU implementer")?, field("CPU part")?));
    numbers().or_else(|| field("model name").map(String::from))
}
