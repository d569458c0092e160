//! `--prof stack` and `--perf-map`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::profile;
use crate::support::Scratch;

/// The samples whose stack passes `test`.
fn samples(stack: &Value, test: impl Fn(&str) -> bool) -> u64 {
    let stacks = stack["stacks"].as_object().unwrap().iter();
    stacks.filter(|(frames, _)| test(frames)).map(|(_, count)| count.as_u64().unwrap()).sum()
}

/// Samples `source` with ever more rounds of work, until there are `enough` samples.
fn sampled(source: &str, enough: u64) -> Value {
    let scratch = Scratch::with(&[("p.tare", source)]);
    let mut rounds = 16;
    loop {
        let stack =
            profile(&scratch, &format!("p.tare {rounds} --prof stack --tier eager"), 0)["stack"]
                .take();
        let count = samples(&stack, |_| true);
        assert_eq!(stack["samples"], count);
        if count >= enough {
            return stack;
        }
        rounds = rounds * (3 * enough / count.max(1)).min(40) / 2;
    }
}

#[test]
fn inlined_functions_get_their_share_of_the_samples() {
    let source = "
        #[inline(always)]
        fn churn(x: i64, n: i64) -> i64 { let mut x = x; for i in 0..n { x = x * x + i; } x }
        #[inline(always)] fn seventy(x: i64) -> i64 { churn(x, 7000) }
        #[inline(always)] fn thirty(x: i64) -> i64 { churn(x, 3000) }
        fn main() {
            let mut x = 1;
            for round in 0..args()[0].parse_i64() * 100 { x = thirty(seventy(x)); }
            black_box(x);
        }";
    // The error of a share in 2,000 samples is one point.
    let stack = sampled(source, 2000);
    for (frames, expected) in [("main;seventy;churn", 70.0), ("main;thirty;churn", 30.0)] {
        let share =
            100.0 * samples(&stack, |it| it == frames) as f64 / samples(&stack, |_| true) as f64;
        assert!((share - expected).abs() < 5.0, "{stack}");
    }
}

#[test]
fn a_run_that_mostly_compiles_has_its_samples_in_the_compiler() {
    let function = |n| {
        format!(
            "#[inline(never)] fn f{n}(x: i64) -> i64 {{ let mut y = x; while y % {n} != 1 {{ y = y * 3 / 2 + 1; y %= 1000; if y > x {{ break; }} }} y }}"
        )
    };
    let (functions, calls): (String, String) =
        (2..300).map(|n| (function(n), format!("black_box(f{n}(black_box(0)));"))).unzip();
    let scratch = Scratch::with(&[("p.tare", &format!("{functions} fn main() {{ {calls} }}"))]);
    let stack = profile(&scratch, "p.tare --prof stack --tier lazy --jobs 1", 0)["stack"].take();
    let all = samples(&stack, |_| true);
    assert!(samples(&stack, |it| it == "main;[compiler]") * 10 > all * 8, "{stack}");
    let periods = stack["seconds"].as_f64().unwrap() * 1000.0;
    assert!(all as f64 > 0.8 * periods, "{stack}");
}

/// But for the moments in which `main` is being called or has just returned.
#[track_caller]
fn assert_all_are_under_main(stack: &Value) {
    assert_eq!(samples(stack, |it| !it.starts_with("main") && it != "[runtime]"), 0, "{stack}");
    assert!(samples(stack, |it| it == "[runtime]") * 20 < samples(stack, |_| true), "{stack}");
}

#[test]
fn native_calls_and_the_collector_are_under_their_callers() {
    let source = r#"
        extern "C" { fn strlen(text: str) -> u64; }
        struct Link { next: Option<Link> }
        fn measure(text: str) -> u64 { strlen(text) }
        fn grow(next: Option<Link>) -> Option<Link> { Some(Link { next }) }
        fn main() {
            let mut text = "0123456789abcdef";
            for i in 0..14 { text = text + text; }
            for round in 0..args()[0].parse_i64() {
                for i in 0..1000 { measure(text); }
                let mut list: Option<Link> = None;
                for i in 0..100000 { list = grow(list); }
                black_box(list);
            }
        }"#;
    let stack = sampled(source, 400);
    assert!(samples(&stack, |it| it == "main;measure;strlen") > 0, "{stack}");
    assert!(samples(&stack, |it| it == "main;grow;[collector]") > 0, "{stack}");
    assert_all_are_under_main(&stack);
}

#[test]
fn a_sample_in_a_prologue_or_an_epilogue_keeps_its_caller() {
    let source = "
        #[inline(never)] fn leaf(x: i64) -> i64 { x + 1 }
        #[inline(never)] fn middle(x: i64) -> i64 { leaf(leaf(x)) + 1 }
        fn main() { for i in 0..args()[0].parse_i64() * 100000 { middle(i); } }";
    let stack = sampled(source, 300);
    assert!(samples(&stack, |it| it == "main;middle;leaf") > 0, "{stack}");
    assert_eq!(
        samples(&stack, |it| it.ends_with("leaf") && it != "main;middle;leaf"),
        0,
        "{stack}"
    );
    assert_all_are_under_main(&stack);
}

/// Recurses deeply, allocating and calling C, and at last overflows its stack.
const STRAIN: &str = r#"
    extern "C" { fn strlen(text: str) -> u64; }
    struct Link { next: Option<Link> }
    fn dive(depth: i64, next: Option<Link>) -> u64 {
        if depth == 0 { 0 } else { dive(depth - 1, Some(Link { next })) + strlen("abc") }
    }
    fn main() {
        for round in 0..args()[0].parse_i64() { assert!(dive(50000, None) == 150000); }
        dive(-1, None);
    }"#;

fn strain(scratch: &Scratch, options: &str) -> Value {
    let line = format!("run p.tare {options} --prof stack --prof-out profile.json");
    scratch.tare(&line).says(134, &["stack"]);
    super::take_profile(scratch)["stack"].take()
}

#[test]
fn a_deep_stack_is_cut_and_a_trap_still_gives_each_form() {
    let scratch = Scratch::with(&[("p.tare", STRAIN)]);
    let stack = strain(&scratch, "50 --prof-out a.folded --prof-out a.svg");
    assert!(samples(&stack, |it| it.starts_with("[deeper];dive;dive")) > 0);
    assert_eq!(samples(&stack, |it| it.split(';').count() > 257), 0);
    let count = |line: &str| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
    assert_eq!(stack["samples"], scratch.read("a.folded").lines().map(count).sum::<u64>());
    assert!(scratch.read("a.svg").contains("<title>dive ("));
}

#[test]
#[ignore = "takes a minute"]
fn sampling_survives_a_soak() {
    let (scratch, start) = (Scratch::with(&[("p.tare", STRAIN)]), Instant::now());
    let runs =
        ["1000", "0", "5 --prof calls,objects", "100 -O0", "0 --tier eager", "20 --max-heap 64M"];
    let runs = runs.iter().cycle().take_while(|_| start.elapsed() < Duration::from_secs(60));
    let collector =
        |options: &&str| samples(&strain(&scratch, options), |it| it.ends_with("[collector]"));
    assert!(runs.map(collector).sum::<u64>() > 0);
}

#[test]
fn a_pass_is_sampled_without_the_copy_of_its_input() {
    let line = "bench passes richards --pass noop --pass gvn --prof stack --allow-debug --forks 2 \
                --warmup 0 --iterations 1 --time 300 --format json --prof-out stacks";
    let scratch = Scratch::with(&[]);
    let report: Value = serde_json::from_str(&scratch.tare(line).ok()).unwrap();
    let rows = report["results"].as_array().unwrap();
    for row in rows {
        let is_copy = |it: &str| it.contains("Graph as core::clone") || it.contains("Batch");
        assert_eq!(samples(&row["stack"], is_copy), 0, "{}", row["stack"]);
    }
    let gvn = rows.iter().find(|row| row["name"] == "gvn").unwrap();
    assert!(samples(&gvn["stack"], |it| it.contains("gvn::")) > 0);
    assert_eq!(std::fs::read_dir(scratch.path("stacks")).unwrap().count(), 2 * rows.len());
}

#[test]
fn a_benchmarked_program_is_sampled_by_its_own_names() {
    let line = "bench run fib 35 --prof stack --allow-debug --forks 1 --warmup 0 --iterations 1 \
                --time 0 --format json";
    let report: Value = serde_json::from_str(&Scratch::with(&[]).tare(line).ok()).unwrap();
    assert!(samples(&report["results"][0]["stack"], |it| it.starts_with("main;fib;fib")) > 0);
}

#[test]
fn the_perf_map_names_each_function() {
    let mut command = Command::new(crate::support::TARE);
    command.args(["run", "fib", "5", "--perf-map", "--inline", "never"]);
    // As under `perf record`, where cranelift-jit writes to the same file.
    command.env("PERF_BUILDID_DIR", "unused");
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let line = map.lines().find_map(|line| line.strip_suffix(" fib")).unwrap();
    assert!(map.lines().all(|other| !other.starts_with(line) || other.ends_with(" fib")), "{map}");
    let numbers: Vec<_> = line.split(' ').map(|word| u64::from_str_radix(word, 16)).collect();
    assert!(matches!(numbers[..], [Ok(1..), Ok(1..)]), "{map}");
}
