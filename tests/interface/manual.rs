//! The commands in README.md and docs/*.md must work.
//!
//! Each page gets a scratch folder, and its fenced blocks are taken in order. One whose info string
//! has `file=NAME` is written to that file. In an `sh` or `console` block, each line that starts
//! with `tare ` or `$ tare ` is run by the shell, and must exit with status 0. Blocks marked
//! `valgrind` are run apart.

use crate::support::Scratch;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Stands for any WebAssembly program; tare tells the text form by its content.
const WASM: &str = r#"(module
  (memory (export "memory") 1)
  (func $add (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func (export "_start") (i32.store (i32.const 0) (call $add (i32.load (i32.const 0)) (i32.const 1)))))"#;

#[derive(Debug, PartialEq)]
enum Step {
    Write(String, String),
    Run(String),
}

#[test]
fn every_command_in_the_manual_succeeds() {
    run_pages(false);
}

#[test]
#[ignore = "needs Valgrind"]
fn so_does_every_command_that_counts_instructions() {
    run_pages(true);
}

fn run_pages(has_valgrind: bool) {
    let (mut commands, mut failures) = (0, vec![]);
    for page in pages() {
        let scratch = with_placeholders();
        for step in steps(&std::fs::read_to_string(&page).unwrap(), has_valgrind) {
            match step {
                Step::Write(name, content) => scratch.write(&name, content),
                Step::Run(line) => {
                    commands += 1;
                    let Err(errors) = run(&scratch, &line) else { continue };
                    // The rest of the page may need what this processor lacks.
                    if cfg!(target_arch = "aarch64") && errors.contains("for AArch64") {
                        break;
                    }
                    failures.push(format!("{}: {line}\n{errors}", page.display()));
                }
            }
        }
    }
    assert!(commands > 0 && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_relative_link_leads_to_a_file() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{}: {target}", page.display());
        }
    }
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = [root, &root.join("docs")].map(|folder| folder.read_dir().unwrap());
    let files = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

#[test]
fn only_shell_blocks_are_run() {
    let page = "tare a\n```text\ntare b\n```\n```ir file=f.ir\nx\n```\n\
                ```console\n$ tare c \\\n  d\noutput\n```\n  ```sh\n  cargo e\n  tare f\n  ```";
    let [first, second] = ["tare c   d", "tare f"].map(|line| Step::Run(line.into()));
    assert_eq!(steps(page, false), [Step::Write("f.ir".into(), "x\n".into()), first, second]);
}

fn steps(page: &str, has_valgrind: bool) -> Vec<Step> {
    let (mut steps, mut lines) = (vec![], page.lines());
    while let Some(info) = lines.find_map(|line| line.trim_start().strip_prefix("```")) {
        let block = lines.by_ref().take_while(|line| line.trim() != "```");
        let block: String = block.flat_map(|line| [line, "\n"]).collect();
        let words: Vec<_> = info.split_whitespace().collect();
        if let Some(name) = words.iter().find_map(|word| word.strip_prefix("file=")) {
            steps.push(Step::Write(name.into(), block));
        } else if matches!(words[..], ["sh" | "console", ..])
            && words.contains(&"valgrind") == has_valgrind
        {
            let joined = block.replace("\\\n", "");
            let commands = joined.lines().map(|line| line.trim_start().trim_start_matches("$ "));
            let commands = commands.filter(|line| line.starts_with("tare "));
            steps.extend(commands.map(|line| Step::Run(line.into())));
        }
    }
    steps
}

fn with_placeholders() -> Scratch {
    let scratch = Scratch::with(&[("app.wasm", WASM), ("tool.wasm", WASM), ("lib.wat", WASM)]);
    scratch.write("app.tare", scratch.tare("samples tour").ok());
    std::fs::create_dir(scratch.path("data")).unwrap();
    scratch
}

/// An error holds what the command wrote to standard error.
fn run(scratch: &Scratch, line: &str) -> Result<(), String> {
    let quickly = if line.contains("--quick") { "--allow-debug" } else { "--allow-debug --quick" };
    let line = ["passes", "calls", "run", "payoff", "warmup"].iter().fold(
        line.to_string(),
        |line, kind| {
            line.replace(&format!("tare bench {kind}"), &format!("tare bench {kind} {quickly}"))
        },
    );
    let line = line.replace("tare tune", "tare tune --allow-debug");
    let output = Command::new("sh")
        .args(["-c", &format!("tare() {{ \"$TARE\" \"$@\"; }}\n{line}")])
        .env("TARE", crate::support::TARE)
        .current_dir(scratch.path(""))
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let errors = || format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(()) } else { Err(errors()) }
}
