//! Copies and fills of a constant length, which are compiled inline, against those of any length.

use crate::support::Scratch;

const END: usize = 65536;

#[test]
fn each_short_length_does_what_the_general_case_does() {
    let mut script = String::from(
        r#"(module (memory 1)
        (func $reset (local $at i32)
          (loop (i32.store8 (local.get $at) (local.get $at))
            (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 512))))
          (memory.copy (i32.const 1024) (i32.const 0) (local.get $at)))
        (func $same (param $a i32) (param $b i32) (param $len i32) (result i32)
          (loop (if (i32.ne (i32.load8_u (local.get $a)) (i32.load8_u (local.get $b))) (then (return (i32.const 0))))
            (local.set $a (i32.add (local.get $a) (i32.const 1)))
            (local.set $b (i32.add (local.get $b) (i32.const 1)))
            (br_if 0 (local.tee $len (i32.sub (local.get $len) (i32.const 1)))))
          (i32.const 1))
        (func (export "end is clean") (result i32) (call $same (i32.const 65280) (i32.const 4096) (i32.const 256)))"#,
    );
    let mut assertions = String::new();
    for len in 1..=130 {
        for (op, twin) in [("copy", 1024), ("fill", 0)] {
            script += &format!(
                r#"(func (export "{op}{len}") (param $to i32) (param $from i32) (param $len i32) (result i32)
                  (call $reset)
                  (memory.{op} (local.get $to) (local.get $from) (i32.const {len}))
                  (memory.{op} (i32.add (local.get $to) (i32.const 1024))
                    (i32.add (local.get $from) (i32.const {twin})) (local.get $len))
                  (call $same (i32.const 0) (i32.const 1024) (i32.const 512)))"#
            );
            let call = |to: usize, from: usize| {
                format!(
                    r#"(invoke "{op}{len}" (i32.const {to}) (i32.const {from}) (i32.const {len}))"#
                )
            };
            for (to, from) in [(200, 203), (203, 200), (3, 300)] {
                assertions += &format!("(assert_return {} (i32.const 1))\n", call(to, from));
            }
            assertions += &format!("(assert_trap {} \"out of bounds\")\n", call(END + 1 - len, 7));
        }
        assertions += "(assert_return (invoke \"end is clean\") (i32.const 1))\n";
    }
    let scratch = Scratch::with(&[("bulk.wast", &format!("{script})\n{assertions}"))]);
    for options in ["--verify --inline never", "--backend-opt speed --inline never"] {
        assert_eq!(
            scratch.tare(&format!("wast bulk.wast {options}")).ok(),
            "1170 passed, 0 failed\n"
        );
    }
}
