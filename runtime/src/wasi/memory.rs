//! The guest's memory. Every access is checked, and one out of bounds is `EFAULT`.

use std::ffi::OsStr;
use std::io::{IoSlice, IoSliceMut};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::errno::{Errno, Result};

/// The host's limits. They also bound what a guest's lengths can make us allocate.
const MAX_PATH: usize = 4095;
const MAX_BUFFERS: usize = 1024;

const IOVEC_SIZE: usize = 8;

pub struct Memory<'a>(&'a mut [u8]);

/// A pointer from the guest, and the number of bytes or of iovecs there.
#[derive(Clone, Copy)]
pub struct Span {
    pub at: u32,
    pub len: u32,
}

/// Room for a result of `N` bytes. Claiming it first means that a call with a bad result pointer
/// fails before it has any effect.
pub struct Slot<const N: usize>(Range<usize>);

impl<'a> Memory<'a> {
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self(bytes)
    }

    pub fn bytes(&self, at: u32, len: usize) -> Result<&[u8]> {
        Ok(&self.0[self.range(at, len)?])
    }

    pub fn bytes_mut(&mut self, span: Span) -> Result<&mut [u8]> {
        let range = self.range(span.at, span.len as usize)?;
        Ok(&mut self.0[range])
    }

    pub fn slot<const N: usize>(&self, at: u32) -> Result<Slot<N>> {
        self.range(at, N).map(Slot)
    }

    pub fn fill<const N: usize>(&mut self, slot: Slot<N>, bytes: [u8; N]) {
        self.0[slot.0].copy_from_slice(&bytes);
    }

    pub fn write(&mut self, at: u32, bytes: &[u8]) -> Result {
        let range = self.range(at, bytes.len())?;
        self.0[range].copy_from_slice(bytes);
        Ok(())
    }

    /// Any bytes but NUL are accepted, so that every name in a listing can be opened.
    pub fn path(&self, Span { at, len }: Span) -> Result<&Path> {
        match self.bytes(at, len as usize)? {
            [] => Err(Errno::NOENT.into()),
            bytes if bytes.len() > MAX_PATH => Err(Errno::NAMETOOLONG.into()),
            bytes if bytes.contains(&0) => Err(Errno::INVAL.into()),
            bytes => Ok(OsStr::from_bytes(bytes).as_ref()),
        }
    }

    /// The buffers that an array of iovecs describes, to write out.
    pub fn sources(&self, iovecs: Span) -> Result<Vec<IoSlice<'_>>> {
        let ranges = self.buffers(iovecs)?;
        Ok(ranges.into_iter().map(|range| IoSlice::new(&self.0[range])).collect())
    }

    /// The same, to read into. Buffers that overlap cannot be borrowed together, so then only the
    /// first is given: a short read.
    pub fn targets(&mut self, iovecs: Span) -> Result<Vec<IoSliceMut<'_>>> {
        let mut ranges: Vec<_> = self.buffers(iovecs)?.into_iter().enumerate().collect();
        ranges.sort_unstable_by_key(|(_, range)| range.start);
        if ranges.windows(2).any(|pair| pair[0].1.end > pair[1].1.start) {
            ranges.retain(|&(position, _)| position == 0);
        }

        let mut targets: Vec<_> = ranges.iter().map(|_| IoSliceMut::new(&mut [])).collect();
        let mut below = &mut *self.0;
        for (position, range) in ranges.into_iter().rev() {
            let (rest, buffer) = below[..range.end].split_at_mut(range.start);
            targets[position] = IoSliceMut::new(buffer);
            below = rest;
        }
        Ok(targets)
    }

    /// The leading non-empty buffers: as many as the host takes at once, and in total no more than
    /// the memory's size, however they overlap.
    fn buffers(&self, iovecs: Span) -> Result<Vec<Range<usize>>> {
        let mut room = self.0.len().min(u32::MAX as usize);
        let mut ranges = Vec::new();
        let array = self.bytes(iovecs.at, iovecs.len as usize * IOVEC_SIZE)?;
        for iovec in array.chunks_exact(IOVEC_SIZE) {
            let len = u32::from_le_bytes(field(iovec, 4)) as usize;
            if len == 0 {
                continue;
            }
            let range = self.range(u32::from_le_bytes(field(iovec, 0)), len)?;
            if len > room || ranges.len() == MAX_BUFFERS {
                break;
            }
            room -= len;
            ranges.push(range);
        }
        Ok(ranges)
    }

    fn range(&self, at: u32, len: usize) -> Result<Range<usize>> {
        let start = at as usize;
        match start.checked_add(len) {
            Some(end) if end <= self.0.len() => Ok(start..end),
            _ => Err(Errno::FAULT.into()),
        }
    }
}

/// The `N` bytes at `offset` in a structure that the guest wrote.
pub fn field<const N: usize>(record: &[u8], offset: usize) -> [u8; N] {
    *record[offset..].first_chunk().expect("a field lies within its record")
}

/// A structure for the guest, from each field's offset and bytes. Padding is zero.
pub fn record<const N: usize>(fields: &[(usize, &[u8])]) -> [u8; N] {
    let mut record = [0; N];
    for &(offset, bytes) in fields {
        record[offset..][..bytes.len()].copy_from_slice(bytes);
    }
    record
}

/// Copies as much of `bytes` as fits, and says how much that was.
pub fn copy_truncated(buffer: &mut [u8], bytes: &[u8]) -> usize {
    let len = bytes.len().min(buffer.len());
    buffer[..len].copy_from_slice(&bytes[..len]);
    len
}
