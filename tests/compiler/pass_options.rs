//! Where a pass goes, and the options that it takes.

use crate::support::Scratch;
use std::sync::{Arc, Mutex};
use tare::ir::Graph;
use tare::pass::{PassOption, Place};
use tare::{Compiler, Context, Pass, Registry, Remarks, Source};

const LOOP: &str = "fn main() { let mut sum = args().len(); for i in 0..5 { sum = sum * sum + i; } println!(\"{}\", sum); }";

#[test]
fn an_option_changes_what_its_pass_does_in_the_places_that_are_named() {
    let scratch = Scratch::with(&[("m.tare", LOOP)]);
    let unrolls = |options: &str| {
        let done =
            scratch.tare(&format!("compile m.tare --function main --remarks unroll {options}"));
        assert_eq!(done.status, Some(0), "{}", done.stderr);
        done.stderr
            .lines()
            .filter(|line| !line.contains("missed") && line.contains("unroll"))
            .count()
    };
    for (options, expected) in [
        ("--passes simplify-cfg,unroll", 1),
        ("--passes simplify-cfg,unroll(limit=4,nodes=500),dce", 0),
        ("--passes simplify-cfg,unroll(limit=4),unroll(limit=5)", 1),
        ("--passes simplify-cfg,unroll,unroll --pass-option unroll.limit=4", 0),
        ("--passes simplify-cfg,unroll,unroll --pass-option unroll#1.limit=4", 1),
        ("--enable-pass unroll --pass-option unroll.limit=2", 0),
    ] {
        assert_eq!(unrolls(options), expected, "{options}");
    }
    assert!(scratch.tare("passes --pass-option licm.peel=7").ok().contains(",licm(peel=7),"));
    for (options, message) in [
        ("--passes unroll(limt=1)", "did you mean `limit`"),
        ("--passes unroll(limit=1", "no closing `)`"),
        ("--passes gvn(limit=1)", "`gvn` has no options"),
        ("--pass-option speculate.usual=101", "from 0 to 100"),
        ("--pass-option limit=1", "must be PASS.NAME=N"),
    ] {
        scratch.tare(&format!("compile m.tare {options}")).says(2, &[message]);
    }
}

/// Notes the pipeline that it runs in, and its option's value.
struct Witness(Place, Arc<Mutex<String>>);

const DEPTH: PassOption = PassOption::new("depth", 3, "");

impl Pass for Witness {
    fn name(&self) -> &'static str {
        "witness"
    }

    fn place(&self) -> Place {
        self.0
    }

    fn options(&self) -> &[PassOption] {
        &[DEPTH]
    }

    fn run(&self, _: &mut Graph, context: &Context, _: &mut Remarks) {
        *self.1.lock().unwrap() = context.option(DEPTH).to_string();
    }
}

#[test]
fn places_are_numbered_in_pipeline_order() {
    let pipeline = tare_jit::Config::default().pipeline(None).unwrap();
    let mut seen = Vec::new();
    for step in pipeline.steps() {
        seen.push(step.pass().name());
        let place = seen.iter().filter(|&&name| name == step.pass().name()).count();
        assert!(step.is_named(&format!("{}#{place}", step.pass().name())), "{pipeline}");
    }
}

#[test]
fn a_pass_goes_where_it_says() {
    let seen = |place, passes: &[&str]| {
        let seen = Arc::default();
        let witness = || Witness(place, Arc::clone(&seen));
        let mut config = tare_jit::Config::default();
        config.registry = config.registry.with_pass(witness());
        let mut compiler = Compiler::default().registry(&Registry::default().with_pass(witness()));
        if !passes.is_empty() {
            compiler = compiler.passes(passes);
            config.options.passes = Some(passes.iter().map(|&pass| pass.into()).collect());
        }
        let module = tare_front::load("m.tare", LOOP.as_bytes()).unwrap().module;
        match compiler.compile(&Source::from_bytes("m.tare", LOOP).unwrap()) {
            Ok(_) => {
                format!("{} {}", config.pipeline(Some(&module)).unwrap(), seen.lock().unwrap())
            }
            Err(error) => error.to_string(),
        }
    };
    for (place, expected) in [
        (Place::Late, ",witness,dce,"),
        (Place::After("inline"), ",inline,witness,"),
        (Place::Before("gvn#2"), ",witness,gvn#2,"),
        (Place::InsteadOf("dce"), ",witness,layout,schedule 3"),
        (
            Place::After("inlin"),
            "the pass `witness` has no place: unknown step `inlin`; did you mean `inline`?",
        ),
        (Place::After("schedule"), "must stay the last"),
    ] {
        assert!(seen(place, &[]).contains(expected), "{place:?}: {}", seen(place, &[]));
    }
    assert!(!seen(Place::InsteadOf("gvn"), &[]).contains("gvn"));
    assert_eq!(
        seen(Place::InsteadOf("gvn"), &["gvn", "witness(depth=9)"]),
        "gvn,witness(depth=9),schedule 9"
    );
}

#[test]
fn each_varied_value_is_set_against_the_first() {
    let scratch = Scratch::with(&[]);
    let options = "--allow-debug --forks 2 --iterations 2 --time 1";
    scratch
        .tare(&format!(
            "bench passes nbody --pass licm --vary licm.rotate=16,0,40 {options} -o r.json"
        ))
        .ok();
    let result: serde_json::Value = serde_json::from_str(&scratch.read("r.json")).unwrap();
    let rows = result["results"].as_array().unwrap();
    assert!(rows.len() == 3 && rows[0]["metrics"]["vary.ratio"].is_null());
    let samples =
        |row: usize, metric: &str| rows[row]["metrics"][metric]["samples"][1][1].as_f64().unwrap();
    assert_eq!(samples(2, "vary.ratio"), samples(2, "time") / samples(0, "time"));
    assert!(rows[1]["vary_verdict"].is_string());
    assert_ne!(rows[0]["metrics"]["alloc.bytes"], rows[1]["metrics"]["alloc.bytes"]);
    assert!(scratch.tare("bench show r.json").ok().contains("÷ the first"));
}

#[test]
fn each_bench_function_gets_its_own_payoff() {
    let program = "fn id(x: i64) -> i64 { x }
        #[bench] fn calls(n: i64) -> i64 { let mut sum = 0; for i in 0..n { sum += id(i); } sum }
        #[bench] fn plain(n: i64) -> i64 { n + 1 }";
    let scratch = Scratch::with(&[("m.tare", program)]);
    let table = scratch
        .tare(
            "bench payoff m.tare 100 --function * --pass inline --allow-debug --quick --format csv",
        )
        .ok();
    assert!(
        ["calls", "plain"]
            .iter()
            .all(|name| table.lines().any(|line| line.contains(name) && line.contains("inline"))),
        "{table}"
    );
    scratch
        .tare("bench payoff m.tare 100 --function id --allow-debug")
        .says(1, &["no #[bench] function matches"]);
}
