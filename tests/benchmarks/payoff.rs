//! `tare bench payoff`, through real forks. Nothing here depends on how long anything takes.

use crate::support::Scratch;
use serde_json::{Value, json};
use tare::ir::{Graph, IntOp, Op};
use tare::{Context, Pass, Remarks};
use tare_bench::{Error, Harness, Launch, PayoffBench, Plan, RunBench, Subject, Variant};
use tare_report::Report;

const BRIEFLY: &str = "--allow-debug --forks 2 --warmup 0 --iterations 2 --time 0";

const PROGRAM: &str = r#"
fn mix(x: i64) -> i64 { x * 31 + x * 31 }
fn main() { println!("{}", mix(black_box(2)) + black_box(1)); }"#;

fn payoff(options: &str) -> Value {
    let line = format!("bench payoff p.tare {BRIEFLY} --format json {options}");
    serde_json::from_str(&Scratch::with(&[("p.tare", PROGRAM)]).tare(&line).ok()).unwrap()
}

fn column<'a>(result: &'a Value, pointer: &str) -> Vec<&'a Value> {
    let rows = result["results"].as_array().unwrap().iter();
    rows.map(|row| row.pointer(pointer).unwrap_or(&Value::Null)).collect()
}

#[test]
fn each_pass_but_schedule_has_one_row_after_the_control() {
    let result = payoff("--passes gvn,inline,gvn,noop");
    assert_eq!(column(&result, "/name"), ["control", "gvn", "inline", "noop"]);
    assert_eq!(column(&result, "/params/input"), ["p.tare"; 4]);
    for metric in ["time", "run.ratio", "code.ratio", "compile.delta"] {
        let bounds = column(&result, &format!("/metrics/{metric}/low"));
        assert!(bounds.iter().all(|low| low.is_number()), "{metric}");
    }
}

#[test]
fn identical_eager_code_is_not_timed_but_the_control_is() {
    let result = payoff("--passes inline,noop --tier eager");
    let [control, inline, noop] = [0, 1, 2].map(|row| &result["results"][row]);
    assert_eq!(noop["verdict"], "identical code");
    assert_eq!(noop["metrics"]["run.ratio"]["exact"], true);
    assert_eq!(noop["metrics"]["run.with"], Value::Null);
    for timed in [control, inline] {
        assert_ne!(timed["verdict"], "identical code");
        assert_eq!(timed["metrics"]["run.ratio"]["samples"][1].as_array().unwrap().len(), 2);
    }
    assert_eq!(control["metrics"]["code.ratio"]["score"], 1.0);
    assert!(inline["metrics"]["code.ratio"]["score"].as_f64() > Some(1.0));
}

#[test]
fn a_bare_name_leaves_out_every_place_and_a_number_only_one() {
    let result = payoff("--passes gvn,gvn --pass gvn,gvn#2,gvn#1");
    let identical = column(&result, "/verdict").into_iter().map(|word| word == "identical code");
    assert_eq!(identical.collect::<Vec<_>>(), [false, false, true, true]);
}

#[test]
fn a_pass_that_does_not_run_is_added_and_the_ratio_keeps_its_direction() {
    let code_ratio = "/metrics/code.ratio/score";
    let left_out = payoff("--passes inline --pass inline");
    for without in ["-O0", "--passes noop", "--passes inline --disable-pass inline"] {
        let added = payoff(&format!("{without} --pass inline"));
        assert_eq!(column(&added, "/added"), [&Value::Null, &json!(true)]);
        assert_eq!(column(&added, code_ratio), column(&left_out, code_ratio), "{without}");
    }
    assert_eq!(column(&payoff("--pass noop"), "/verdict")[1], "identical code");
}

#[test]
fn each_varied_setting_has_its_own_control() {
    let result = payoff("--passes gvn --vary backend-opt=none,speed");
    assert_eq!(column(&result, "/name"), ["control", "gvn", "control", "gvn"]);
    assert_eq!(column(&result, "/params/backend-opt"), ["none", "none", "speed", "speed"]);
}

#[test]
fn what_cannot_be_weighed_is_bad_usage() {
    for (options, message) in [
        ("--pass schedule", "`schedule` cannot be disabled"),
        ("--pass gnv", "did you mean `gvn`?"),
        ("--pass gvn#9", "unknown place `gvn#9`"),
        ("--engine interp", "machine code"),
    ] {
        let line = format!("bench payoff nbody {BRIEFLY} {options}");
        Scratch::with(&[]).tare(&line).says(2, &[message]);
    }
}

/// Turns each addition into a subtraction.
struct Miscompile;

impl Pass for Miscompile {
    fn name(&self) -> &'static str {
        "miscompile"
    }

    fn run(&self, graph: &mut Graph, _: &Context, _: &mut Remarks) {
        for node in graph.pure_nodes_inputs_first() {
            if graph.op(node) == Op::Int(IntOp::Add) {
                let inputs: Vec<_> = graph.inputs(node).collect();
                graph.rewrite(node, Op::Int(IntOp::Sub), &inputs);
            }
        }
    }
}

/// As `bench payoff`, and as `bench run --vary`.
fn weigh_miscompile(program: &str) -> [Result<Report, Error>; 2] {
    let source = Subject::load("p.tare", program.as_bytes()).unwrap();
    let entry = source.module().find_function("main").map(|main| (main, vec![]));
    let mut with = Variant::default();
    with.config.registry = with.config.registry.with_pass(Miscompile);
    let mut without = Variant::default();
    without.params.insert("disable-pass".into(), "miscompile".into());
    let program = RunBench::new(source, entry, Launch::default());
    let run = program.suite(&[with.clone(), without]);
    let payoff = PayoffBench::new(program, &["miscompile".into()]).suite(&[with]);
    [payoff, run]
        .map(|suite| Harness { plan: Plan::quick(), profilers: vec![] }.measure_here(suite?))
}

#[test]
fn a_pass_that_changes_the_output_is_an_error() {
    for error in weigh_miscompile(PROGRAM).map(|result| result.unwrap_err().to_string()) {
        let expected = "and with disable-pass=miscompile: standard output differs at line 1";
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_program_that_prints_the_time_is_not_blamed_on_a_pass() {
    for report in weigh_miscompile(r#"fn main() { println!("{}", nanos() + nanos()); }"#) {
        assert!(
            report
                .unwrap()
                .warnings
                .iter()
                .any(|warning| warning.contains("changes from run to run"))
        );
    }
}

#[test]
fn precompiled_code_is_reused_only_for_its_own_module() {
    let [ours, other] = [(); 2].map(|()| Subject::load("p.tare", PROGRAM.as_bytes()).unwrap());
    let compiler = |subject: &Subject, level| {
        let mut config = tare_jit::Config::default();
        config.options.level = level;
        tare_jit::ModuleCompiler::nominal(&config, subject.module()).unwrap()
    };
    let (main, optimizing) =
        (ours.module().find_function("main").unwrap(), compiler(&ours, tare::Level::O2));
    let optimized = optimizing.compile_one(main).unwrap();
    let kept = Some(optimizing.keep(vec![optimized.clone()]).into());
    let code = |subject| {
        compiler(subject, tare::Level::O0).reusing(kept.clone()).compile_one(main).unwrap().code
    };
    assert!(code(&ours) == optimized.code);
    assert!(code(&other) != optimized.code);
}

#[test]
fn a_codegen_optimization_has_a_row_and_can_be_added_back() {
    let result = payoff("");
    let is_direct = cfg!(target_arch = "x86_64");
    assert_eq!(column(&result, "/name").contains(&&json!("copy-tails")), is_direct);
    assert!(!column(&result, "/name").contains(&&json!("short-copies")));
    let code_ratio = |options: &str| {
        let line = format!(
            "bench payoff binary-trees 2 {BRIEFLY} --format json --pass fold-allocs {options}"
        );
        let result: Value = serde_json::from_str(&Scratch::with(&[]).tare(&line).ok()).unwrap();
        column(&result, "/metrics/code.ratio/score")[1].as_f64().unwrap()
    };
    assert!(code_ratio("") > 1.0);
    assert_eq!(code_ratio("--disable-pass fold-allocs"), code_ratio(""));
}
