//! A program cannot damage the files behind its standard streams, or have its failure taken for success.

use crate::support::{Done, Scratch};
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::time::{Duration, SystemTime};

/// Each export makes one call on the descriptor that it is given, and returns the error code.
const CALLS: &str = r#"(module
  (import "wasi_snapshot_preview1" "fd_filestat_set_size" (func $resize (param i32 i64) (result i32)))
  (import "wasi_snapshot_preview1" "fd_filestat_set_times" (func $retime (param i32 i64 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_allocate" (func $allocate (param i32 i64 i64) (result i32)))
  (import "wasi_snapshot_preview1" "fd_pwrite" (func $pwrite (param i32 i32 i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_seek" (func $seek (param i32 i64 i32 i32) (result i32)))
  (import "wasi_unstable" "fd_seek" (func $old_seek (param i32 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_fdstat_set_flags" (func $flags (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_renumber" (func $renumber (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\08\00\00\00\03\00\00\00new")
  (func (export "resize") (param i32) (result i32) (call $resize (local.get 0) (i64.const 0)))
  (func (export "retime") (param i32) (result i32) (call $retime (local.get 0) (i64.const 0) (i64.const 0) (i32.const 5)))
  (func (export "allocate") (param i32) (result i32) (call $allocate (local.get 0) (i64.const 0) (i64.const 99)))
  (func (export "pwrite") (param i32) (result i32) (call $pwrite (local.get 0) (i32.const 0) (i32.const 1) (i64.const 0) (i32.const 16)))
  (func (export "append") (param i32) (result i32) (call $flags (local.get 0) (i32.const 1)))
  (func (export "moved") (param i32) (result i32)
    (drop (call $renumber (local.get 0) (i32.const 1))) (call $resize (i32.const 1) (i64.const 0)))
  (func (export "old_seek") (param i32) (result i32) (call $old_seek (local.get 0) (i64.const 0) (i32.const 2) (i32.const 16)))
  (func (export "rewrite") (param i32) (result i32)
    (call $seek (local.get 0) (i64.const 0) (i32.const 0) (i32.const 16))
    (drop (call $write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 16))))
  (func (export "exit") (param i32) (call $exit (local.get 0))))"#;

const EBADF: &str = "8\n";
const ENOTSUP: &str = "58\n";
const ESPIPE: &str = "70\n";

/// A file that already holds something, open for reading and writing at its end.
fn log(scratch: &Scratch) -> File {
    scratch.write("log", "earlier ");
    let mut log = File::options().read(true).write(true).open(scratch.path("log")).unwrap();
    log.seek(SeekFrom::End(0)).unwrap();
    log
}

#[test]
fn the_file_behind_a_stream_keeps_its_content_size_and_time() {
    let scratch = Scratch::with(&[("m.wat", CALLS)]);
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    for (call, of_input, of_output) in [
        ("resize", EBADF, EBADF),
        ("retime", EBADF, EBADF),
        ("allocate", EBADF, EBADF),
        ("moved", EBADF, EBADF),
        ("pwrite", EBADF, ESPIPE),
        ("append", ENOTSUP, ENOTSUP),
        ("old_seek", "0\n", ESPIPE),
    ] {
        for (fd, code) in [(0, of_input), (2, of_output)] {
            let (log, mut tare) = (log(&scratch), scratch.command("run m.wat --invoke"));
            log.set_modified(time).unwrap();
            let _ = if fd == 0 { tare.stdin(log) } else { tare.stderr(log) };
            assert_eq!(Done::of(tare.args([call, &fd.to_string()])).ok(), code, "{call} {fd}");
            assert_eq!(scratch.read("log"), "earlier ");
            assert_eq!(scratch.path("log").metadata().unwrap().modified().unwrap(), time);
        }
    }
}

#[test]
fn a_write_follows_what_the_stream_held_even_after_a_seek() {
    let scratch = Scratch::with(&[("m.wat", CALLS)]);
    // The input shares its position with the output, as after `0<&2`.
    for fd in [0, 2] {
        let (log, mut tare) =
            (log(&scratch), scratch.command(&format!("run m.wat --invoke rewrite {fd}")));
        assert_eq!(Done::of(tare.stdin(log.try_clone().unwrap()).stderr(log)).ok(), ESPIPE);
        assert_eq!(scratch.read("log"), "earlier new");
    }
}

#[test]
fn a_status_other_than_0_never_becomes_0() {
    let scratch = Scratch::with(&[
        ("m.wat", CALLS),
        ("quit.c", "#include <stdlib.h>\nvoid quit(int n) { exit(n); }"),
    ]);
    scratch.cc("-shared -fPIC quit.c -o libquit.so");
    for (status, code) in [(0, 0), (3, 3), (300, 44), (-1, 255), (256, 1), (i32::MIN, 1)] {
        assert_eq!(scratch.tare(&format!("run m.wat --invoke exit {status}")).status, Some(code));
        for ending in ["n", "exit(n); 0", "_exit(n); 0", "quit(n); 0"] {
            let c = r#"extern "C" { fn exit(n: i32); fn _exit(n: i32); fn quit(n: i32); }"#;
            scratch.write(
                "p.tare",
                format!("{c} fn main() -> i32 {{ let n: i32 = {status}; {ending} }}"),
            );
            let done = scratch.tare("run p.tare --link ./libquit.so");
            assert_eq!((done.status, &*done.stderr), (Some(code), ""), "{ending} with {status}");
        }
    }
}
