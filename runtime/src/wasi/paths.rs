//! Making, moving and removing names beneath a directory.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_std::fs::Dir;

use super::errno::{Errno, Result};
use super::memory::{Memory, copy_truncated};
use super::rights;
use super::state::Wasi;

pub fn path_create_directory(
    wasi: &mut Wasi,
    memory: &mut Memory,
    fd: u32,
    path: u32,
    path_len: u32,
) -> Result {
    let dir = wasi.table.dir(fd, rights::PATH_CREATE_DIRECTORY)?;
    Ok(dir.create_dir(memory.path(path, path_len)?)?)
}

pub fn path_remove_directory(
    wasi: &mut Wasi,
    memory: &mut Memory,
    fd: u32,
    path: u32,
    path_len: u32,
) -> Result {
    let dir = wasi.table.dir(fd, rights::PATH_REMOVE_DIRECTORY)?;
    // cap-std would read `name/` as `name/.`, which cannot be removed.
    Ok(dir.remove_dir(without_trailing_slashes(memory.path(path, path_len)?))?)
}

pub fn path_unlink_file(
    wasi: &mut Wasi,
    memory: &mut Memory,
    fd: u32,
    path: u32,
    path_len: u32,
) -> Result {
    let dir = wasi.table.dir(fd, rights::PATH_UNLINK_FILE)?;
    Ok(dir.remove_file(memory.path(path, path_len)?)?)
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub fn path_rename(
    wasi: &mut Wasi,
    memory: &mut Memory,
    old_fd: u32,
    old: u32,
    old_len: u32,
    new_fd: u32,
    new: u32,
    new_len: u32,
) -> Result {
    let old_dir = wasi.table.dir(old_fd, rights::PATH_RENAME_SOURCE)?;
    let new_dir = wasi.table.dir(new_fd, rights::PATH_RENAME_TARGET)?;
    let (old, new) = (memory.path(old, old_len)?, memory.path(new, new_len)?);
    // Only a directory may be renamed to `name/`, but cap-std drops that slash.
    if demands_directory(new) && !old_dir.symlink_metadata(old)?.is_dir() {
        return Err(Errno::NOTDIR.into());
    }
    Ok(old_dir.rename(old, new_dir, new)?)
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub fn path_link(
    wasi: &mut Wasi,
    memory: &mut Memory,
    old_fd: u32,
    lookup: u32,
    old: u32,
    old_len: u32,
    new_fd: u32,
    new: u32,
    new_len: u32,
) -> Result {
    let old_dir = wasi.table.dir(old_fd, rights::PATH_LINK_SOURCE)?;
    let new_dir = wasi.table.dir(new_fd, rights::PATH_LINK_TARGET)?;
    let old = resolve(old_dir, memory.path(old, old_len)?, lookup)?;
    Ok(old_dir.hard_link(old, new_dir, memory.path(new, new_len)?)?)
}

/// An absolute target is refused: it would mean something else to the host.
pub fn path_symlink(
    wasi: &mut Wasi,
    memory: &mut Memory,
    target: u32,
    target_len: u32,
    fd: u32,
    path: u32,
    path_len: u32,
) -> Result {
    let dir = wasi.table.dir(fd, rights::PATH_SYMLINK)?;
    Ok(dir.symlink(memory.path(target, target_len)?, memory.path(path, path_len)?)?)
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub fn path_readlink(
    wasi: &mut Wasi,
    memory: &mut Memory,
    fd: u32,
    path: u32,
    path_len: u32,
    buffer: u32,
    buffer_len: u32,
    out: u32,
) -> Result {
    let dir = wasi.table.dir(fd, rights::PATH_READLINK)?;
    let target = dir.read_link_contents(memory.path(path, path_len)?)?;
    let buffer = memory.bytes_mut(buffer, buffer_len as usize)?;
    let used = copy_truncated(buffer, target.as_os_str().as_bytes());
    memory.write(out, &(used as u32).to_le_bytes())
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
