//! A file's kind, size and times.

use std::time::{Duration, UNIX_EPOCH};

use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::{Metadata, MetadataExt};
use cap_std::time::SystemTime;
use rustix::fs::{self, FileType, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};

use super::call::{Args, Call, Param};
use super::clocks::{nanos, timespec};
use super::descriptors::Object;
use super::errno::{Errno, Result};
use super::memory::record;
use super::paths::{Lookup, demands_directory, follows_links, resolve};
use super::rights;
use super::state::Wasi;

pub fn fd_filestat_get(call: &mut Call, fd: u32, out: u32) -> Result {
    call.memory.write(out, &Status::of_descriptor(call.wasi, fd)?.encode())
}

pub fn path_filestat_get(call: &mut Call, at: Lookup, out: u32) -> Result {
    call.memory.write(out, &Status::of_path(call, at)?.encode())
}

pub fn fd_filestat_set_times(call: &mut Call, fd: u32, times: Times) -> Result {
    let host = call.wasi.table.host(fd, rights::FD_FILESTAT_SET_TIMES, Errno::NOTSUP)?;
    let [last_access, last_modification] = times.decode()?.map(NewTime::for_rustix);
    Ok(fs::futimens(host, &Timestamps { last_access, last_modification })?)
}

pub fn path_filestat_set_times(call: &mut Call, at: Lookup, times: Times) -> Result {
    let dir = call.wasi.table.dir(at.fd, rights::PATH_FILESTAT_SET_TIMES)?;
    let [accessed, modified] = times.decode()?.map(NewTime::for_cap_std);
    // `set_times` would follow links itself, but it opens the file, which blocks on a FIFO.
    let path = resolve(dir, call.memory.path(at.path)?, at.flags)?;
    Ok(dir.set_symlink_times(path, accessed, modified)?)
}

/// WASI's `filestat`.
#[derive(Default)]
pub struct Status {
    device: u64,
    inode: u64,
    pub filetype: u8,
    links: u64,
    size: u64,
    accessed: u64,
    modified: u64,
    changed: u64,
}

impl Status {
    pub fn of_descriptor(wasi: &Wasi, fd: u32) -> Result<Self> {
        let descriptor = wasi.table.get(fd)?;
        descriptor.require(rights::FD_FILESTAT_GET)?;
        Self::of(&descriptor.object)
    }

    pub fn of_path(call: &Call, at: Lookup) -> Result<Self> {
        let dir = call.wasi.table.dir(at.fd, rights::PATH_FILESTAT_GET)?;
        let path = call.memory.path(at.path)?;
        // `link/` names the link's target, but `symlink_metadata` drops the slash.
        let follow = follows_links(at.flags)? || demands_directory(path);
        Ok(if follow { dir.metadata(path) } else { dir.symlink_metadata(path) }?.into())
    }

    #[allow(clippy::unnecessary_cast, reason = "the fields' types vary by architecture")]
    pub fn of(object: &Object) -> Result<Self> {
        let Some(host) = object.host() else { return Ok(Self::default()) };
        let stat = fs::fstat(host)?;
        Ok(Self {
            device: stat.st_dev,
            inode: stat.st_ino,
            filetype: filetype(FileType::from_raw_mode(stat.st_mode)),
            links: stat.st_nlink as u64,
            size: stat.st_size as u64,
            accessed: nanos(stat.st_atime, stat.st_atime_nsec as i64),
            modified: nanos(stat.st_mtime, stat.st_mtime_nsec as i64),
            changed: nanos(stat.st_ctime, stat.st_ctime_nsec as i64),
        })
    }

    fn encode(&self) -> [u8; 64] {
        record(&[
            (0, &self.device.to_le_bytes()),
            (8, &self.inode.to_le_bytes()),
            (16, &[self.filetype]),
            (24, &self.links.to_le_bytes()),
            (32, &self.size.to_le_bytes()),
            (40, &self.accessed.to_le_bytes()),
            (48, &self.modified.to_le_bytes()),
            (56, &self.changed.to_le_bytes()),
        ])
    }

    /// In `wasi_unstable` the count of links has 32 bits, and all that follows it moves up.
    pub fn encode_unstable(&self) -> [u8; 56] {
        let (current, links) = (self.encode(), u32::try_from(self.links).unwrap_or(u32::MAX));
        record(&[(0, &current[..20]), (20, &links.to_le_bytes()), (24, &current[32..])])
    }
}

impl From<Metadata> for Status {
    fn from(metadata: Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            filetype: filetype(FileType::from_raw_mode(metadata.mode())),
            links: metadata.nlink(),
            size: metadata.size(),
            accessed: nanos(metadata.atime(), metadata.atime_nsec()),
            modified: nanos(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanos(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// WASI's number for a kind of file. It has none for a pipe, and we offer no sockets.
pub fn filetype(kind: FileType) -> u8 {
    match kind {
        FileType::Fifo | FileType::Socket | FileType::Unknown => 0,
        FileType::BlockDevice => 1,
        FileType::CharacterDevice => 2,
        FileType::Directory => 3,
        FileType::RegularFile => 4,
        FileType::Symlink => 7,
    }
}

/// The times to give a file.
pub struct Times {
    accessed: u64,
    modified: u64,
    /// Two bits for the time of access, then two for that of modification.
    which: u32,
}

impl Param for Times {
    fn read(args: &mut Args) -> Times {
        Times { accessed: u64::read(args), modified: u64::read(args), which: u32::read(args) }
    }
}

impl Times {
    fn decode(self) -> Result<[NewTime; 2]> {
        let one = |time, bits| match bits {
            0 => Ok(NewTime::Unchanged),
            1 => Ok(NewTime::At(time)),
            2 => Ok(NewTime::Now),
            _ => Err(Errno::INVAL),
        };
        Ok([one(self.accessed, self.which & 0b11)?, one(self.modified, self.which >> 2)?])
    }
}

enum NewTime {
    Unchanged,
    At(u64),
    Now,
}

impl NewTime {
    fn for_rustix(self) -> Timespec {
        match self {
            Self::Unchanged => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
            Self::At(time) => timespec(time),
            Self::Now => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
        }
    }

    fn for_cap_std(self) -> Option<SystemTimeSpec> {
        match self {
            Self::Unchanged => None,
            Self::At(time) => {
                let time = UNIX_EPOCH + Duration::from_nanos(time);
                Some(SystemTimeSpec::Absolute(SystemTime::from_std(time)))
            }
            Self::Now => Some(SystemTimeSpec::SymbolicNow),
        }
    }
}
