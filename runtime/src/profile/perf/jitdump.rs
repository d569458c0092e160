//! The jitdump format, version 1, from which `perf inject --jit` makes a library of each function.

use crate::code::CodeInfo;
use rustix::mm::{MapFlags, ProtFlags};
use rustix::time::{ClockId, clock_gettime};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tare_ir::{Location, Module};

const MAGIC: u32 = 0x4a69_5444;
const HEADER_BYTES: u32 = 40;
const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;

#[derive(Debug)]
pub(super) struct JitDump {
    file: File,
    pieces: AtomicU64,
}

impl JitDump {
    pub fn begin(mut file: File) -> io::Result<JitDump> {
        let fields =
            [MAGIC, 1, HEADER_BYTES, crate::sys::ELF_MACHINE.into(), 0, std::process::id()];
        file.write_all(&[words(&fields), longs(&[now(), 0])].concat())?;
        // `perf record` learns of the file only from an executable mapping of it.
        let access = ProtFlags::READ | ProtFlags::EXEC;
        // SAFETY: the mapping is a new one, which nothing reads.
        unsafe {
            rustix::mm::mmap(
                std::ptr::null_mut(),
                HEADER_BYTES as usize,
                access,
                MapFlags::PRIVATE,
                &file,
                0,
            )
        }?;
        Ok(JitDump { file, pieces: AtomicU64::new(0) })
    }

    pub fn add(
        &self,
        addresses: &Range<usize>,
        name: &str,
        module: &Module,
        info: &CodeInfo,
    ) -> io::Result<()> {
        // SAFETY: the code has just been installed there.
        let code =
            unsafe { std::slice::from_raw_parts(addresses.start as *const u8, addresses.len()) };
        let (start, lines) = (addresses.start as u64, lines(module, info, code.len() as u32));
        let mut records = Vec::new();
        if !lines.is_empty() {
            let entry = |(offset, file, line): &(u32, String, u32)| {
                [longs(&[start + u64::from(*offset)]), words(&[*line, 0]), terminated(file)]
                    .concat()
            };
            let entries = lines.iter().flat_map(entry).collect();
            records = record(DEBUG_INFO, &[longs(&[start, lines.len() as u64]), entries]);
        }
        // SAFETY: this call has no preconditions.
        let ids = [std::process::id(), unsafe { libc::gettid() } as u32];
        let place = [start, start, code.len() as u64, self.pieces.fetch_add(1, Relaxed)];
        records.extend(record(
            CODE_LOAD,
            &[words(&ids), longs(&place), terminated(name), code.into()],
        ));
        // In one write, since engines on other threads add theirs.
        (&self.file).write_all(&records)
    }
}

/// The offsets at which the line changes. `perf` ends the table at the last entry, so one stands at the end.
fn lines(module: &Module, info: &CodeInfo, end: u32) -> Vec<(u32, String, u32)> {
    let line = |offset| {
        let locations: Vec<_> =
            info.sites(offset).flat_map(|site| module.locations(site)).collect();
        let (file, line) = Location::blamed(&locations)?.line()?;
        Some((offset, std::path::absolute(file).ok()?.to_string_lossy().into(), line))
    };
    let starts = std::iter::once(0).chain(info.spans.iter().map(|span| span.0));
    let mut lines: Vec<(_, String, _)> =
        starts.filter(|_| module.may_have_lines()).filter_map(line).collect();
    lines.dedup_by(|next, last| (&next.1, next.2) == (&last.1, last.2));
    lines.extend(lines.last().map(|(_, file, line)| (end, file.clone(), *line)));
    lines
}

fn record(kind: u32, parts: &[Vec<u8>]) -> Vec<u8> {
    let body = parts.concat();
    [words(&[kind, 16 + body.len() as u32]), longs(&[now()]), body].concat()
}

/// By the clock of `perf record -k mono`.
fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}

fn longs(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}

fn terminated(text: &str) -> Vec<u8> {
    (text.replace('\0', " ") + "\0").into()
}
