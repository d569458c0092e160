//! `.tare` programs do what the manual says, however they are compiled and run.

mod native;
mod operators;
mod samples;
mod traps;

use std::process::Command;

use tempfile::TempDir;

/// Ways to run a program that must not change what it does.
const SETTINGS: [&str; 9] = [
    "--engine interp -O0",
    "--engine interp -O1",
    "--engine interp -O2 --inline always --gc-stress",
    "-O0 --gc-stress",
    "-O1",
    "-O2",
    "-O2 --inline never --gc-stress",
    "-O2 --inline always --backend-opt speed",
    "-O2 --inline heuristic --gc-stress",
];

struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Run {
    /// Runs `tare run` with the words of `settings`, then `arguments`.
    fn new(settings: &str, arguments: &[&str]) -> Self {
        let mut command = Command::new(crate::support::TARE);
        let output = command
            .args(["run", "--verify", "--tier=eager"])
            .args(settings.split_whitespace())
            .args(arguments)
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn assert_prints(&self, expected: &str, context: &str) {
        assert_eq!(self.status, Some(0), "{context}: {}", self.stderr);
        for (line, (found, expected)) in self.stdout.lines().zip(expected.lines()).enumerate() {
            assert_eq!(found, expected, "{context}: line {} of the output", line + 1);
        }
        assert_eq!(self.stdout, expected, "{context}");
    }
}

/// A source file, named `program.tare`.
struct Program {
    path: String,
    _folder: TempDir,
}

impl Program {
    fn new(source: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("program.tare").to_str().unwrap().to_owned();
        std::fs::write(&path, source).unwrap();
        Self { path, _folder: folder }
    }

    fn run(&self, settings: &str) -> Run {
        Run::new(settings, &[&self.path])
    }

    #[track_caller]
    fn assert_always_prints(&self, expected: &str) {
        for settings in SETTINGS {
            self.run(settings).assert_prints(expected, settings);
        }
    }
}

/// What a program's `//>` comments say that it prints, a line each.
fn promised_output(source: &str) -> String {
    source
        .lines()
        .filter_map(|line| line.split_once("//> "))
        .map(|(_, text)| format!("{text}\n"))
        .collect()
}

macro_rules! programs {
    ($($test:ident: $file:literal,)*) => {$(
        #[test]
        fn $test() {
            let source = include_str!(concat!("programs/", $file));
            Program::new(source).assert_always_prints(&promised_output(source));
        }
    )*};
}

programs! {
    control_flow_is_rusts: "control.tare",
    evaluation_is_left_to_right: "order.tare",
    literals_take_the_type_around_them: "literals.tare",
    objects_are_shared_and_survive_collections: "objects.tare",
    patterns_match_in_order: "patterns.tare",
    slices_share_their_array_and_text_is_made_as_in_rust: "slices.tare",
    narrow_integers_and_bits_are_rusts: "bits.tare",
    c_calls_back_and_its_memory_is_reached_by_pointers: "callbacks.tare",
    text_prints_as_in_rust: "text.tare",
}

#[test]
fn a_programs_own_types_may_shadow_built_in_ones() {
    Program::new(r#"struct String { n: i64 } struct u16 { s: String } fn main() { print!("{}", u16 { s: String { n: 4 } }.s.n); }"#)
        .run("").assert_prints("4", "String and u16");
}

#[test]
fn main_gets_the_arguments_and_gives_the_exit_status() {
    let program = Program::new(
        r#"fn main() -> i32 { for a in args() { print!("[{a}]"); } args()[0].parse_i64() as i32 }"#,
    );
    for engine in ["--engine jit", "--engine interp"] {
        let run = Run::new(engine, &[&program.path, "7", "", "two wörds", "--", "-x"]);
        assert_eq!((run.status, &*run.stdout), (Some(7), "[7][][two wörds][-x]"), "{}", run.stderr);
    }
}

#[test]
fn errors_name_the_file_and_line_and_nothing_runs() {
    let run =
        Program::new("fn main() {\n    println!(\"ran\");\n    mian();\n    let x: u8 = 256;\n}")
            .run("");
    assert_eq!((run.status, &*run.stdout), (Some(1), ""));
    assert!(run.stderr.starts_with("error: cannot find function `mian`"), "{}", run.stderr);
    for part in ["program.tare:3:5", "did you mean `main`?", "program.tare:4:17"] {
        assert!(run.stderr.contains(part), "{}", run.stderr);
    }
}

#[test]
fn a_byte_order_mark_crlf_and_tabs_change_nothing() {
    let tour = tare_corpus::sample("tour").unwrap();
    let source =
        format!("\u{feff}{}", tour.source().trim_end().replace('\n', "\r\n").replace("    ", "\t"));
    Program::new(&source).run("").assert_prints(&crate::support::sample_output("tour"), "tour");
}

#[test]
fn chains_of_ten_thousand_run() {
    let choices: String =
        (0..10_000).map(|i| format!("if n == {i} {{ {} }} else ", 2 * i)).collect();
    let program = Program::new(&format!(
        "fn sum(n: i64) -> i64 {{ n{} }} fn choose(n: i64) -> i64 {{ {choices} {{ -1 }} }}
         fn main() {{ print!(\"{{}} {{}}\", sum(black_box(3)), choose(black_box(9_999))); }}",
        " + n".repeat(9_999)
    ));
    for engine in ["--engine jit", "--engine interp"] {
        program.run(engine).assert_prints("30000 19998", engine);
    }
}

#[test]
fn short_lived_objects_need_little_heap() {
    let program = Program::new(
        "struct Cell { value: i64 }
         fn main() {
             let mut total = 0;
             for value in 0..100_000_000 { total += black_box(Cell { value }).value; }
             print!(\"{total}\");
         }",
    );
    program.run("--max-heap 32M").assert_prints("4999999950000000", "100 million objects");
}
