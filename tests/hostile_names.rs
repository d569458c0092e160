//! A function's name stays text in whatever shows it. `browser/` checks the pages as displayed.

use crate::support::{Done, Scratch};

const MARKUP: &str = "</script><b>";
const FORMULA: &str = "=1+1";
/// What follows the escape character in the third name, however that is spelt.
const COLOUR: &str = "31mred";
const BRIEFLY: &str = "--allow-debug --forks 1 --warmup 0 --iterations 1 --time 0";

fn scratch() -> Scratch {
    Scratch::with(&[("names.wat", include_str!("browser/hostile.wat"))])
}

/// `text` has the name with the escape code, and no control character but line breaks.
#[track_caller]
fn assert_harmless(text: &str, context: &str) {
    assert!(text.contains(COLOUR), "{context} does not show the name:\n{text}");
    assert_eq!(text.chars().find(|&c| c.is_control() && c != '\n'), None, "{context}:\n{text}");
}

#[track_caller]
fn assert_no_markup(text: &str, context: &str) {
    assert_harmless(text, context);
    assert!(!text.contains(MARKUP), "{context} has the name as markup");
}

#[test]
fn no_command_sends_an_escape_code_to_the_terminal() {
    let scratch = scratch();
    for (status, line) in [
        (0, "compile names.wat"),
        (0, "compile names.wat --emit dot"),
        (0, "compile names.wat --emit clif"),
        (0, "compile names.wat --emit asm"),
        (0, "compile names.wat --emit html"),
        (1, "compile names.wat --function [31mred\"&amp"),
        (0, "run names.wat --print-inlining"),
        (0, "run names.wat --inline never --print-compilation"),
        (0, "run names.wat --remarks all"),
        (0, "run names.wat --log-compilation /dev/stdout"),
        (0, "run names.wat --compile-command print,*"),
        (0, "run names.wat --prof calls"),
        (0, "run names.wat --prof executed"),
        (0, "run names.wat --prof branches"),
        (134, "run names.wat --invoke trap"),
        (134, "run names.wat --invoke trap --engine interp"),
    ] {
        let Done { status: found, stdout, stderr } = scratch.tare(line);
        assert_eq!(found, Some(status), "{line}: {stderr}");
        assert_harmless(&(stdout + &stderr), line);
    }
}

#[test]
fn a_result_is_harmless_in_every_format() {
    let scratch = scratch();
    scratch
        .tare(&format!("bench passes names.wat --by function --pass gvn {BRIEFLY} -o a.json"))
        .ok();
    for command in ["bench show a.json", "bench compare a.json a.json"] {
        let shown = |format| scratch.tare(&format!("{command} --format {format}")).ok();
        for format in ["table", "json", "csv", "jmh"] {
            assert_harmless(&shown(format), format);
        }
        for format in ["markdown", "html"] {
            assert_no_markup(&shown(format), format);
        }
        let csv = shown("csv");
        assert!(csv.contains(&format!(",'{FORMULA},")), "{csv}");
        assert!(!csv.split([',', '\n', '"']).any(|field| field.starts_with('=')), "{csv}");
    }
}

#[test]
fn a_name_cannot_end_the_viewers_script() {
    let page = scratch().tare("compile names.wat --emit html").ok();
    assert_no_markup(&page, "the viewer");
    assert_eq!(page.matches("</script").count(), 2);
}

#[test]
fn dot_keeps_a_name_inside_its_label() {
    let dot = scratch().tare("compile names.wat --emit dot --inline never").ok();
    // Without its escaped characters, every other piece is a quoted string.
    let unescaped = dot.replace("\\\\", "").replace("\\\"", "");
    let outside: String = unescaped.split('"').step_by(2).collect();
    for name in [MARKUP, FORMULA, COLOUR, "&amp;amp;"] {
        assert!(dot.contains(name) && !outside.contains(name), "{name} in:\n{dot}");
    }
}

#[test]
fn stack_samples_keep_names_as_text() {
    let scratch = scratch();
    for (file, check) in [
        ("a.svg", assert_no_markup as fn(&str, &str)),
        ("a.folded", assert_harmless),
        ("a.json", assert_harmless),
    ] {
        scratch.tare(&format!("run names.wat --invoke spin --prof stack --prof-out {file}")).ok();
        // The flame graph's own script and style are indented with tabs.
        check(&scratch.read(file).replace('\t', " "), file);
    }
    let Done { stdout, stderr, .. } = scratch.tare("run names.wat --invoke spin --prof stack");
    assert_harmless(&(stdout + &stderr), "the table of samples");
}
