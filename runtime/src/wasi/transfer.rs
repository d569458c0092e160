//! Reading and writing. Nothing is buffered: a call is a vectored system call.

use std::io::IoSlice;
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{preadv, pwritev, readv, writev};

use super::call::Call;
use super::descriptors::{Descriptor, Object};
use super::errno::{Errno, Failure, Result, Stop};
use super::interrupt::Interrupt;
use super::memory::Span;
use super::rights::{FD_READ, FD_SEEK, FD_WRITE};

pub fn fd_read(call: &mut Call, fd: u32, iovecs: Span, out: u32) -> Result {
    let descriptor = call.wasi.table.get(fd)?;
    descriptor.require(FD_READ)?;
    let out = call.memory.slot(out)?;
    let mut buffers = call.memory.targets(iovecs)?;
    let host = descriptor.object.host().ok_or(Errno::BADF)?;
    let read = when_ready(descriptor, host, PollFlags::IN, &call.wasi.interrupt, || {
        readv(host, &mut buffers)
    })?;
    call.memory.fill(out, (read as u32).to_le_bytes());
    Ok(())
}

pub fn fd_write(call: &mut Call, fd: u32, iovecs: Span, out: u32) -> Result {
    let descriptor = call.wasi.table.get(fd)?;
    descriptor.require(FD_WRITE)?;
    let out = call.memory.slot(out)?;
    let mut buffers = call.memory.sources(iovecs)?;
    let written = if let Object::Capture(capture) = &descriptor.object {
        buffers.iter().try_for_each(|buffer| capture.append(buffer))?;
        buffers.iter().map(|buffer| buffer.len()).sum()
    } else {
        write_fully(descriptor, &mut buffers, &call.wasi.interrupt)?
    };
    call.memory.fill(out, (written as u32).to_le_bytes());
    Ok(())
}

pub fn fd_pread(call: &mut Call, fd: u32, iovecs: Span, offset: u64, out: u32) -> Result {
    let host = call.wasi.table.host(fd, FD_READ | FD_SEEK, Errno::SPIPE)?;
    let out = call.memory.slot(out)?;
    let mut buffers = call.memory.targets(iovecs)?;
    let read = call.wasi.interrupt.retry(|| preadv(host, &mut buffers, offset))?;
    call.memory.fill(out, (read as u32).to_le_bytes());
    Ok(())
}

pub fn fd_pwrite(call: &mut Call, fd: u32, iovecs: Span, offset: u64, out: u32) -> Result {
    let host = call.wasi.table.host(fd, FD_WRITE | FD_SEEK, Errno::SPIPE)?;
    let out = call.memory.slot(out)?;
    let buffers = call.memory.sources(iovecs)?;
    let written = call.wasi.interrupt.retry(|| pwritev(host, &buffers, offset))?;
    call.memory.fill(out, (written as u32).to_le_bytes());
    Ok(())
}

/// A signal cuts a write to a pipe short. Carrying on hides that from the guest.
fn write_fully(
    descriptor: &Descriptor,
    mut rest: &mut [IoSlice],
    interrupt: &Interrupt,
) -> Result<usize> {
    let host = descriptor.object.host().ok_or(Errno::BADF)?;
    let inherited = matches!(descriptor.object, Object::Inherited(_));
    let mut total = 0;
    while !rest.is_empty() {
        if total > 0 {
            interrupt.check()?;
        }
        match when_ready(descriptor, host, PollFlags::OUT, interrupt, || writev(host, rest)) {
            Ok(0) => break,
            Ok(written) => {
                total += written;
                IoSlice::advance_slices(&mut rest, written);
            }
            Err(Failure::Errno(Errno::PIPE)) if inherited => return Err(Stop::BrokenPipe.into()),
            // Report what was written; the next call meets the error again.
            Err(Failure::Errno(_)) if total > 0 => break,
            Err(failure) => return Err(failure),
        }
    }
    Ok(total)
}

/// Runs `transfer`, blocking or not as the guest's flags say. The host's flags may differ on an
/// inherited stream, whose mode is shared with other processes and so left alone.
fn when_ready(
    descriptor: &Descriptor,
    host: BorrowedFd,
    readiness: PollFlags,
    interrupt: &Interrupt,
    mut transfer: impl FnMut() -> Result<usize, Errno>,
) -> Result<usize> {
    let wait = |timeout| interrupt.retry(|| poll(&mut [PollFd::new(&host, readiness)], timeout));
    if !descriptor.blocks() && wait(Some(&Timespec { tv_sec: 0, tv_nsec: 0 }))? == 0 {
        return Err(Errno::AGAIN.into());
    }
    loop {
        match interrupt.retry(&mut transfer) {
            Err(Failure::Errno(Errno::AGAIN)) if descriptor.blocks() => wait(None)?,
            result => return result,
        };
    }
}
