//! Inputs that are huge in one way compile and run right. Each is left in `target/tmp/giants`,
//! with one of a tenth of its size, for `--time-passes` to compare.

use crate::support::Scratch;
use std::path::Path;

/// `fields` gives a module of some size that exports `f`, and what `f(7)` is.
fn check(name: &str, size: i32, fields: fn(i32) -> (String, i32)) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("giants");
    std::fs::create_dir_all(&folder).unwrap();
    // Cranelift's own time grows faster than its input, so the full size has it do the least.
    for (size, options) in [(size / 10, "--verify"), (size, "--backend-opt none")] {
        let ((fields, expected), path) = (fields(size), folder.join(format!("{name}-{size}.wat")));
        std::fs::write(&path, format!("(module {fields})")).unwrap();
        let done = Scratch::with(&[])
            .tare_with(&format!("run {options} --invoke f"), [&path, Path::new("7")]);
        assert_eq!(done.ok(), format!("{expected}\n"), "{name} of {size}");
    }
}

const F: &str = r#"func (export "f") (param i32) (result i32)"#;

fn each(count: i32, line: impl Fn(i32) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn a_function_of_100_000_blocks() {
    check("blocks", 100_000, |size| {
        // A test makes a block for its arm, and one for what follows.
        let tests = each(size / 2, |i| {
            format!(
                "(if (i32.and (local.get 0) (i32.const {i})) (then (global.set 0 (i32.add (global.get 0) (i32.const {i})))))"
            )
        });
        let sum = (0..size / 2).filter(|i| i & 7 != 0).sum();
        (format!("(global (mut i32) (i32.const 0)) ({F} {tests} (global.get 0))"), sum)
    });
}

#[test]
fn a_function_of_50_000_locals() {
    check("locals", 50_000, |size| {
        // Some are set only under a test, so they are read as zero all the way from the entry.
        let sets = each(size - 1, |i| {
            let set = format!("(local.set {} (i32.add (local.get {i}) (local.get 0)))", i + 1);
            if i % 10 == 0 {
                format!("(if (i32.and (local.get {i}) (i32.const 6)) (then {set}))")
            } else {
                set
            }
        });
        let last = (0..size - 1)
            .fold(7, |local, i| if i % 10 == 0 && local & 6 == 0 { 0 } else { local + 7 });
        (
            format!(
                "({F} (local {}) {sets} (local.get {}))",
                "i32 ".repeat(size as usize - 1),
                size - 1
            ),
            last,
        )
    });
}

#[test]
fn blocks_nested_10_000_deep() {
    check("nesting", 10_000, |size| {
        let opens = each(size, |i| match i % 3 {
            0 => "loop".into(),
            1 => format!("block (br_if 0 (i32.eq (local.get 0) (i32.const -{i})))"),
            _ => format!("(i32.ne (local.get 0) (i32.const -{i})) if"),
        });
        let ends = each(size, |i| {
            let again = if (size - 1 - i) % 3 == 0 {
                "(br_if 0 (i32.lt_s (local.get 1) (i32.const 0)))"
            } else {
                ""
            };
            format!("(local.set 1 (i32.add (local.get 1) (local.get 0))) {again} end")
        });
        (format!("({F} (local i32) {opens} {ends} (local.get 1))"), 7 * size)
    });
}

#[test]
fn a_br_table_of_65_000_ways() {
    check("br-table", 65_000, |size| {
        let (opens, labels) =
            (each(size, |_| "block".into()), each(size, |i| (size - 1 - i).to_string()));
        let cases = each(size, |i| format!("end (return (i32.mul (local.get 0) (i32.const {i})))"));
        (format!("({F} {opens} local.get 0 br_table {labels} {cases})"), 7 * (size - 1 - 7))
    });
}

#[test]
fn a_module_of_100_000_functions() {
    check("functions", 100_000, |size| {
        let chain = each(size - 1, |i| {
            format!(
                "(func (param i32) (result i32) (i32.add (call {} (local.get 0)) (i32.const 3)))",
                i + 1
            )
        });
        let last = r#"(func (param i32) (result i32) (local.get 0)) (export "f" (func 0))"#;
        (chain + last, 7 + 3 * (size - 1))
    });
}
