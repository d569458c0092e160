//! A `goto` that is written as a jump through a dispatch loop, which both compilers thread.

use crate::support::Scratch;
use tare::{Compiler, Level, Source, Tier};

/// A function in Go's shape, whose cases mix three locals and jump at random until their fuel runs out.
fn resumable(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let blocks = rng.usize(2..9);
    let table = Vec::from_iter((0..rng.usize(2..12)).map(|_| format!("$b{}", rng.usize(..blocks))));
    let mut body = String::from_iter((0..blocks).rev().map(|block| format!("block $b{block} ")));
    body += &format!("local.get $label br_table {}\n", table.join(" "));
    for _ in 0..blocks {
        body += "end (br_if $done (i32.lt_s (local.tee $fuel (i32.sub (local.get $fuel) (i32.const 1))) (i32.const 0)))\n";
        for _ in 0..rng.usize(..4) {
            let [to, from] = [(); 2].map(|()| rng.usize(1..4));
            let goto = format!(
                "(local.set $label (i32.const {})) (br $dispatch)",
                rng.usize(..table.len() + 2)
            );
            body += &match rng.u8(..8) {
                0 => goto,
                1..4 => format!(
                    "(if (i32.and (local.get {from}) (i32.const {})) (then {goto}))",
                    1 << rng.u8(..3)
                ),
                4 => format!(
                    "(local.get {to}) (local.set {to} (local.get {from})) (local.set {from})"
                ),
                _ => format!(
                    "(local.set {to} (i32.add (i32.mul (local.get {from}) (i32.const 31)) (i32.add (local.get $label) (local.get $fuel))))"
                ),
            };
        }
    }
    format!(
        r#"(module (memory 1) (func (export "f") (param $label i32) (param i32) (result i32) (local i32 i32) (local $fuel i32)
          (local.set $fuel (i32.const 300))
          (block $done (loop $dispatch {body}))
          (i32.xor (i32.add (local.get 1) (local.get $fuel)) (i32.sub (local.get 2) (i32.mul (local.get 3) (i32.const 7))))))"#
    )
}

#[test]
fn threading_changes_no_result() {
    for seed in 0..300 {
        let source = Source::from_bytes("f.wat", resumable(seed)).unwrap();
        let results = |compiler: Compiler| {
            let mut program = compiler.compile(&source).unwrap();
            Vec::from_iter(
                (0..12)
                    .map(|label| program.call("f", &[label.into(), (5 * label).into()]).unwrap()),
            )
        };
        let expected = results(Compiler::default().level(Level::O0).tier(Tier::Eager));
        for tier in [Tier::Eager, Tier::Adaptive] {
            assert_eq!(
                results(Compiler::default().verify().tier(tier)),
                expected,
                "seed {seed}, {tier:?}"
            );
        }
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn those_functions_are_threaded_and_their_switches_counted_whole() {
    let mut threaded = 0;
    for seed in 0..12 {
        let scratch = Scratch::with(&[("f.wat", &resumable(seed))]);
        let done = scratch.tare("compile f.wat --remarks thread-switches");
        threaded += usize::from(done.stderr.contains("of the jumps to this switch skip it"));
        scratch.tare("run f.wat --invoke f 0 5 --feedback-out counted.json").ok();
        scratch.tare("run f.wat --invoke f 0 5 --prof branches --prof-out probed.json").ok();
        let [counted, probed] = ["counted.json", "probed.json"].map(|file| {
            let profile: serde_json::Value = serde_json::from_str(&scratch.read(file)).unwrap();
            let branches = profile["branches"]["functions"]["f"]["branches"].as_array().unwrap();
            branches.iter().min_by_key(|branch| branch["offset"].as_u64()).unwrap()["edges"].clone()
        });
        assert_eq!(counted, probed, "seed {seed}");
    }
    assert!(threaded >= 4, "{threaded}");
}
