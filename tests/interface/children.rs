//! A command that tare starts ends with all of its own children, and no temporary file stays behind.

use crate::support::{Done, Scratch};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const SPINS: &str = include_str!("spins-when-shrunk.wat");
/// Starts three processes that would run for long: one that has left its session, one that ignores
/// `SIGTERM`, and one in a pipeline. Each adds its id to `pids`.
const HANGS: &str = r#"sleeper='echo $$ >> pids; exec sleep 600'
    (setsid sh -c "$sleeper" &); sh -c "trap '' TERM; $sleeper" & sh -c "$sleeper" | cat"#;

/// Each command that takes a line for the shell.
const COMMANDS: [&str; 4] = [
    "reduce m.wat -o small.wat --test",
    "reduce m.wat -o small.wat --prepare",
    "bisect m.wat --prepare",
    "bench run m.wat --allow-debug --prepare",
];

/// The command's temporary files go to `tmp`.
fn tare(scratch: &Scratch, words: &str, line: &str) -> Command {
    std::fs::create_dir_all(scratch.path("tmp")).unwrap();
    let mut tare = scratch.command(words);
    tare.arg(line).env("TMPDIR", scratch.path("tmp")).env("tare", crate::support::TARE);
    tare
}

#[track_caller]
fn assert_nothing_is_left(scratch: &Scratch, command: &str) {
    let pids = scratch.read("pids");
    let alive: Vec<_> = pids.lines().filter(|pid| Path::new("/proc").join(pid).exists()).collect();
    assert!(!pids.is_empty() && alive.is_empty(), "{command} left {alive:?}");
    assert_eq!(scratch.path("tmp").read_dir().unwrap().count(), 0, "{command}");
}

#[test]
fn reducing_gets_past_a_candidate_that_loops() {
    let scratch = Scratch::with(&[("m.wat", SPINS)]);
    let test =
        r#"sh -c 'echo $$ >> pids; exec "$tare" run "$0"' "$1" 2>&1 | grep -q "divide by zero""#;
    Done::of(&mut tare(&scratch, COMMANDS[0], test)).ok();
    assert!(!scratch.read("small.wat").contains("loop"), "{}", scratch.read("small.wat"));
    scratch.tare("run small.wat").says(134, &["divide by zero"]);
    assert_nothing_is_left(&scratch, "reduce");
}

#[test]
fn a_time_out_ends_a_command_with_all_its_children() {
    for command in COMMANDS {
        let scratch = Scratch::with(&[("m.wat", SPINS)]);
        let done = Done::of(tare(&scratch, command, HANGS).args(["--timeout", "2"]));
        done.says(1, &[if command.ends_with("--test") { "still running" } else { "timed out" }]);
        assert_nothing_is_left(&scratch, command);
    }
}

#[test]
fn a_signal_ends_a_command_with_all_its_children() {
    for (command, signal) in COMMANDS.into_iter().zip([15, 1].into_iter().cycle()) {
        let scratch = Scratch::with(&[("m.wat", SPINS), ("pids", "")]);
        let mut child = tare(&scratch, command, HANGS).stderr(Stdio::null()).spawn().unwrap();
        let start = Instant::now();
        while scratch.read("pids").lines().count() < 3 {
            assert!(start.elapsed() < Duration::from_secs(120), "{command} never started");
            std::thread::sleep(Duration::from_millis(10));
        }
        Done::of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())])).ok();
        assert_eq!(child.wait().unwrap().signal(), Some(signal), "{command}");
        assert_nothing_is_left(&scratch, command);
    }
}

#[test]
fn a_server_that_prepare_starts_serves_all_the_runs_and_ends_with_tare() {
    let scratch = Scratch::with(&[("m.wat", SPINS)]);
    let prepare = "if [ -f pids ]; then kill -0 $(cat pids); else sleep 600 & echo $! > pids; fi";
    let report = Done::of(&mut tare(&scratch, "bisect m.wat --prepare", prepare)).ok();
    assert!(report.starts_with("No difference"), "{report}");
    assert_nothing_is_left(&scratch, "bisect");
}
