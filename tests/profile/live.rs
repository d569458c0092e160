//! Programs that are still running: `tare attach`, and signals.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::take_profile;
use crate::support::Scratch;

const SPINS: &str = "fn tick() {} fn spare() {} fn main() { loop { tick(); } }";
const STUCK_IN_C: &str = r#"extern "C" { fn pause() -> i32; }
    fn tick() {} fn spare() {} fn main() { loop { tick(); pause(); } }"#;

/// A `tare run` that has called `tick`. It is killed if the test fails.
struct Running {
    child: Child,
    scratch: Scratch,
}

impl Running {
    fn start(source: &str, options: &str) -> Running {
        let scratch = Scratch::with(&[("p.tare", source)]);
        // A shell's background job inherits an ignored SIGINT.
        let mut command = Command::new("env");
        command.args(["--default-signal=INT", crate::support::TARE]);
        command.args(["run", "p.tare", "--prof-out", "profile.json"]).args(options.split(' '));
        let child = command.current_dir(scratch.path("")).spawn().unwrap();
        let running = Running { child, scratch };
        running.wait_until(|profile| profile["not_executed"] == json!(["spare"]));
        running
    }

    fn attach(&self) -> crate::support::Done {
        self.scratch.tare(&format!("attach {} --format json", self.child.id()))
    }

    fn wait_until(&self, holds: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        loop {
            let done = self.attach();
            match serde_json::from_str(&done.stdout) {
                Ok(profile) if holds(&profile) => return profile,
                _ => assert!(start.elapsed() < Duration::from_secs(120), "{done:?}"),
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn file(&self) -> PathBuf {
        let user = std::fs::metadata(self.scratch.path("")).unwrap().uid();
        format!("/tmp/tare-{user}/{}", self.child.id()).into()
    }

    /// Sends a signal, and gives the one that the process ended by.
    fn signal(&mut self, name: &str) -> Option<i32> {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self.child.wait().unwrap().signal()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn attach_sees_counts_grow_in_a_private_file_that_goes_at_exit() {
    for engine in ["jit", "interp"] {
        let mut running = Running::start(SPINS, &format!("--prof calls --engine {engine}"));
        let ticks = |profile: &Value| profile["calls"]["tick"].as_u64().unwrap_or(0);
        let first = ticks(&running.wait_until(|_| true));
        let second = ticks(&running.wait_until(|profile| ticks(profile) > first));
        let mode = |path: &std::path::Path| std::fs::metadata(path).unwrap().mode() & 0o777;
        assert_eq!([&running.file(), running.file().parent().unwrap()].map(mode), [0o600, 0o700]);
        assert_eq!(running.signal("TERM"), Some(15));
        assert!(ticks(&take_profile(&running.scratch)) >= second);
        assert!(!running.file().exists());
    }
}

#[test]
fn ctrl_c_reports_and_then_ends_the_process_even_inside_c() {
    for (source, options) in [
        (SPINS, "--prof executed,stack"),
        (STUCK_IN_C, "--prof executed"),
        (STUCK_IN_C, "--prof executed --engine interp"),
    ] {
        let mut running = Running::start(source, options);
        assert_eq!(running.signal("INT"), Some(2));
        assert_eq!(take_profile(&running.scratch)["executed"], json!(["tick", "main"]));
    }
}

#[test]
fn a_killed_programs_file_is_not_taken_for_a_live_one() {
    let mut running = Running::start(SPINS, "--prof executed");
    assert_eq!(running.signal("KILL"), Some(9));
    // Any other profiled run may have removed the file first.
    running.attach().says(1, &["`pgrep tare`"]);
    assert!(!running.file().exists());
    running.attach().says(1, &["there is no process"]);
}

#[test]
fn a_process_without_probes_is_told_how_to_get_them() {
    let done = Scratch::with(&[]).tare(&format!("attach {}", std::process::id()));
    done.says(1, &["not a tare program with probes on", "`tare run --prof executed`"]);
}

#[test]
fn a_timeout_reports_too() {
    let scratch = Scratch::with(&[("p.tare", SPINS)]);
    let profile = super::profile(&scratch, "p.tare --prof executed --timeout 2 --tier eager", 124);
    assert_eq!(profile["not_executed"], json!(["spare"]));
}
