//! Calls to C that go wrong, and libraries that are awkward to load.

use crate::support::Scratch;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

const ENGINES: [&str; 3] = ["--tier eager", "--tier lazy -O0", "--engine interp"];

/// Builds `libNAME.so` in the scratch folder.
fn build(scratch: &Scratch, name: &str, source: &str, options: &str) {
    scratch.write("source.c", source);
    scratch.cc(&format!("-shared -fPIC -w source.c -o lib{name}.so {options}"));
}

#[test]
fn recursion_that_calls_malloc_overflows_before_it_enters_c() {
    let program = r#"extern "C" { fn malloc(size: i64) -> i64; fn free(pointer: i64); }
        fn down(n: i64) -> i64 { free(malloc(5000)); down(n + 1) ^ black_box(n) }
        fn main() { black_box(down(0)); }"#;
    let scratch = Scratch::with(&[("p.tare", program)]);
    for engine in ENGINES {
        let done = scratch.tare(&format!("run p.tare --timeout 120 {engine}"));
        done.says(134, &["trap: call stack exhausted (see --max-stack)\n", "down"]);
    }
}

#[test]
fn overflow_in_c_itself_is_a_trap() {
    let source = "#include <stdlib.h>
        long plain(long n) { return plain(n + 1) + 1; }
        long locking(long n) { free(malloc(5000)); return locking(n + 1) + 1; }
        long leaping(long n) { volatile char frame[n + (1L << 40)]; return frame[0] = 1; }";
    let scratch = Scratch::with(&[]);
    build(&scratch, "deep", source, "");
    for function in ["plain", "locking", "leaping"] {
        let program = format!(
            "extern \"C\" {{ fn {function}(n: i64) -> i64; }}\nfn main() {{ {function}(0); }}"
        );
        scratch.write("p.tare", program);
        for engine in ENGINES {
            let done = scratch.tare(&format!("run p.tare --link deep --timeout 120 {engine}"));
            done.says(134, &["trap: call stack exhausted", "main at p.tare:2:"]);
        }
    }
}

#[test]
fn c_output_that_nobody_reads_ends_the_program() {
    for call in ["putchar(10)", "write(1, \"a\", 1)"] {
        let program = format!(
            r#"extern "C" {{ fn putchar(c: i32) -> i32; fn write(to: i32, s: str, n: i64) -> i64; }}
            fn main() {{ while true {{ {call}; }} }}"#
        );
        let scratch = Scratch::with(&[("p.tare", &program)]);
        for engine in ENGINES {
            let mut tare = Command::new(crate::support::TARE);
            tare.args(["run", "--timeout", "60"])
                .arg(scratch.path("p.tare"))
                .args(engine.split(' '));
            let mut child = tare.stdout(Stdio::piped()).spawn().unwrap();
            child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
            assert_eq!(child.wait().unwrap().code(), Some(141), "{call} {engine}");
        }
    }
}

#[test]
fn a_crash_in_c_names_the_call() {
    let scratch = Scratch::with(&[]);
    // `relay` leaves no frame of its own.
    let source = "#include <string.h>
        long relay(char *text) { return strlen(text); }
        int divide(int by) { return 1000 / by; }";
    build(&scratch, "bad", source, "-O2");
    for (function, signal, what) in [
        ("strlen", 11, "segmentation fault"),
        ("relay", 11, "segmentation fault"),
        ("divide", 8, "arithmetic fault"),
        ("abort", 6, "abort"),
    ] {
        // A division by zero gives zero on AArch64.
        if function == "divide" && !cfg!(target_arch = "x86_64") {
            continue;
        }
        let program = format!(
            "extern \"C\" {{ fn {function}(p: i64) -> i64; fn abs(x: i32) -> i32; }}
            fn inner() -> i64 {{ abs(1); {function}(0) + 1 }}
            fn main() {{ inner(); abs(2); }}"
        );
        scratch.write("p.tare", program);
        for engine in ENGINES {
            let mut tare = Command::new(crate::support::TARE);
            tare.current_dir(scratch.path("")).args(["run", "p.tare", "--link", "bad"]);
            let output = tare.args(engine.split(' ')).output().unwrap();
            let stderr = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.signal(), Some(signal), "{stderr}");
            let heading = format!("error: {what} in the C function `{function}`\n   0: inner");
            assert!(
                stderr.contains(&heading) && stderr.contains("1: main at p.tare:3:"),
                "{stderr}"
            );
        }
    }
}

#[test]
fn floats_reach_a_variadic_function() {
    let params: String = (0..10).map(|n| format!(", x{n}: f64, n{n}: i64")).collect();
    let args: String = (0..10).map(|n| format!(", {n}.5, {n}")).collect();
    let program = format!(
        r#"extern "C" {{
            fn printf(format: str{params}) -> i32;
            fn dprintf(to: i32, format: str, x: f64) -> i32;
            fn powf(x: f32, y: f32) -> f32;
            fn abs(x: i32) -> i32;
        }}
        fn main() {{ abs(0); dprintf(1, "%g ", powf(0.5, 2.0) as f64); abs(0); printf("{}"{args}); }}"#,
        "%g %ld ".repeat(10)
    );
    let expected: String = (0..10).map(|n| format!("{n}.5 {n} ")).collect();
    let scratch = Scratch::with(&[("p.tare", &program)]);
    for engine in ENGINES {
        assert_eq!(scratch.tare(&format!("run p.tare {engine}")).ok(), format!("0.25 {expected}"));
    }
}

#[test]
fn an_f32_for_printf_is_refused() {
    let program =
        r#"extern "C" { fn printf(s: str, x: f32) -> i32; } fn main() { printf("%f", 1.5); }"#;
    Scratch::with(&[("p.tare", program)])
        .tare("run p.tare")
        .says(1, &["p.tare", "`printf`", "`f64`"]);
}

const CALLS_A: &str = r#"extern "C" { fn a(n: i32) -> i32; } fn main() { print!("{}", a(5)); }"#;

#[test]
fn a_linker_script_stands_for_its_libraries() {
    let script = "/* GROUP ( libwrong.so ) */ OUTPUT_FORMAT(elf64-x86-64)
        GROUP ( libreal.so, libstatic.a -lstatic AS_NEEDED ( libgone.so ) )";
    let scratch = Scratch::with(&[
        ("p.tare", CALLS_A),
        ("libq.so", script),
        ("libouter.so", "INPUT(-lq)"),
        ("libbroken.so", "INPUT(libgone.so)"),
        ("libcircle.so", "INPUT(libcircle.so)"),
    ]);
    build(&scratch, "real", "int a(int n) { return n + 1; }", "");
    for library in ["q", "./libq.so", "outer", "real --link libm.so"] {
        assert_eq!(scratch.tare(&format!("run p.tare --link {library}")).ok(), "6");
    }
    scratch.tare("run p.tare --link broken").says(1, &["`broken`", "libgone.so"]);
    scratch.tare("run p.tare --link circle").says(1, &["`circle`", "libcircle.so"]);
}

#[test]
fn libraries_may_need_each_other() {
    let a = "extern int stride; int base = 100, b(int); int a(int n) { return n ? b(n - 1) + stride : 0; }";
    let b = "extern int base; int stride = 1, a(int); int b(int n) { return a(n) + base; }";
    let scratch = Scratch::with(&[("p.tare", CALLS_A)]);
    build(&scratch, "b", b, "");
    // The second time, one also asks for the other by a name that the system cannot find.
    for options in ["", "-L. -lb"] {
        build(&scratch, "a", a, options);
        for links in ["--link a --link b", "--link b --link a"] {
            assert_eq!(scratch.tare(&format!("run p.tare {links}")).ok(), "505");
        }
    }
    build(&scratch, "z9", "int lost(void); int z(void) { return lost(); }", "");
    let done = scratch.tare("run p.tare --link a --link b --link z9");
    done.says(1, &["`z9`", "undefined symbol: lost"]);
}

#[test]
fn a_thread_of_c_ends_the_program_when_nobody_reads() {
    let source = "#include <pthread.h>
        void *shout(void *unused) { for (;;) puts(\"x\"); }
        void go(void) { pthread_t thread; pthread_create(&thread, 0, shout, 0); pthread_join(thread, 0); }";
    let scratch = Scratch::with(&[("p.tare", r#"extern "C" { fn go(); } fn main() { go(); }"#)]);
    build(&scratch, "loud", source, "-pthread -include stdio.h");
    let mut child = scratch
        .command("run p.tare --link loud --timeout 120")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(141));
}

#[test]
fn webassembly_imports_from_a_library_only_when_asked_and_is_warned() {
    let module = r#"(module (import "env" "scale" (func $scale (param i32 f64) (result i32)))
      (table funcref (elem $scale))
      (func (export "f") (result i64)
        (i64.extend_i32_u (call_indirect (param i32 f64) (result i32) (call $scale (i32.const -3) (f64.const 2)) (f64.const 0.5) (i32.const 0)))))"#;
    let scratch = Scratch::with(&[
        ("m.wat", module),
        ("r.wat", r#"(module (import "env" "scale" (func (param externref))))"#),
    ]);
    build(&scratch, "own", "int scale(int n, double by) { return n * by; }", "");
    for engine in ENGINES.into_iter().chain(["--tier adaptive"]) {
        let done = scratch.tare(&format!("run m.wat --link own --invoke f {engine}"));
        done.says(0, &["warning", "leaves the sandbox"]);
        assert_eq!(done.stdout, "4294967293\n");
    }
    scratch.tare("run m.wat --invoke f").says(1, &["unknown import `env::scale`", "--link"]);
    scratch.tare("run r.wat --link own").says(1, &["`env::scale`", "only numbers"]);
}

const CALLERS: &str = r#"#include <pthread.h>
    typedef double (*many)(char, long, long, long, long, long, float, short, _Bool, double, int);
    double spread(many f) { return f(-1, 2, 3, 4, 5, 6, 0.5f, -1, 1, 0.25, -7) + 1; }
    long apply(long (*f)(long), long n) { return f(n) + 1; }
    void elsewhere(void *(*f)(void *)) { pthread_t t; pthread_create(&t, 0, f, 0); pthread_join(t, 0); }"#;

#[test]
fn a_callback_gets_arguments_from_registers_and_from_the_stack() {
    let program = r#"extern "C" { fn spread(f: extern "C" fn(u8, i64, i64, i64, i64, i64, f32, u16, bool, f64, i32) -> f64) -> f64; }
        extern "C" fn show(a: u8, b: i64, c: i64, d: i64, e: i64, f: i64, g: f32, h: u16, i: bool, j: f64, k: i32) -> f64 {
            print!("{a} {b} {c} {d} {e} {f} {g} {h} {i} {j} {k} ");
            j * 2.0
        }
        fn main() { print!("{}", spread(show)); }"#;
    let scratch = Scratch::with(&[("p.tare", program)]);
    build(&scratch, "callers", CALLERS, "-O2");
    for engine in ENGINES {
        let printed = scratch.tare(&format!("run p.tare --link callers {engine}")).ok();
        assert_eq!(printed, "255 2 3 4 5 6 0.5 65535 true 0.25 -7 1.5");
    }
}

#[test]
fn callbacks_nest_up_to_a_limit_and_a_trap_in_one_shows_the_calls_behind_c() {
    let program = r#"extern "C" { fn apply(f: extern "C" fn(i64) -> i64, n: i64) -> i64; }
        extern "C" fn down(n: i64) -> i64 {
            if n == 0 { return 10 / args_count(); }
            apply(down, n - 1)
        }
        static mut COUNT: i64 = 0;
        fn args_count() -> i64 { COUNT }
        fn main() { COUNT = args().len() - 1; print!("{}", apply(down, args()[0].parse_i64())); }"#;
    let scratch = Scratch::with(&[("p.tare", program)]);
    build(&scratch, "callers", CALLERS, "-O2");
    for engine in ENGINES {
        let run =
            |arguments| scratch.tare(&format!("run p.tare --link callers {engine} {arguments}"));
        assert_eq!(run("63 x").ok(), "74");
        run("64 x").says(134, &["trap: callbacks nest more than 64 deep"]);
        run("1").says(
            134,
            &[
                "divide by zero",
                "0: down at p.tare:3:",
                "1: down at p.tare:4:",
                "2: main at p.tare:8:",
            ],
        );
    }
}

#[test]
fn a_callback_on_another_thread_is_an_error() {
    let program = r#"extern "C" { fn elsewhere(f: extern "C" fn(*mut c_void) -> *mut c_void); }
        extern "C" fn same(p: *mut c_void) -> *mut c_void { p }
        fn main() { elsewhere(same); }"#;
    let scratch = Scratch::with(&[("p.tare", program)]);
    build(&scratch, "callers", CALLERS, "");
    scratch
        .tare("run p.tare --link callers")
        .says(134, &["error: C has called", "on another thread"]);
}
