//! Source maps and split DWARF, in each form that their standards allow.

use super::debug_info::{module, url};
use super::lines::Built;
use crate::support::Scratch;
use serde_json::{Value, json};

/// The code is at line 1 up to offset 34, and at line 2, column 3, from offset 35 on, where it traps.
fn map(source: &str) -> Value {
    json!({"version": 3, "sources": [source], "names": [], "mappings": "kCAAA,CACE"})
}

#[track_caller]
fn assert_traps_at(scratch: &Scratch, name: &str, place: &str) {
    scratch.write("p.wasm", module(&[("sourceMappingURL", &url(name))]));
    let done = scratch.tare("run p.wasm");
    done.says(134, &[&format!("0: fail at {place}")]);
    assert!(!done.stderr.contains("warning"), "{name}: {}", done.stderr);
}

#[test]
fn a_source_map_is_named_by_a_url() {
    let scratch = Scratch::with(&[("my app.map", &map("a.c").to_string())]);
    let escaped: String =
        map("a.c").to_string().bytes().map(|byte| format!("%{byte:02X}")).collect();
    for name in [
        "my%20app.map",
        "my app.map?v=3",
        "my app.map#top",
        "file:///build/my%20app.map",
        "https://example.com/my%20app.map?from=a/b",
        "%2E%2E%2Fmy app.map",
        &format!("data:application/json,{escaped}"),
        "data:application/json;charset=utf-8;base64,eyJ2ZXJzaW9uIjozLCJzb3VyY2VzIjpbImEuYyJdLCJtYXBwaW5ncyI6Im1DQUNFIn0=",
    ] {
        assert_traps_at(&scratch, name, "a.c:2:3\n");
    }
}

#[test]
fn the_sources_of_a_map_are_urls_below_its_root() {
    let scratch = Scratch::with(&[]);
    for (root, source, file) in [
        ("", "caf%C3%A9%20au%20lait.c", "café au lait.c"),
        ("src", "a.c?raw", "src/a.c"),
        ("file:///my%20code/", "a.c", "/my code/a.c"),
        ("", "100%.c", "100%.c"),
    ] {
        let mut map = map(source);
        map["sourceRoot"] = root.into();
        scratch.write("p.map", map.to_string());
        assert_traps_at(&scratch, "p.map", &format!("{file}:2:3\n"));
    }
}

#[test]
fn each_section_of_an_index_map_counts_from_its_own_offset() {
    let section = |column: u32, source: &str, mappings: &str| {
        let map = json!({"version": 3, "sources": [source], "mappings": mappings});
        json!({"offset": {"line": 0, "column": column}, "map": map})
    };
    let sections =
        [section(0, "a.c", "AAAA"), section(30, "b.c", "KAGC"), section(36, "c.c", "AAAA")];
    let index = json!({"version": 3, "sections": sections});
    let scratch = Scratch::with(&[]);
    for prefix in ["", "\u{feff}", ")]}' not a script\r\n"] {
        scratch.write("p.map", format!("{prefix}{index}"));
        assert_traps_at(&scratch, "p.map", "b.c:4:2\n");
    }
}

#[test]
fn damaged_mappings_are_a_warning() {
    let scratch = Scratch::with(&[]);
    scratch.write("p.wasm", module(&[("sourceMappingURL", &url("p.map"))]));
    for mappings in ["AA", "AAAAAA", "ACAA", "DAAA", "g", "A*AA", "/////////////////A"] {
        scratch.write("p.map", json!({"sources": ["a.c"], "mappings": mappings}).to_string());
        scratch.tare("run p.wasm").says(134, &["p.map", mappings, "damaged", "fail at p.wasm:0x"]);
    }
}

#[test]
#[ignore = "needs clang-19, llvm-19 and wasi-libc"]
fn split_dwarf_gives_the_frames_that_whole_dwarf_does() {
    let built = Built::from("c");
    let backtrace = |file: &str| built.scratch.tare(&format!("run {file} trap")).stderr;
    let whole = backtrace("lines.wasm");
    assert!(whole.contains("0: share (inlined) at lines.c:"), "{whole}");
    std::fs::create_dir(built.scratch.path("bin")).unwrap();
    for version in [4, 5] {
        let compile =
            format!("clang-19 --target=wasm32-wasi -gdwarf-{version} -gsplit-dwarf -c lines.c");
        built.tool(&format!("{compile} -O2"));
        for file in ["p.wasm", "bin/p.wasm"] {
            built.tool(&format!("clang-19 --target=wasm32-wasi lines.o -o {file}"));
            assert_eq!(
                backtrace(file).replace(file, "lines.wasm"),
                whole,
                "{file} with DWARF {version}"
            );
        }
        built.tool("llvm-dwp-19 -e p.wasm -o p.wasm.dwp");
        let lacks_lines = |cause: &str| {
            let warned = backtrace("bin/p.wasm");
            assert!(warned.contains(cause) && !warned.contains("lines.c:"), "{warned}");
        };
        built.tool(&format!("{compile} -O0"));
        lacks_lines("lines.dwo is from another build");
        std::fs::remove_file(built.scratch.path("lines.dwo")).unwrap();
        lacks_lines("cannot read bin/lines.dwo");
        assert_eq!(
            backtrace("p.wasm").replace("p.wasm", "lines.wasm"),
            whole,
            "the package with DWARF {version}"
        );
        std::fs::remove_file(built.scratch.path("p.wasm.dwp")).unwrap();
    }
}
