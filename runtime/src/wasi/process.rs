//! Arguments, environment, randomness and exit.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use rustix::rand::{GetRandomFlags, getrandom};

use super::call::Call;
use super::errno::{Errno, Result, Stop};
use super::memory::{Memory, Span};

pub fn args_get(call: &mut Call, pointers: u32, text: u32) -> Result {
    write_strings(&call.wasi.args, &mut call.memory, pointers, text)
}

pub fn args_sizes_get(call: &mut Call, count: u32, size: u32) -> Result {
    write_sizes(&call.wasi.args, &mut call.memory, count, size)
}

pub fn environ_get(call: &mut Call, pointers: u32, text: u32) -> Result {
    write_strings(&call.wasi.env, &mut call.memory, pointers, text)
}

pub fn environ_sizes_get(call: &mut Call, count: u32, size: u32) -> Result {
    write_sizes(&call.wasi.env, &mut call.memory, count, size)
}

pub fn random_get(call: &mut Call, buffer: Span) -> Result {
    let mut rest = call.memory.bytes_mut(buffer)?;
    if let Some(random) = &mut call.wasi.random {
        random.fill(rest);
        return Ok(());
    }
    while !rest.is_empty() {
        let filled =
            call.wasi.interrupt.retry(|| getrandom(&mut *rest, GetRandomFlags::empty()))?;
        rest = &mut rest[filled..];
    }
    Ok(())
}

pub fn sched_yield(_: &mut Call) -> Result {
    std::thread::yield_now();
    Ok(())
}

pub fn proc_exit(_: &mut Call, status: u32) -> Result {
    Err(Stop::Exit(status).into())
}

/// A guest has no signal handlers, and must not signal the process that hosts it.
pub fn proc_raise(_: &mut Call, _signal: u32) -> Result {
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
