//! Arguments, environment, randomness and exit.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use rustix::rand::{GetRandomFlags, getrandom};

use super::errno::{Errno, Result, Stop};
use super::memory::Memory;
use super::state::Wasi;

pub fn args_get(wasi: &mut Wasi, memory: &mut Memory, pointers: u32, text: u32) -> Result {
    write_strings(&wasi.args, memory, pointers, text)
}

pub fn args_sizes_get(wasi: &mut Wasi, memory: &mut Memory, count: u32, size: u32) -> Result {
    write_sizes(&wasi.args, memory, count, size)
}

pub fn environ_get(wasi: &mut Wasi, memory: &mut Memory, pointers: u32, text: u32) -> Result {
    write_strings(&wasi.env, memory, pointers, text)
}

pub fn environ_sizes_get(wasi: &mut Wasi, memory: &mut Memory, count: u32, size: u32) -> Result {
    write_sizes(&wasi.env, memory, count, size)
}

pub fn random_get(wasi: &mut Wasi, memory: &mut Memory, buffer: u32, len: u32) -> Result {
    let mut rest = memory.bytes_mut(buffer, len as usize)?;
    while !rest.is_empty() {
        let filled = wasi.interrupt.retry(|| getrandom(&mut *rest, GetRandomFlags::empty()))?;
        rest = &mut rest[filled..];
    }
    Ok(())
}

pub fn sched_yield(_: &mut Wasi, _: &mut Memory) -> Result {
    std::thread::yield_now();
    Ok(())
}

pub fn proc_exit(_: &mut Wasi, _: &mut Memory, status: u32) -> Result {
    Err(Stop::Exit(status).into())
}

/// A guest has no signal handlers, and must not signal the process that hosts it.
pub fn proc_raise(_: &mut Wasi, _: &mut Memory, _signal: u32) -> Result {
    Err(Errno::NOTSUP.into())
}

fn write_sizes(strings: &[OsString], memory: &mut Memory, count: u32, size: u32) -> Result {
    let total: usize = strings.iter().map(|string| string.len() + 1).sum();
    let total = u32::try_from(total).map_err(|_| Errno::OVERFLOW)?;
    memory.write(count, &(strings.len() as u32).to_le_bytes())?;
    memory.write(size, &total.to_le_bytes())
}

fn write_strings(strings: &[OsString], memory: &mut Memory, pointers: u32, text: u32) -> Result {
    let mut addresses = Vec::new();
    let mut bytes = Vec::new();
    for string in strings {
        // If this wraps, the text does not fit, and writing it fails first.
        addresses.extend(text.wrapping_add(bytes.len() as u32).to_le_bytes());
        bytes.extend(string.as_bytes());
        bytes.push(0);
    }
    memory.write(text, &bytes)?;
    memory.write(pointers, &addresses)
}
