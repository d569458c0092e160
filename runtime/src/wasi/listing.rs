//! Reading a directory.
//!
//! Cookie 0 takes a snapshot and later cookies index it, so a program that removes files as it
//! lists them misses none, and a long listing takes linear time.

use cap_std::fs::Dir;

use super::call::Call;
use super::descriptors::{Entry, Object};
use super::errno::{Errno, Result};
use super::memory::{Span, copy_truncated, record};
use super::metadata::filetype;
use super::rights;

/// The last entry is cut off where the buffer ends; a buffer not filled means the listing is over.
pub fn fd_readdir(call: &mut Call, fd: u32, buffer: Span, cookie: u64, out: u32) -> Result {
    call.wasi.table.dir(fd, rights::FD_READDIR)?;
    let Object::Directory(directory) = &mut call.wasi.table.get_mut(fd)?.object else {
        return Err(Errno::NOTDIR.into());
    };
    let buffer = call.memory.bytes_mut(buffer)?;
    let entries = match &mut directory.listing {
        Some(entries) if cookie != 0 => entries,
        stale => stale.insert(snapshot(&directory.dir)?),
    };

    let mut used = 0;
    for (index, entry) in entries.iter().enumerate().skip(cookie as usize) {
        if used == buffer.len() {
            break;
        }
        used += copy_truncated(&mut buffer[used..], &entry.header(index as u64 + 1));
        used += copy_truncated(&mut buffer[used..], &entry.name);
    }
    call.memory.write(out, &(used as u32).to_le_bytes())
}

impl Entry {
    /// WASI's `dirent`.
    fn header(&self, next_cookie: u64) -> [u8; 24] {
        record(&[
            (0, &next_cookie.to_le_bytes()),
            (8, &self.inode.to_le_bytes()),
            (16, &(self.name.len() as u32).to_le_bytes()),
            (20, &[self.filetype]),
        ])
    }

    fn order(&self) -> (bool, &[u8]) {
        (!matches!(&self.name[..], b"." | b".."), &self.name)
    }
}

/// `.` and `..`, then the rest by name, so that a run does not depend on the file system's order.
fn snapshot(dir: &Dir) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in rustix::fs::Dir::read_from(dir)? {
        let entry = entry?;
        entries.push(Entry {
            name: entry.file_name().to_bytes().to_vec(),
            inode: entry.ino(),
            filetype: filetype(entry.file_type()),
        });
    }
    entries.sort_unstable_by(|a, b| a.order().cmp(&b.order()));
    Ok(entries)
}
