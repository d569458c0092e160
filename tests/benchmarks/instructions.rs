//! `--prof instructions`. The programs here run a number of instructions that their code shows.

use serde_json::Value;

use crate::support::{Done, Scratch, shared};

const ONCE: &str = "--prof instructions --allow-debug --forks 1 --warmup 0 --iterations 1 --time 0";

/// `step` is inlined into a loop of `n` rounds.
const SPIN: &str = r#"(module
  (func $step (param i32) (result i32) (i32.mul (i32.xor (local.get 0) (i32.const 5)) (local.get 0)))
  (func $spin (export "spin") (param $n i32) (result i32) (local $x i32)
    (loop $again
      (local.set $x (call $step (i32.add (local.get $x) (local.get $n))))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x))
  (func (export "fall") (param $n i32) (drop (call $spin (local.get $n))) unreachable))"#;

fn spin() -> Scratch {
    Scratch::with(&[("spin.wat", SPIN)])
}

fn count(scratch: &Scratch, line: &str) -> Value {
    serde_json::from_str(&scratch.tare(&format!("bench {line} {ONCE} --format json")).ok()).unwrap()
}

fn row<'a>(result: &'a Value, name: &str) -> &'a Value {
    result["results"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
}

fn score(row: &Value, metric: &str) -> f64 {
    row["metrics"][metric]["score"].as_f64().unwrap_or_else(|| panic!("no {metric} in {row}"))
}

fn profile(scratch: &Scratch, line: &str, status: i32) -> Value {
    let mut command = scratch.command(&format!("run {line} --prof instructions --prof-out p.json"));
    // The user's own settings must change nothing.
    Done::of(command.env("VALGRIND_OPTS", "--cache-sim=yes --leak-check=full")).says(status, &[]);
    serde_json::from_str::<Value>(&scratch.read("p.json")).unwrap()["instructions"].take()
}

/// The instructions from the target of `spin`'s backward jump to that jump.
fn loop_length(scratch: &Scratch) -> f64 {
    let code = scratch.tare("compile spin.wat --function spin --emit asm").ok();
    let lines: Vec<Vec<_>> = code.lines().map(|line| line.split_whitespace().collect()).collect();
    let offset = |word: &str| {
        u32::from_str_radix(word.trim_start_matches("0x").trim_end_matches(':'), 16).ok()
    };
    let code: Vec<_> =
        lines.iter().filter_map(|words| Some((offset(words.first()?)?, words))).collect();
    let is_jump = |words: &[&str]| words.get(1).is_some_and(|word| word.starts_with('j'));
    let mut jumps = code.iter().filter(|(_, words)| is_jump(words));
    let round = jumps.find_map(|(at, words)| Some(offset(words[2]).filter(|to| to < at)?..=*at));
    code.iter().filter(|(at, _)| round.as_ref().unwrap().contains(at)).count() as f64
}

#[test]
fn without_valgrind_the_error_says_how_to_get_it() {
    let scratch = spin();
    for line in [format!("bench passes spin.wat {ONCE}"), "run fib --prof instructions".into()] {
        Done::of(scratch.command(&line).env("PATH", "")).says(1, &["apt-get install valgrind"]);
    }
    Done::of(scratch.command("bench passes spin.wat --quick --allow-debug").env("PATH", "")).ok();
}

#[test]
#[ignore = "needs Valgrind"]
fn a_run_counts_its_loop_and_no_set_up() {
    let scratch = spin();
    let [short, long] =
        [1000, 101_000].map(|n| count(&scratch, &format!("run spin.wat --invoke spin {n}")));
    let [short, long] = [&short, &long].map(|result| score(&result["results"][0], "instructions"));
    assert_eq!(((long - short) / 100_000.0 * 1000.0).round(), loop_length(&scratch) * 1000.0);
    let warnings =
        |n| count(&scratch, &format!("run spin.wat --invoke spin {n}"))["warnings"].to_string();
    assert!(warnings(1000).contains("too short") && !warnings(200_000).contains("too short"));
    assert!(short - 1000.0 * loop_length(&scratch) < 20_000.0, "{short}");
}

#[test]
#[ignore = "needs Valgrind"]
fn time_and_chance_repeat_and_a_sleep_still_passes_time() {
    // It spins as often as the clock and the dice say, and then sleeps until 50 ms after its reading.
    let source = r#"(module
      (import "wasi_snapshot_preview1" "clock_time_get" (func $time (param i32 i64 i32) (result i32)))
      (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
      (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
      (memory (export "memory") 1)
      (func $now (result i64) (drop (call $time (i32.const 0) (i64.const 0) (i32.const 0))) (i64.load (i32.const 0)))
      (func $main (export "_start") (local $n i32)
        (i64.store (i32.const 88) (i64.add (call $now) (i64.const 50000000)))
        (drop (call $random (i32.const 8) (i32.const 4)))
        (local.set $n (i32.load16_u (i32.const 8)))
        (local.set $n (i32.add (i32.add (local.get $n) (i32.load16_u (i32.const 2))) (i32.const 1)))
        (loop $again (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (i32.store (i32.const 104) (i32.const 1))
        (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 16)))
        (if (i64.lt_u (call $now) (i64.load (i32.const 88))) (then unreachable))))"#;
    let scratch = Scratch::with(&[("dice.wat", source)]);
    let [first, second] =
        [(); 2].map(|()| profile(&scratch, "dice.wat", 0)["functions"]["main"].as_u64().unwrap());
    assert_eq!(first, second);
}

#[test]
#[ignore = "needs Valgrind"]
fn a_call_that_is_left_costs_whole_instructions() {
    let source = "fn next(x: i64) -> i64 { x * 3 + 1 }
        #[bench] fn calls(n: i64) { let mut x = 0; for i in 0..n { x = next(x); } black_box(x); }";
    let result =
        count(&Scratch::with(&[("a.tare", source)]), "calls a.tare --vary inline=never,always");
    let [never, always] = [0, 1].map(|index| score(&result["results"][index], "instructions"));
    assert!([never, always].iter().all(|count| (count - count.round()).abs() < 0.01), "{result}");
    assert!(never >= always + 2.0, "{never} against {always}");
}

#[test]
#[ignore = "needs Valgrind"]
fn a_pass_counts_the_same_whatever_ran_before_it() {
    let scratch = Scratch::with(&[]);
    let all = count(&scratch, "passes richards --backend cranelift");
    assert!(all["machine"]["valgrind"].as_str().unwrap().starts_with("valgrind-"));
    assert!(all["machine"]["features"].as_str().unwrap().contains("ssse3"));
    let few = count(&scratch, "passes richards --pass devirtualize,dce,lower,cranelift");
    for part in few["results"].as_array().unwrap() {
        let ratio = score(part, "instructions")
            / score(row(&all, part["name"].as_str().unwrap()), "instructions");
        assert!((ratio - 1.0).abs() < 0.001, "{}: {ratio}", part["name"]);
    }
    let rows = all["results"].as_array().unwrap().iter();
    let phases = rows.filter(|row| row["name"].as_str().unwrap().starts_with("cranelift."));
    let share = phases.map(|row| score(row, "instructions")).sum::<f64>()
        / score(row(&all, "cranelift"), "instructions");
    assert!((0.999..=1.0).contains(&share), "{share}");
}

#[test]
#[ignore = "needs Valgrind"]
fn the_gate_sees_one_percent_in_saved_files() {
    let scratch = spin();
    for (file, n) in [("old", 1_000_000), ("same", 1_000_000), ("more", 1_010_000)] {
        scratch
            .write(file, count(&scratch, &format!("run spin.wat --invoke spin {n}")).to_string());
    }
    let gate =
        |new| scratch.tare(&format!("bench compare old {new} --fail-above instructions=0.5"));
    gate("same").ok();
    gate("more").says(1, &["spin.wat", "instructions rose"]);
    scratch.write(
        "other",
        scratch.read("same").replace("valgrind-", "valgrind-9").replace("ssse3", ""),
    );
    let said = gate("other").ok();
    assert!(said.contains("`features` differs") && said.contains("`valgrind` differs"), "{said}");
}

#[test]
#[ignore = "needs Valgrind"]
fn payoff_gives_a_ratio_a_break_even_and_the_functions() {
    let result = count(
        &spin(),
        "payoff spin.wat --tier eager --invoke spin 200000 --pass inline --by function",
    );
    let [control, inline] = ["control", "inline"].map(|name| row(&result, name));
    assert!((score(control, "instructions.ratio") - 1.0).abs() < 0.0005, "{control}");
    // Two equal compiles of so small a program differ by up to about 2,000.
    assert!(score(control, "instructions.delta").abs() < 5000.0, "{control}");
    assert!(control["metrics"]["instructions.break_even"].is_null());
    let [with, without] =
        ["instructions.with", "instructions.without"].map(|name| score(inline, name));
    assert_eq!(score(inline, "instructions.ratio"), without / with);
    assert!(without > with + 2.0 * 200_000.0 && score(inline, "instructions.break_even") >= 0.0);
    let saved = |it: &Value| it["without"].as_f64().unwrap() - it["with"].as_f64().unwrap();
    let functions = inline["functions"].as_array().unwrap();
    assert_eq!(functions[0]["name"], "step");
    assert!((functions.iter().map(saved).sum::<f64>() - (without - with)).abs() < 1000.0);
}

#[test]
#[ignore = "needs Valgrind"]
fn a_profile_names_inlined_functions_and_kinds_even_after_a_trap() {
    let scratch = spin();
    let sum =
        |counts: &Value| counts.as_object().unwrap().values().flat_map(Value::as_u64).sum::<u64>();
    let inlined = profile(&scratch, "spin.wat --invoke spin 50000", 0);
    assert_eq!(inlined["total"], sum(&inlined["functions"]));
    let step = inlined["functions"]["step"].as_u64().unwrap();
    assert!(step >= 100_000 && step.is_multiple_of(50_000), "{inlined}");
    assert!(inlined["compiled"]["step"].is_null() && inlined["compiled"]["spin"]["calls"] == 0);

    let called = profile(&scratch, "spin.wat --invoke fall 50000 --inline never", 134);
    assert_eq!(called["compiled"]["spin"]["calls"], 50_000);
    assert!(called["compiled"]["step"]["prologues"].as_u64() >= Some(50_000), "{called}");
}

#[test]
#[ignore = "needs Valgrind, and the workloads in TARE_SHARED"]
fn a_workload_counts_as_under_plain_cachegrind() {
    let (scratch, zlib) = (Scratch::with(&[]), shared("workloads/zlib.wasm"));
    std::fs::copy(zlib, scratch.path("zlib.wasm")).unwrap();
    let ours = |scale| {
        score(
            &count(&scratch, &format!("run zlib.wasm {scale} --tier eager"))["results"][0],
            "instructions",
        )
    };
    let theirs = |scale: &str| {
        let mut command = std::process::Command::new("valgrind");
        // As in tare's own counts. Where glibc picks `rep movsb`, each byte counts as an instruction.
        command.env("GLIBC_TUNABLES", "glibc.cpu.x86_rep_movsb_threshold=0x40000000");
        command.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=out"]);
        command.args([crate::support::TARE, "run", "--tier=eager", "--jobs=1", "zlib.wasm", scale]);
        Done::of(command.current_dir(scratch.path(""))).ok();
        scratch.read("out").rsplit_once("summary:").unwrap().1.trim().parse::<f64>().unwrap()
    };
    // The difference of two scales leaves out Cachegrind's count of the compile.
    let ratio = (ours("2") - ours("1")) / (theirs("2") - theirs("1"));
    assert!((ratio - 1.0).abs() < 0.01, "{ratio}");
}
