//! The calls that close or renumber an open descriptor, or work on its flags, position or size.

use std::num::NonZeroU64;

use rustix::fs::{self, Advice, FallocateFlags, OFlags, SeekFrom};

use super::call::Call;
use super::descriptors::{Object, flags};
use super::errno::{Errno, Failure, Result};
use super::memory::record;
use super::metadata::Status;
use super::rights;

pub fn fd_close(call: &mut Call, fd: u32) -> Result {
    call.wasi.table.remove(fd).map(drop)
}

pub fn fd_renumber(call: &mut Call, from: u32, to: u32) -> Result {
    call.wasi.table.get(to)?;
    if from != to {
        let moved = call.wasi.table.remove(from)?;
        *call.wasi.table.get_mut(to)? = moved;
    }
    Ok(())
}

pub fn fd_fdstat_get(call: &mut Call, fd: u32, out: u32) -> Result {
    let descriptor = call.wasi.table.get(fd)?;
    let mut rights = descriptor.rights;
    // wasi-libc's `isatty` looks for a character device without these two.
    if descriptor.object.host().is_some_and(rustix::termios::isatty) {
        rights &= !(rights::FD_SEEK | rights::FD_TELL);
    }
    let fdstat: [u8; 24] = record(&[
        (0, &[Status::of(&descriptor.object)?.filetype]),
        (2, &(descriptor.flags as u16).to_le_bytes()),
        (8, &rights.to_le_bytes()),
        (16, &descriptor.inheriting.to_le_bytes()),
    ]);
    call.memory.write(out, &fdstat)
}

/// As with `fcntl` on Linux, the flags for synchronous writes stay as they were at opening.
pub fn fd_fdstat_set_flags(call: &mut Call, fd: u32, wanted: u32) -> Result {
    let descriptor = call.wasi.table.get_mut(fd)?;
    descriptor.require(rights::FD_FDSTAT_SET_FLAGS)?;
    if wanted & !flags::ALL != 0 {
        return Err(Errno::INVAL.into());
    }
    let changes = (wanted ^ descriptor.flags) & (flags::APPEND | flags::NONBLOCK);
    match &descriptor.object {
        Object::File(file) => {
            let mut mode = fs::fcntl_getfl(file)?;
            mode.set(OFlags::APPEND, wanted & flags::APPEND != 0);
            mode.set(OFlags::NONBLOCK, wanted & flags::NONBLOCK != 0);
            fs::fcntl_setfl(file, mode)?;
        }
        Object::Inherited(_) | Object::Input(_) if changes & flags::APPEND != 0 => {
            return Err(Errno::NOTSUP.into());
        }
        _ => {}
    }
    descriptor.flags ^= changes;
    Ok(())
}

pub fn fd_fdstat_set_rights(call: &mut Call, fd: u32, rights: u64, inheriting: u64) -> Result {
    let descriptor = call.wasi.table.get_mut(fd)?;
    if rights & !descriptor.rights != 0 || inheriting & !descriptor.inheriting != 0 {
        return Err(Failure::NotCapable);
    }
    descriptor.rights = rights;
    descriptor.inheriting = inheriting;
    Ok(())
}

pub fn fd_seek(call: &mut Call, fd: u32, offset: u64, whence: u32, out: u32) -> Result {
    let only_tells = (offset, whence) == (0, WHENCE_CURRENT)
        && call.wasi.table.get(fd)?.rights & rights::FD_TELL != 0;
    let needed = if only_tells { rights::FD_TELL } else { rights::FD_SEEK };
    let host = call.wasi.table.host(fd, needed, Errno::SPIPE)?;
    let target = match whence {
        WHENCE_START => SeekFrom::Start(offset),
        WHENCE_CURRENT => SeekFrom::Current(offset.cast_signed()),
        WHENCE_END => SeekFrom::End(offset.cast_signed()),
        _ => return Err(Errno::INVAL.into()),
    };
    let out = call.memory.slot(out)?;
    call.memory.fill(out, fs::seek(host, target)?.to_le_bytes());
    Ok(())
}

pub const WHENCE_START: u32 = 0;
pub const WHENCE_CURRENT: u32 = 1;
pub const WHENCE_END: u32 = 2;

pub fn fd_tell(call: &mut Call, fd: u32, out: u32) -> Result {
    fd_seek(call, fd, 0, WHENCE_CURRENT, out)
}

pub fn fd_filestat_set_size(call: &mut Call, fd: u32, size: u64) -> Result {
    let host = call.wasi.table.host(fd, rights::FD_FILESTAT_SET_SIZE, Errno::INVAL)?;
    call.wasi.interrupt.retry(|| fs::ftruncate(host, size))
}

pub fn fd_allocate(call: &mut Call, fd: u32, offset: u64, len: u64) -> Result {
    let host = call.wasi.table.host(fd, rights::FD_ALLOCATE, Errno::SPIPE)?;
    match call.wasi.interrupt.retry(|| fs::fallocate(host, FallocateFlags::empty(), offset, len)) {
        // This file system cannot reserve space, but the file must still grow.
        Err(Failure::Errno(Errno::NOTSUP)) => {
            let end = offset.checked_add(len).ok_or(Errno::FBIG)?;
            if end > fs::fstat(host)?.st_size.cast_unsigned() {
                call.wasi.interrupt.retry(|| fs::ftruncate(host, end))?;
            }
            Ok(())
        }
        result => result,
    }
}

pub fn fd_advise(call: &mut Call, fd: u32, offset: u64, len: u64, advice: u32) -> Result {
    let host = call.wasi.table.host(fd, rights::FD_ADVISE, Errno::SPIPE)?;
    let advice = match advice {
        0 => Advice::Normal,
        1 => Advice::Sequential,
        2 => Advice::Random,
        3 => Advice::WillNeed,
        4 => Advice::DontNeed,
        5 => Advice::NoReuse,
        _ => return Err(Errno::INVAL.into()),
    };
    Ok(fs::fadvise(host, offset, NonZeroU64::new(len), advice)?)
}

pub fn fd_sync(call: &mut Call, fd: u32) -> Result {
    let host = call.wasi.table.host(fd, rights::FD_SYNC, Errno::INVAL)?;
    call.wasi.interrupt.retry(|| fs::fsync(host))
}

pub fn fd_datasync(call: &mut Call, fd: u32) -> Result {
    let host = call.wasi.table.host(fd, rights::FD_DATASYNC, Errno::INVAL)?;
    call.wasi.interrupt.retry(|| fs::fdatasync(host))
}
