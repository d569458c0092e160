//! The four calls in which `wasi_unstable`, also called preview 0, differs from preview 1.

use super::call::Call;
use super::errno::{Errno, Result};
use super::files::{self, WHENCE_CURRENT, WHENCE_END, WHENCE_START};
use super::metadata::Status;
use super::paths::Lookup;
use super::poll::{self, Layout};

pub fn fd_seek(call: &mut Call, fd: u32, offset: u64, whence: u32, out: u32) -> Result {
    let whence = [WHENCE_CURRENT, WHENCE_END, WHENCE_START].get(whence as usize).copied();
    files::fd_seek(call, fd, offset, whence.ok_or(Errno::INVAL)?, out)
}

pub fn fd_filestat_get(call: &mut Call, fd: u32, out: u32) -> Result {
    call.memory.write(out, &Status::of_descriptor(call.wasi, fd)?.encode_unstable())
}

pub fn path_filestat_get(call: &mut Call, at: Lookup, out: u32) -> Result {
    call.memory.write(out, &Status::of_path(call, at)?.encode_unstable())
}

pub fn poll_oneoff(call: &mut Call, arrays: poll::Arrays, out: u32) -> Result {
    // A clock's subscription starts with an identifier, which no event gives back.
    let layout = Layout { size: 56, clock: 24 };
    poll::poll_laid_out(call, layout, arrays, out)
}
