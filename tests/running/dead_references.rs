//! A reference that will not be read again keeps nothing alive, wherever the code keeps it.
//!
//! Each program holds the head of a list, and then makes that list far longer than the heap.

use crate::support::Scratch;

const DEAD_LOCAL: &str = include_str!("dead-local.wat");
const EVERY_WAY: [&str; 5] = [
    "--tier eager",
    "--tier eager -O0",
    "--engine interp -O0",
    "--tier adaptive --compile-threshold 4000000000",
    "--tier adaptive --compile-threshold 10 --jobs 1 --inline never",
];

/// `dead-local.wat`, with `body` in the place of its call to `$eat`.
fn check(body: &str) {
    let module = DEAD_LOCAL.replace("(call $eat (local.get $head) (local.get 0))", body);
    let scratch = Scratch::with(&[(
        "m.wat",
        &module.replacen("(func", "(tag $t) (func $throw (throw $t)) (func", 1),
    )]);
    for options in EVERY_WAY {
        let done = scratch.tare(&format!("run m.wat --max-heap 256K {options} --invoke f 60000"));
        assert_eq!((done.status, &*done.stdout), (Some(0), "1\n"), "{options}: {}", done.stderr);
    }
}

#[test]
fn a_local_is_dead_during_the_call_that_uses_it_last() {
    check("(call $eat (local.get $head) (local.get 0))");
}

#[test]
fn a_local_is_dead_in_the_branch_that_does_not_use_it() {
    check(
        "(if (result i32) (local.get 0) (then (call $eat (local.get $head) (local.get 0)))
           (else (ref.is_null (local.get $head))))",
    );
}

#[test]
fn a_local_is_dead_until_a_loop_sets_it_again() {
    check(
        "(loop (drop (call $eat (local.get $head) (i32.const 30000)))
           (local.set $head (struct.new_default $L))
           (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 30000))))) (i32.const 1)",
    );
}

#[test]
fn a_call_that_was_taken_over_keeps_no_dead_local_for_a_later_loop() {
    let spin = "(local.set 0 (i32.const 60000)) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))";
    check(&format!("{spin} (call $eat (local.get $head) (i32.const 60000)) {spin}"));
}

#[test]
fn a_local_that_only_a_handler_or_an_operand_needs_stays_alive() {
    let litter = "(drop (call $eat (struct.new_default $L) (local.get 0)))";
    let link = "(struct.set $L 0 (local.get $head) (local.get $head))";
    let is_linked = "(local.tee $head) (struct.get $L 0 (local.get $head)) (ref.eq)";
    check(&format!("{link} (local.get $head) {litter} {is_linked}"));
    check(&format!(
        "{link} (block (try_table (catch_all 0) {litter} (call $throw)) (return (i32.const 0)))
         (local.get $head) {is_linked}"
    ));
}

/// With so many live at once, lowering keeps them in the frame.
#[test]
fn an_object_among_many_is_dead_where_no_use_of_it_can_be_reached() {
    let each = |line: &dyn Fn(i32) -> String| (0..800).map(line).collect::<String>();
    let (made, read) =
        (each(&|i| format!("let p{i} = make({i});")), each(&|i| format!("s += p{i}.x;")));
    for rest in [
        "if c == 0 { s += big[0]; } s += again();",
        "if c == 1 { s += again(); } else { s += big[0]; }",
        "if c == 0 { s += big[0]; } else { s += again(); }",
        "s += replace(big);",
    ] {
        // There is room for one such array, and not for two.
        let program = format!(
            "struct P {{ x: i64 }}
            #[inline(never)] fn make(i: i64) -> P {{ P {{ x: i }} }}
            #[inline(never)] fn again() -> i64 {{ black_box([1; 80000])[0] }}
            #[inline(never)] fn replace(old: [i64]) -> i64 {{ old[0] * again() }}
            fn main() {{
                let c = black_box(1); let mut s = 0; let big = black_box([1; 80000]);
                {made} {rest} {read} println!(\"{{}}\", s);
            }}"
        );
        let done =
            Scratch::with(&[("p.tare", &program)]).tare("run p.tare --tier eager --max-heap 1M");
        assert_eq!(done.stdout, "319601\n", "{rest}: {}", done.stderr);
    }
}
