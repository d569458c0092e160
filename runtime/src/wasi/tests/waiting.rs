//! Polling, blocking and signals.

use std::io::{PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

use super::guest::*;
use crate::wasi::descriptors::{Descriptor, Object};
use crate::wasi::errno::Errno;
use crate::wasi::interrupt::Interrupt;
use crate::wasi::memory::record;
use crate::wasi::{Stop, rights};

const CLOCK: u8 = 0;
const READABLE: u8 = 1;
const WRITABLE: u8 = 2;
const MONOTONIC: u64 = 1;

/// Takes each subscription's kind, clock or descriptor, and relative timeout. Gives each event's
/// subscription, error code, byte count and flags.
fn poll(guest: &mut Guest, subscriptions: &[(u8, u64, u64)]) -> Vec<(u64, u32, u64, u64)> {
    let records = (0_u64..).zip(subscriptions).map(|(userdata, (kind, id, timeout))| {
        record::<48>(&[
            (0, &userdata.to_le_bytes()),
            (8, &[*kind]),
            (16, &id.to_le_bytes()),
            (24, &timeout.to_le_bytes()),
        ])
    });
    let at = guest.put(records.collect::<Vec<_>>().as_flattened());
    assert_eq!(call!(guest, poll_oneoff(at, 8, subscriptions.len() as u64, OUT)), 0);
    let event = |at| {
        (guest.u64(at), guest.u32(at + 8) as u32 & 0xffff, guest.u64(at + 16), guest.u64(at + 24))
    };
    (0..guest.u32(OUT)).map(|index| event(8 + 32 * index)).collect()
}

/// Gives the guest one end of a pipe as if it were a standard stream of this process.
fn inherit(guest: &mut Guest, end: impl Into<OwnedFd>) -> u64 {
    let end: &'static OwnedFd = Box::leak(Box::new(end.into()));
    guest.wasi.table.insert(Descriptor::stream(Object::Inherited(end.as_fd()), rights::FILE)).into()
}

fn pipe() -> (PipeReader, PipeWriter) {
    std::io::pipe().unwrap()
}

#[test]
fn a_sleep_ends_at_the_nearest_deadline() {
    let mut guest = Guest::new();
    call!(guest, clock_time_get(MONOTONIC, 0, 500));
    let events = poll(&mut guest, &[(CLOCK, MONOTONIC, u64::MAX), (CLOCK, 0, 2_000_000)]);
    call!(guest, clock_time_get(MONOTONIC, 0, 508));
    assert_eq!(events, [(1, 0, 0, 0)]);
    assert!(guest.u64(508) >= guest.u64(500) + 2_000_000);
}

#[test]
fn the_virtual_clock_advances_by_exactly_the_timeout_that_ended_a_wait() {
    let mut guest = Guest::new();
    guest.wasi.clock = Some(Default::default());
    let (reader, mut writer) = pipe();
    writer.write_all(b"abc").unwrap();
    let fd = inherit(&mut guest, reader);
    let timers = [(CLOCK, MONOTONIC, 3_000_001), (CLOCK, MONOTONIC, 3_000_000)];
    assert_eq!(poll(&mut guest, &timers), [(1, 0, 0, 0)]);
    assert_eq!(poll(&mut guest, &[(CLOCK, MONOTONIC, 1), (READABLE, fd, 0)]), [(1, 0, 3, 0)]);
    // The reading itself adds a millisecond.
    call!(guest, clock_time_get(MONOTONIC, 0, 500));
    assert_eq!(guest.u64(500), 4_000_000);
}

#[test]
fn a_pipe_is_readable_with_data_or_at_its_end() {
    let mut guest = Guest::new();
    let (reader, mut writer) = pipe();
    let fd = inherit(&mut guest, reader);
    assert_eq!(poll(&mut guest, &[(READABLE, fd, 0), (CLOCK, MONOTONIC, 0)]), [(1, 0, 0, 0)]);
    writer.write_all(b"abc").unwrap();
    assert_eq!(poll(&mut guest, &[(READABLE, fd, 0)]), [(0, 0, 3, 0)]);
    guest.read(fd).unwrap();
    drop(writer);
    assert_eq!(poll(&mut guest, &[(READABLE, fd, 0)]), [(0, 0, 0, 1)]);
}

#[test]
fn a_bad_subscription_fails_alone() {
    let mut guest = Guest::new();
    let events = poll(
        &mut guest,
        &[(READABLE, 99, 0), (WRITABLE, 1, 0), (CLOCK, 9, 0), (CLOCK, 0, u64::MAX)],
    );
    assert_eq!(events, [(0, EBADF, 0, 0), (1, 0, 0, 0), (2, EINVAL, 0, 0)]);
    assert_eq!(call!(guest, poll_oneoff(8, 8, 0, OUT)), EINVAL);
}

#[test]
fn a_guest_stops_blocking_without_changing_the_hosts_stream() {
    let mut guest = Guest::new();
    let (reader, _writer) = pipe();
    let fd = inherit(&mut guest, reader.try_clone().unwrap());
    assert_eq!(call!(guest, fd_fdstat_set_flags(fd, 4)), 0);
    assert_eq!(guest.read(fd), Err(EAGAIN));
    assert!(!fcntl_getfl(reader).unwrap().contains(OFlags::NONBLOCK));
}

#[test]
fn a_blocking_write_is_whole_even_if_the_hosts_stream_does_not_block() {
    let mut guest = Guest::new();
    let (mut reader, writer) = pipe();
    fcntl_setfl(&writer, OFlags::NONBLOCK).unwrap();
    let fd = inherit(&mut guest, writer);
    let sent: Vec<_> = (0..1 << 20).map(|index| (index % 251) as u8).collect();
    guest.memory.extend(&sent);
    let iovecs = guest.iovecs(&[(MEMORY_SIZE, 1000), (MEMORY_SIZE + 1000, (1 << 20) - 1000)]);
    let receiver = std::thread::spawn(move || {
        let mut received = vec![0; 1 << 20];
        reader.read_exact(&mut received).map(|()| received)
    });
    assert_eq!(call!(guest, fd_write(fd, iovecs, 2, OUT)), 0);
    assert_eq!(guest.u32(OUT), 1 << 20);
    assert!(receiver.join().unwrap().unwrap() == sent);
}

#[test]
fn writing_to_a_closed_standard_stream_stops_the_program() {
    let mut guest = Guest::new();
    let fd = inherit(&mut guest, pipe().1);
    let iovecs = guest.iovecs(&[(0, 1)]);
    assert_eq!(guest.call("fd_write", &[fd, iovecs, 1, OUT].map(Arg::from)), Err(Stop::BrokenPipe));
}

#[test]
fn a_signal_stops_a_call_only_while_the_flag_is_set() {
    let flag = Arc::new(AtomicBool::new(false));
    let interrupt = Interrupt(flag.clone());
    let signalled_twice = || {
        let mut answers = [Err(Errno::INTR), Err(Errno::INTR), Ok(7)].into_iter();
        interrupt.retry(|| answers.next().unwrap())
    };
    assert_eq!(signalled_twice(), Ok(7));
    flag.store(true, Ordering::Release);
    assert_eq!(signalled_twice(), Err(Stop::Interrupted.into()));
}
