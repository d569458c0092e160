//! `--config`, and `tare passes --format toml`.

use crate::support::Scratch;

const EVERY_SHAPE: &str = "\u{feff}# As people write it.\r\nversion = 1\r\ndisable-pass = ['gvn#2', \"licm\"]\r\n\
    verify = true\r\ncompile-threshold = 1_000\r\ninline-limit.small = 0x10\r\n\
    [pass-option]\r\n'escape#2'.fields = 3\r\nescape.fields = 2\r\n";

fn pipeline(scratch: &Scratch, options: &str) -> String {
    let list = scratch.tare(&format!("passes {options}")).ok();
    list.lines().find(|line| line.contains("with these options")).unwrap_or("the default").into()
}

#[test]
fn a_file_means_what_its_flags_do_and_is_written_back() {
    let scratch = Scratch::with(&[("c.toml", EVERY_SHAPE)]);
    let flags = "--disable-pass gvn#2,licm --verify --inline-limit small=16 --pass-option escape.fields=2,escape#2.fields=3";
    let expected = scratch.tare(&format!("passes {flags}")).ok();
    assert!(
        expected.contains("escape(fields=2)") && expected.contains("escape#2(fields=3)"),
        "{expected}"
    );
    assert_eq!(scratch.tare("passes --config c.toml").ok(), expected);
    scratch.write("again.toml", scratch.tare("passes --config c.toml --format toml").ok());
    assert_eq!(scratch.tare("--config again.toml passes").ok(), expected);
}

#[test]
fn flags_win_over_the_file() {
    let scratch = Scratch::with(&[
        ("c.toml", EVERY_SHAPE),
        ("list.toml", "passes = ['gvn', 'unroll(limit=2,nodes=9)']"),
    ]);
    assert!(!pipeline(&scratch, "--config c.toml").contains("licm"));
    let overridden =
        pipeline(&scratch, "--enable-pass licm --config c.toml --pass-option escape.fields=7");
    assert!(overridden.contains("licm") && !overridden.contains("fields=2"), "{overridden}");
    assert!(
        pipeline(&scratch, "--config list.toml").ends_with("gvn,unroll(limit=2,nodes=9),schedule")
    );
    assert_eq!(pipeline(&scratch, "--config list.toml -O1"), pipeline(&scratch, "-O1"));
    assert_eq!(scratch.tare("run fib 5 --config c.toml --tier eager").stderr, "");
    for (file, flags, meaning) in [
        ("enable-pass = ['licm']", "--disable-pass licm", "--disable-pass licm"),
        ("disable-pass = ['gvn#2']", "-O1", "-O1"),
        ("disable-pass = ['gvn#2']", "--enable-pass gvn#3", "--disable-pass gvn#2"),
    ] {
        scratch.write("p.toml", file);
        assert_eq!(
            pipeline(&scratch, &format!("--config p.toml {flags}")),
            pipeline(&scratch, meaning)
        );
    }
    scratch.write("t.toml", "tier = 'lazy'");
    scratch
        .tare("run fib 5 --config t.toml --compile-threshold 100 --print-compilation")
        .says(0, &["baseline"]);
}

#[test]
fn every_command_takes_the_defaults_and_is_not_changed_by_them() {
    let scratch = Scratch::with(&[("t.wast", "(module)")]);
    scratch.write("d.toml", scratch.tare("passes --format toml").ok());
    assert!(scratch.read("d.toml").contains("escape.fields = 32"));
    for line in [
        "run fib 9 -O0",
        "compile tour",
        "compile fib --run 9",
        "passes",
        "wast t.wast",
        "bisect fib 3",
        "fuzz --count 2",
    ] {
        let (plain, configured) =
            (scratch.tare(line), scratch.tare(&format!("{line} --config d.toml")));
        assert_eq!(
            (&configured.stdout, &configured.stderr, configured.status),
            (&plain.stdout, &plain.stderr, Some(0)),
            "{line}"
        );
    }
    scratch.write("c.toml", "disable-pass = 'gvn'\ncompile-threshold = 5");
    let table = scratch.tare("bench passes fib --quick --allow-debug --config c.toml").ok();
    assert!(table.contains("dce") && !table.contains("gvn"), "{table}");
}

#[test]
fn a_path_is_from_the_folder_of_the_file() {
    let scratch = Scratch::with(&[]);
    std::fs::create_dir(scratch.path("sub")).unwrap();
    scratch.write("sub/commands", "dontinline,*");
    scratch.write("sub/c.toml", "compile-command-file = 'commands'\nprint-inlining = true");
    scratch.tare("compile tour --config sub/c.toml").says(0, &["dontinline"]);
}

#[test]
fn a_mistake_names_its_line_and_the_nearest_word() {
    for (text, parts) in [
        ("verify = true\ninlin = 'never'", &["c.toml:2:1", "did you mean `inline`"][..]),
        ("\n\ninline = 'nevr'", &["c.toml:3:10", "did you mean `never`"]),
        ("disable-pass = [\n  'gvn',\n  'escap',\n]", &["c.toml:3:3", "did you mean `escape`"]),
        ("enable-pass = 'unrol'", &["c.toml:1:15", "did you mean `unroll`"]),
        ("[inline-limit]\nsmal = 1", &["c.toml:2:1", "did you mean `small`"]),
        ("[pass-option]\nescape.live = 256", &["c.toml:2:8", "from 0 to 255"]),
        ("compile-threshold = -1", &["c.toml:1:21", "cannot be `-1`"]),
        ("compile-threshold = 1.5", &["c.toml:1:21", "whole number"]),
        ("verify = 'yes'", &["c.toml:1:10", "true or false"]),
        ("dir = '/'", &["c.toml:1:1", "unknown option `dir`"]),
        ("new = 1\nversion = 2", &["c.toml:2:11", "version 2"]),
        ("verify = true\nverify = true", &["c.toml:2:1", "duplicate"]),
    ] {
        Scratch::with(&[("c.toml", text)]).tare("run fib --config c.toml").says(1, parts);
    }
    Scratch::with(&[]).tare("run fib --config none.toml").says(1, &["none.toml"]);
}

#[test]
fn the_library_takes_a_file() {
    let scratch = Scratch::with(&[("c.toml", "disable-pass = ['gvn']")]);
    let source =
        tare::Source::from_bytes("f.tare", "fn f(x: i64) -> i64 { x * x + x * x }").unwrap();
    let compiler = tare::Compiler::default().config(scratch.path("c.toml")).unwrap();
    assert!(compiler.weigh(&source, "gvn").unwrap_err().to_string().contains("gvn"));
    assert_eq!(
        compiler.compile(&source).unwrap().call("f", &[3i64.into()]).unwrap(),
        [18i64.into()]
    );
}
