//! Running one trial's process, and comparing how two of them behaved.

use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use tare_ir::TrapKind;
use tare_runtime::sys::Child;

/// Past this much of a stream, only a hash is kept.
const KEPT_BYTES: u64 = 16 << 20;
const TRAP: &str = "error: trap: ";
/// The environment variable that tells tare that it runs as a trial.
const TRIAL: &str = "TARE_TRIAL";
/// Starts the line with which a trial reports a panic.
const PANIC: &str = "\u{1}tare panicked ";

/// Whether this process is a trial, whose output is compared with that of others.
pub fn is_trial() -> bool {
    std::env::var_os(TRIAL).is_some()
}

/// In a trial, reports each panic as one marked line, which [`Outcome`] can tell from the program's
/// output. Rust's own report has a thread id that differs in every run.
pub fn mark_panics_in_trial() {
    if is_trial() {
        std::panic::set_hook(Box::new(|panic| {
            let place = panic.location().map_or(String::new(), |place| format!("at {place}"));
            let message = panic.payload_as_str().unwrap_or("no message").replace('\n', " ");
            _ = io::stderr().write_all(format!("{PANIC}{place}: {message}\n").as_bytes());
        }));
    }
}

/// How a process behaved. Comparing two ignores their times.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// `None` if its time ran out.
    status: Option<ExitStatus>,
    stdout: String,
    stderr: String,
    /// The place and the message of tare's first panic.
    panic: Option<String>,
    elapsed: Duration,
}

impl Outcome {
    /// Runs `command` for at most `timeout`. Then it is ended, with every process that it started.
    pub fn of(command: &mut Command, timeout: Duration) -> io::Result<Outcome> {
        let start = Instant::now();
        let mut child = Child::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let stdout = std::thread::spawn(|| drain(stdout.expect("it is piped")));
        let stderr = std::thread::spawn(|| drain(stderr.expect("it is piped")));
        let (status, elapsed) = (child.wait_for(timeout)?, start.elapsed());
        // The pipes close only once the command's descendants are gone too.
        drop(child);
        let [stdout, stderr] =
            [stdout, stderr].map(|reader| reader.join().expect("reading does not panic"));
        let (stderr, panic) = without_our_notes(&stderr?);
        Ok(Outcome { status, stdout: stdout?, stderr, panic, elapsed })
    }

    /// The same for a command that runs tare, which is told that it [is a trial](is_trial).
    pub fn of_trial(command: &mut Command, timeout: Duration) -> io::Result<Outcome> {
        Outcome::of(command.env(TRIAL, "1"), timeout)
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

    /// How the compiler failed or the process crashed, in words that do not depend on the input.
    pub fn compiler_fault(&self) -> Option<String> {
        let signal = self.status.and_then(|status| status.signal());
        self.compile_error().or(signal.map(|signal| format!("signal {signal}")))
    }

    /// The same, but only for a failure that the compiler reported itself.
    pub(super) fn compile_error(&self) -> Option<String> {
        let of_pass = |line: &str| {
            let (pass, problem) = line.split_once("pass `")?.1.split_once("` ")?;
            let kinds = ["panicked", "left an invalid graph"];
            let kind = kinds.into_iter().find(|&kind| problem.starts_with(kind))?;
            Some(format!("{} {kind}", pass.split('#').next()?))
        };
        let back_end = "the back end failed";
        let of_back_end = |line: &str| line.contains(back_end).then(|| back_end.into());
        let mut lines = self.stderr.lines().chain(self.stdout.lines());
        lines
            .find_map(|line| of_pass(line).or_else(|| of_back_end(line)))
            .filter(|_| !self.succeeded())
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

    /// The outcome of a run that prints `stdout` and takes `needs`, but is given only `timeout`.
    #[cfg(test)]
    pub(super) fn simulated(stdout: &str, needs: Duration, timeout: Duration) -> Outcome {
        let (status, elapsed) = ((needs <= timeout).then(ExitStatus::default), needs.min(timeout));
        Outcome { status, stdout: stdout.into(), stderr: String::new(), panic: None, elapsed }
    }
}

impl PartialEq for Outcome {
    fn eq(&self, other: &Outcome) -> bool {
        // Threads race to report a fault, so the function that its message names can vary.
        let fault = self.compiler_fault();
        let has_same_errors =
            self.stderr == other.stderr || fault.is_some() && fault == other.compiler_fault();
        self.status == other.status
            && (self.timed_out() || self.stdout == other.stdout && has_same_errors)
    }
}

/// How it ended.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.status, self.stderr.lines().rfind(|line| line.starts_with("error"))) {
            (None, _) => write!(f, "still running after {:.1?}", self.elapsed),
            (Some(status), Some(error)) => write!(f, "{status} ({error})"),
            (Some(status), None) => write!(f, "{status}"),
        }?;
        self.panic.iter().try_for_each(|panic| write!(f, ", after a panic {panic}"))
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

/// Splits off what tare itself adds to standard error, since that depends on what was optimized: a
/// trap's backtrace, and reports of panics. Gives the rest, and the first panic.
fn without_our_notes(stderr: &str) -> (String, Option<String>) {
    let (mut kept, mut first_panic) = (String::new(), None);
    for line in stderr.split_inclusive('\n') {
        let (line, panic) = line.split_once(PANIC).map_or((line, None), |(a, b)| (a, Some(b)));
        first_panic = first_panic.or(panic.map(|panic| panic.trim_end().into()));
        kept += line;
        if line.contains(TRAP) {
            break;
        }
    }
    (kept, first_panic)
}
