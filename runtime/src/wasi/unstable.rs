//! The four calls in which `wasi_unstable`, also called preview 0, differs from preview 1.

use super::errno::{Errno, Result};
use super::files::{self, WHENCE_CURRENT, WHENCE_END, WHENCE_START};
use super::memory::Memory;
use super::metadata::Status;
use super::poll::{self, Layout};
use super::state::Wasi;

pub fn fd_seek(
    wasi: &mut Wasi,
    memory: &mut Memory,
    fd: u32,
    offset: u64,
    whence: u32,
    out: u32,
) -> Result {
    let whence = [WHENCE_CURRENT, WHENCE_END, WHENCE_START].get(whence as usize).copied();
    files::fd_seek(wasi, memory, fd, offset, whence.ok_or(Errno::INVAL)?, out)
}

pub fn fd_filestat_get(wasi: &mut Wasi, memory: &mut Memory, fd: u32, out: u32) -> Result {
    memory.write(out, &Status::of_descriptor(wasi, fd)?.encode_unstable())
}

pub fn path_filestat_get(
    wasi: &mut Wasi,
    memory: &mut Memory,
    fd: u32,
    lookup: u32,
    path: u32,
    path_len: u32,
    out: u32,
) -> Result {
    let status = Status::of_path(wasi, memory, fd, lookup, path, path_len)?;
    memory.write(out, &status.encode_unstable())
}

pub fn poll_oneoff(
    wasi: &mut Wasi,
    memory: &mut Memory,
    subscriptions: u32,
    events: u32,
    count: u32,
    out: u32,
) -> Result {
    // A clock's subscription starts with an identifier, which no event gives back.
    let layout = Layout { size: 56, clock: 24 };
    poll::poll_laid_out(wasi, memory, layout, subscriptions, events, count, out)
}
