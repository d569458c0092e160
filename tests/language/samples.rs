//! Every sample prints what an independent implementation of it printed.

use super::{Run, SETTINGS};

#[test]
fn samples_print_the_same_under_every_setting() {
    for sample in tare_corpus::samples() {
        let Some(expected) = sample.small_output() else { continue };
        for settings in SETTINGS {
            let run = Run::new(settings, &[&[sample.name()], sample.small_args()].concat());
            run.assert_prints(expected, &format!("{} {settings}", sample.name()));
        }
    }
}

#[test]
fn samples_print_their_output_at_full_size() {
    for sample in tare_corpus::samples() {
        let Some(expected) = sample.expected_output() else { continue };
        Run::new("", &[sample.name()]).assert_prints(expected, sample.name());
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
