//! Maps sites to source locations, by the module's own text or by its producer's debug information.

use super::SourceText;
use crate::{Module, Site};
use std::fmt;
use std::sync::Arc;

/// A function, and the line in it if that is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    function: Arc<str>,
    file: Option<Arc<str>>,
    line: u32,
    column: u32,
    is_library: bool,
    is_inlined: bool,
}

impl Location {
    /// A location in one of the user's functions, with no line.
    pub fn new(function: &str) -> Location {
        let (file, line, column, is_library, is_inlined) = Default::default();
        Location { function: function.into(), file, line, column, is_library, is_inlined }
    }

    /// A pseudo-function for work that the runtime does, such as `[collector]`.
    pub fn outside(name: &str) -> Location {
        Location::new(name).in_library(true)
    }

    /// Sets the file, the line and the column, which count from 1. Column 0 stands for the whole
    /// line.
    #[must_use]
    pub fn at(self, file: Arc<str>, line: u32, column: u32) -> Location {
        Location { file: Some(file), line, column, ..self }
    }

    /// Sets whether the location is in code that the user did not write.
    #[must_use]
    pub fn in_library(self, is_library: bool) -> Location {
        Location { is_library, ..self }
    }

    /// Marks which frames of one machine frame or one site are inlined: all but the last, and
    /// with `is_last_inlined` that one too. `frames` is innermost first.
    pub fn mark_inlined(mut frames: Vec<Location>, is_last_inlined: bool) -> Vec<Location> {
        frames.iter_mut().for_each(|frame| frame.is_inlined = true);
        frames.last_mut().into_iter().for_each(|last| last.is_inlined = is_last_inlined);
        frames
    }

    /// In a stack, whether this frame's code was inlined into the next frame's.
    pub fn is_inlined(&self) -> bool {
        self.is_inlined
    }

    /// The function's name.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The file and the line.
    pub fn line(&self) -> Option<(&str, u32)> {
        Some((self.file.as_deref()?, self.line))
    }

    /// The column, or 0.
    pub fn column(&self) -> u32 {
        self.column
    }

    /// Whether it is in a language's library or in the runtime.
    pub fn is_library(&self) -> bool {
        self.is_library
    }

    /// The frame to which a profile attributes a stack's cost. It is the innermost frame in the
    /// user's code, or else the innermost that has a line. `stack` is innermost first.
    pub fn blamed(stack: &[Location]) -> Option<&Location> {
        stack.iter().find(|it| !it.is_library).or_else(|| stack.iter().find(|it| it.file.is_some()))
    }

    /// As in `main.c:12:17`.
    pub fn position(&self) -> Option<String> {
        self.line().map(|(file, line)| match self.column {
            0 => format!("{file}:{line}"),
            column => format!("{file}:{line}:{column}"),
        })
    }
}

/// As in `main (main.c:12:17)`.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)?;
        self.position().map_or(Ok(()), |position| write!(f, " ({position})"))
    }
}

/// A module's debug information, such as DWARF or a source map. It is parsed on first use.
pub trait DebugInfo {
    /// Whether there is any to read. This reads nothing, and is safe in a signal handler.
    fn is_present(&self) -> bool;

    /// Whether it describes more than libraries.
    fn has_user_lines(&self) -> bool;

    /// See [`Module::locations`]. `name` is that of the site's function.
    fn locate(&self, site: Site, name: &str) -> Vec<Location>;

    /// The content of one of its files.
    fn text(&self, file: &str) -> Option<String>;

    /// What was wrong with the part that has been read.
    fn warning(&self) -> Option<String>;

    /// The [digest](Module::digest) of the file with its debug information left in.
    fn whole_digest(&self) -> u64;
}

impl Module {
    /// The source location of a site, followed by each call at which the module's producer had
    /// inlined it. The last is in the site's own function. A site at offset 0 maps to the
    /// function's first line.
    pub fn locations(&self, site: Site) -> Vec<Location> {
        let (function, bodies) = (site.function(), self.bodies.as_ref());
        let name = &self.functions[function].name;
        let offset = match site.offset() {
            0 => bodies.map_or(0, |bodies| bodies.start(function)),
            offset => offset,
        };
        match (&self.source, self.debug_info()) {
            (Some(text), _) if offset != 0 => {
                let (line, column) = text.line_column(offset);
                vec![Location::new(name).at(self.name.as_str().into(), line, column)]
            }
            (None, Some(info)) if offset != 0 => info.locate(Site::new(function, offset), name),
            _ => vec![Location::new(name).in_library(!self.is_defined(function))],
        }
    }

    /// Whether any site may have a line. This reads nothing, and is safe in a signal handler.
    pub fn may_have_lines(&self) -> bool {
        self.source.is_some() || self.debug_info().is_some_and(|info| info.is_present())
    }

    /// Whether the user's own code has lines.
    pub fn has_user_lines(&self) -> bool {
        self.source.is_some() || self.debug_info().is_some_and(|info| info.has_user_lines())
    }

    /// The text of a file that a location names, if it can be found.
    pub fn text_of(&self, file: &str) -> Option<SourceText> {
        match &self.source {
            Some(text) => (file == self.name).then(|| text.clone()),
            None => self.debug_info()?.text(file).map(SourceText::new),
        }
    }

    /// The debug information that the module's producer left in it.
    pub fn debug_info(&self) -> Option<&dyn DebugInfo> {
        self.bodies.as_ref()?.debug_info()
    }

    /// A site's place: `12:17` if the module has a text, `main.c:12:17` by its debug information, or
    /// else the offset, `0x1f3`.
    pub fn place(&self, site: Site) -> String {
        self.place_by_debug_info(site).unwrap_or_else(|| self.own_place(site))
    }

    /// The same with a file in every case, as in `app.tare:12:17` and `app.wasm:0x1f3`.
    pub fn position(&self, site: Site) -> String {
        self.place_by_debug_info(site)
            .unwrap_or_else(|| format!("{}:{}", self.name, self.own_place(site)))
    }

    /// A site with its function, as in `main:12:17`; or by debug information, as in
    /// `square (main.c:3:14) < main (main.c:12:17)`.
    pub fn describe(&self, site: Site) -> String {
        let locations = if self.source.is_none() { self.locations(site) } else { Vec::new() };
        if locations.iter().any(|location| location.file.is_some()) {
            return Vec::from_iter(locations.iter().map(Location::to_string)).join(" < ");
        }
        format!("{}:{}", self.functions[site.function()].name, self.own_place(site))
    }

    fn place_by_debug_info(&self, site: Site) -> Option<String> {
        self.source.is_none().then(|| self.locations(site).iter().find_map(Location::position))?
    }

    fn own_place(&self, site: Site) -> String {
        match &self.source {
            Some(source) => {
                let (line, column) = source.line_column(site.offset());
                format!("{line}:{column}")
            }
            None => format!("{:#x}", site.offset()),
        }
    }
}
