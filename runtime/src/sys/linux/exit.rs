//! Corrects the status of C's `exit`, `_exit` and `_Exit`. Linux keeps only its low 8 bits, which
//! would turn a failure such as 256 into a success.

use crate::exit_code;
use std::ffi::{c_int, c_void};

unsafe extern "C" {
    /// glibc's `atexit`, whose handler also gets the status.
    pub(super) fn on_exit(
        handler: extern "C" fn(c_int, *mut c_void),
        argument: *mut c_void,
    ) -> c_int;
}

/// Makes a library's call of `exit` follow [`exit_code`] too.
pub(super) fn watch_exit() {
    extern "C" fn correct(status: c_int, _: *mut c_void) {
        if exit_code(status as u32) != status as u8 {
            super::flush_c_output();
            exit_now(status);
        }
    }
    // SAFETY: the handler is a plain function that ignores its argument.
    unsafe { on_exit(correct, std::ptr::null_mut()) };
}

/// Stands in for `_exit` and `_Exit`.
pub(super) extern "C" fn exit_now(status: c_int) -> ! {
    // SAFETY: this call has no preconditions.
    unsafe { libc::_exit(exit_code(status as u32).into()) }
}
