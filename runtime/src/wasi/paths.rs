//! The calls that create, link, rename and remove files and directories by path.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_std::fs::Dir;

use super::call::{Args, Call, Param};
use super::errno::{Errno, Result};
use super::memory::{Span, copy_truncated};
use super::rights;

/// A path from a directory, with WASI's `lookupflags`.
pub struct Lookup {
    pub fd: u32,
    pub flags: u32,
    pub path: Span,
}

impl Param for Lookup {
    fn read(args: &mut Args) -> Lookup {
        Lookup { fd: u32::read(args), flags: u32::read(args), path: Span::read(args) }
    }
}

pub fn path_create_directory(call: &mut Call, fd: u32, path: Span) -> Result {
    let dir = call.wasi.table.dir(fd, rights::PATH_CREATE_DIRECTORY)?;
    Ok(dir.create_dir(call.memory.path(path)?)?)
}

pub fn path_remove_directory(call: &mut Call, fd: u32, path: Span) -> Result {
    let dir = call.wasi.table.dir(fd, rights::PATH_REMOVE_DIRECTORY)?;
    // cap-std would read `name/` as `name/.`, which cannot be removed.
    Ok(dir.remove_dir(without_trailing_slashes(call.memory.path(path)?))?)
}

pub fn path_unlink_file(call: &mut Call, fd: u32, path: Span) -> Result {
    let dir = call.wasi.table.dir(fd, rights::PATH_UNLINK_FILE)?;
    Ok(dir.remove_file(call.memory.path(path)?)?)
}

pub fn path_rename(call: &mut Call, old_fd: u32, old: Span, new_fd: u32, new: Span) -> Result {
    let old_dir = call.wasi.table.dir(old_fd, rights::PATH_RENAME_SOURCE)?;
    let new_dir = call.wasi.table.dir(new_fd, rights::PATH_RENAME_TARGET)?;
    let (old, new) = (call.memory.path(old)?, call.memory.path(new)?);
    // Only a directory may be renamed to `name/`, but cap-std drops that slash.
    if demands_directory(new) && !old_dir.symlink_metadata(old)?.is_dir() {
        return Err(Errno::NOTDIR.into());
    }
    Ok(old_dir.rename(old, new_dir, new)?)
}

pub fn path_link(call: &mut Call, old: Lookup, new_fd: u32, new: Span) -> Result {
    let old_dir = call.wasi.table.dir(old.fd, rights::PATH_LINK_SOURCE)?;
    let new_dir = call.wasi.table.dir(new_fd, rights::PATH_LINK_TARGET)?;
    let old = resolve(old_dir, call.memory.path(old.path)?, old.flags)?;
    Ok(old_dir.hard_link(old, new_dir, call.memory.path(new)?)?)
}

/// An absolute target is refused: it would mean something else to the host.
pub fn path_symlink(call: &mut Call, target: Span, fd: u32, path: Span) -> Result {
    let dir = call.wasi.table.dir(fd, rights::PATH_SYMLINK)?;
    Ok(dir.symlink(call.memory.path(target)?, call.memory.path(path)?)?)
}

pub fn path_readlink(call: &mut Call, fd: u32, path: Span, buffer: Span, out: u32) -> Result {
    let dir = call.wasi.table.dir(fd, rights::PATH_READLINK)?;
    let target = dir.read_link_contents(call.memory.path(path)?)?;
    let buffer = call.memory.bytes_mut(buffer)?;
    let used = copy_truncated(buffer, target.as_os_str().as_bytes());
    call.memory.write(out, &(used as u32).to_le_bytes())
}

/// Reads WASI's `lookupflags`: whether a link at the end of a path stands for its target.
pub fn follows_links(lookup: u32) -> Result<bool> {
    match lookup {
        0 => Ok(false),
        1 => Ok(true),
        _ => Err(Errno::INVAL.into()),
    }
}

/// The path to give an operation that never follows a final link, so that it obeys `lookup`.
pub fn resolve<'a>(dir: &Dir, path: &'a Path, lookup: u32) -> Result<Cow<'a, Path>> {
    if follows_links(lookup)? && dir.symlink_metadata(path)?.is_symlink() {
        Ok(dir.canonicalize(path)?.into())
    } else {
        Ok(path.into())
    }
}

pub fn demands_directory(path: &Path) -> bool {
    let bytes = path.as_os_str().as_bytes();
    bytes.ends_with(b"/") || bytes.ends_with(b"/.")
}

fn without_trailing_slashes(path: &Path) -> &Path {
    let bytes = path.as_os_str().as_bytes();
    match bytes.iter().rposition(|&byte| byte != b'/') {
        Some(last) => OsStr::from_bytes(&bytes[..=last]).as_ref(),
        None => path,
    }
}
