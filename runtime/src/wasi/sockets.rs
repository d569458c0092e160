//! Sockets. Preview 1 cannot create one and we hand out none, so no descriptor is a socket.

use super::call::Call;
use super::errno::{Errno, Result};
use super::memory::Span;

pub fn sock_accept(call: &mut Call, fd: u32, _: u32, _: u32) -> Result {
    not_a_socket(call, fd)
}

pub fn sock_recv(call: &mut Call, fd: u32, _: Span, _: u32, _: u32, _: u32) -> Result {
    not_a_socket(call, fd)
}

pub fn sock_send(call: &mut Call, fd: u32, _: Span, _: u32, _: u32) -> Result {
    not_a_socket(call, fd)
}

pub fn sock_shutdown(call: &mut Call, fd: u32, _: u32) -> Result {
    not_a_socket(call, fd)
}

fn not_a_socket(call: &Call, fd: u32) -> Result {
    call.wasi.table.get(fd)?;
    Err(Errno::NOTSOCK.into())
}
