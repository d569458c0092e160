//! Running one trial's process, and what can be seen of it.

use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use tare_ir::TrapKind;

/// Past this much of a stream, only a hash is kept.
const KEPT_BYTES: u64 = 16 << 20;
const TRAP: &str = "error: trap: ";

/// How a process behaved. Two are equal whatever time they took.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// `None` if its time ran out.
    status: Option<ExitStatus>,
    stdout: String,
    stderr: String,
    elapsed: Duration,
}

impl Outcome {
    /// Runs `command`, and kills it when `patience` runs out.
    pub fn of(command: &mut Command, patience: Duration) -> io::Result<Outcome> {
        let start = Instant::now();
        let mut child = tare_runtime::sys::tethered(command)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let stdout = std::thread::spawn(|| drain(stdout.expect("it is piped")));
        let stderr = std::thread::spawn(|| drain(stderr.expect("it is piped")));
        let mut status = None;
        while status.is_none() && start.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(1));
            status = child.try_wait()?;
        }
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let [stdout, stderr] =
            [stdout, stderr].map(|reader| reader.join().expect("reading does not panic"));
        Ok(Outcome {
            status,
            stdout: stdout?,
            stderr: without_our_notes(&stderr?),
            elapsed: start.elapsed(),
        })
    }

    /// Whether it ended by itself with status 0.
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// Whether it had to be killed.
    pub fn timed_out(&self) -> bool {
        self.status.is_none()
    }

    /// How this differs from `expected`.
    pub fn departure_from(&self, expected: &Outcome) -> String {
        if self.status != expected.status {
            format!("the ending differs\n  expected: {expected}\n  found:    {self}")
        } else if self.stdout != expected.stdout {
            format!("standard output: {}", crate::first_difference(&expected.stdout, &self.stdout))
        } else {
            format!("standard error: {}", crate::first_difference(&expected.stderr, &self.stderr))
        }
    }

    /// How the compiler failed in it, if it did: in words that do not depend on the input.
    pub fn compiler_fault(&self) -> Option<String> {
        let signal =
            self.status.and_then(|status| status.signal()).map(|signal| format!("signal {signal}"));
        let kinds = ["panicked", "left an invalid graph"];
        let blame = |line: &str| {
            let (pass, problem) = line.split_once("pass `")?.1.split_once("` ")?;
            Some(format!(
                "{} {}",
                pass.split('#').next()?,
                kinds.into_iter().find(|&kind| problem.starts_with(kind))?
            ))
        };
        self.stderr.lines().chain(self.stdout.lines()).find_map(blame).or(signal)
    }

    /// Whether either stream has this text.
    pub fn says(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    /// Whether the program itself ended it, in a way that optimizing must keep.
    pub fn is_defined(&self) -> bool {
        let is_refused = self.status.is_none_or(|status| {
            status
                .code()
                .is_none_or(|code| matches!(code, 1 | 2) && self.stderr.contains("error: "))
        });
        !is_refused && !self.ran_out_of_stack()
    }

    /// The time that it took.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    pub(super) fn ran_out_of_stack(&self) -> bool {
        self.stderr.ends_with(&format!("{TRAP}{}\n", TrapKind::StackOverflow))
    }

    #[cfg(test)]
    pub(super) fn printing(stdout: &str) -> Outcome {
        let status = Some(ExitStatus::default());
        Outcome { status, stdout: stdout.into(), stderr: String::new(), elapsed: Duration::ZERO }
    }
}

impl PartialEq for Outcome {
    fn eq(&self, other: &Outcome) -> bool {
        self.status == other.status
            && (self.timed_out() || self.stdout == other.stdout && self.stderr == other.stderr)
    }
}

/// How it ended.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.status, self.stderr.lines().rfind(|line| line.starts_with("error"))) {
            (None, _) => write!(f, "still running after {:.1?}", self.elapsed),
            (Some(status), Some(error)) => write!(f, "{status} ({error})"),
            (Some(status), None) => write!(f, "{status}"),
        }
    }
}

/// A stream as text that is equal only for equal bytes.
fn drain(mut stream: impl Read) -> io::Result<String> {
    let (mut text, mut bytes) = (String::new(), Vec::new());
    stream.by_ref().take(KEPT_BYTES).read_to_end(&mut bytes)?;
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\u{fffd}{byte:02x}")));
    }
    let mut hasher = None;
    loop {
        bytes.clear();
        if stream.by_ref().take(KEPT_BYTES).read_to_end(&mut bytes)? == 0 {
            break;
        }
        hasher.get_or_insert_with(DefaultHasher::new).write(&bytes);
    }
    text.extend(hasher.map(|hasher| format!("\n(more, with the hash {:x})\n", hasher.finish())));
    Ok(text)
}

/// Our warnings, which come first, and a trap's backtrace both depend on what was inlined.
fn without_our_notes(stderr: &str) -> String {
    let mut kept = String::new();
    for line in stderr.split_inclusive('\n').skip_while(|line| line.starts_with("warning: ")) {
        kept += line;
        if line.contains(TRAP) {
            break;
        }
    }
    kept
}
