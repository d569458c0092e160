//! Preopened folders, and `path_open`, which opens paths beneath them.

use std::os::fd::OwnedFd;
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{self, FileType, Mode, OFlags};

use super::call::{Args, Call, Param};
use super::descriptors::{Descriptor, Directory, Object, flags};
use super::errno::{Errno, Failure, Result};
use super::memory::{Span, record};
use super::paths::{Lookup, follows_links};
use super::rights::{self, FD_READ, FD_WRITE, Rights};
use super::state::Wasi;

// WASI's `oflags`.
const CREATE: u32 = 1 << 0;
const DIRECTORY: u32 = 1 << 1;
const EXCLUSIVE: u32 = 1 << 2;
const TRUNCATE: u32 = 1 << 3;

/// Of the rights that the guest asks for, only reading and writing count; it gets all the others
/// that the directory passes on. Other engines do not hold a program to its list, so toolchains
/// are not exact about it.
pub fn path_open(call: &mut Call, request: Request, out: u32) -> Result {
    let Request { at: Lookup { fd, path, .. }, flags, .. } = request;
    let follow = request.check()?;
    let dir = call.wasi.table.dir(fd, request.rights_needed())?;
    let inheriting = call.wasi.table.get(fd)?.inheriting;
    if request.access & !inheriting != 0 {
        return Err(Failure::NotCapable);
    }
    let out = call.memory.slot(out)?;
    let path = call.memory.path(path)?;
    let opened = call.wasi.interrupt.retry(|| request.open(dir, path, follow))?;

    let descriptor = if FileType::from_raw_mode(fs::fstat(&opened)?.st_mode).is_dir() {
        let object = Object::Directory(Directory::new(opened, None));
        Descriptor { object, rights: inheriting & rights::DIRECTORY, inheriting, flags }
    } else {
        let rights = inheriting & rights::FILE & !(FD_READ | FD_WRITE) | request.access;
        Descriptor { object: Object::File(opened), rights, inheriting: 0, flags }
    };
    call.memory.fill(out, call.wasi.table.insert(descriptor).to_le_bytes());
    Ok(())
}

pub fn fd_prestat_get(call: &mut Call, fd: u32, out: u32) -> Result {
    let name_len = preopened_name(call.wasi, fd)?.len() as u32;
    // The tag at offset 0 is zero: a directory.
    call.memory.write(out, &record::<8>(&[(4, &name_len.to_le_bytes())]))
}

pub fn fd_prestat_dir_name(call: &mut Call, fd: u32, buffer: Span) -> Result {
    let name = preopened_name(call.wasi, fd)?;
    let buffer = call.memory.bytes_mut(buffer)?;
    buffer.get_mut(..name.len()).ok_or(Errno::NAMETOOLONG)?.copy_from_slice(name);
    Ok(())
}

fn preopened_name(wasi: &Wasi, fd: u32) -> Result<&[u8]> {
    match &wasi.table.get(fd)?.object {
        Object::Directory(Directory { preopened_as: Some(name), .. }) => {
            Ok(name.as_encoded_bytes())
        }
        _ => Err(Errno::BADF.into()),
    }
}

pub struct Request {
    at: Lookup,
    how: u32,
    access: Rights,
    flags: u32,
}

impl Param for Request {
    fn read(args: &mut Args) -> Request {
        let (at, how) = (Lookup::read(args), u32::read(args));
        let (wanted, _wanted_inheriting) = (u64::read(args), u64::read(args));
        Request { at, how, access: wanted & (FD_READ | FD_WRITE), flags: u32::read(args) }
    }
}

impl Request {
    /// Refuses flags that make no sense, and says whether to follow a final link.
    fn check(&self) -> Result<bool> {
        let Request { how, flags, .. } = *self;
        let unknown = how & !(CREATE | DIRECTORY | EXCLUSIVE | TRUNCATE) | flags & !flags::ALL;
        if unknown != 0 || how & (CREATE | DIRECTORY) == CREATE | DIRECTORY {
            return Err(Errno::INVAL.into());
        }
        follows_links(self.at.flags)
    }

    fn rights_needed(&self) -> Rights {
        let when = |bit, right| if self.how & bit != 0 { right } else { 0 };
        rights::PATH_OPEN
            | when(CREATE, rights::PATH_CREATE_FILE)
            | when(TRUNCATE, rights::PATH_FILESTAT_SET_SIZE)
    }

    fn open(&self, dir: &Dir, path: &Path, follow: bool) -> Result<OwnedFd> {
        let writes = self.access & FD_WRITE != 0;
        if self.how & DIRECTORY != 0 {
            let found = if follow { dir.open_dir(path) } else { dir.open_dir_nofollow(path) }?;
            if writes || self.how & TRUNCATE != 0 {
                return Err(Errno::ISDIR.into());
            }
            return Ok(fs::openat(found, ".", Directory::OPEN_FLAGS, Mode::empty())?);
        }
        let mut options = OpenOptions::new();
        options
            .read(self.access & FD_READ != 0 || !writes)
            .write(writes)
            .follow(if follow { FollowSymlinks::Yes } else { FollowSymlinks::No })
            .custom_flags(self.host_flags().bits().cast_signed());
        Ok(dir.open_with(path, &options)?.into_std().into())
    }

    /// Passed raw, as `OpenOptions` refuses what POSIX allows, such as creating a file to read it.
    fn host_flags(&self) -> OFlags {
        let mut host = OFlags::NOCTTY;
        for (bit, flag) in [
            (self.how & CREATE, OFlags::CREATE),
            (self.how & EXCLUSIVE, OFlags::EXCL),
            (self.how & TRUNCATE, OFlags::TRUNC),
            (self.flags & flags::APPEND, OFlags::APPEND),
            (self.flags & flags::DSYNC, OFlags::DSYNC),
            (self.flags & flags::NONBLOCK, OFlags::NONBLOCK),
            (self.flags & flags::RSYNC, OFlags::RSYNC),
            (self.flags & flags::SYNC, OFlags::SYNC),
        ] {
            if bit != 0 {
                host |= flag;
            }
        }
        host
    }
}
