//! Profiles in other tools' formats, and what every format says of a run that was cut short.

use super::lines::Built;
use crate::support::Scratch;
use std::collections::BTreeMap;

/// Checks what LCOV 2 checks: each function's first line has a record, and the function was entered
/// if and only if a line ran between there and the next function. Gives each function's count.
#[track_caller]
pub fn assert_consistent_lcov(tracefile: &str) -> BTreeMap<&str, u64> {
    let mut all = BTreeMap::new();
    for record in tracefile.split_terminator("end_of_record\n") {
        let pairs =
            |tag| record.lines().filter_map(move |line| line.strip_prefix(tag)?.split_once(','));
        let number = |text: &str| text.parse::<u64>().unwrap();
        let lines = BTreeMap::from_iter(pairs("DA:").map(|(line, ran)| (number(line), ran != "0")));
        let counts = BTreeMap::from_iter(pairs("FNDA:").map(|(count, name)| (name, number(count))));
        let mut starts = BTreeMap::<u64, bool>::new();
        pairs("FN:")
            .for_each(|(line, name)| *starts.entry(number(line)).or_default() |= counts[name] > 0);
        let ends = starts.keys().copied().skip(1).chain([u64::MAX]);
        for ((&start, &was_entered), end) in starts.iter().zip(ends) {
            assert!(lines.contains_key(&start), "line {start} has no record:\n{record}");
            assert_eq!(lines.range(start..end).any(|it| *it.1), was_entered, "{start}:\n{record}");
        }
        all.extend(counts);
    }
    all
}

#[test]
fn each_function_in_a_tracefile_agrees_with_its_lines() {
    let source =
        "fn spare() {\n black_box(1);\n}\nfn empty() {}\nfn main() {\n empty();\n empty();\n}";
    let scratch = Scratch::with(&[("p.tare", source)]);
    scratch.tare("run p.tare --prof executed,calls --prof-out p.lcov").ok();
    let expected = BTreeMap::from([("spare", 0), ("empty", 2), ("main", 1)]);
    assert_eq!(assert_consistent_lcov(&scratch.read("p.lcov")), expected);
    assert!(!scratch.path("p.lcov.src").exists());
}

#[test]
fn the_tracefile_of_a_sample_refers_to_a_copy_of_its_source() {
    // A file of the sample's name is another program.
    let scratch = Scratch::with(&[("richards.tare", "fn main() {}")]);
    let done = scratch.tare("run richards 5 --prof executed --prof-out run.lcov");
    done.says(0, &["run.lcov.src/richards.tare"]);
    let tracefile = scratch.read("run.lcov");
    assert_eq!(assert_consistent_lcov(&tracefile)["main"], 1);
    let source = tracefile.lines().find_map(|line| line.strip_prefix("SF:")).unwrap();
    assert_eq!(std::fs::read_to_string(source).unwrap(), scratch.tare("samples richards").ok());
}

#[test]
#[ignore = "needs clang-19, wasi-libc and LCOV"]
fn a_function_that_clang_inlined_has_a_record_of_its_own() {
    let built = Built::from("c");
    built.scratch.write("p.c", include_str!("programs/inlined.c"));
    built.tool("clang-19 --target=wasm32-wasi -O2 -g -Wl,--export=unused_big p.c -o p.wasm");
    built.scratch.tare("run p.wasm --prof executed --prof-out p.lcov").ok();
    let tracefile = built.scratch.read("p.lcov");
    let expected = BTreeMap::from([("unused_big", 0), ("ratio", 1), ("spin", 1), ("main", 1)]);
    assert_eq!(assert_consistent_lcov(&tracefile), expected);
    built.tool("genhtml p.lcov --output-directory coverage");

    std::fs::remove_file(built.scratch.path("p.c")).unwrap();
    let done = built.scratch.tare("run p.wasm --prof executed --prof-out none.lcov");
    done.says(1, &["none of the source files is here", "p.c"]);
    assert!(!built.scratch.path("none.lcov").exists());
}

#[test]
#[ignore = "needs Go and Valgrind"]
fn pprof_sees_inlined_frames_and_the_time_of_samples() {
    let built = Built::from("tare");
    let source = "#[inline(always)] fn inner(x: i64) -> i64 { 1000003 / x }
        #[inline(never)] fn outer(n: i64) { for i in 0..n { black_box(inner(n - 1 - i)); } }
        fn main() { outer(if args().len() > 0 { 100000 } else { 100000000 }); }";
    built.scratch.write("p.tare", source);
    for (options, measure) in [
        ("--prof stack", "samples"),
        ("--prof stack", "traps"),
        ("x --prof instructions", "instructions"),
    ] {
        built.scratch.tare(&format!("run p.tare {options} --prof-out p.pb.gz")).says(134, &[]);
        let top = built.tool(&format!("go tool pprof -top -sample_index={measure} p.pb.gz"));
        assert!(top.contains(" inner (inline)\n") && top.contains(" outer\n"), "{top}");
    }

    built.scratch.tare("run p.tare --prof stack --prof-out p.pb.gz").says(134, &[]);
    let raw = built.tool("go tool pprof -raw p.pb.gz");
    assert!(raw.contains("PeriodType: wall nanoseconds\nPeriod: 1000000\n"), "{raw}");
    let (_, samples) =
        raw.split_once("samples/count traps/count wall/nanoseconds[dflt]\n").unwrap();
    let values = samples.split(':').next().unwrap().split_whitespace();
    let values = Vec::from_iter(values.map(|value| value.parse::<u64>().unwrap()));
    assert!(values[0] > 0 && values[2] == values[0] * 1_000_000, "{raw}");
}

#[test]
fn every_format_says_that_a_run_was_cut_short() {
    let source = "fn later() {}\nfn main() {\n while black_box(true) {}\n later();\n}";
    let scratch = Scratch::with(&[("p.tare", source)]);
    let run = |files| {
        scratch.tare(&format!("run p.tare --tier eager --timeout 1 --prof executed,stack {files}"))
    };
    let warning = "this profile is incomplete, because the program was interrupted";
    let done = run("");
    done.says(124, &[warning, "Not executed so far: 1 of 2 functions"]);
    assert!(!done.stderr.contains("Never"), "{}", done.stderr);

    run("--prof-out p.json --prof-out p.html --prof-out p.svg --prof-out p.lcov")
        .says(124, &[warning]);
    for file in ["p.json", "p.html", "p.svg", "p.lcov"] {
        assert!(scratch.read(file).contains("incomplete"), "{file}");
    }
    scratch.tare("run tour --prof stack --prof-out whole.json").ok();
    assert!(!scratch.read("whole.json").contains("incomplete"));
    let compared = scratch.tare("bench compare whole.json p.json").ok();
    assert!(compared.contains("the new profile is incomplete"), "{compared}");
}

#[test]
fn tables_name_the_file_of_an_allocation_site() {
    let scratch = Scratch::with(&[("p.tare", "fn main() { let a = [1]; a[0] = 2; }")]);
    let done = scratch.tare("run p.tare --prof objects");
    assert_eq!(done.stderr.matches("[i64] at main (p.tare:1:21)").count(), 2, "{}", done.stderr);
}
