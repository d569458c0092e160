//! A dump of one function replays as that function compiled in its whole program.

use crate::support::{Scratch, shared};

/// `options` make the dump, and are not given again.
#[track_caller]
fn replays(scratch: &Scratch, file: &str, function: &str, options: &str) {
    let graph = |file: &str, options: &str| {
        let dump = scratch
            .tare(&format!(
                "compile {file} --function {function} {options} --no-callees --before schedule"
            ))
            .ok();
        // Positions and signatures are numbered alike, but nodes that are equal may stand in another order.
        let mut operations: Vec<_> = dump
            .lines()
            .take_while(|&line| line != "}")
            .filter_map(|line| Some(line.split_once(" = ")?.1.split(' ').next()?.to_string()))
            .collect();
        operations.sort();
        operations
    };
    scratch
        .tare(&format!("compile {file} --function {function} {options} --before inline -o dump.ir"))
        .ok();
    assert_eq!(graph("dump.ir", ""), graph(file, options), "{function} {options}");
}

#[test]
fn a_dump_keeps_its_options_unless_others_are_given() {
    let scratch = Scratch::with(&[("d.json5", r#"[{match: "main", inline: "-*"}]"#)]);
    scratch.tare("run richards 100 --prof branches --prof-out p.json").ok();
    for options in [
        "--inline-limit small=200",
        "--compile-command dontinline,*",
        "--directives d.json5",
        "--pass-option inline.depth=1",
        "--profile-use p.json",
        "--inline never",
    ] {
        replays(&scratch, "richards", "main", options);
    }
    let inlines = |options: &str| {
        scratch
            .tare(&format!("compile dump.ir --function main --no-callees {options}"))
            .ok()
            .contains(" @$")
    };
    assert!(!inlines("") && inlines("--inline heuristic"));
}

#[test]
fn functions_whose_signatures_are_spelled_alike_keep_their_types() {
    let module = r#"(module (type $box (struct (field i32)))
      (func (export "never_null") (param (ref $box)) (result i32) (ref.is_null (local.get 0)))
      (func (export "maybe_null") (param (ref null $box)) (result i32) (ref.is_null (local.get 0))))"#;
    let scratch = Scratch::with(&[("m.wat", module)]);
    scratch.tare("compile m.wat --before simplify-cfg -o m.ir").ok();
    assert_eq!(scratch.tare("run m.ir --invoke maybe_null null").ok(), "1\n");
}

#[test]
#[ignore = "needs the shared folder"]
fn functions_of_real_programs_replay_alone() {
    let scratch = Scratch::with(&[]);
    for (file, function) in [
        ("lua.wasm", "luaH_resize"),
        ("zlib.wasm", "deflate_slow"),
        ("managed/collections.wasm", "*HashMap.addKey*"),
        ("managed/collections.wasm", "*ArrayList.add*"),
    ] {
        replays(
            &scratch,
            &shared(&format!("workloads/{file}")).display().to_string(),
            function,
            "",
        );
    }
}
