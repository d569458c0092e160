//! Arguments, environment, clocks, exit, and setting up.

use std::time::UNIX_EPOCH;

use super::guest::*;
use crate::wasi::functions::FUNCTIONS;
use crate::wasi::{Config, Output, Stop, Wasi, find};
use tare_ir::Type;

#[test]
fn only_proc_exit_returns_nothing() {
    assert_eq!(FUNCTIONS.iter().filter(|function| !function.returns_errno()).count(), 1);
    let exit = find("wasi_snapshot_preview1", "proc_exit").unwrap();
    assert!(!exit.returns_errno());
    assert_eq!(exit.params(), [Type::I32]);
    assert_eq!(exit.call(&mut Guest::new().wasi, &mut [], &[300]), Err(Stop::Exit(300)));
    assert!(find("wasi_snapshot_preview1", "fork").is_none());
}

#[test]
fn arguments_are_terminated_and_pointed_at() {
    let mut guest = Guest::with(config(&["tool", "", "é"], &[]));
    assert_eq!(call!(guest, args_sizes_get(0, 4)), 0);
    assert_eq!((guest.u32(0), guest.u32(4)), (3, 9));
    assert_eq!(call!(guest, args_get(0, 100)), 0);
    assert_eq!([0, 4, 8].map(|at| guest.u32(at)), [100, 105, 106]);
    assert_eq!(guest.bytes(100, 9), "tool\0\0é\0".as_bytes());
}

#[test]
fn a_variable_set_twice_keeps_the_later_value() {
    let mut guest = Guest::with(config(&[], &[("A", "1"), ("B", "x=y"), ("A", "2")]));
    assert_eq!(call!(guest, environ_sizes_get(0, 4)), 0);
    assert_eq!((guest.u32(0), guest.u32(4)), (2, 10));
    assert_eq!(call!(guest, environ_get(0, 100)), 0);
    assert_eq!(guest.bytes(100, 10), b"B=x=y\0A=2\0");
}

#[test]
fn setup_errors_name_their_cause() {
    let error = |config| Wasi::new(&config).unwrap_err().to_string();
    let missing =
        error(Config { dirs: vec![("no/such/folder".into(), ".".into())], ..Config::default() });
    assert!(missing.contains("no/such/folder") && missing.contains("No such file"), "{missing}");
    assert!(error(config(&[], &[("A=B", "")])).contains("A=B"));
    assert!(error(config(&["a\0b"], &[])).contains("NUL"));
}

#[test]
fn captured_streams_behave_as_pipes() {
    let mut guest = Guest::new();
    assert_eq!(guest.write(1, "from the guest, "), Ok(16));
    Output::Capture(guest.stdout.clone()).write_all(b"from the host").unwrap();
    assert_eq!(guest.stdout.take(), b"from the guest, from the host");
    assert_eq!(guest.stdout.take(), b"");
    assert_eq!(guest.read(0), Ok(String::new()));
    assert_eq!(guest.read(1), Err(EBADF));
    assert_eq!(guest.write(0, "x"), Err(EBADF));
    assert_eq!(call!(guest, fd_seek(1, 0, 0, OUT)), ESPIPE);
}

#[test]
fn the_real_clock_is_the_hosts() {
    let mut guest = Guest::new();
    let now = || UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    let before = now();
    assert_eq!(call!(guest, clock_time_get(0, 0, OUT)), 0);
    assert!((before..=now()).contains(&guest.u64(OUT)));
    for clock in 0..4 {
        assert_eq!(call!(guest, clock_res_get(clock, OUT)), 0);
        assert!((1..1_000_000_000).contains(&guest.u64(OUT)));
    }
    assert_eq!(call!(guest, clock_time_get(4, 0, OUT)), EINVAL);
}

#[test]
fn random_bytes_fill_exactly_the_buffer() {
    let mut guest = Guest::new();
    assert_eq!(call!(guest, random_get(8, 4096)), 0);
    assert!(guest.bytes(8, 4096).chunks(32).all(|chunk| chunk != [0; 32]));
    assert_eq!((guest.u64(0), guest.u64(8 + 4096)), (0, 0));
}

#[test]
fn there_are_no_sockets_or_signals() {
    let mut guest = Guest::new();
    for (fd, code) in [(1, ENOTSOCK), (9, EBADF)] {
        assert_eq!(call!(guest, sock_accept(fd, 0, OUT)), code);
        assert_eq!(call!(guest, sock_recv(fd, 0, 0, 0, OUT, OUT)), code);
        assert_eq!(call!(guest, sock_send(fd, 0, 0, 0, OUT)), code);
        assert_eq!(call!(guest, sock_shutdown(fd, 1)), code);
    }
    assert_eq!(call!(guest, proc_raise(6)), ENOTSUP);
}
