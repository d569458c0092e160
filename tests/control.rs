//! Who decides a call, and that no command is ignored silently.

use crate::support::Scratch;

const PROGRAM: &str = r#"
extern "C" { fn abs(x: i32) -> i32; }
struct Point { x: i64 }
impl Point { fn norm(self) -> i64 { self.x * self.x } }
#[inline(always)] fn eager(x: i64) -> i64 { x + 1 }
#[inline(never)] fn shy(x: i64) -> i64 { x + 2 }
fn plain(x: i64) -> i64 { x + 3 }
fn main() { println!("{} {}", eager(shy(plain(Point { x: 2 }.norm()))), abs(-1)); }
"#;

/// The callees inlined into `main`, sorted, and the warnings.
fn inlined(options: &[&str], directives: &str) -> (String, String) {
    let scratch = Scratch::with(&[("p.tare", PROGRAM), ("d.json5", directives)]);
    let done = scratch.tare_with("run p.tare --log-compilation log --directives d.json5", options);
    assert_eq!(done.stdout, "10 1\n", "{}", done.stderr);
    let events: Vec<serde_json::Value> =
        scratch.read("log").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().any(|event| event["event"] == "compile"
        && event["function"] == "main"
        && event["code_bytes"].as_u64() > Some(0)));
    let in_main = events.iter().filter(|event| event["root"] == "main" && event["inlined"] == true);
    let mut callees: Vec<_> = in_main.map(|event| event["callee"].as_str().unwrap()).collect();
    callees.sort();
    (callees.join(" "), done.stderr)
}

#[test]
fn the_stronger_word_decides() {
    let command = "--compile-command";
    let cases: [(&[&str], &str, &str); 12] = [
        (&[], "[]", "Point::norm eager plain"),
        (&["--inline", "always"], "[]", "Point::norm eager plain"),
        (&["--inline", "never"], "[]", ""),
        (&["--inline-limit", "trivial=0,small=0,single=0,constant=0,allocation=0"], "[]", "eager"),
        (&["--inline", "never", command, "inline,shy"], "[]", "shy"),
        (&[command, "DontInline Point.norm", command, "exclude,eag*"], "[]", "plain"),
        (&[command, "dontinline,*", command, "inline,plain"], "[]", "plain"),
        (&[command, "compileonly,main", command, "compileonly,plain"], "[]", "plain"),
        (
            &[command, "inline,plain"],
            "[{match: 'main', inline: ['+shy', '-*', '+eager']}] // JSON5",
            "shy",
        ),
        (
            &[],
            "[{match: 'ma*', inline: '-plain'}, {match: '*', inline: '-*'}]",
            "Point::norm eager",
        ),
        (&[], "{match: 'main', disable_pass: ['inline']}", ""),
        (&["--inline-limit", "depth=0", command, "inline,*"], "[]", ""),
    ];
    for (options, directives, expected) in cases {
        assert_eq!(inlined(options, directives).0, expected, "{options:?} {directives}");
    }
}

#[test]
fn what_does_not_have_its_way_is_quoted_in_a_warning() {
    let command = "--compile-command";
    let cases: [(&[&str], &str, &str); 8] = [
        (&[command, "inline,nothing"], "[]", "`inline,nothing` matched no function"),
        (
            &[command, "inline,abs"],
            "[]",
            "`inline,abs` was overruled for `abs` at main:8:73: native callee",
        ),
        (&[command, "inline,shy", command, "dontinline,s*"], "[]", "`inline,shy` was overruled"),
        (&[command, "inline,main"], "[]", "`inline,main` had no effect"),
        (
            &[command, "dontinline,plain"],
            "[{match: 'main', inline: '+plain'}]",
            "`dontinline,plain` was overruled",
        ),
        (&[], "[{match: 'mian'}]", "(match `mian`) matched no function"),
        (
            &[],
            "[{match: '*'}, {match: 'main'}]",
            "directive 2 of d.json5 (match `main`) was overruled",
        ),
        (&["-O1", "--inline", "always"], "[]", "`--inline always` has no effect"),
    ];
    for (options, directives, expected) in cases {
        let (_, warnings) = inlined(options, directives);
        assert!(
            warnings.contains(expected) && warnings.lines().count() == 1,
            "{options:?} {directives}: {warnings}"
        );
    }
    assert_eq!(inlined(&[command, "inline,shy"], "[{match: 'main', inline: '-plain'}]").1, "");
}

#[test]
fn bad_commands_and_directives_are_refused() {
    let scratch = Scratch::with(&[
        ("key.json5", "[{match: 'a',\n inlin: []}]"),
        ("sign.json5", "[{match: 'a', inline: 'b'}]"),
    ]);
    scratch.tare("run tour --compile-command inlin,main").says(2, &["did you mean `inline`"]);
    scratch.tare("run tour --compile-command inline").says(2, &["needs a pattern"]);
    scratch.tare("run tour --directives key.json5").says(1, &["key.json5", "inlin", "line 2"]);
    scratch
        .tare("run tour --directives sign.json5")
        .says(1, &["sign.json5", "must start with `+`"]);
}

#[test]
fn the_tree_gives_reasons_and_print_shows_assembly() {
    let done = Scratch::with(&[("p.tare", PROGRAM)])
        .tare("run p.tare --print-inlining --compile-command print,plain");
    done.says(
        0,
        &[
            "plain:  ; ",
            "ret",
            "main\n",
            "plain  inlined: trivial: 1 <= 12 nodes",
            "shy  not inlined: #[inline(never)]",
        ],
    );
}

#[test]
fn inlining_everything_ends_at_the_hard_limits() {
    let levels = (1..60)
        .map(|n| format!("(func $f{n} (result i32) (i32.add (call $f{0}) (call $f{0})))", n - 1));
    let module =
        format!("(module (func $f0 (result i32) i32.const 1) {})", levels.collect::<String>());
    let scratch = Scratch::with(&[("tree.wat", &module)]);
    let tree = scratch
        .tare("compile tree.wat --function f59 --inline always --print-inlining --no-callees");
    tree.says(0, &["hard limit: graph size"]);
    let tree = scratch.tare(
        "compile tree.wat --function f59 --inline always --print-inlining --inline-limit depth=3",
    );
    tree.says(0, &["hard limit: depth 4 > 3"]);
}

#[test]
fn twins_get_their_index_and_a_bare_name_matches_all() {
    let module = r#"(module (func (@name "twin")) (func (@name "twin")) (func (@name "_ZN4core3fmt5write17h0123456789abcdefE")) (func))"#;
    let scratch = Scratch::with(&[("m.wat", module)]);
    scratch
        .tare("compile m.wat --print-compilation")
        .says(0, &["twin@0", "twin@1", "core::fmt::write:", "func3"]);
    assert_eq!(
        scratch.tare("compile m.wat --function twin --emit dot").ok().matches("digraph").count(),
        2
    );
}

#[test]
fn a_module_that_was_inlined_already_gets_less() {
    let body = "(i32.store (local.get 0) (i32.load (local.get 0)))".repeat(20);
    let calls = "(call $big (local.get 0))".repeat(100);
    let module = format!(
        "(module (memory 1) (func $big (param i32) {body}) (func $f (param i32) (loop {calls} (br_if 0 (local.get 0)))))"
    );
    let scratch = Scratch::with(&[("m.wat", &module)]);
    let tare =
        |options| scratch.tare(&format!("compile m.wat --function f --no-callees {options}"));
    tare("--print-inlining")
        .says(0, &["not inlined", "inlined already (0% of its calls are small)"]);
    tare("--print-inlining --inline-limit inlined=0").says(0, &["big  inlined: worth it"]);
    tare("--remarks sccp").says(0, &["warning: `sccp` did not run"]);
    tare("--after gvn#2 --enable-pass gvn").says(2, &["--enable-pass gvn#2"]);
    tare("--after sccp").says(2, &["--enable-pass sccp"]);
    assert!(tare("--after sccp --enable-pass sccp").ok().contains("after \"sccp\""));
}
