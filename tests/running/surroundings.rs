//! What a program inherits or is given: signals, limits, imports, folders and variables.

use crate::support::{Done, Scratch};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

/// Runs `tare` with the words of `line` from a shell, where `prefix` comes first.
fn under(scratch: &Scratch, prefix: &str, line: &str) -> Done {
    let mut shell = Command::new("sh");
    shell.current_dir(scratch.path("")).arg("-c").arg(format!("{prefix} \"$0\" {line}"));
    Done::of(shell.arg(crate::support::TARE))
}

#[test]
fn signals_that_the_parent_blocks_or_ignores_still_work() {
    let parent = "#include <signal.h>
        #include <unistd.h>
        int main(int count, char **args) {
            sigset_t all;
            sigfillset(&all);
            if (*args[1] == 'b') sigprocmask(SIG_BLOCK, &all, 0);
            else for (int number = 1; number < 32; number++) signal(number, SIG_IGN);
            return execv(args[2], args + 2);
        }";
    let module = r#"(module (memory 1)
        (func (export "load") (drop (i32.load (i32.const -4))))
        (func (export "stop") unreachable)
        (func (export "spin") (loop (br 0))))"#;
    let scratch = Scratch::with(&[("parent.c", parent), ("m.wat", module)]);
    scratch.cc("parent.c -o parent");
    for parent in ["./parent block", "./parent ignore"] {
        let tare = |line| under(&scratch, parent, line);
        tare("run m.wat --invoke load").says(134, &["out of bounds"]);
        tare("run m.wat --invoke stop").says(134, &["unreachable"]);
        // Only a program that was stopped in good order has a profile.
        let sampled = tare("run m.wat --invoke spin --timeout 1 --prof stack");
        sampled.says(124, &["timed out"]);
        assert!((sampled.stdout + &sampled.stderr).contains("spin"));
        tare("bench run fib 5 --quick --allow-debug").ok();
    }
}

const SMALL: &str = r#"fn main() { print!("{}", black_box([1, 2, 3]).len()); }"#;

#[test]
fn the_default_heap_fits_a_limit() {
    let large = "fn main() { black_box([0; 200000000]); }";
    let scratch = Scratch::with(&[("small.tare", SMALL), ("large.tare", large)]);
    for limit in ["ulimit -v 4000000", "ulimit -d 6291456", "ulimit -v 900000", "ulimit -d 300000"]
    {
        for engine in ["jit", "interp"] {
            let line = format!("run small.tare --jobs 2 --engine {engine}");
            assert_eq!(under(&scratch, &format!("{limit};"), &line).ok(), "3");
        }
    }
    let done = under(&scratch, "ulimit -d 1000000;", "run large.tare");
    done.says(134, &["out of heap", "`ulimit -d 1000000`", "main"]);
}

#[test]
fn linear_memory_fits_a_limit_and_keeps_its_bounds() {
    let module = r#"(module (memory 1 MAX)
        (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
        (func (export "load") (param i32) (result i32) (i32.load offset=4 (local.get 0)))
        (func (export "far") (param i32) (i32.store offset=0xffffffff (local.get 0) (i32.const 1)))
        (func (export "fill") (param i32 i32) (memory.fill (local.get 0) (i32.const 1) (local.get 1))))"#;
    let (growing, fixed) = (module.replace("MAX", ""), module.replace("MAX", "1"));
    let scratch = Scratch::with(&[("growing.wat", &growing), ("fixed.wat", &fixed)]);
    let call = |line: String| under(&scratch, "ulimit -v 4000000;", &format!("run {line}"));
    assert_eq!(call("growing.wat --invoke grow 10000".into()).ok(), "1\n");
    assert_eq!(call("growing.wat --invoke grow 60000".into()).ok(), "-1\n");
    for program in
        ["growing.wat --tier eager", "fixed.wat --tier eager", "fixed.wat --tier adaptive"]
    {
        for within in ["load 65528", "fill 0 0", "fill 65536 0", "fill 0 65536"] {
            call(format!("{program} --invoke {within}")).ok();
        }
        for beyond in
            ["load 65529", "load -1", "far -1", "fill 65537 0", "fill 1 65536", "fill -1 -1"]
        {
            call(format!("{program} --invoke {beyond}")).says(134, &["out of bounds"]);
        }
    }
}

#[test]
fn the_interpreter_traps_when_a_limit_ends_its_stack() {
    let terms = " ^ black_box(n)".repeat(30);
    let program =
        format!("fn down(n: i64) -> i64 {{ down(n + 1){terms} }} fn main() {{ down(0); }}");
    let scratch = Scratch::with(&[("p.tare", &program)]);
    under(&scratch, "ulimit -d 200000;", "run p.tare --engine interp --jobs 1")
        .says(134, &["call stack exhausted"]);
}

#[test]
fn a_size_that_cannot_be_had_is_named_with_the_limit() {
    let module = r#"(module (memory 32768) (func (export "_start")))"#;
    let scratch = Scratch::with(&[("small.tare", SMALL), ("m.wat", module)]);
    for (limit, line, what) in [
        ("ulimit -v 4000000", "run small.tare --max-heap 2G", "heap of 2.0 GiB (see --max-heap)"),
        ("ulimit -d 1000000", "run small.tare --max-heap 512M", "heap of 512 MiB (see --max-heap)"),
        ("ulimit -v 2000000", "run m.wat", "linear memory: it takes 2.0 GiB"),
        ("ulimit -d 1000000", "run m.wat", "linear memory: it takes 2.0 GiB"),
        ("ulimit -d 16000", "run small.tare", "stack: it takes 17 MiB"),
    ] {
        under(&scratch, &format!("{limit};"), line).says(1, &[what, limit]);
    }
}

#[test]
fn an_unknown_import_can_be_left_to_trap() {
    let module = r#"(module (import "env" "on_abort" (func $abort (param i32) (result i64)))
        (func (export "_start"))
        (func (export "fail") (drop (call $abort (i32.const 1)))))"#;
    let scratch = Scratch::with(&[
        ("m.wat", module),
        ("g.wat", r#"(module (import "env" "g" (global i32)))"#),
    ]);
    scratch.tare("run m.wat").says(1, &["on_abort", "`--unknown-imports trap`"]);
    for engine in ["--tier eager", "--tier adaptive", "--engine interp"] {
        let line = format!("run m.wat --unknown-imports trap {engine}");
        scratch.tare(&line).ok();
        scratch.tare(&format!("{line} --invoke fail")).says(134, &["trap", "on_abort", "fail"]);
    }
    scratch.tare("run g.wat --unknown-imports trap").says(1, &["unknown import"]);
}

#[test]
fn wasi_unstable_has_its_own_layouts() {
    let module = r#"(module
        (import "wasi_unstable" "proc_exit" (func $exit (param i32)))
        (import "wasi_unstable" "path_open"
            (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
        (import "wasi_unstable" "fd_seek" (func $seek (param i32 i64 i32 i32) (result i32)))
        (import "wasi_unstable" "fd_filestat_get" (func $fstat (param i32 i32) (result i32)))
        (import "wasi_unstable" "path_filestat_get" (func $stat (param i32 i32 i32 i32 i32) (result i32)))
        (import "wasi_unstable" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "ten")
        (data (i32.const 156) "\07")
        (func $ok (param i32) (if (local.get 0) (then (call $exit (local.get 0)))))
        (func $file (result i32)
            (call $ok (call $open (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 3) (i32.const 0)
                (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 8)))
            (i32.load (i32.const 8)))
        (func $move (param i32 i64 i32) (result i64)
            (call $ok (call $seek (local.get 0) (local.get 1) (local.get 2) (i32.const 16)))
            (i64.load (i32.const 16)))
        (func (export "seek") (result i64 i64 i64) (local i32)
            (call $move (local.tee 0 (call $file)) (i64.const 4) (i32.const 2))
            (call $move (local.get 0) (i64.const 1) (i32.const 0))
            (call $move (local.get 0) (i64.const -1) (i32.const 1)))
        ;; The links, the size, and the word after the record.
        (func $fields (result i32 i64 i64)
            (i32.load (i32.const 120)) (i64.load (i32.const 124)) (i64.load (i32.const 156)))
        (func (export "fstat") (result i32 i64 i64)
            (call $ok (call $fstat (call $file) (i32.const 100))) (call $fields))
        (func (export "stat") (result i32 i64 i64)
            (call $ok (call $stat (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 3) (i32.const 100)))
            (call $fields))
        ;; Of two clocks, the first is never due. Gives the count, the user's data and the error.
        (func (export "poll") (result i32 i64 i32)
            (i64.store (i32.const 232) (i64.const -1))
            (i64.store (i32.const 256) (i64.const 42))
            (i64.store (i32.const 272) (i64.const 99))
            (i32.store (i32.const 280) (i32.const 1))
            (i64.store (i32.const 288) (i64.const 1000))
            (i64.store (i32.const 296) (i64.const 77))
            (call $ok (call $poll (i32.const 200) (i32.const 400) (i32.const 2) (i32.const 8)))
            (i32.load (i32.const 8)) (i64.load (i32.const 400)) (i32.load16_u (i32.const 408)))
        (func (export "_start") (call $exit (i32.const 7))))"#;
    let scratch = Scratch::with(&[("m.wat", module), ("ten", "0123456789")]);
    scratch.tare("run m.wat").says(7, &[]);
    for (function, results) in [
        ("seek", "4\n5\n9\n"),
        ("fstat", "1\n10\n7\n"),
        ("stat", "1\n10\n7\n"),
        ("poll", "1\n42\n0\n"),
    ] {
        assert_eq!(scratch.tare(&format!("run m.wat --dir . --invoke {function}")).ok(), results);
    }
}

/// Gives the first eight bytes of a folder's name, or of the environment.
const PEEK: &str = r#"(module
    (import "wasi_snapshot_preview1" "fd_prestat_dir_name" (func $name (param i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "environ_get" (func $environ (param i32 i32) (result i32)))
    (memory (export "memory") 1)
    (func (export "folder") (param i32) (result i64)
        (drop (call $name (local.get 0) (i32.const 0) (i32.const 8))) (i64.load (i32.const 0)))
    (func (export "environment") (result i64)
        (drop (call $environ (i32.const 100) (i32.const 0))) (i64.load (i32.const 0))))"#;

fn peek(scratch: &Scratch, call: &str, options: &[&[u8]]) -> Vec<u8> {
    let options = options.iter().map(|option| OsStr::from_bytes(option));
    let word = scratch.tare_with(&format!("run m.wat --invoke {call}"), options).ok();
    let bytes = word.trim().parse::<i64>().unwrap().to_le_bytes();
    bytes.into_iter().take_while(|&byte| byte != 0).collect()
}

#[test]
fn the_current_folder_is_also_the_root_unless_another_is() {
    let scratch = Scratch::with(&[("m.wat", PEEK)]);
    let names = |options: &[&[u8]]| {
        [3, 4, 5].map(|fd| peek(&scratch, &format!("folder {fd}"), options)).join(&b' ')
    };
    assert_eq!(names(&[b"--dir=.", b"--dir=.::/a"]), b"/ /a .");
    assert_eq!(names(&[b"--dir=.", b"--dir=.::/"]), b". / ");
    assert_eq!(names(&[b"--dir=.::."]), b".  ");
}

#[test]
fn folders_variables_and_preloads_need_not_be_utf_8() {
    let scratch = Scratch::with(&[("m.wat", PEEK)]);
    let folder = scratch.path("").join(OsStr::from_bytes(b"d\xff"));
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("l.wat"), "(module)").unwrap();
    assert_eq!(
        peek(&scratch, "folder 3", &[b"--dir", b"d\xff", b"--preload", b"l=d\xff/l.wat"]),
        b"d\xff"
    );
    assert_eq!(peek(&scratch, "folder 3", &[b"--dir", b"d\xff::/\xfe"]), b"/\xfe");
    assert_eq!(peek(&scratch, "environment", &[b"--env", b"K\xfe=\xff=1"]), b"K\xfe=\xff=1");
}

#[test]
fn the_engines_of_a_benchmark_share_a_limit() {
    let line = "bench calls --allow-debug --quick --function 'latency_*'";
    assert!(under(&Scratch::with(&[]), "ulimit -v 4000000;", line).ok().contains("wasm-import"));
}
