//! Keeps C's buffered `stdin` and `stdout` consistent with the program's own use of the standard
//! streams.

use std::ffi::CString;
use std::fs::{File, FileTimes};
use std::io;
use std::os::fd::AsRawFd;
use std::time::SystemTime;

/// An empty file that knows whether it was read, by this process or another.
#[derive(Debug)]
pub struct EmptyInput(File);

impl EmptyInput {
    /// Makes one in memory, where no mount option hides a read.
    pub fn new() -> io::Result<EmptyInput> {
        let file = File::from(rustix::fs::memfd_create("stdin", rustix::fs::MemfdFlags::CLOEXEC)?);
        file.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH))?;
        Ok(EmptyInput(file))
    }

    /// The file.
    pub fn file(&self) -> &File {
        &self.0
    }

    /// POSIX has even a read at the end of a file set its time of access.
    pub fn was_read(&self) -> bool {
        let accessed = self.0.metadata().and_then(|file| file.accessed());
        accessed.is_ok_and(|time| time != SystemTime::UNIX_EPOCH)
    }
}

/// Makes this process's standard input `file` from its start, and has C forget what it read before.
pub fn reopen_c_input(file: &File) -> io::Result<()> {
    unsafe extern "C" {
        static stdin: *mut libc::FILE;
    }
    let path = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    // SAFETY: both strings end in NUL, and the stream is C's own.
    let stream = unsafe { libc::freopen(path.as_ptr(), c"r".as_ptr(), stdin) };
    if stream.is_null() { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Writes out what C's `printf` has buffered.
pub(crate) fn flush_c_output() {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Adds `bytes` to the buffer of C's `stdout`, and if `flush`, writes that out.
pub(crate) fn write_c_output(bytes: &[u8], flush: bool) -> std::io::Result<()> {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps `stdout` valid and locks it, and `bytes` has this length.
    let is_written = unsafe {
        libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) == bytes.len()
            && (!flush || libc::fflush(stdout) == 0)
    };
    if is_written { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}
