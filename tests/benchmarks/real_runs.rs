//! Observers and benchmarks that are about the compile of a run, in the tier of `tare run`.

use crate::support::{Scratch, shared};
use serde_json::Value;

const RUN: &str = "p.wat --invoke main 400000 --compile-command dontinline,apply";
const ONCE: &str = "--allow-debug --forks 1 --warmup 0 --iterations 1 --time 0 --format json";

fn program() -> Scratch {
    let filling = "(i32.mul (i32.xor (local.get 0)) (local.get 0))".repeat(1500);
    Scratch::with(&[("p.wat", &include_str!("tiers.wat").replace("(;FILL;)", &filling))])
}

/// Each optimizing compile of `tare run LINE`: the function, its size and the cause.
fn optimized(scratch: &Scratch, line: &str) -> Vec<String> {
    let done = scratch.tare(&format!("run {line} --print-compilation"));
    assert_eq!(done.status, Some(0), "{}", done.stderr);
    let compiles =
        done.stderr.lines().filter_map(|line| line.split_once(" ms  ")?.1.split_once(", in "));
    let described =
        compiles.filter_map(|(code, rest)| Some(format!("{code}; {}", rest.split_once("; ")?.1)));
    described.filter(|line| !line.contains("; baseline")).collect()
}

fn bench(scratch: &Scratch, line: &str) -> Value {
    serde_json::from_str(&scratch.tare(&format!("bench {line} {ONCE}")).ok()).unwrap()
}

fn rows<'a>(result: &'a Value, name: &str) -> Vec<&'a Value> {
    result["results"].as_array().unwrap().iter().filter(|row| row["name"] == name).collect()
}

fn score(row: &Value, metric: &str) -> f64 {
    row["metrics"][metric]["score"].as_f64().unwrap_or_else(|| panic!("no {metric} in {row}"))
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn no_observer_changes_what_a_repeatable_run_optimizes() {
    let (scratch, line) = (program(), format!("{RUN} --tier-up repeatable"));
    let plain = optimized(&scratch, &line);
    for cause in ["; hot", "to take a running call over", "went stale"] {
        assert!(plain.iter().any(|compile| compile.ends_with(cause)), "{plain:#?}");
    }
    for observer in [
        "",
        "--log-compilation log.jsonl",
        "--remarks all",
        "--print-inlining",
        "--time-passes",
        "--verify",
        "--compile-command print,once",
        "--prof stack",
        "--jobs 7",
    ] {
        assert_eq!(optimized(&scratch, &format!("{line} {observer}")), plain, "{observer}");
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn options_and_counting_profilers_keep_the_tier() {
    let scratch = program();
    for options in [
        "-O1",
        "--inline always",
        "--disable-pass gvn",
        "--prof calls",
        "--prof executed",
        "--probe objects",
    ] {
        let done = scratch.tare(&format!("run {RUN} --print-compilation {options}"));
        done.says(0, &["once: ", "; baseline, at its first call"]);
        assert!(!done.stderr.contains("idle: "), "{options}: {}", done.stderr);
    }
    scratch.tare(&format!("run {RUN} --prof branches")).says(0, &["cannot take branch probes"]);
    let short = scratch.tare("run p.wat --invoke main 1 --print-inlining");
    short.says(0, &["no function got hot", "--tier eager"]);
    let unreached = scratch.tare("run p.wat --invoke main 1 --compile-command print,idle");
    unreached.says(0, &["never compiled", "idle:  ; "]);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn a_run_is_weighed_on_just_the_graphs_that_it_compiled() {
    let scratch = program();
    let compiles = optimized(&scratch, &format!("{RUN} --tier-up repeatable"));
    let nodes =
        |compile: &String| compile.split([' ', ':']).nth(2).unwrap().parse::<f64>().unwrap();
    let result = bench(&scratch, &format!("passes --run {RUN}"));
    assert_eq!(
        score(rows(&result, "lower")[0], "nodes.before"),
        compiles.iter().map(nodes).sum::<f64>()
    );
    assert_eq!(score(rows(&result, "frontend")[0], "compiles"), compiles.len() as f64);
    assert_eq!(score(rows(&result, "baseline")[0], "compiles"), 5.0);
    assert!(score(rows(&result, "validate")[0], "alloc.bytes") > 0.0);
    assert!(score(rows(&result, "speculate")[0], "nodes.created") > 0.0);

    let by_function = bench(&scratch, &format!("passes --run {RUN} --by function --pass schedule"));
    let names: Vec<_> =
        rows(&by_function, "schedule").iter().map(|row| &row["params"]["function"]).collect();
    for name in ["main (OSR at operator 2)", "apply", "apply (recompile 1)"] {
        assert!(names.contains(&&name.into()), "{names:?}");
    }
    let heading = |line: &str| {
        let table =
            scratch.tare(&format!("bench passes {line} --quick --allow-debug --pass dce")).ok();
        table.lines().next().unwrap().to_string()
    };
    assert!(heading("p.wat").contains("the whole module, without feedback"));
    assert!(heading(&format!("--run {RUN}")).contains("compiles of its run"));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn the_run_of_a_benchmark_happens_once_and_must_succeed() {
    let scratch = program();
    let line = format!(
        "bench passes --run {RUN} --pass dce --allow-debug --forks 3 --iterations 1 --prepare"
    );
    scratch.tare_with(&line, ["echo ran >> runs"]).ok();
    assert_eq!(scratch.read("runs"), "ran\n");
    scratch.write("t.wat", r#"(module (func (export "_start") unreachable))"#);
    scratch
        .tare("bench passes t.wat --run --allow-debug")
        .says(1, &["unreachable", "--ignore-failure"]);
    scratch.tare("compile t.wat --run --ignore-failure").says(0, &["the program traps"]);
    scratch.tare("bench passes p.wat --dir .").says(2, &["--run"]);
    scratch.tare("compile p.wat --invoke main 1 --run").says(1, &["optimized no function"]);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn compile_shows_the_code_that_ran() {
    let scratch = program();
    let ran = scratch
        .tare(&format!("run {RUN} --tier-up repeatable --compile-command print,apply"))
        .stderr;
    let shown = scratch.tare(&format!("compile --run {RUN} --function apply --emit asm")).ok();
    let listings: Vec<_> =
        shown.split("apply:").skip(1).map(|it| it.split("\n\n").next().unwrap()).collect();
    assert!(
        listings.len() >= 2 && listings.iter().all(|listing| ran.contains(listing)),
        "{shown}\n{ran}"
    );

    scratch.tare(&format!("compile --run {RUN} -o ran.ir")).ok();
    assert!(scratch.read("ran.ir").contains("\n; main (OSR at operator 2)\n; "));
    let call = "--invoke apply 5 1";
    assert_eq!(
        scratch.tare(&format!("run ran.ir --verify {call}")).ok(),
        scratch.tare(&format!("run p.wat {call}")).ok()
    );
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn a_whole_run_is_the_sum_of_its_parts() {
    let scratch = program();
    let result = bench(&scratch, &format!("run {RUN}"));
    let row = &result["results"][0];
    let parts = ["compiling", "baseline", "optimized", "collector", "runtime"];
    let sum: f64 = parts.iter().map(|part| score(row, &format!("time.{part}"))).sum();
    assert!((sum / score(row, "time.whole") - 1.0).abs() < 1e-6, "{row}");
    assert!(score(row, "time.whole") > score(row, "time") && score(row, "time.optimized") > 0.0);
    assert_eq!(
        [&result["settings"]["judged"], &result["settings"]["options"]["tier"]],
        ["time.whole", "adaptive"]
    );

    let eager = bench(&scratch, &format!("run {RUN} --tier eager"));
    assert!(
        eager["settings"]["judged"].is_null()
            && eager["results"][0]["metrics"]["time.whole"].is_null()
    );
    scratch.write("eager.json", eager.to_string());
    scratch.write("adaptive.json", result.to_string());
    assert!(scratch.tare("bench compare eager.json adaptive.json").ok().contains("`--tier eager`"));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn a_payoff_sees_what_feedback_buys() {
    let (scratch, line) = (program(), format!("payoff {RUN} --pass speculate,unroll-recursion"));
    let verdicts = |result: Value| {
        ["speculate", "unroll-recursion"]
            .map(|pass| rows(&result, pass)[0]["verdict"] == "identical code")
    };
    assert_eq!(verdicts(bench(&scratch, &line)), [false, true]);
    assert_eq!(verdicts(bench(&scratch, &format!("{line} --tier eager"))), [true, true]);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn a_warmup_lists_each_stall_and_what_never_paid() {
    let scratch = program();
    let line =
        "warmup p.wat --invoke main 100 --tier-up repeatable --vary compile-threshold=0,4000000000";
    let result = bench(&scratch, line);
    let [hasty, never] = [0, 1].map(|row| &result["results"][row]);
    let codes = |row: &Value, list: &str| -> Vec<String> {
        row["warmup"][list]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["code"].as_str().unwrap().into())
            .collect()
    };
    let baseline =
        ["main", "once", "apply", "double", "halve"].map(|name| format!("{name} (baseline)"));
    assert_eq!(codes(never, "stalls"), baseline);
    assert!(never["warmup"]["warm_at"].is_null() && codes(never, "unpaid").is_empty());
    assert!(codes(hasty, "unpaid").contains(&"once".into()), "{hasty}");
    scratch.write("warmup.json", result.to_string());
    let table = scratch.tare("bench show warmup.json").ok();
    assert!(table.contains("never warm") && table.contains("5 stalls for a compile"), "{table}");
}

#[test]
#[ignore = "needs Valgrind"]
fn a_warm_up_lets_the_heuristic_inline_a_virtual_call() {
    let result =
        bench(&Scratch::with(&[]), "calls --function throughput_virtual --prof instructions");
    let all = rows(&result, "virtual").into_iter();
    let count = |policy| {
        score(all.clone().find(|row| row["params"]["inline"] == policy).unwrap(), "instructions")
    };
    assert!(count("warmed") < count("heuristic") - 2.0, "{result}");
}

#[test]
#[ignore = "needs Valgrind and the workloads in TARE_SHARED"]
fn counts_of_whole_runs_repeat_and_show_speculation_paying_on_kotlin() {
    let (scratch, file) = (Scratch::with(&[]), shared("workloads/managed/tracer.wasm"));
    let count = |line: &str| {
        let done = scratch
            .tare_with(&format!("bench {line} {ONCE} --prof instructions"), [&file, &"1".into()]);
        assert!(!done.stderr.contains("Valgrind"), "{}", done.stderr);
        serde_json::from_str::<Value>(&done.ok()).unwrap()
    };
    let (run, payoff) = (count("run"), count("payoff --pass speculate"));
    let (run, speculate) = (&run["results"][0], rows(&payoff, "speculate")[0]);
    let whole = score(run, "instructions.whole");
    assert!(
        (score(speculate, "instructions.whole") / whole - 1.0).abs() < 0.001,
        "{run}\n{speculate}"
    );
    for part in ["compiling", "baseline", "optimized", "collector"] {
        assert!(score(run, &format!("instructions.{part}")) > whole / 1000.0, "{part}");
    }
    assert!(score(run, "instructions.runtime") < whole / 5.0);
    assert_eq!(rows(&payoff, "control")[0]["count_verdict"], "no effect");
    assert_eq!(speculate["verdict"], "pays at once, by count");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn each_varied_run_has_its_own_heading() {
    let line =
        "bench passes p.wat --run --invoke main --pass frontend,baseline --vary tier=adaptive,lazy";
    let table = program().tare(&format!("{line} --allow-debug --quick -- 1000")).ok();
    let heading = |tier| table.lines().find(|line| line.contains(tier)).expect(&table);
    assert!(heading("tier: adaptive").contains("baseline compiles of its run"), "{table}");
    assert!(heading("tier: lazy").contains("optimizing compiles of its run"), "{table}");
}

#[test]
fn every_tier_gets_the_same_random_bytes() {
    let program = r#"(module
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (memory (export "memory") 1)
        (func (export "go") (result i64)
          (drop (call $random (i32.const 0) (i32.const 8))) (i64.load (i32.const 0))))"#;
    let scratch = Scratch::with(&[("p.wat", program)]);
    assert_eq!(
        rows(&bench(&scratch, "run p.wat --invoke go --vary tier=eager,adaptive"), "p.wat").len(),
        2
    );
}
