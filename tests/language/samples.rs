//! Every sample prints what an independent implementation of it printed.

use super::{Run, SETTINGS};
use crate::support::{SMALL_RUNS, sample_output};

#[test]
fn samples_print_the_same_under_every_setting() {
    for (name, size) in SMALL_RUNS {
        let expected = sample_output(&format!("{name}.small"));
        for settings in SETTINGS {
            Run::new(settings, &[name, size])
                .assert_prints(&expected, &format!("{name} {settings}"));
        }
    }
}

#[test]
fn samples_print_their_output_at_full_size() {
    // The call matrix has no `main`.
    let names = tare_corpus::samples().iter().map(|sample| sample.name());
    assert!(names.filter(|name| !name.starts_with("calls")).eq(SMALL_RUNS.map(|run| run.0)));
    for (name, _) in SMALL_RUNS {
        Run::new("", &[name]).assert_prints(&sample_output(name), name);
    }
}

#[test]
fn every_kind_of_call_computes_the_same() {
    let count = 1003;
    let latency = (0..count).fold(0, |value, _| (value ^ 1) * 2 % 8);
    let throughput: i32 = (0..count).map(|value| value * 2 % 8).sum();
    let kinds = [
        "raw",
        "static",
        "instance",
        "virtual",
        "megamorphic",
        "native_static",
        "native_instance",
        "native_library",
    ];
    for (kernel, expected) in [("latency", latency), ("throughput", throughput)] {
        for kind in kinds {
            for settings in ["--engine jit", "--engine interp"] {
                let function = format!("{kernel}_{kind}");
                let run = Run::new(settings, &["calls", "--invoke", &function, &count.to_string()]);
                run.assert_prints(&format!("{expected}\n"), &format!("{function} {settings}"));
            }
        }
    }
}
