//! The ways in which a call ends without returning.

use std::fmt;
use tare_ir::{Module, Site, TrapKind};

/// Why a program stopped.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// It failed.
    #[error("{0}")]
    Trap(Trap),
    /// It called `proc_exit`.
    #[error("the program exited with status {0}")]
    Exit(u32),
    /// Nobody reads its output any more.
    #[error("the program's output was closed")]
    BrokenPipe,
    /// Someone asked it to.
    #[error("the program was interrupted")]
    Interrupted,
    /// The host could not do what the program asked.
    #[error("{0}")]
    Host(String),
}

impl From<TrapKind> for Stop {
    fn from(kind: TrapKind) -> Stop {
        Stop::Trap(Trap { kind, cause: None, frames: Vec::new() })
    }
}

impl Stop {
    /// A trap whose message says more than its kind can.
    pub(crate) fn explained(kind: TrapKind, cause: String) -> Stop {
        Stop::Trap(Trap { kind, cause: Some(cause.into()), frames: Vec::new() })
    }

    /// Gives a trap its backtrace: the innermost [`Trap::MAX_FRAMES`] and one more, if there are so many.
    #[must_use]
    pub fn with_frames(self, frames: impl FnOnce() -> Vec<Frame>) -> Stop {
        match self {
            Stop::Trap(trap) => Stop::Trap(Trap { frames: frames(), ..trap }),
            other => other,
        }
    }
}

/// A program's failure, and where it happened.
#[derive(Clone, Debug)]
pub struct Trap {
    kind: TrapKind,
    cause: Option<Box<str>>,
    frames: Vec<Frame>,
}

impl Trap {
    /// The length at which a backtrace is cut.
    pub const MAX_FRAMES: usize = 32;

    /// What went wrong.
    pub fn kind(&self) -> TrapKind {
        self.kind
    }

    /// The backtrace, innermost first.
    pub fn frames(&self) -> &[Frame] {
        &self.frames[..self.frames.len().min(Trap::MAX_FRAMES)]
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Some(cause) => write!(f, "trap: {cause}")?,
            None => write!(f, "trap: {}", self.kind)?,
        }
        for (index, frame) in self.frames().iter().enumerate() {
            write!(f, "\n{index:4}: {frame}")?;
        }
        if self.frames.len() > Trap::MAX_FRAMES { f.write_str("\n      ...") } else { Ok(()) }
    }
}

/// One call in a backtrace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    function: String,
    place: String,
    line: Option<String>,
    inlined: bool,
}

impl Frame {
    /// The frame at `site`.
    pub fn new(module: &Module, site: Site, inlined: bool) -> Frame {
        let text = module.source.as_ref().filter(|_| site.offset() != 0);
        let line = text.map(|text| {
            text.line(text.line_column(site.offset()).0).trim().chars().take(100).collect()
        });
        let place = if site.offset() == 0 {
            module.name.clone()
        } else {
            format!("{}:{}", module.name, module.place(site))
        };
        Frame { function: module.functions[site.function()].name.clone(), place, line, inlined }
    }

    /// The first line of the frame at `site`, which is made without allocating.
    pub(crate) fn brief(module: &Module, site: Site, inlined: bool) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let function = module.functions[site.function()].name.escape_debug();
            let inlined = if inlined { " (inlined)" } else { "" };
            write!(f, "{function}{inlined} at {}", module.name.escape_debug())?;
            let text = module.source.as_ref().filter(|_| site.offset() != 0);
            let place = text.map(|text| text.line_column(site.offset()));
            place.map_or(Ok(()), |(line, column)| write!(f, ":{line}:{column}"))
        })
    }

    /// The function's name.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The file, with a line and column or an offset.
    pub fn place(&self) -> &str {
        &self.place
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |text: &str| text.replace(char::is_control, " ");
        let inlined = if self.inlined { " (inlined)" } else { "" };
        write!(f, "{}{inlined} at {}", plain(&self.function), plain(&self.place))?;
        self.line.iter().try_for_each(|line| write!(f, "\n          {}", plain(line)))
    }
}
