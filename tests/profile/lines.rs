//! The marked lines of `programs/` are named in the terminal, the page, pprof, `genhtml` and `perf`.

use crate::support::{Done, Scratch};
use std::path::Path;
use std::process::Command;

/// A program in a scratch folder, beside its source.
pub struct Built {
    pub scratch: Scratch,
    source: String,
    pub file: &'static str,
}

impl Built {
    pub fn from(language: &str) -> Built {
        let (source, scratch) = (format!("lines.{language}"), Scratch::with(&[]));
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/profile/programs");
        std::fs::copy(programs.join(&source), scratch.path(&source)).unwrap();
        let built = Built {
            scratch,
            source,
            file: if language == "tare" { "lines.tare" } else { "lines.wasm" },
        };
        match language {
            "c" => _ = built.tool("clang-19 --target=wasm32-wasi -O2 -g lines.c -o lines.wasm"),
            "cpp" => _ = built.tool(
                "clang++-19 --target=wasm32-wasi -O2 -g -fno-exceptions lines.cpp -o lines.wasm",
            ),
            // Debian's, which has a standard library for WebAssembly.
            "rs" => {
                _ = built.tool("/usr/bin/rustc --target wasm32-wasi -O -g lines.rs -o lines.wasm")
            }
            "kt" => {
                let kotlin = std::env::var("TARE_KOTLIN")
                    .expect("TARE_KOTLIN names the Kotlin compiler's folder");
                let compile = format!(
                    "bash {kotlin}/bin/kotlinc-wasm -nowarn -Xwasm-target=wasm-wasi -ir-output-name lines \
                     -libraries {kotlin}/lib/kotlin-stdlib-wasm-wasi.klib"
                );
                built.tool(&format!("{compile} -ir-output-dir library lines.kt"));
                let library = built.scratch.path("library/lines.klib");
                built.tool(&format!("{compile} -ir-output-dir out -Xir-produce-js -Xir-dce -source-map -Xinclude={}", library.display()));
                return Built { file: "out/lines.wasm", ..built };
            }
            _ => {}
        }
        built
    }

    #[track_caller]
    pub fn tool(&self, line: &str) -> String {
        let words: Vec<_> = line.split_whitespace().collect();
        Done::of(Command::new(words[0]).args(&words[1..]).current_dir(self.scratch.path(""))).ok()
    }

    /// As in `lines.c:6`, for the line that ends in this comment.
    fn line(&self, mark: &str) -> String {
        let index = self
            .scratch
            .read(&self.source)
            .lines()
            .position(|line| line.ends_with(&format!("// {mark}")));
        format!("{}:{}", self.source, index.unwrap() + 1)
    }

    fn run(&self, options: &str) -> Done {
        self.scratch.tare(&format!("run {} {options}", self.file))
    }

    /// The line that pprof puts first among the user's, by what it and its callees have counted.
    fn first_in_pprof(&self, measure: &str) -> String {
        let top = self.tool(&format!(
            "go tool pprof -top -lines -sample_index={measure} -show={} p.pb.gz",
            self.source
        ));
        let first = top.lines().skip_while(|line| !line.contains("flat%")).nth(1);
        first
            .unwrap_or_else(|| panic!("{top}"))
            .split_whitespace()
            .find(|word| word.contains(&self.source))
            .unwrap()
            .into()
    }

    fn assert_terminal_names_its_lines(&self, policy: &str) {
        let done =
            self.run(&format!("trap --tier eager --inline {policy} --prof stack,objects,executed"));
        done.says(134, &["Never executed: ", &format!("{}  | ", self.line("never")), "trap: "]);
        for (title, mark) in [("Samples by line", "hot"), ("Objects by line", "busy")] {
            let first = done
                .stderr
                .split_once(title)
                .and_then(|(_, table)| table.lines().nth(2))
                .unwrap_or_default();
            assert!(
                first.contains(&format!(" {} in ", self.line(mark))) && first.ends_with(mark),
                "{policy}: {}",
                done.stderr
            );
        }
        let backtrace = done.stderr.split_once("error: trap").unwrap().1;
        let own: Vec<_> = backtrace
            .lines()
            .filter(|line| line.contains(&format!(" at {}", self.source)))
            .collect();
        for (frame, mark) in [(own[0], "traps"), (own[1], "calls")] {
            assert!(frame.contains(&format!("{}:", self.line(mark))), "{policy}: {backtrace}");
        }
    }

    fn assert_every_tool_names_its_lines(&self) {
        for policy in ["never", "heuristic", "always"] {
            self.assert_terminal_names_its_lines(policy);
            let files = "--prof-out p.pb.gz --prof-out p.html";
            self.run(&format!(
                "trap --tier eager --inline {policy} --prof stack,objects,calls {files}"
            ))
            .says(134, &[]);
            for (measure, mark) in [("samples", "hot"), ("objects", "busy"), ("traps", "traps")] {
                assert_eq!(self.first_in_pprof(measure), self.line(mark), "{policy}");
            }
            assert!(
                self.tool("go tool pprof -top -sample_index=calls -nodefraction=0 p.pb.gz")
                    .contains("finish")
            );
            let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser/lines.js");
            let mut node = Command::new("node");
            node.arg(script)
                .env("TARE", crate::support::TARE)
                .env("PAGE", self.scratch.path("p.html"));
            let done = Done::of(
                node.env("LINES", ["hot", "busy", "traps"].map(|mark| self.line(mark)).join(" ")),
            );
            assert_eq!(done.status, Some(0), "{policy}: {}{}", done.stdout, done.stderr);
        }
        self.run("--prof instructions --prof-out p.pb.gz").ok();
        assert_eq!(self.first_in_pprof("instructions"), self.line("hot"));

        self.run("--prof executed --prof-out p.lcov").ok();
        self.tool("genhtml p.lcov --output-directory coverage");
        let traced = self.scratch.read("p.lcov");
        super::formats::assert_consistent_lcov(&traced);
        for (mark, count) in [("hot", 1), ("busy", 1), ("traps", 1), ("never", 0)] {
            let entry = format!("\nDA:{},{count}\n", self.line(mark).split_once(':').unwrap().1);
            assert!(traced.contains(&entry), "{mark}: {traced}");
        }
        for tier in [
            "--tier eager",
            "--compile-threshold 4000000000",
            "--compile-threshold 1 --tier-up repeatable",
        ] {
            self.run(&format!("--prof executed --prof-out p.lcov {tier}")).ok();
            assert_eq!(self.scratch.read("p.lcov"), traced, "{tier}");
        }
    }
}

macro_rules! languages {
    ($($test:ident: $language:literal,)*) => {$(
        #[test]
        #[ignore = "needs that language's compiler, Go, LCOV, Valgrind, Node.js and Chromium"]
        fn $test() {
            Built::from($language).assert_every_tool_names_its_lines();
        }
    )*};
}

languages! {
    c_is_profiled_by_line: "c",
    cpp_is_profiled_by_line: "cpp",
    rust_is_profiled_by_line: "rs",
    kotlin_is_profiled_by_line: "kt",
    tare_is_profiled_by_line: "tare",
}

#[test]
fn the_terminal_names_the_lines_of_a_tare_program() {
    Built::from("tare").assert_terminal_names_its_lines("heuristic");
}

#[test]
fn a_line_after_a_trap_has_not_run() {
    let source = "fn main() {\n let n = black_box(0);\n black_box(1 / n);\n black_box(n + 2);\n}";
    let profile = super::invariant_profile(
        &Scratch::with(&[("p.tare", source)]),
        "p.tare --prof executed",
        134,
    );
    assert_eq!(profile["executed_lines"]["p.tare"], serde_json::json!([2, 3]));
    assert_eq!(profile["not_executed_lines"]["p.tare"], serde_json::json!([4, 5]));
}

#[test]
#[ignore = "needs clang-19 and wasi-libc"]
fn remarks_logs_and_the_viewer_name_the_lines_of_c() {
    let built = Built::from("c");
    built
        .scratch
        .tare("compile lines.wasm --function main --print-inlining")
        .says(0, &["lines.c:27:", "cell"]);
    built
        .scratch
        .tare("compile lines.wasm --function finish --log-compilation log.jsonl -o p.html")
        .ok();
    let page = built.scratch.read("p.html");
    assert!(
        page.contains(&format!("share ({}:", built.line("traps")))
            && page.contains("return whole / parts;")
    );
}

#[test]
#[ignore = "needs clang-19, wasi-libc and Linux perf"]
fn perf_annotates_our_code_with_its_lines() {
    let built = Built::from("c");
    let tare = crate::support::TARE;
    built.tool(&format!("perf record -N -e cpu-clock:u -k mono -o raw.data {tare} run lines.wasm --tier eager --jitdump"));
    built.tool("perf inject --jit -i raw.data -o perf.data");
    let lines = built.tool("perf report -i perf.data --stdio --sort srcline");
    assert!(lines.contains(&built.line("hot")), "{lines}");
}
