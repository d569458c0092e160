//! The observable behaviour of a program's run, by which runs are compared.

use crate::error::last_words;

/// The output of one run, and how it ended.
#[derive(PartialEq)]
pub(crate) struct Behaviour {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Such as `exits with status 1`.
    pub ending: String,
    pub has_failed: bool,
    /// A trap's backtrace, which depends on what was inlined.
    pub detail: Detail,
}

/// Text that is ignored when two behaviours are compared.
#[derive(Default)]
pub(crate) struct Detail(pub String);

impl PartialEq for Detail {
    fn eq(&self, _: &Detail) -> bool {
        true
    }
}

impl Behaviour {
    /// Why a run that failed did so, and the last that it wrote.
    pub fn failure(&self) -> String {
        let Behaviour { stdout, stderr, ending, detail: Detail(detail), .. } = self;
        let why = if detail.is_empty() { format!("it {ending}") } else { detail.clone() };
        why + &last_words(if stderr.is_empty() { stdout } else { stderr })
    }

    pub fn difference(&self, other: &Self) -> String {
        let streams =
            [("output", &self.stdout, &other.stdout), ("error", &self.stderr, &other.stderr)];
        let Some((name, ours, theirs)) = streams.into_iter().find(|(_, a, b)| a != b) else {
            return format!("it {} and {}", self.ending, other.ending);
        };
        let shared = ours.iter().zip(theirs).take_while(|(a, b)| a == b);
        let line = 1 + shared.filter(|&(&byte, _)| byte == b'\n').count();
        format!("standard {name} differs at line {line}")
    }
}
