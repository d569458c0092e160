//! Faults planted in passes are caught by the differential run, and named by `tare bisect`, and shrunk.
//!
//! Bisecting runs its own binary again, so this is a test binary apart: with [`PLANT`] set, it is
//! a `tare` that has that fault.

mod planted;
mod shrinking;

use libtest_mimic::{Arguments, Trial};
use planted::Planted;
use std::path::Path;
use std::process::{Command, ExitCode};
use tare_check::differential::{Agreement, Case, Language};
use tare_passes::Registry;
use tempfile::TempDir;

const PLANT: &str = "TARE_PLANTED_FAULT";
/// The size of the differential run in `cargo test`.
const SEEDS: [(Language, u64); 4] =
    [(Language::Tare, 100), (Language::Wasm, 100), (Language::Managed, 40), (Language::Calls, 40)];

fn main() -> ExitCode {
    if let Ok(fault) = std::env::var(PLANT) {
        return tare::main(tare::Registry::default().with_pass(Planted::new(&fault)));
    }
    let test = |name: &str, test: fn()| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let mut tests = vec![
        test("generated_inputs_behave_the_same_however_compiled", no_difference),
        test("a_swapped_subtraction_is_caught_and_named", || caught_and_named("gvn")),
        test("a_dropped_trap_is_caught_and_named", || caught_and_named("dce")),
        test("an_off_by_one_comparison_is_caught_and_named", || caught_and_named("canonicalize")),
        test("a_users_pass_that_panics_is_named", || users_pass("panics", "panicked")),
        test("a_users_pass_that_crashes_is_named", || users_pass("crashes", "SIGABRT")),
        test("a_users_pass_that_hangs_is_named", || users_pass("hangs", "still running")),
        test("a_users_pass_that_breaks_the_graph_is_named", || {
            users_pass("breaks", "invalid graph")
        }),
        test("a_panic_without_any_pass_is_traced_to_its_codegen_opt", a_panic_in_every_run),
        test("tuning_reports_a_miscompile_and_never_chooses_it", a_tuned_miscompile),
        test("exercising_a_library_initializes_it_once", a_library),
        test("a_right_program_has_no_difference", a_right_program),
        test("a_program_that_reads_the_clock_is_not_bisected", a_clock),
        test("fuzzing_a_pass_finds_and_shrinks_its_fault", shrinking::fuzzed),
        test("each_language_is_shrunk_around_a_miscompile", shrinking::each_language),
        test("a_wrong_answer_becomes_a_file_test", shrinking::wrong_answer),
        test("a_dropped_trap_becomes_a_file_test", shrinking::dropped_trap),
        test("a_panic_becomes_a_file_test", shrinking::panic),
    ];
    // These need the shared folder, and are too slow for a debug build.
    tests.extend(shrinking::ON_WORKLOADS.map(|(fault, workload)| {
        let name = format!("the_fault_{fault}_in_{workload}_becomes_a_file_test");
        Trial::test(name, move || {
            shrinking::on_workload(fault, workload);
            Ok(())
        })
        .with_ignored_flag(true)
    }));
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}

fn cases(registry: &Registry) -> impl Iterator<Item = Case> {
    SEEDS.into_iter().flat_map(move |(language, count)| {
        (0..count).map(move |seed| Case::new(language, seed, registry))
    })
}

fn no_difference() {
    let (mut calls, mut traps, mut inconclusive) = (0, 0, 0);
    for case in cases(&Registry::default()) {
        match case.check() {
            Ok(Agreement::Same(behaviour)) => {
                calls += behaviour.calls().len() - 1;
                traps += behaviour.calls().iter().filter_map(|call| call.trap()).count();
            }
            // wasm-smith makes arrays of any length.
            Ok(Agreement::Inconclusive) => inconclusive += 1,
            other => panic!("{} {}: {other:#?}", case.file_name, case.options().join(" ")),
        }
    }
    assert!(inconclusive <= 10, "{inconclusive} ran out of heap or stack");
    assert!(traps > calls / 50 && traps < calls / 2, "{traps} of {calls} calls trap");
}

fn caught_and_named(pass: &str) {
    let registry = Registry::default().with_pass(Planted::new(pass));
    let caught = cases(&registry).find_map(|case| Some((case.check().err()?, case)));
    let (difference, case) = caught.expect("the run catches the fault");
    assert!(
        difference.to_string().starts_with(&format!("interpreted after `{pass}")),
        "{difference}"
    );

    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join(&case.file_name), &case.bytes).unwrap();
    let options = case.options().join(" ");
    let (status, report) = shell(
        pass,
        folder.path(),
        &format!("$tare bisect {} --exercise {options}", case.file_name),
    );
    assert_eq!(status, Some(1), "{report}");
    assert!(report.starts_with(&format!("The fault is in pass `{pass}")), "{report}");

    let after =
        |label: &str| report.lines().find_map(|line| line.strip_prefix(label)).expect(&report);
    let printed = |command: &str| match shell(pass, folder.path(), command) {
        (Some(0), output) => output,
        failed => panic!("{command}: {failed:?}"),
    };
    assert_ne!(printed(after("Wrong: ")), printed(after("Right: ")));
    let [before, after] = ["IR before: ", "IR after: "]
        .map(|side| printed(&format!("$tare compile -O0 {}", after(side))));
    assert_ne!(before, after);
}

const PROGRAM: &str = r#"
    #[inline(never)] fn bystander(x: i64) -> i64 { x + 1 }
    #[inline(never)] fn victim(x: i64) -> i64 { x * x }
    fn main() { println!("{}", victim(bystander(args().len()))); }"#;

fn users_pass(pass: &str, symptom: &str) {
    let (status, report) = bisect(pass, PROGRAM, "--timeout 2 -- --an-argument");
    assert_eq!(status, Some(1), "{report}");
    assert!(
        report.starts_with(&format!("The fault is in pass `{pass}`, in function `victim`.")),
        "{report}"
    );
    assert!(report.contains(symptom) && report.contains("IR before: "), "{report}");
}

fn a_panic_in_every_run() {
    let (status, report) = bisect("schedule:panics", PROGRAM, "");
    assert_eq!(status, Some(1), "{report}");
    assert!(report.starts_with("The fault is in the back end"), "{report}");
    assert!(report.contains("It goes away with `--disable-pass cold-traps`."), "{report}");
    assert!(report.contains("a panic at tests/bisect/planted.rs:"), "{report}");
}

fn a_tuned_miscompile() {
    let folder = TempDir::new().unwrap();
    let program = r#"fn main() { println!("{}", 10 - black_box(3)); }"#;
    std::fs::write(folder.path().join("p.tare"), program).unwrap();
    // The second run has only the state to remember it by.
    for _ in 0..2 {
        let line = "$tare tune p.tare --disable-pass gvn --for size --allow-debug";
        let (status, report) = shell("gvn", folder.path(), line);
        assert!(status == Some(1) && report.contains("its output differs"), "{report}");
        let bisection = report.lines().find(|line| line.contains(" bisect ")).unwrap();
        let (_, verdict) = shell("gvn", folder.path(), bisection);
        assert!(verdict.starts_with("The fault is in pass `gvn"), "{verdict}");
        assert!(
            std::fs::read_to_string(folder.path().join("tuned.toml")).unwrap().contains("\"gvn\"")
        );
    }
}

fn a_library() {
    // The other export comes first, and needs the global that `_initialize` sets.
    let module = r#"(module (global $base (mut i32) (i32.const 0))
        (func (export "base") (result i32) (global.get $base))
        (func (export "_initialize") (global.set $base (i32.add (global.get $base) (i32.const 40)))))"#;
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("m.wat"), module).unwrap();
    let (_, report) = shell("harmless", folder.path(), "$tare bisect m.wat --exercise --once");
    let count = |text| report.matches(text).count();
    assert_eq!(
        [count("_initialize() returns"), count("base() returns (i32 40)")],
        [1, 4],
        "{report}"
    );
}

fn a_right_program() {
    let (status, report) = bisect("harmless", PROGRAM, "");
    assert_eq!(
        (status, &*report),
        (Some(0), "No difference: optimized or not, the program ends with: exit status: 0\n")
    );
}

fn a_clock() {
    let (status, report) = bisect("harmless", r#"fn main() { println!("{}", nanos()); }"#, "");
    assert_eq!(status, Some(1));
    assert!(report.starts_with("The program is not deterministic"), "{report}");
}

fn bisect(fault: &str, program: &str, options: &str) -> (Option<i32>, String) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("a b.tare"), program).unwrap();
    shell(fault, folder.path(), &format!("$tare bisect 'a b.tare' {options}"))
}

/// Runs a command in which `$tare` has the fault, and gives its status and output.
fn shell(fault: &str, folder: &Path, command: &str) -> (Option<i32>, String) {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("$TARE_EMULATOR {}", command.replace("$tare", "\"$tare\""))])
        .current_dir(folder);
    let output =
        shell.env(PLANT, fault).env("tare", std::env::current_exe().unwrap()).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}
