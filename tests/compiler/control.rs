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
        (
            &[command, "compileonly,main", command, "compileonly,plain"],
            "[]",
            "Point::norm eager plain",
        ),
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
    assert_eq!(inlined(&[command, "inline,shy"], "[{match: 'main', exclude: false}]").1, "");
}

/// What `main` inlines under these commands and directives, and the warnings.
fn commanded(commands: &[&str], directives: &str) -> (String, String) {
    let options: Vec<_> = commands.iter().flat_map(|text| ["--compile-command", text]).collect();
    inlined(&options, directives)
}

#[test]
fn commands_are_spelt_as_on_the_jvm() {
    for command in [
        "dontinline,Point::norm,true",
        "DONTINLINE Point::norm TRUE",
        "dontinline Point norm",
        "dontinline,Point,norm",
        "dontinline,Point.norm()J",
        "dontinline,Point::norm()",
        "dontinline,Point.norm,(Ljava/lang/String;[I)I",
        "dontinline Point norm (J)J true",
        "dontinline,*.norm(*)",
        "quiet\ndontinline,Point/norm\n",
    ] {
        assert_eq!(
            commanded(&["quiet", command], "[]"),
            ("eager plain".into(), "".into()),
            "{command}"
        );
    }
}

#[test]
fn exclude_and_inline_rank_as_in_hotspot() {
    let all = "Point::norm eager plain";
    let cases: [(&[&str], &str, &str); 9] = [
        (&["inline,plain", "exclude,plain"], "[]", all),
        (&["exclude,plain", "inline,plain"], "[]", all),
        (&["inline,plain", "exclude,plain", "dontinline,plain"], "[]", "Point::norm eager"),
        (&["dontinline,*", "dontinline,plain,false"], "[]", "plain"),
        (&["exclude,*", "exclude,*ain,false"], "[]", "plain"),
        (&["compileonly,main"], "[]", all),
        (&[], "{match: 'plain', Exclude: true}", all),
        (&["exclude,plain"], "{match: 'main', inline: '+plain'}", all),
        (&["inline,shy"], "{match: 'main', inline: '-plain'}", "Point::norm eager"),
    ];
    for (commands, directives, expected) in cases {
        assert_eq!(commanded(commands, directives).0, expected, "{commands:?} {directives}");
    }
    let (_, warning) = commanded(&["inline,shy"], "{match: 'main', inline: '-plain'}");
    assert!(warning.contains("`inline` list replaces the commands"), "{warning}");
}

#[test]
fn compileonly_leaves_the_functions_code_as_it_was() {
    let main = |options| {
        let line = format!("compile raytracer --function main --no-callees --emit asm {options}");
        Scratch::with(&[]).tare(&line).ok()
    };
    assert_eq!(main("--compile-command compileonly,main"), main(""));
}

#[test]
fn directives_are_spelt_as_in_jep_165() {
    for (directives, warned) in [
        ("[{Match: 'main', INLINE: '-plain', exclude: false}]", ""),
        ("[{match: '*.main()V', c2: {Enable: true, inline: '-*.plain(J)J'}}]", ""),
        ("[{match: 'main', inline: '+eager', C2: {inline: '-plain'}}]", ""),
        ("[{match: '*', enable: false, inline: '-*'}, {match: 'main', inline: '-plain'}]", ""),
        ("[{match: '*', c2: {Enable: false}}, {match: 'main', inline: '-plain'}]", ""),
        ("[{match: '*', c1: {Exclude: true}}, {match: 'main', inline: '-plain'}]", "`c1` in"),
        ("[{match: 'main', inline: '-plain', c2: {vectorize: true}}]", "`Vectorize` in"),
        ("[{match: 'main', inline: '-plain', PrintAssembly: true}]", "main:  ; "),
    ] {
        let (callees, stderr) = inlined(&[], directives);
        assert_eq!(callees, "Point::norm eager", "{directives}");
        assert!(stderr.contains(warned) && stderr.is_empty() == warned.is_empty(), "{stderr}");
    }
}

#[test]
fn a_command_file_is_read_after_the_commands() {
    let scratch = Scratch::with(&[
        ("p.tare", PROGRAM),
        ("good", "# Ours\r\nquiet\n\n  dontinline plain\nlog *.*\n"),
        ("bad", "quiet\ninlin plain\n"),
    ]);
    let run = |options| scratch.tare(&format!("run p.tare --compile-command-file {options}"));
    let done = run("good --compile-command inline,plain --print-inlining");
    done.says(0, &["plain  not inlined: compile command `dontinline plain` at good:4"]);
    done.says(0, &["`log *.*` at good:5 had no effect"]);
    run("bad").says(1, &["bad:2", "did you mean `inline`"]);
    run("absent").says(1, &["absent"]);
}

#[test]
fn a_cpp_name_matches_without_its_parameters() {
    let symbols = [
        "_ZNK5Point4normEv",
        "_ZN5Point4normEi",
        "_ZN5Point6normalB5cxx11Ev",
        "_Z3maxIiET_S0_S0_",
        "_ZN5PointclEPFviE",
    ];
    let functions = symbols.map(|symbol| format!("(func (@name {symbol:?}))")).concat();
    let scratch = Scratch::with(&[("m.wat", &format!("(module {functions})"))]);
    for (pattern, count) in [
        ("Point::norm", 2),
        ("*.norm", 2),
        ("Point.norm(I)V", 2),
        ("Point::norm()", 1),
        ("Point::norm() const", 1),
        ("Point::norm(int)", 1),
        ("Point::normal", 1),
        ("max", 1),
        ("max<int>", 1),
        ("Point::operator()", 1),
    ] {
        let dot = scratch.tare_with("compile m.wat --emit dot --function", [pattern]).ok();
        assert_eq!(dot.matches("digraph").count(), count, "{pattern}");
    }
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
        .tare("run p.tare --tier eager --print-inlining --compile-command print,plain");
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

#[test]
fn one_string_may_hold_several_inline_patterns() {
    let apart = inlined(&[], r#"[{match: "main", inline: ["+shy", "-plain"]}]"#);
    assert_eq!(inlined(&[], r#"[{match: "main", inline: "+shy,-plain"}]"#), apart);
}
