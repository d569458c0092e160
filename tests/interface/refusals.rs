//! What cannot be done as asked is refused or warned of, and never passes silently.

use crate::support::Scratch;

const HELLO: &str = "fn idle() {} fn main() { println!(\"hi\"); }";

#[test]
fn an_output_never_replaces_the_program() {
    let scratch = Scratch::with(&[("a.tare", HELLO)]);
    for line in [
        "compile a.tare -o",
        "run a.tare --log-compilation",
        "run a.tare --prof calls --prof-out",
        "run a.tare --trace",
        "bench run a.tare -o",
    ] {
        scratch.tare_with(line, ["./a.tare"]).says(2, &["it is the input a.tare"]);
        assert_eq!(scratch.read("a.tare"), HELLO);
    }
    let done = scratch.tare("run a.tare --log-compilation no/log");
    done.says(1, &["cannot write no/log"]);
    assert_eq!(done.stdout, "");
}

#[test]
fn c_neither_prints_into_a_result_nor_ends_a_benchmark_as_a_success() {
    let scratch = Scratch::with(&[
        ("p.tare", "extern \"C\" { fn puts(s: str) -> i32; } fn main() { puts(\"hi\"); }"),
        ("e.tare", "extern \"C\" { fn errx(s: i32, m: str); } fn main() { errx(0, \"done\"); }"),
    ]);
    let bench = "bench run --allow-debug --quick --format json";
    assert!(scratch.tare_with(bench, ["p.tare"]).ok().starts_with('{'));
    scratch.tare_with(bench, ["e.tare"]).says(1, &["`exit`"]);
}

#[test]
fn a_library_is_taken_only_from_where_it_was_named() {
    let program = "#[link(name = \"q\")] extern \"C\" { fn q() -> i32; } fn main() -> i32 { q() }";
    let scratch = Scratch::with(&[("q.c", "int q(void) { return 7; }"), ("libm.so.6", "junk")]);
    std::fs::create_dir(scratch.path("sub")).unwrap();
    scratch.write("sub/a.tare", program);
    let mut cc = std::process::Command::new("cc");
    cc.current_dir(scratch.path("")).args(["-shared", "-fPIC", "-o", "libq.so", "q.c"]);
    assert!(cc.status().unwrap().success());
    scratch.tare("run sub/a.tare").says(1, &["cannot load the library `q`"]);
    scratch.tare("run sub/a.tare --link ./libq.so").says(7, &[]);
}

#[test]
fn a_control_without_effect_says_so() {
    let scratch = Scratch::with(&[
        ("a.tare", HELLO),
        ("empty.json5", "[{match: []}]"),
        ("gvn.json5", "[{match: 'main', disable_pass: ['gvn']}]"),
    ]);
    scratch.tare("compile a.tare -o a.ir").ok();
    for (line, warning) in [
        ("a.tare --compile-command dontinline,idle", "had no effect"),
        ("a.tare -O0 --disable-pass gvn", "the pipeline lacks it"),
        ("a.tare -O0 --directives gvn.json5", "the pipeline lacks it"),
        ("a.tare --directives empty.json5", "`match` is empty"),
        ("a.tare --tier lazy --engine interp", "always eager"),
        ("a.ir --inline never", "resumes after `inline`"),
    ] {
        scratch.tare(&format!("run {line}")).says(0, &[warning]);
    }
}

#[test]
fn a_refusal_names_the_real_cause() {
    let scratch = Scratch::with(&[
        ("s.wat", "(module (func (export \"_start\") (param i32)))"),
        ("c.wat", "(component)"),
        ("cr.tare", "// note\rfn main() {}\r"),
    ]);
    scratch.tare("run s.wat").says(1, &["`_start` takes parameters"]);
    scratch.tare("run s.wat --invoke _start").says(2, &["takes 1 argument, not 0"]);
    scratch.tare("run c.wat").says(1, &["`component-model`"]);
    scratch.tare("run cr.tare").says(1, &["cr.tare:1", "carriage return"]);
    scratch.tare("bench passes --pass gvn -O0").says(2, &["not in this pipeline"]);
}

#[test]
fn a_file_named_as_webassembly_is_nothing_else() {
    let ir = "function $main() -> i32 {\nentry:\n  %pid: i32 = call $pid\n  return %pid\n}\n\
              function $pid() -> i32 native \"getpid\"\n";
    let scratch = Scratch::with(&[("ok.wat", r#"(module (func (export "_start")))"#)]);
    for text in [ir, &format!("{}\n{ir}", tare_ir::text::MAGIC), "fn main() {}"] {
        for name in ["a.wasm", "a.wat", "A.WASM", ".wasm", "a.wast"] {
            scratch.write(name, text);
            scratch.tare(&format!("run {name}")).says(1, &[name]);
            scratch.tare(&format!("run ok.wat --preload lib={name}")).says(1, &[name]);
            let refusal = tare::Source::from_bytes(name, text).unwrap_err();
            assert_eq!(refusal.kind(), tare::ErrorKind::Input);
        }
    }
    assert!(tare::Source::from_bytes("a.ir", ir).is_ok());
}

#[test]
fn an_output_whose_name_promises_another_format_is_warned_of() {
    let scratch = Scratch::with(&[]);
    scratch.tare("run fib 5 --prof calls --prof-out p.csv").says(0, &["p.csv gets JSON"]);
    scratch.tare("compile fib -o fib.svg").says(0, &["fib.svg gets the graph IR; --emit"]);
    assert_eq!(scratch.tare("run fib 5 --prof calls --prof-out p.json").stderr, "");
}
