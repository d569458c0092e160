//! Sockets. Preview 1 cannot create one and we hand out none, so no descriptor is a socket.

use super::errno::{Errno, Result};
use super::memory::Memory;
use super::state::Wasi;

pub fn sock_accept(wasi: &mut Wasi, _: &mut Memory, fd: u32, _: u32, _: u32) -> Result {
    not_a_socket(wasi, fd)
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub fn sock_recv(
    wasi: &mut Wasi,
    _: &mut Memory,
    fd: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
) -> Result {
    not_a_socket(wasi, fd)
}

pub fn sock_send(
    wasi: &mut Wasi,
    _: &mut Memory,
    fd: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
) -> Result {
    not_a_socket(wasi, fd)
}

pub fn sock_shutdown(wasi: &mut Wasi, _: &mut Memory, fd: u32, _: u32) -> Result {
    not_a_socket(wasi, fd)
}

fn not_a_socket(wasi: &Wasi, fd: u32) -> Result {
    wasi.table.get(fd)?;
    Err(Errno::NOTSOCK.into())
}
