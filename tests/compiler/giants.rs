//! Inputs that are huge in one way compile and run right. Each module is left in
//! `target/tmp/giants`, with one of a tenth of its size, for `--time-passes` to compare.

use crate::support::Scratch;
use std::path::Path;

/// `fields` gives a module of some size that exports `f`, and what `f(7)` is.
fn check(name: &str, size: i32, fields: fn(i32) -> (String, i32)) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("giants");
    std::fs::create_dir_all(&folder).unwrap();
    // Verifying takes longer than compiling, so the full size goes without.
    for (size, options) in [(size / 10, "--verify"), (size, "")] {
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

/// A program whose `main` defines `count` values, and only then reads them; and what it prints.
type Crowd = fn(i32) -> (String, i32);

fn crowd(defined: String, read: String) -> String {
    format!(
        "struct P {{ x: i64, y: i64 }}
        #[inline(never)] fn make(i: i64) -> P {{ black_box([0; 500]); P {{ x: i, y: 0 }} }}
        fn main() {{ let c = black_box(1); let mut s = 0; {defined} {read} println!(\"{{}}\", s); }}"
    )
}

/// Runs it with many collections, and checks that no stage of the compile allocates much more than
/// in proportion. Unlike time, that is the same on every machine.
fn check_growth(count: i32, program: Crowd) {
    const FACTOR: i32 = 4;
    let [small, large] = [count, count * FACTOR].map(|count| {
        let (source, expected) = program(count);
        let scratch = Scratch::with(&[("p.tare", &source)]);
        for options in ["--verify", "--tier eager -O0"] {
            let done = scratch.tare(&format!("run p.tare --max-heap 256K {options}"));
            assert_eq!(done.ok(), format!("{expected}\n"), "{count} with {options}");
        }
        let briefly = "--allow-debug --forks 1 --warmup 0 --iterations 1 --time 0 --format json";
        let result = scratch.tare(&format!("bench passes p.tare {briefly}")).ok();
        serde_json::from_str::<serde_json::Value>(&result).unwrap()
    });
    let bytes = |row: &serde_json::Value| row["metrics"]["alloc.bytes"]["score"].as_f64().unwrap();
    let rows = |result: &serde_json::Value| result["results"].as_array().unwrap().clone();
    for (small, large) in rows(&small).iter().zip(&rows(&large)) {
        // A table may just have doubled.
        let allowed = bytes(small) * f64::from(2 * FACTOR);
        let name = &small["name"];
        assert!(bytes(large) <= allowed, "{name}: {} to {} bytes", bytes(small), bytes(large));
    }
}

#[test]
fn many_objects_live_across_branches() {
    check_growth(600, |count| {
        let made = each(count, |i| {
            format!("let p{i} = P {{ x: c, y: {i} }}; if c == {i} {{ p{i}.x += 1; }}")
        });
        let read = each(count, |i| format!("s += p{i}.x + p{i}.y;"));
        (crowd(made, read), (1..=count).sum::<i32>() + 1)
    });
}

#[test]
fn many_references_live_across_calls() {
    check_growth(600, |count| {
        let made = each(count, |i| format!("let p{i} = make({i});"));
        (crowd(made, each(count, |i| format!("s += p{i}.x;"))), (0..count).sum())
    });
}

#[test]
fn many_numbers_live_across_branches() {
    check_growth(2400, |count| {
        let made = each(count, |i| {
            let value = format!("black_box({i}{})", ["i32", "f64", "i64", "f32"][i as usize % 4]);
            format!("let n{i} = {value}; if c == {i} {{ make(0); }}")
        });
        (crowd(made, each(count, |i| format!("s += n{i} as i64;"))), (0..count).sum())
    });
}

#[test]
fn many_references_live_around_loops() {
    check_growth(600, |count| {
        let made = each(count, |i| format!("let p{i} = make({i});"));
        // The later ones must not take the places of those that the next round reads.
        let round = each(count, |i| format!("s += p{i}.x;"))
            + &each(count, |i| format!("let q{i} = make(c);"))
            + &each(count, |i| format!("s += q{i}.x;"));
        let read = format!("for _ in 0..c + 2 {{ {round} }}");
        (crowd(made, read), 3 * (1..=count).sum::<i32>())
    });
}

#[test]
fn an_object_among_many_is_collected_after_its_last_use() {
    let phase = |_| {
        let made = each(800, |i| format!("let p{i} = make({i});"));
        let read = each(800, |i| format!("s += p{i}.x;"));
        format!("let big = black_box([1; 80000]); {made} {read} s += big[c];")
    };
    // There is room for one such array, and not for two.
    let source = crowd(each(2, phase), String::new());
    let done = Scratch::with(&[("p.tare", &source)]).tare("run p.tare --tier eager --max-heap 1M");
    assert_eq!(done.ok(), format!("{}\n", 2 * (1 + (0..800).sum::<i32>())));
}

#[test]
fn a_loop_with_many_constants() {
    check_growth(300, |count| {
        let step = |i| {
            format!(
                "s = black_box(s ^ {0}) ^ {0}; if s == c - 1 {{ make(0); }} s += 1;",
                (1i64 << 40) + i64::from(i)
            )
        };
        (crowd(String::new(), format!("for _ in 0..c + 1 {{ {} }}", each(count, step))), 2 * count)
    });
}

#[test]
fn a_loop_that_rotates_20_000_locals() {
    check("rotation", 20_000, |size| {
        let filled = each(size, |i| {
            format!("(local.set {} (i32.add (global.get 0) (i32.const {i})))", i + 1)
        });
        let moved = each(size - 1, |i| format!("(local.set {} (local.get {}))", i + 1, i + 2));
        let round = format!(
            "(local.get 1) {moved} (local.set {size}) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))"
        );
        let locals = "i32 ".repeat(size as usize);
        (
            format!(
                "(global (export \"g\") (mut i32) (i32.const 0)) ({F} (local {locals}) {filled} (loop {round}) (local.get 1))"
            ),
            7,
        )
    });
}
