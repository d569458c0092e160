//! Loads C libraries that depend on each other's symbols.
//!
//! The dynamic loader resolves symbols between libraries only if they are all dependencies of one
//! object, as they are in a linked C program. So we generate an empty shared library that depends
//! on all of them, and load that. `RTLD_GLOBAL` would not do: it would leak their symbols into
//! every other engine, and cannot resolve circular dependencies.

use libloading::os::unix::Library;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Keeps its libraries loaded.
#[derive(Debug)]
pub(super) struct Group {
    _library: Library,
    /// The loader knows the group by this descriptor's number, which no other may get meanwhile.
    _file: File,
}

impl Group {
    /// Loads the libraries. What they need by name is looked for in their folders too.
    pub fn load(paths: &[&Path]) -> Result<Group, String> {
        let write = || {
            let flags = rustix::fs::MemfdFlags::CLOEXEC;
            let mut file = File::from(rustix::fs::memfd_create("libraries", flags)?);
            file.write_all(&image(paths)).map(|()| file)
        };
        let file = write().map_err(|error| error.to_string())?;
        let library = super::load(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref())?;
        Ok(Group { _library: library, _file: file })
    }
}

/// An ELF file: its header, three segments' headers, the dynamic section, and that one's strings.
fn image(paths: &[&Path]) -> Vec<u8> {
    // The dynamic section's tags. Unlike `DT_RUNPATH`, `DT_RPATH` serves indirect needs too.
    const NEEDED: u64 = 1;
    const STRINGS: u64 = 5;
    const SYMBOLS: u64 = 6;
    const RPATH: u64 = 15;
    const HEADER: u64 = 64;
    const SEGMENT: u64 = 56;
    const DYNAMIC: u64 = HEADER + 3 * SEGMENT;

    let folders = paths.iter().filter(|path| !super::is_searched(path)).filter_map(|p| p.parent());
    let folders = Vec::from_iter(folders.map(|folder| folder.as_os_str().as_bytes())).join(&b':');
    let needed = paths.iter().map(|path| (NEEDED, path.as_os_str().as_bytes()));
    // The zeros are the one symbol, the null one.
    let (mut strings, mut entries) = (vec![0; 24], Vec::new());
    for (tag, text) in needed.chain([(RPATH, &folders[..])]).filter(|(_, text)| !text.is_empty()) {
        entries.push([tag, strings.len() as u64]);
        strings.extend(text.iter().chain(&[0]));
    }
    let strings_at = DYNAMIC + 16 * (entries.len() as u64 + 3);
    entries.extend([[STRINGS, strings_at], [SYMBOLS, strings_at], [0, 0]]);

    let segment = |kind: u32, start: u64, end: u64, alignment: u64| {
        let kind_and_access = u64::from(kind) | u64::from(libc::PF_R | libc::PF_W) << 32;
        [kind_and_access, start, start, start, end - start, end - start, alignment]
    };
    let identity = u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0");
    let kind = u64::from(libc::ET_DYN) | u64::from(crate::sys::ELF_MACHINE) << 16 | 1 << 32;
    let words = [
        &[identity, 0, kind, 0, HEADER, 0, HEADER << 32 | SEGMENT << 48, 3][..],
        &segment(
            libc::PT_LOAD,
            0,
            strings_at + strings.len() as u64,
            crate::sys::Mapping::PAGE as u64,
        ),
        &segment(libc::PT_DYNAMIC, DYNAMIC, strings_at, 8),
        // Without this one, the loader makes every stack executable.
        &segment(libc::PT_GNU_STACK, 0, 0, 16),
        entries.as_flattened(),
    ];
    words.concat().into_iter().flat_map(u64::to_le_bytes).chain(strings).collect()
}
