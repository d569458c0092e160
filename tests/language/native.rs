//! Calls into a real shared library.

use std::process::Command;

use tempfile::TempDir;

use super::{Program, Run, promised_output};

const SOURCE: &str = include_str!("programs/native.tare");

/// Builds `native.c`, and returns the library's path.
fn build_library(folder: &TempDir) -> String {
    let library = folder.path().join("libnative.so").to_str().unwrap().to_owned();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/language/programs/native.c");
    assert!(
        Command::new("cc")
            .args(["-O2", "-shared", "-fPIC", "-o", &library, source])
            .status()
            .unwrap()
            .success()
    );
    library
}

#[test]
fn values_and_objects_reach_c_and_output_stays_in_order() {
    let folder = TempDir::new().unwrap();
    let source = format!(
        "#[link(name = {:?})] extern \"C\" {{ fn say(text: str); }}\n{SOURCE}",
        build_library(&folder)
    );
    Program::new(&source).assert_always_prints(&promised_output(SOURCE));
}

#[test]
fn a_library_can_be_named_on_the_command_line() {
    let folder = TempDir::new().unwrap();
    let program = Program::new(&format!("extern \"C\" {{ fn say(text: str); }}\n{SOURCE}"));
    Run::new("", &["--link", &build_library(&folder), &program.path])
        .assert_prints(&promised_output(SOURCE), "--link");
}

#[test]
fn a_missing_library_or_symbol_is_named_before_anything_runs() {
    for (declaration, name) in [
        (
            "#[link(name = \"no_such_library\")] extern \"C\" { fn abs(x: i32) -> i32; }",
            "no_such_library",
        ),
        ("extern \"C\" { fn no_such_symbol(); }", "no_such_symbol"),
        ("extern \"C\" { #[link_name = \"no_such_name\"] fn abs(); }", "no_such_name"),
    ] {
        let program = Program::new(&format!("{declaration} fn main() {{ println!(\"ran\"); }}"));
        for engine in ["--engine jit", "--engine interp"] {
            let run = program.run(engine);
            assert_eq!((run.status, &*run.stdout), (Some(1), ""), "{}", run.stderr);
            assert!(run.stderr.contains(name), "{}", run.stderr);
        }
    }
}

#[test]
fn prints_keep_their_order_with_the_buffer_of_c_and_by_line_with_its_write() {
    let program = Program::new(
        r#"extern "C" { fn puts(s: str) -> i32; fn write(to: i32, s: str, n: i64) -> i64; }
        fn main() { print!("a"); puts("b"); println!("c"); write(1, "d", 1); print!("e"); }"#,
    );
    program.assert_always_prints("ab\nc\nde");
}
