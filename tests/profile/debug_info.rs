//! Debug information that is missing, damaged or elsewhere costs a warning at most.

use super::lines::Built;
use crate::support::Scratch;

/// A module whose one function traps, with custom sections.
pub fn module(sections: &[(&str, &[u8])]) -> Vec<u8> {
    use wasm_encoder::{CustomSection, Section};
    let mut bytes =
        wat::parse_str(r#"(module (func $fail (export "_start") unreachable))"#).unwrap();
    for &(name, data) in sections {
        CustomSection { name: name.into(), data: data.into() }.append_to(&mut bytes);
    }
    bytes
}

pub fn url(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    wasm_encoder::Encode::encode(text, &mut bytes);
    bytes
}

/// All of the module from offset 35 on is at line 2, column 3, of `source`.
fn map_to(source: &str) -> String {
    format!(r#"{{"version": 3, "sources": ["{source}"], "names": [], "mappings": "mCACE"}}"#)
}

#[test]
fn a_source_map_is_found_beside_the_module_whatever_its_url() {
    let scratch = Scratch::with(&[
        ("p.map", &map_to("src/../app.kt")),
        ("app.kt", "fun fail() {\n  error()\n}"),
    ]);
    for name in ["p.map", "./p.map", "https://example.com/build/p.map", "../elsewhere/p.map"] {
        scratch.write("p.wasm", module(&[("sourceMappingURL", &url(name))]));
        scratch.tare("run p.wasm").says(134, &["0: fail at app.kt:2:3\n"]);
    }
}

#[test]
fn what_cannot_be_read_is_a_warning_and_only_once_it_is_needed() {
    let scratch = Scratch::with(&[("cut.map", &map_to("app.kt")[..30])]);
    for (name, content, cause) in [
        ("sourceMappingURL", url("gone.map"), "cannot read gone.map"),
        ("sourceMappingURL", url("cut.map"), "the source map cut.map cannot be read"),
        ("sourceMappingURL", url("."), "it is not a file"),
        ("external_debug_info", url("cut.map"), "cut.map: "),
        (".debug_info", vec![9, 0, 0, 0, 77], "its DWARF is damaged"),
        (".debug_line", vec![0], "its DWARF has no `.debug_info`"),
    ] {
        scratch.write("p.wasm", module(&[(name, &content)]));
        scratch.tare("run p.wasm").says(
            134,
            &["warning: p.wasm: source lines are missing: ", cause, "0: fail at p.wasm:0x"],
        );
        assert_eq!(scratch.tare("compile p.wasm").stderr, "");
    }
    scratch
        .tare("run p.wasm --prof executed --prof-out p.lcov")
        .says(1, &["p.wasm: it has no source lines", "-g"]);
}

#[test]
fn a_module_cannot_have_just_any_file_shown() {
    let scratch =
        Scratch::with(&[("secret.txt", "one\nhidden words\n"), ("app.kt", "one\nshown words\n")]);
    scratch.write("p.wasm", module(&[("sourceMappingURL", &url("p.map"))]));
    for (source, is_shown) in [("secret.txt", false), ("app.kt", true)] {
        scratch.write("p.map", map_to(source));
        assert_eq!(scratch.tare("compile p.wasm --emit html").ok().contains("words\""), is_shown);
    }
}

#[test]
fn a_branch_profile_outlasts_a_change_of_dwarf_and_one_of_the_first_release_fits() {
    let (scratch, bytes) = (Scratch::with(&[]), module(&[(".debug_str", b"one")]));
    scratch.write("p.wasm", module(&[(".debug_str", b"two")]));
    let mut profile = super::profile(&scratch, "p.wasm --prof branches", 134);
    scratch.write("p.wasm", &bytes);
    let whole =
        tare_front::load("p.wasm", &bytes).unwrap().module.debug_info().unwrap().whole_digest();
    for (digest, status) in [(None, 0), (Some(whole), 0), (Some(whole + 1), 1)] {
        digest.inspect(|digest| profile["branches"]["program"] = format!("{digest:016x}").into());
        scratch.write("p.json", profile.to_string());
        assert_eq!(
            scratch.tare("compile p.wasm --profile-use p.json").status == Some(0),
            status == 0
        );
    }
}

#[test]
#[ignore = "needs clang-19 and wasi-libc"]
fn dwarf_with_random_damage_never_stops_a_run() {
    let Built { scratch, .. } = Built::from("c");
    let sound = std::fs::read(scratch.path("lines.wasm")).unwrap();
    let sections =
        wasmparser::Parser::new(0).parse_all(&sound).filter_map(|payload| match payload.unwrap() {
            wasmparser::Payload::CustomSection(it) if it.name().starts_with(".debug_") => {
                Some((it.data_offset() as usize, it.data().len()))
            }
            _ => None,
        });
    let (sections, mut random) = (Vec::from_iter(sections), fastrand::Rng::with_seed(7));
    for round in 0..60 {
        let (mut bytes, (start, length)) = (sound.clone(), sections[round % sections.len()]);
        // The program's own unit is near the start of each.
        (0..4).for_each(|_| bytes[start + random.usize(..length.min(900))] = random.u8(..));
        scratch.write("p.wasm", bytes);
        scratch
            .tare("run p.wasm trap --prof executed,objects,calls")
            .says(134, &["trap: integer divide by zero"]);
    }
}

#[test]
#[ignore = "needs clang-19 and wasi-libc"]
fn an_inlined_function_that_has_lost_its_name_is_a_warning() {
    let Built { scratch, .. } = Built::from("c");
    let mut bytes = std::fs::read(scratch.path("lines.wasm")).unwrap();
    let name = bytes.windows(11).position(|it| it == b"\x0a.debug_str").unwrap();
    bytes[name + 10] = b'x';
    scratch.write("p.wasm", bytes);
    scratch.tare("run p.wasm trap").says(134, &["warning: p.wasm: ", "its DWARF is damaged"]);
}

#[test]
#[ignore = "needs clang-19 and wasi-libc"]
fn coverage_has_a_function_whose_start_has_no_line() {
    let built = Built::from("c");
    let source = "#include <stdio.h>\nvoid never(void) {\n puts(\"x\");\n}\nint main(int n, char **) { if (n > 5) never(); }";
    built.scratch.write("p.c", source);
    built.tool("clang-19 --target=wasm32-wasi -g -O0 p.c -o p.wasm");
    built.scratch.tare("run p.wasm --prof executed --prof-out p.lcov").ok();
    let traced = built.scratch.read("p.lcov");
    assert!(traced.contains("\nFNDA:0,never\nFNF:2\nFNH:1\n"), "{traced}");
}
