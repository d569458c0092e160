//! Capturing what C functions write to standard output.

use super::exit::on_exit;
use super::flush_c_output;
use crate::wasi::Output;
use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Mutex, MutexGuard, Once, PoisonError, TryLockError};

/// While it lives, all that the process writes to standard output is kept, and goes to an
/// [`Output`] at the end. Meanwhile C's `exit(0)` ends the process with status 1, since whoever
/// diverted the output is left unfinished. A second diversion waits for the first to end.
#[derive(Debug)]
pub struct Diversion {
    kept: File,
    original: OwnedFd,
    to: Output,
    _turn: MutexGuard<'static, ()>,
}

static TURN: Mutex<()> = Mutex::new(());

impl Diversion {
    /// Starts to divert standard output.
    pub fn new(to: Output) -> io::Result<Diversion> {
        static WATCH_EXIT: Once = Once::new();
        // SAFETY: the handler is a plain function that ignores its argument.
        WATCH_EXIT.call_once(|| _ = unsafe { on_exit(refuse_success, std::ptr::null_mut()) });
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let original = io::stdout().as_fd().try_clone_to_owned()?;
        let kept = File::from(rustix::fs::memfd_create("stdout", rustix::fs::MemfdFlags::CLOEXEC)?);
        point_stdout_at(&kept)?;
        Ok(Diversion { kept, original, to, _turn })
    }
}

impl Drop for Diversion {
    fn drop(&mut self) {
        let mut bytes = Vec::new();
        // With both descriptors open, only a lack of memory can fail here.
        let _ = point_stdout_at(&self.original)
            .and_then(|()| self.kept.rewind())
            .and_then(|()| self.kept.read_to_end(&mut bytes))
            .and_then(|_| self.to.write_all(&bytes));
    }
}

fn point_stdout_at(file: &impl AsFd) -> io::Result<()> {
    flush_c_output();
    Ok(rustix::stdio::dup2_stdout(file)?)
}

/// `exit` never returns to a caller that could report it, so this is the only place to.
extern "C" fn refuse_success(status: c_int, _: *mut c_void) {
    if status as u8 == 0 && matches!(TURN.try_lock(), Err(TryLockError::WouldBlock)) {
        let message = b"error: the program called C's `exit`, so there is no result\n";
        // SAFETY: the bytes are valid, and the process is ending anyway.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1);
        }
    }
}
