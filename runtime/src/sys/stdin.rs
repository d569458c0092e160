//! Standard input for a program that runs again and again.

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
