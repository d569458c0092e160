//! A trap says what went wrong and where, after the output so far.

use super::{Program, SETTINGS};

/// `statement` runs on line 3, called from line 7, with `n` at 0.
#[track_caller]
fn assert_traps(statement: &str, message: &str) {
    let program = Program::new(&format!(
        "struct Node {{ next: Option<Node> }}\nfn fail(n: i64) {{\n{statement}\n}}\n\
         fn main() {{\nprint!(\"before\");\nfail(black_box(0));\nprint!(\"after\");\n}}"
    ));
    for settings in [SETTINGS[0], SETTINGS[2], SETTINGS[3], SETTINGS[7], SETTINGS[8]] {
        let run = program.run(settings);
        let context = format!("{statement} {settings}: {}", run.stderr);
        assert_eq!((run.status, &*run.stdout), (Some(134), "before"), "{context}");
        let places =
            [message, "program.tare:3:", "program.tare:7:"].map(|part| run.stderr.find(part));
        assert!(places[0].is_some() && places.is_sorted(), "{context}");
    }
}

#[test]
fn bad_division_traps_even_if_unused() {
    assert_traps("1 / n;", "divide by zero");
    assert_traps("7u8 % n as u8;", "divide by zero");
    assert_traps("i64::MIN / (n - 1);", "overflow");
    assert_traps("i32::MIN / -1;", "overflow");
}

#[test]
fn an_index_out_of_bounds_traps() {
    assert_traps("[1, 2][n + 2];", "out of bounds");
    assert_traps("[1, 2][n as i32 - 1] = 0;", "out of bounds");
    assert_traps("[1, 2][n + (1 << 32)] += 1;", "out of bounds");
    assert_traps("\"text\"[u64::MAX];", "out of bounds");
    assert_traps("let a = [0; n + 3]; for i in 0..=a.len() { a[i] = i; }", "out of bounds");
}

#[test]
fn a_slice_stays_within_its_bounds() {
    for statement in [
        "[1, 2][n + 3..];",
        "[1, 2][..=n + 2];",
        "[1, 2][..=n - 1];",
        "[1, 2][n + 2..1];",
        "[1, 2][..1][n + 1];",
        "\"ab\"[n - 1..];",
    ] {
        assert_traps(statement, "out of bounds");
    }
    assert_traps("\"é\"[n + 1..];", "inside a character");
}

#[test]
fn an_impossible_length_traps() {
    assert_traps("[0; n - 1];", "array length");
    assert_traps("[1.5; i64::MAX - n];", "array length");
}

#[test]
fn failed_checks_trap() {
    assert_traps("Node { next: None }.next.unwrap();", "`unwrap` on `None`");
    assert_traps("assert!(n == 0 && n > 0);", "assertion failed");
    assert_traps(
        "assert!(n > 0, \"n is {n}, not {}\", 1);",
        "trap: assertion failed: n is 0, not 1\n",
    );
    assert_traps("panic!(\"{} left\\x1b\", n);", "trap: panicked: 0 left \n");
    assert_traps("panic!();", "panicked: explicit panic");
    assert_traps("for _ in (0..9).step_by(n) {}", "assertion failed");
    assert_traps("\"12x\".parse_i64();", "not an i64");
}

#[test]
fn running_out_of_stack_or_heap_traps() {
    let recursion = Program::new(
        "fn down(n: i64) -> i64 { black_box(down(n + 1)) + n } fn main() { down(0); }",
    );
    let hoarding = Program::new(
        "struct Node { next: Option<Node>, data: [i64] }
         fn main() {
             let mut list: Option<Node> = None;
             loop { list = black_box(Some(Node { next: list, data: [0; 1000] })); }
         }",
    );
    for settings in ["--engine jit --max-heap 8M", "--engine interp --max-heap 8M"] {
        for (program, message) in [(&recursion, "stack"), (&hoarding, "--max-heap")] {
            let run = program.run(settings);
            assert!(
                run.status == Some(134) && run.stderr.contains(message),
                "{settings}: {}",
                run.stderr
            );
            assert!(run.stderr.lines().count() < 200, "{settings}: the backtrace is not cut short");
        }
    }
}
