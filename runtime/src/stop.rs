//! The ways in which a call ends without returning.

use std::fmt;
use tare_ir::{Location, Module, Site, TrapKind};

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

/// The exit code of a process whose program ended with `status`. The system keeps only 8 bits, so a
/// failure such as 256 becomes 1 rather than a success.
pub fn exit_code(status: u32) -> u8 {
    (status as u8).max(u8::from(status != 0))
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

    /// Lengthens a trap's backtrace by the calls that led to its last frame.
    pub(crate) fn called_from(mut self, callers: impl FnOnce() -> Vec<Frame>) -> Stop {
        if let Stop::Trap(trap) = &mut self {
            trap.frames.extend(crate::sys::on_host_stack(callers));
            trap.frames.truncate(Trap::MAX_FRAMES + 1);
        }
        self
    }

    /// Gives a trap that has none its backtrace: the innermost [`Trap::MAX_FRAMES`] and more, if there are so many.
    #[must_use]
    pub fn with_frames(self, frames: impl FnOnce() -> Vec<Frame>) -> Stop {
        match self {
            // Debug information is read here, which takes more stack than a guest is sure to leave.
            Stop::Trap(trap) if trap.frames.is_empty() => {
                Stop::Trap(Trap { frames: crate::sys::on_host_stack(frames), ..trap })
            }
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
    location: Location,
    place: String,
    line: Option<String>,
}

impl Frame {
    /// The frame of the site's own function.
    pub fn new(module: &Module, site: Site, inlined: bool) -> Frame {
        Frame::all(module, site, inlined).pop().expect("a site has a location")
    }

    /// The frames at `site`, innermost first: several, where the module's own compiler has inlined.
    pub(crate) fn all(module: &Module, site: Site, inlined: bool) -> Vec<Frame> {
        let text = module.source.as_ref().filter(|_| site.offset() != 0);
        let line: Option<String> = text.map(|text| text.excerpt(text.line_column(site.offset()).0));
        let frame = |location: Location| Frame {
            place: match (site.offset(), location.position()) {
                (0, _) => module.name.clone(),
                (_, Some(position)) => position,
                (offset, None) => format!("{}:{offset:#x}", module.name),
            },
            location,
            line: line.clone(),
        };
        Location::mark_inlined(module.locations(site), inlined).into_iter().map(frame).collect()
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
        self.location.function()
    }

    /// Its function and line.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// The file, with a line and column or an offset.
    pub fn place(&self) -> &str {
        &self.place
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |text: &str| text.replace(char::is_control, " ");
        let inlined = if self.location.is_inlined() { " (inlined)" } else { "" };
        write!(f, "{}{inlined} at {}", plain(self.function()), plain(&self.place))?;
        self.line.iter().try_for_each(|line| write!(f, "\n          {}", plain(line)))
    }
}
