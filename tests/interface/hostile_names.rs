//! A function's name stays text in whatever shows it. `browser/` checks the pages as displayed.

use crate::support::{Done, Scratch};

const MARKUP: &str = "</script><b>";
const FORMULA: &str = "=1+1";
/// What follows the escape character in the third name, however that is spelt.
const COLOUR: &str = "31mred";
const BRIEFLY: &str = "--allow-debug --forks 1 --warmup 0 --iterations 1 --time 0";

fn scratch() -> Scratch {
    Scratch::with(&[("names.wat", include_str!("../browser/hostile.wat"))])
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
        check(&scratch.read(file), file);
    }
    let Done { stdout, stderr, .. } = scratch.tare("run names.wat --invoke spin --prof stack");
    assert_harmless(&(stdout + &stderr), "the table of samples");
}

/// The names that a module's functions get from these symbols.
fn demangled(symbols: &[String]) -> Vec<String> {
    let functions: String = symbols.iter().map(|name| format!("(func (@name {name:?}))")).collect();
    let scratch = Scratch::with(&[("m.wat", &format!("(module {functions})"))]);
    scratch.tare("compile m.wat -j1 --log-compilation log").ok();
    let log = scratch.read("log");
    let events = log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    events.map(|event| event["function"].as_str().unwrap().into()).collect()
}

#[test]
fn a_name_that_would_demangle_to_a_huge_one_stays_mangled() {
    let digit = |n: usize| b"0123456789abcdefghijklmnopqrstuvwxyz"[n] as char;
    // Each type is a pair of the one before.
    let cpp = |count| {
        let pairs = (0..count).map(|n| format!("S_IS{0}_S{0}_E", digit(n).to_ascii_uppercase()));
        format!("_Z1f1PIiiE{}", pairs.collect::<String>())
    };
    let rust = |count: usize| {
        let seconds = (0..count).map(|n| format!("B{}_E", digit(7 + count - n)));
        format!("_RINvC1c1f{}u{}E", "T".repeat(count), seconds.collect::<String>())
    };
    assert_eq!(demangled(&[cpp(1)]), ["f(P<int, int>, P<P<int, int>, P<int, int> >)"]);
    assert_eq!(demangled(&[rust(2)]), ["c::f::<(((), ()), ((), ()))>"]);
    for name in [cpp(14), rust(25), cpp(35)] {
        assert_eq!(demangled(std::slice::from_ref(&name)), [name]);
    }
}

#[test]
fn a_name_that_would_take_forever_to_parse_stays_mangled() {
    let wide = format!("_Z1f{}F{}", "AL".repeat(12), "Pi".repeat(20_000));
    let deep = format!("_RINvC1c1f{}uE", "S".repeat(100_000));
    let mut names = vec![format!("_Z1fIX{}", "nw".repeat(60)), wide, deep];
    // Each of these is bearable, but not all.
    names.extend((0..2000).map(|n| format!("_Z5f{n:04}{}", "AL".repeat(12 + n % 10))));
    let mut found = demangled(&names);
    found.sort();
    names.sort();
    assert!(found == names);
}
