//! `tare wast`, and the WebAssembly test suite through it.

use crate::support::{Scratch, shared};
use std::path::PathBuf;
use tare_check::Fidelity;
use tare_check::script::{Outcome, Runner};
use tare_jit::{Config, Mode, Tier};
use tare_passes::Level;

/// Each policy and level, on each engine, tier and back end.
fn settings() -> Vec<String> {
    let optimizers = ["-O0", "-O1", "--inline never", "--inline always", "--inline heuristic"];
    let engines = ["--engine interp", "--tier eager", "--tier lazy", "--backend-opt speed"];
    // Taken over at once, midway, and never.
    let adaptive =
        [0, 2, u32::MAX].map(|steps| format!("wast --verify --compile-threshold {steps}"));
    let stressed = ["--engine interp", "--inline always", "--compile-threshold 2"]
        .map(|engine| format!("wast --verify --gc-stress {engine}"));
    optimizers
        .iter()
        .flat_map(|optimizer| engines.map(|engine| format!("wast --verify {optimizer} {engine}")))
        .chain(
            ["--backend cranelift", "--disable-pass regalloc"]
                .map(|it| format!("wast --verify {it}")),
        )
        .chain(adaptive)
        .chain(stressed)
        .collect()
}

#[test]
fn known_hazards_pass_under_every_setting() {
    let scratch = Scratch::with(&[("hazards.wast", include_str!("hazards.wast"))]);
    for setting in settings() {
        assert_eq!(
            scratch.tare_with(&setting, ["hazards.wast"]).ok(),
            "23 passed, 0 failed\n",
            "{setting}"
        );
    }
}

#[test]
fn each_kind_of_wrong_expectation_fails() {
    let script = r#"(module (func (export "one") (result i32) i32.const 1) (func (export "trap") unreachable)
                            (func (export "nan") (result f32) f32.const nan:0x200000))
        (assert_return (invoke "one") (i32.const 1))
        (assert_return (invoke "one") (i32.const 2))
        (assert_return (invoke "one") (i64.const 1))
        (assert_return (invoke "one"))
        (assert_return (invoke "nan") (f32.const nan:arithmetic))
        (assert_trap (invoke "one") "unreachable")
        (assert_trap (invoke "trap") "integer overflow")
        (assert_exhaustion (invoke "trap") "call stack exhausted")
        (assert_invalid (module) "type mismatch")
        (assert_malformed (module quote "(module)") "unknown operator")
        (assert_unlinkable (module (import "spectest" "print" (func (param i32)))) "unknown import")"#;
    let done = Scratch::with(&[("wrong.wast", script)]).tare("wast wrong.wast missing.wast");
    done.says(1, &["wrong.wast:4:", "expected [i32 2], got [i32 1]", "missing.wast"]);
    assert_eq!(done.stdout, "1 passed, 11 failed\n");
}

/// WebAssembly 3.0, its legacy exceptions, wide arithmetic and atomics.
fn suite() -> Vec<PathBuf> {
    let (mut folders, mut scripts) = (vec![shared("spec3")], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            // That folder tests annotations of the text format, which tare passes over.
            if path.is_dir() && !path.ends_with("custom") {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "wast") {
                scripts.push(path);
            }
        }
    }
    scripts
}

/// Runs the script once to take the profiles, and gives the outcome of a second run that uses them.
fn run_by_profile(
    name: &str,
    text: &str,
    config: &Config,
    fidelity: Fidelity,
) -> Result<Outcome, String> {
    let mut counting = config.clone();
    (counting.options.level, counting.options.probes.branches) = (Level::O0, true);
    counting.mode = Mode::Interp;
    let (mut counter, mut first_seen) = (Runner::new(&counting)?, Vec::new());
    counter.run(name, text, &mut |runner| {
        // A stale profile ends with the first command that ran any of the module.
        first_seen.resize(runner.loaded.len(), None);
        for (seen, &id) in first_seen.iter_mut().zip(&runner.loaded) {
            if fidelity == Fidelity::Stale && seen.is_none() {
                let profile = runner.engine.branch_profile(id);
                *seen = profile.filter(|profile| !profile.functions.is_empty());
            }
        }
    })?;
    let profiles = first_seen.into_iter().zip(&counter.loaded).map(|(stale, &id)| {
        let profile = stale.or_else(|| counter.engine.branch_profile(id));
        fidelity.distort(profile.expect("it has branch probes"))
    });
    let profiles = profiles.collect();
    drop(counter);
    let mut runner = Runner::new(config)?;
    runner.profiles = profiles;
    runner.run(name, text, &mut |_| ())
}

const ASSERTIONS: usize = 62_929;

#[test]
#[ignore = "needs the WebAssembly test suite in TARE_SHARED"]
fn the_whole_test_suite_passes_with_true_stale_and_random_profiles() {
    for fidelity in [Fidelity::True, Fidelity::Stale, Fidelity::Random(1)] {
        for tier in [Tier::Eager, Tier::Lazy, Tier::Adaptive] {
            let (mut config, mut passed) = (Config::default(), 0);
            (config.options.verify, config.tier, config.compile_threshold) = (true, tier, 1);
            for file in suite() {
                let text = std::fs::read_to_string(&file).unwrap();
                let outcome =
                    run_by_profile(&file.to_string_lossy(), &text, &config, fidelity).unwrap();
                assert_eq!(outcome.failures, [""; 0], "{fidelity:?}, {tier:?}");
                passed += outcome.passed;
            }
            assert_eq!(passed, ASSERTIONS);
        }
    }
}

#[test]
#[ignore = "needs the WebAssembly test suite in TARE_SHARED"]
fn the_whole_test_suite_passes_under_every_setting() {
    let files = suite();
    for setting in settings() {
        assert_eq!(
            Scratch::with(&[]).tare_with(&setting, &files).ok(),
            format!("{ASSERTIONS} passed, 0 failed\n"),
            "{setting}"
        );
    }
}
