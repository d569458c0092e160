//! The bytes of a binary module.
//!
//! Names and DWARF can be a third of a large file, and most runs never ask for them, so they stay on disk
//! until then. All the rest is copied into memory before it is validated. A mapping of the file would
//! spare that copy, but would show later changes to the file, and fault if it shrank.

use bytes::Bytes;
use memmap2::{Advice, MmapMut};
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;
use wasmparser::BinaryReader;

/// A smaller section is not worth leaving on disk.
const LARGE_SECTION: usize = 64 << 10;
/// A thread reads up to the next multiple of this, which is the size of a huge page.
const CHUNK: usize = 2 << 20;
/// The magic number and the version.
const PREAMBLE: usize = 8;
const CHANGED: &str = "the file has changed since it was opened";

/// A module's bytes. Clones share them.
#[derive(Clone, Default)]
pub struct Image {
    /// As long as the file, with zeros where a section's content was left on disk.
    pub(super) bytes: Bytes,
    on_disk: Option<Arc<OnDisk>>,
}

struct OnDisk {
    file: File,
    stamp: Stamp,
    /// The parts that have not been read, in order.
    holes: Vec<Range<usize>>,
    failure: OnceLock<String>,
}

type Stamp = (u64, SystemTime);

fn stamp(file: &File) -> io::Result<Stamp> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

impl From<Vec<u8>> for Image {
    fn from(bytes: Vec<u8>) -> Image {
        Image { bytes: bytes.into(), on_disk: None }
    }
}

impl Image {
    /// Reads a regular file of `len` bytes on all processors, but for its names and DWARF.
    pub(crate) fn read(file: File, len: usize) -> io::Result<Image> {
        let (stamp, holes) = (stamp(&file)?, find_holes(&file, len)?);
        let on_disk = OnDisk { file, stamp, holes, failure: OnceLock::new() };
        let mut memory = MmapMut::map_anon(len)?;
        // Without huge pages, the page faults take longer than the copy.
        _ = memory.advise(Advice::HugePage);
        let (mut chunks, mut rest, mut at) = (Vec::new(), &mut memory[..], 0);
        for hole in on_disk.holes.iter().chain([&(len..len)]) {
            while at < hole.start {
                let size = hole.start.min((at + 1).next_multiple_of(CHUNK)) - at;
                chunks.push((at, rest.split_off_mut(..size).expect("it is within the file")));
                at += size;
            }
            (rest, at) = (&mut rest[hole.len()..], hole.end);
        }
        let read = |(at, chunk): (usize, &mut [u8])| on_disk.file.read_exact_at(chunk, at as u64);
        on_disk.unchanged(chunks.into_par_iter().try_for_each(read))?;
        let on_disk = (!on_disk.holes.is_empty()).then(|| on_disk.into());
        Ok(Image { bytes: Bytes::from_owner(memory), on_disk })
    }

    /// These bytes of the file. If they were left on disk and are no longer there, it gives none, and
    /// has a [`failure`](Self::failure).
    pub(super) fn part(&self, range: Range<usize>) -> Bytes {
        let overlaps = |hole: &Range<usize>| hole.start < range.end && range.start < hole.end;
        let Some(on_disk) = self.on_disk.as_ref().filter(|it| it.holes.iter().any(overlaps)) else {
            return self.bytes.slice(range);
        };
        let mut bytes = vec![0; range.len()];
        let read = on_disk.unchanged(on_disk.file.read_exact_at(&mut bytes, range.start as u64));
        read.map_err(|error| on_disk.failure.set(error.to_string()))
            .map_or(Bytes::new(), |()| bytes.into())
    }

    /// Why a part could not be read, if one could not.
    pub(super) fn failure(&self) -> Option<&String> {
        self.on_disk.as_ref()?.failure.get()
    }
}

impl OnDisk {
    /// The outcome of a read, unless it may have been of other content.
    fn unchanged(&self, read: io::Result<()>) -> io::Result<()> {
        if stamp(&self.file)? == self.stamp { read } else { Err(io::Error::other(CHANGED)) }
    }
}

/// Finds the content of the large sections of names and DWARF. It stops at a damaged header, which
/// validation will report.
fn find_holes(file: &File, len: usize) -> io::Result<Vec<Range<usize>>> {
    /// Enough for a section's id, its size and the name of any that is left on disk.
    const HEADER: usize = 48;
    let (mut reader, mut holes, mut at) = (BufReader::new(file), Vec::new(), PREAMBLE);
    reader.seek_relative(PREAMBLE as i64)?;
    let mut bytes = [0; HEADER];
    while at + LARGE_SECTION < len {
        reader.read_exact(&mut bytes)?;
        let mut header = BinaryReader::new(&bytes, 0);
        let (Ok(id), Ok(size)) = (header.read_u8(), header.read_var_u32()) else { break };
        let end = at + header.current_position() + size as usize;
        let is_wanted_later = |name: &str| name == "name" || name.starts_with(".debug_");
        if id == 0
            && size as usize >= LARGE_SECTION
            && end <= len
            && header.read_string().is_ok_and(is_wanted_later)
        {
            holes.push(at + header.current_position()..end);
        }
        reader.seek_relative((end - at) as i64 - HEADER as i64)?;
        at = end;
    }
    Ok(holes)
}
