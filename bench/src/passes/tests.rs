use std::hint::black_box;
use std::time::Duration;

use tare_ir::Graph;
use tare_jit::Phase;
use tare_passes::{Context, MachinePass, Pass, Registry, Remarks};
use tare_report::Report;

use super::*;
use crate::{Allocation, Harness, Plan};

/// Allocates 1,000 bytes and then 24, for each function.
struct Hungry;

impl Pass for Hungry {
    fn name(&self) -> &'static str {
        "hungry"
    }

    fn run(&self, _: &mut Graph, _: &Context, _: &mut Remarks) {
        black_box((vec![0_u8; 1000], Box::new([0_u64; 3])));
    }
}

/// `big` has a sum that `gvn` halves, and calls `small`.
fn program(terms: usize) -> Vec<Input> {
    let sums = "(i32.xor (i32.mul (local.get 0) (local.get 1)))".repeat(terms);
    let text = format!(
        "(module (func $small (param i32) (result i32) (i32.clz (local.get 0)))
           (func $big (export \"big\") (param i32 i32) (result i32) (call $small (local.get 0)) {sums}))"
    );
    Input::each(&[Subject::load("folder/sums.wat", text.as_bytes()).unwrap()])
}

fn weigh(bench: &PassBench, inputs: &[Input]) -> Result<Report, Error> {
    let mut variant = Variant::default();
    variant.config.registry = Registry::default().with_pass(Hungry);
    let plan = Plan { warmup: Some(0), iterations: Some(2), time: Duration::ZERO, ..Plan::quick() };
    let mut harness = Harness { plan, profilers: vec![Box::new(Allocation::default())] };
    harness.measure_here(bench.suite(inputs, &[variant])?).map(crate::conclude)
}

fn only(passes: &[&str]) -> PassBench {
    PassBench { passes: passes.iter().map(|&name| name.into()).collect(), ..PassBench::default() }
}

#[test]
fn a_known_allocation_reads_exactly_however_large_the_graph() {
    for terms in [1, 10_000] {
        let report = weigh(&only(&["hungry", "noop"]), &program(terms)).unwrap();
        let read = |row| {
            ["alloc.bytes", "alloc.count", "alloc.peak"]
                .map(|name| find(&report, row).unwrap().score(name).unwrap())
        };
        assert_eq!(read("hungry"), [2048.0, 4.0, 1024.0]);
        assert_eq!(read("noop"), [0.0; 3]);
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the direct back end")]
fn every_stage_has_a_row_whose_counts_repeat() {
    let report = weigh(&PassBench::default(), &program(20)).unwrap();
    let names: Vec<_> = report.results.iter().map(|row| row.name.as_str()).collect();
    assert_eq!(names[..4], ["noop", "clone", "frontend", "prepare"]);
    let mut back_end =
        [&["schedule", "lower"], &MachinePass::ALL.map(MachinePass::name)[..]].concat();
    // The module has no memory.
    back_end.retain(|&name| name != "segment-addresses");
    assert!(names.ends_with(&back_end), "{names:?}");
    for row in &report.results {
        assert_eq!(row.params["input"], "sums.wat");
        assert!(row.metrics["alloc.bytes"].exact, "{}", row.name);
    }
}

#[test]
fn the_phases_allocate_exactly_what_cranelift_does() {
    let report = weigh(&only(&["cranelift"]), &program(20)).unwrap();
    for metric in ["alloc.bytes", "alloc.count"] {
        let parts: Vec<_> = Phase::ALL
            .iter()
            .filter_map(|phase| find(&report, phase.name())?.score(metric))
            .collect();
        assert_eq!(parts.len(), Phase::ALL.len() - 1, "Cranelift's optimizer is off");
        assert!(parts.iter().all(|&part| part > 0.0), "{parts:?}");
        assert_eq!(find(&report, "cranelift").unwrap().score(metric), Some(parts.iter().sum()));
    }
    let one = weigh(&only(&["cranelift.regalloc"]), &program(20)).unwrap();
    assert_eq!(Vec::from_iter(one.results.iter().map(|row| &row.name)), ["cranelift.regalloc"]);
}

#[test]
fn each_pass_gets_what_the_one_before_left() {
    let report = weigh(&PassBench::default(), &program(20)).unwrap();
    let steps = &report.results[4..report.results.len() - MachinePass::ALL.len()];
    assert_eq!(
        steps[0].score("nodes.before"),
        find(&report, "frontend").unwrap().score("nodes.after")
    );
    for pair in steps.windows(2) {
        assert_eq!(pair[0].score("nodes.after"), pair[1].score("nodes.before"), "{}", pair[1].name);
    }
    assert!(steps[0].score("nodes.before") > steps[steps.len() - 1].score("nodes.before"));
    assert!(find(&report, "inline").unwrap().score("nodes.created") > Some(0.0));
}

#[test]
fn the_functions_rows_add_up_to_the_whole() {
    let whole = weigh(&only(&["schedule"]), &program(20)).unwrap();
    let parts =
        weigh(&PassBench { by_function: true, ..only(&["schedule"]) }, &program(20)).unwrap();
    let names: Vec<_> = parts.results.iter().map(|row| &row.params["function"]).collect();
    assert_eq!(names, ["small", "big"]);
    let sum = parts.results.iter().map(|row| row.score("alloc.bytes")).sum();
    assert_eq!(whole.results[0].score("alloc.bytes"), sum);
}

#[test]
fn a_name_that_selects_nothing_is_refused() {
    let no_function = PassBench { functions: vec!["big".into(), "x*".into()], ..only(&[]) };
    for (bench, cause) in [(only(&["gnv"]), "did you mean `gvn`"), (no_function, "matches `x*`")] {
        let error = weigh(&bench, &program(1)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

fn find<'a>(report: &'a tare_report::Report, name: &str) -> Option<&'a tare_report::Row> {
    report.results.iter().find(|row| row.name == name)
}

#[test]
fn a_program_in_parts_has_the_same_rows_and_counts() {
    let weigh = |part_nodes| {
        let inputs = [Input::samples().unwrap()];
        let suite = PassBench::default().suite_in_parts(&inputs, &[Variant::default()], part_nodes);
        let plan =
            Plan { warmup: Some(0), iterations: Some(1), time: Duration::ZERO, ..Plan::quick() };
        let mut harness = Harness { plan, profilers: vec![Box::new(Allocation::default())] };
        let report = crate::conclude(harness.measure_here(suite.unwrap()).unwrap());
        // The allocations of lowering and of Cranelift vary where there are references.
        let repeats = |name: &str| name != LOWER && !name.starts_with("cranelift");
        let rows = report.results.iter().filter(|row| repeats(&row.name)).map(|row| {
            let counts = ["nodes.before", "nodes.after", "alloc.bytes", "alloc.peak"];
            (row.name.clone(), counts.map(|name| row.score(name)))
        });
        (report.settings.get("parts").and_then(|parts| parts.as_u64()), Vec::from_iter(rows))
    };
    let ((one, whole), (many, divided)) = (weigh(PART_NODES), weigh(400));
    assert!(one.is_none() && many > Some(5), "{one:?} {many:?}");
    assert_eq!(whole, divided);
}
