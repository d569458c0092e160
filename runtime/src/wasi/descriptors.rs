//! The guest's table of file descriptors, and the check of each descriptor's rights.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use cap_std::fs::Dir;
use rustix::fs::{MemfdFlags, Mode, OFlags};

use super::errno::{Errno, Failure, Result};
use super::rights::{self, Rights};
use super::streams::{Capture, Input, Output};

#[derive(Debug, Default)]
pub struct Table(Vec<Option<Descriptor>>);

impl Table {
    /// Gives `descriptor` the lowest free number.
    pub fn insert(&mut self, descriptor: Descriptor) -> u32 {
        let free = self.0.iter().position(Option::is_none).unwrap_or_else(|| {
            self.0.push(None);
            self.0.len() - 1
        });
        self.0[free] = Some(descriptor);
        free as u32
    }

    pub fn get(&self, fd: u32) -> Result<&Descriptor> {
        Ok(self.0.get(fd as usize).and_then(Option::as_ref).ok_or(Errno::BADF)?)
    }

    pub fn get_mut(&mut self, fd: u32) -> Result<&mut Descriptor> {
        Ok(self.0.get_mut(fd as usize).and_then(Option::as_mut).ok_or(Errno::BADF)?)
    }

    pub fn remove(&mut self, fd: u32) -> Result<Descriptor> {
        Ok(self.0.get_mut(fd as usize).and_then(Option::take).ok_or(Errno::BADF)?)
    }

    /// The directory `fd`, if it has the `needed` rights.
    pub fn dir(&self, fd: u32, needed: Rights) -> Result<&Dir> {
        let descriptor = self.get(fd)?;
        let Object::Directory(directory) = &descriptor.object else {
            return Err(Errno::NOTDIR.into());
        };
        descriptor.require(needed)?;
        Ok(&directory.dir)
    }

    /// The host's descriptor behind `fd`, if it has the `needed` rights. A stream in memory has
    /// none, and answers as a pipe would: with `on_pipe`.
    pub fn host(&self, fd: u32, needed: Rights, on_pipe: Errno) -> Result<BorrowedFd<'_>> {
        let descriptor = self.get(fd)?;
        descriptor.require(needed)?;
        Ok(descriptor.object.host().ok_or(on_pipe)?)
    }
}

#[derive(Debug)]
pub struct Descriptor {
    pub object: Object,
    pub rights: Rights,
    /// The most that a descriptor opened through this one may have.
    pub inheriting: Rights,
    /// A set of [`flags`].
    pub flags: u32,
}

#[derive(Debug)]
pub enum Object {
    /// A standard stream of this process. The guest can neither close it for us nor change its mode.
    Inherited(BorrowedFd<'static>),
    /// Standard input from a file that the embedder gave. Its mode is shared, and so left alone too.
    Input(OwnedFd),
    Capture(Capture),
    File(OwnedFd),
    Directory(Directory),
}

#[derive(Debug)]
pub struct Directory {
    pub dir: Dir,
    /// The guest's name for a folder that it was given at the start.
    pub preopened_as: Option<OsString>,
    /// What the listing in progress indexes with its cookies.
    pub listing: Option<Vec<Entry>>,
}

/// One name in a directory.
#[derive(Debug)]
pub struct Entry {
    pub name: Vec<u8>,
    pub inode: u64,
    pub filetype: u8,
}

/// WASI's `fdflags`.
pub mod flags {
    pub const APPEND: u32 = 1 << 0;
    pub const DSYNC: u32 = 1 << 1;
    pub const NONBLOCK: u32 = 1 << 2;
    pub const RSYNC: u32 = 1 << 3;
    pub const SYNC: u32 = 1 << 4;
    pub const ALL: u32 = APPEND | DSYNC | NONBLOCK | RSYNC | SYNC;
}

impl Descriptor {
    pub fn input(input: &Input) -> io::Result<Self> {
        let object = match input {
            Input::Inherit => Object::Inherited(rustix::stdio::stdin()),
            Input::Bytes(bytes) => {
                let file =
                    std::fs::File::from(rustix::fs::memfd_create("stdin", MemfdFlags::CLOEXEC)?);
                file.write_all_at(bytes, 0)?;
                Object::Input(file.into())
            }
            Input::File(file) => Object::Input(file.try_clone()?.into()),
        };
        // After `0<&1` both streams have one position, so seeking here would redirect the next write.
        let seek = if object.host().is_some_and(is_also_output) { 0 } else { rights::FD_SEEK };
        Ok(Self::stream(object, rights::STREAM | rights::FD_READ | seek))
    }

    pub fn output(output: &Output, ours: BorrowedFd<'static>) -> Self {
        let object = match output {
            Output::Inherit => Object::Inherited(ours),
            Output::Capture(capture) => Object::Capture(capture.clone()),
        };
        Self::stream(object, rights::STREAM | rights::FD_WRITE)
    }

    pub fn stream(object: Object, rights: Rights) -> Self {
        let mode = object.host().and_then(|host| rustix::fs::fcntl_getfl(host).ok());
        let appends = mode.is_some_and(|mode| mode.contains(OFlags::APPEND));
        Self { object, rights, inheriting: 0, flags: if appends { flags::APPEND } else { 0 } }
    }

    pub fn preopen(host: &Path, guest: &OsStr) -> io::Result<Self> {
        let fd = rustix::fs::open(host, Directory::OPEN_FLAGS, Mode::empty())?;
        Ok(Self {
            object: Object::Directory(Directory::new(fd, Some(guest.to_owned()))),
            rights: rights::DIRECTORY,
            inheriting: rights::ALL,
            flags: 0,
        })
    }

    /// Fails as POSIX does for a descriptor in the wrong mode or of the wrong kind, and with
    /// `ENOTCAPABLE` for any other missing right.
    pub fn require(&self, needed: Rights) -> Result {
        let missing = needed & !self.rights;
        let is_directory = matches!(self.object, Object::Directory(_));
        let is_stream = !is_directory && !matches!(self.object, Object::File(_));
        if missing == 0 {
            Ok(())
        } else if is_directory && missing & rights::FD_READ != 0 {
            Err(Errno::ISDIR.into())
        } else if is_stream && missing == rights::FD_SEEK {
            Err(Errno::SPIPE.into())
        } else if missing & (rights::FD_READ | rights::FD_WRITE) != 0
            || is_stream && missing & !rights::STREAM != 0
            || is_directory && missing & !rights::DIRECTORY != 0
        {
            Err(Errno::BADF.into())
        } else {
            Err(Failure::NotCapable)
        }
    }

    pub fn blocks(&self) -> bool {
        self.flags & flags::NONBLOCK == 0
    }
}

/// Whether this process's standard output or error goes to the same file as `input`.
fn is_also_output(input: BorrowedFd) -> bool {
    let identity = |fd| rustix::fs::fstat(fd).ok().map(|stat| (stat.st_dev, stat.st_ino));
    [rustix::stdio::stdout(), rustix::stdio::stderr()].map(identity).contains(&identity(input))
}

impl Object {
    pub fn host(&self) -> Option<BorrowedFd<'_>> {
        match self {
            Self::Inherited(fd) => Some(*fd),
            Self::File(fd) | Self::Input(fd) => Some(fd.as_fd()),
            Self::Directory(directory) => Some(directory.dir.as_fd()),
            Self::Capture(_) => None,
        }
    }
}

impl Directory {
    /// Not `O_PATH`, which cap-std prefers: such a descriptor cannot be synced or given times.
    pub const OPEN_FLAGS: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

    pub fn new(fd: OwnedFd, preopened_as: Option<OsString>) -> Self {
        Self { dir: Dir::from_std_file(fd.into()), preopened_as, listing: None }
    }
}
