//! A benchmark gives the figure of the work that was asked for, or says why not.

use crate::support::{Done, Scratch};
use serde_json::Value;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const BRIEFLY: &str = "--allow-debug --forks 2 --warmup 0 --iterations 1 --time 0";

fn programs() -> Scratch {
    Scratch::with(&[
        ("once.wat", &include_str!("works-once.wat").replace("20000000", "2")),
        ("filter.wat", include_str!("reads-stdin.wat")),
        (
            "three.tare",
            r#"fn main() -> i32 { println!("no such file"); 3 } fn now() -> i64 { nanos() }"#,
        ),
        (
            "count.tare",
            r#"extern "C" { fn getchar() -> i32; }
            fn main() -> i32 { let mut n: i32 = 0; while getchar() >= 0 { n += 1; } n - 5 }"#,
        ),
        ("five.txt", "12345"),
    ])
}

fn bench(scratch: &Scratch, line: &str, more: &[&str]) -> Done {
    scratch.tare_with(&format!("bench {line} {BRIEFLY} --format json"), more)
}

fn result(scratch: &Scratch, line: &str) -> Value {
    serde_json::from_str(&bench(scratch, line, &[]).ok()).unwrap()
}

fn score(result: &Value, row: usize, metric: &str) -> f64 {
    result["results"][row]["metrics"][metric]["score"].as_f64().unwrap()
}

#[test]
fn a_run_that_fails_stops_the_benchmark_unless_that_is_accepted() {
    for kind in ["run", "payoff --pass gvn"] {
        let scratch = programs();
        let line = format!("{kind} once.wat --dir .");
        bench(&scratch, &line, &[]).says(1, &["once.wat", "exits with status 1", "--prepare"]);
        bench(&scratch, &line, &["--ignore-failure"]).says(0, &["exits with status 1"]);
        let prepared = bench(&scratch, &line, &["--prepare", "rm -f done"]);
        assert!(prepared.status == Some(0) && !prepared.stderr.contains("status"), "{prepared:?}");
        bench(&scratch, &format!("{kind} three.tare"), &[]).says(1, &["status 3", "no such file"]);
    }
}

#[test]
fn a_run_that_ends_otherwise_than_the_first_stops_it_even_in_another_fork() {
    let scratch = programs();
    bench(&scratch, "run three.tare --invoke now", &[])
        .says(1, &["the first run returns", "a later one"]);
    bench(&scratch, "run three.tare --invoke now --ignore-failure", &[])
        .says(0, &["do not all end alike"]);
    bench(&scratch, "run three.tare --invoke main", &[]).ok();
}

#[test]
fn a_failing_preparation_is_shown() {
    let done = bench(&programs(), "run filter.wat", &["--prepare", "echo oh no >&2; exit 4"]);
    done.says(1, &["--prepare", "status: 4", "oh no"]);
}

#[test]
fn every_run_gets_the_whole_input_and_a_missing_one_is_warned_of() {
    let (scratch, warning) = (programs(), "reads standard input");
    for command in
        ["bench run --allow-debug --quick", "bench payoff --allow-debug --quick", "bisect"]
    {
        let done = scratch.tare(&format!("{command} filter.wat"));
        assert!((done.stderr.clone() + &done.ok()).contains(warning), "{command}");
        for program in ["filter.wat", "count.tare"] {
            let done = scratch.tare(&format!("{command} {program} --stdin five.txt"));
            assert!(done.status == Some(0) && !(done.stdout + &done.stderr).contains(warning));
        }
    }
    let stdin = |file| {
        result(&scratch, &format!("run filter.wat --prepare true --stdin {file}"))["settings"]["stdin"].clone()
    };
    assert_ne!(stdin("five.txt"), stdin("once.wat"));
    bench(&scratch, "run count.tare", &[]).says(1, &["status", warning]);
    assert!(!bench(&scratch, "run fib", &["--", "5"]).stderr.contains(warning));
    bench(&scratch, "run filter.wat --stdin /dev/null", &[]).says(1, &["must be a file"]);
    bench(&scratch, "run filter.wat --stdin absent", &[]).says(1, &["absent: No such file"]);
}

#[test]
fn bisecting_prepares_each_run() {
    let scratch = programs();
    assert!(scratch.tare("bisect once.wat --dir .").stdout.contains("--prepare"));
    let done = scratch.tare_with("bisect once.wat --dir . --prepare", ["rm -f done"]);
    assert!(
        done.ok()
            .contains("No difference: optimized or not, the program ends with: exit status: 0")
    );
}

#[test]
fn allocation_is_the_programs() {
    let scratch = Scratch::with(&[
        (
            "a.tare",
            "struct P { x: i64 }
            #[bench] fn a(n: i64) { for i in 0..n { black_box([0; 1000]); } }
            #[bench] fn none(n: i64) { for i in 0..n { black_box(P { x: i }.x); } }
            fn main() { a(300); black_box(P { x: 1 }); }",
        ),
        (
            "grow.wat",
            r#"(module (memory 1) (func (export "_start") (drop (memory.grow (i32.const 2)))))"#,
        ),
    ]);
    let calls = result(&scratch, "calls a.tare --inline heuristic --prof alloc");
    assert_eq!([0, 1].map(|row| score(&calls, row, "alloc.bytes")), [8008.0, 0.0]);
    for engine in ["jit", "interp"] {
        let run = result(&scratch, &format!("run a.tare --prof alloc --engine {engine}"));
        assert_eq!(score(&run, 0, "alloc.bytes"), 300.0 * 8008.0 + 16.0);
        assert_eq!(score(&run, 0, "alloc.count"), 301.0);
    }
    let linear = result(&scratch, "run grow.wat --prof alloc");
    assert_eq!(score(&linear, 0, "alloc.bytes"), 2.0 * 65536.0);
    assert!(linear["warnings"].to_string().contains("growth of linear memory"));
}

#[test]
fn the_front_ends_rows_by_function_add_up_to_its_one_row() {
    let scratch = Scratch::with(&[]);
    let whole = result(&scratch, "passes richards --pass frontend");
    let parts = result(&scratch, "passes richards --pass frontend --by function");
    let rows = parts["results"].as_array().unwrap();
    assert_eq!(rows[0]["params"]["function"], "(loading)");
    let sum: f64 = (0..rows.len()).map(|row| score(&parts, row, "alloc.bytes")).sum();
    assert_eq!(sum, score(&whole, 0, "alloc.bytes"));
    bench(&scratch, "passes richards --function main", &[]).says(0, &["leaves out loading"]);
}

#[test]
fn a_whole_new_pass_fails_the_gate_in_every_format() {
    let scratch = Scratch::with(&[]);
    scratch.tare("bench passes richards --allow-debug --quick -o old.json").ok();
    scratch.tare("bench passes richards --allow-debug --quick --enable-pass sccp -o new.json").ok();
    for format in ["table", "json", "csv", "markdown", "jmh", "html"] {
        let line =
            format!("bench compare old.json new.json --fail-above alloc.bytes=0 --format {format}");
        let done = scratch.tare(&line);
        done.says(1, &["total: alloc.bytes rose"]);
        // On a terminal, the table is followed by the reasons, and does not repeat them.
        let failure = if format == "table" { "Gate failed" } else { "total: alloc.bytes rose" };
        assert!(done.stdout.contains(failure), "{format}");
    }
    assert!(
        scratch
            .tare("bench compare new.json old.json --fail-above alloc.bytes=0 --format markdown")
            .stdout
            .contains("Gate ")
    );
}

#[test]
fn a_kernel_that_the_profile_never_ran_is_still_optimized() {
    let scratch = Scratch::with(&[(
        "k.tare",
        "fn step(x: i64) -> i64 { x * 3 + 1 }
        #[bench] fn idle(n: i64) { for i in 0..n { black_box(step(i)); } }
        #[bench] fn empty(n: i64) { for i in 0..n { black_box(step(i)); } }
        fn main() { empty(black_box(0)); }",
    )]);
    scratch.tare("run k.tare --prof branches --prof-out p.json").ok();
    let calls = result(&scratch, "calls k.tare --inline heuristic --profile-use p.json");
    assert_eq!([0, 1].map(|row| score(&calls, row, "calls.left")), [0.0; 2]);
    assert!(calls["warnings"].to_string().contains("the profile never ran `idle`"));
    bench(&scratch, "run k.tare --profile-use p.json --invoke idle", &["--", "1"])
        .says(0, &["never ran `idle`"]);
}

#[test]
fn a_kernel_without_a_figure_says_why() {
    let scratch = Scratch::with(&[(
        "k.tare",
        "#[bench] fn square(n: i64) { for i in 0..n { for j in 0..n { black_box(j); } } }
        #[inline(never)] fn work(n: i64) { for i in 0..n { black_box(i); } }
        #[bench] fn outer(n: i64) { work(n); }",
    )]);
    bench(&scratch, "calls k.tare --function square", &[])
        .says(1, &["`square` grows faster than `n`"]);
    bench(&scratch, "calls k.tare --function outer --inline never", &[])
        .says(0, &["`outer` has no `calls left`", "--emit asm"]);
    bench(&scratch, "run fib --vary compile-command=dontinline,fib", &[])
        .says(2, &["comma", "dontinline+f"]);
}

#[test]
fn limits_are_stored_as_numbers() {
    let result = result(&Scratch::with(&[]), "passes fib --pass dce --inline-limit small=7");
    assert_eq!(result["settings"]["options"]["inline_limits"]["small"], 7);
}

#[test]
fn a_perf_map_gives_each_address_to_one_function() {
    let scratch = Scratch::with(&[]);
    let line =
        "bench run fib 5 --perf-map --allow-debug --forks 1 --iterations 3 --vary O=0,2 --prepare";
    scratch.tare_with(line, ["echo $PPID > fork"]).ok();
    let path = format!("/tmp/perf-{}.map", scratch.read("fork").trim());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let range = |line: &str| {
        let mut numbers = line.split(' ').map(|word| u64::from_str_radix(word, 16).unwrap());
        let start = numbers.next().unwrap();
        (start, start + numbers.next().unwrap())
    };
    let mut ranges: Vec<_> = map.lines().map(range).collect();
    ranges.sort();
    assert!(ranges.len() > 12 && ranges.windows(2).all(|pair| pair[0].1 <= pair[1].0), "{map}");
}

#[test]
fn no_child_outlives_its_command() {
    let spin = r#"extern "C" { fn creat(path: str, mode: i32) -> i32; }
        #[bench] fn spin(n: i64) { creat("started", 384); while black_box(true) {} }
        fn main() { spin(1); }"#;
    for command in [
        "bench calls --allow-debug",
        "bench payoff --allow-debug",
        "bench run --allow-debug",
        "bisect",
    ] {
        let scratch = Scratch::with(&[("spin.tare", spin)]);
        let mut parent =
            scratch.command(command).arg("spin.tare").stdout(Stdio::null()).spawn().unwrap();
        wait_until(|| scratch.path("started").exists());
        let children = format!("/proc/{0}/task/{0}/children", parent.id());
        let child = std::fs::read_to_string(children).unwrap();
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {}", parent.id())])
                .status()
                .unwrap()
                .success()
        );
        parent.wait().unwrap();
        let stat = format!("/proc/{}/stat", child.trim().parse::<u32>().unwrap());
        wait_until(|| std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z ")));
    }
}

#[track_caller]
fn wait_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(10));
    }
}
