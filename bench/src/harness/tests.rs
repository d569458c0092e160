use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use tare_report::{Kind, Params};

use super::*;
use crate::{Allocation, Observation, Reading};

impl<F: FnMut(&mut Meter<'_>)> Case for F {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        self(meter);
        Ok(1)
    }
}

type Log = Rc<RefCell<String>>;

fn harness(warmup: u32, iterations: u32) -> Harness {
    let (warmup, iterations) = (Some(warmup), Some(iterations));
    Harness {
        plan: Plan { warmup, iterations, time: Duration::ZERO, ..Plan::quick() },
        profilers: vec![],
    }
}

fn suite(case: impl FnMut(&mut Meter<'_>) + 'static) -> Suite {
    let mut suite = Suite::new(Kind::Run);
    suite.add("only", Params::new(), case);
    suite
}

/// Notes when it is called, and counts its regions.
struct Spy(Log, u32);

impl Profiler for Spy {
    fn name(&self) -> &'static str {
        "spy"
    }
    fn description(&self) -> &'static str {
        ""
    }
    fn enter(&mut self) {
        self.0.borrow_mut().push('(');
    }
    fn leave(&mut self) {
        self.0.borrow_mut().push(')');
        self.1 += 1;
    }
    fn after_iteration(&mut self, _: u64) -> Observation {
        Observation::new([Reading::count("regions", "", self.1.into())]).with_detail(self.1.into())
    }
    fn merge(&self, details: Vec<Value>) -> Value {
        json!({"seen": details})
    }
}

#[test]
fn only_the_region_counts_and_the_peak_is_one_functions() {
    let suite = suite(|meter| {
        let mut kept = Vec::with_capacity(1000);
        let keep = |size| {
            kept.push(black_box(vec![0_u8; size]));
            Ok(())
        };
        meter.measure_each([10, 30, 20].into_iter(), keep).unwrap();
    });
    let mut harness = Harness { profilers: vec![Box::new(Allocation::default())], ..harness(1, 3) };
    let row = &harness.measure_here(suite).unwrap().results[0];
    for (name, expected) in [("alloc.bytes", 60.0), ("alloc.count", 3.0), ("alloc.peak", 30.0)] {
        assert_eq!((row.metrics[name].score, row.metrics[name].exact), (expected, true), "{name}");
    }
}

#[test]
fn rows_are_interleaved_and_warm_up_is_dropped() {
    let (log, mut suite) = (Log::default(), Suite::new(Kind::Run));
    for name in ["a", "b"] {
        let log = log.clone();
        suite.add(name, Params::new(), move |meter: &mut Meter<'_>| {
            *log.borrow_mut() += name;
            meter.record(Reading::count("place", "", log.borrow().len() as f64));
        });
    }
    let report = harness(1, 2).measure_here(suite).unwrap();
    assert_eq!(*log.borrow(), "ababab");
    let place = &report.results[1].metrics["place"];
    assert_eq!((&place.samples, place.exact), (&vec![vec![4.0, 6.0]], false));
}

#[test]
fn a_disturbing_profiler_gets_untimed_iterations_of_its_own() {
    let log = Log::default();
    let mut harness = Harness { profilers: vec![Box::new(Spy(log.clone(), 0))], ..harness(1, 2) };
    let seen = log.clone();
    let suite = suite(move |meter| meter.measure(|| seen.borrow_mut().push('w')));
    let report = harness.measure_here(suite).unwrap();
    assert_eq!(*log.borrow(), "ww(w)w(w)");
    assert_eq!(report.results[0].metrics["time"].samples[0].len(), 2);
    assert_eq!(report.results[0].details["spy"], json!({"seen": [1, 2]}));

    let folder = tempfile::tempdir().unwrap();
    assert_eq!(crate::write_profiles(&harness.profilers, &report, folder.path()).unwrap(), 1);
    assert!(folder.path().join("00-only.spy.json").exists());
}

#[test]
fn a_slow_row_is_cut_short_unless_numbers_are_given() {
    let (slow, plan) = (Duration::from_secs(2), Plan::default());
    assert!(plan.warms_itself(slow) && plan.is_enough(1, slow) && !plan.is_enough(0, slow));
    let plan = Plan { warmup: Some(1), iterations: Some(5), ..plan };
    assert!(!plan.warms_itself(slow) && !plan.is_enough(4, slow * 5));
}
