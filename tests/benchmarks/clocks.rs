//! Which clock each figure is on. A pass that sleeps stands for a thread that has lost its core.

use std::time::Duration;

use tare::ir::Graph;
use tare::{Context, Pass, Remarks};
use tare_bench::{Harness, Launch, Plan, RunBench, Subject, Variant};
use tare_jit::{Config, Session};

const NAP: Duration = Duration::from_millis(500);

struct Nap;

impl Pass for Nap {
    fn name(&self) -> &'static str {
        "nap"
    }

    fn run(&self, _: &mut Graph, _: &Context, _: &mut Remarks) {
        std::thread::sleep(NAP);
    }
}

fn program() -> (Subject, Config) {
    let mut config = Config::default();
    config.registry = config.registry.with_pass(Nap);
    (Subject::load("p.wat", br#"(module (func (export "_start")))"#).unwrap(), config)
}

#[test]
fn a_pass_is_charged_only_its_cpu_time() {
    let (subject, mut config) = program();
    config.time_passes = true;
    let session = Session::new(&config, subject.module()).unwrap();
    let (compilation, function) = (session.compilation(), &session.compilation().functions[0]);
    let (pass, total) = (function.passes.step("nap"), function.total);
    assert!(Duration::ZERO < pass && pass < total && total < NAP, "{pass:?} of {total:?}");
    assert!(compilation.elapsed >= NAP);
}

#[test]
fn a_runs_compile_is_given_on_both_clocks() {
    let (subject, config) = program();
    let suite = RunBench::new(subject, None, Launch::default()).suite(&[Variant::new(config)]);
    let plan = Plan { warmup: Some(0), iterations: Some(1), ..Plan::quick() };
    let mut harness = Harness { plan, profilers: vec![] };
    let report = harness.measure_here(suite.unwrap()).unwrap();
    let [cpu, wall] = ["compile.time", "compile.wall"]
        .map(|metric| Duration::from_nanos(report.results[0].score(metric).unwrap() as u64));
    assert!(Duration::ZERO < cpu && cpu < NAP && NAP <= wall, "{cpu:?} and {wall:?}");
    assert_eq!(report.settings["compile_clock"], "cpu");
}
