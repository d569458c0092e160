//! Maps offsets in a module to the source that it was compiled from, using DWARF or a source map.
//!
//! Loading a module only records where this information is. It is parsed at the first query.
//! Damaged information causes a warning and never an error.

mod dwarf;
mod files;
mod library;
mod reader;
mod source_map;
mod split;

use super::{Bodies, Image};
use dwarf::Dwarf;
use files::Files;
use reader::Reader;
use source_map::SourceMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use tare_ir::module::DebugInfo;
use tare_ir::{Location, Site};
use wasmparser::{BinaryReader, Payload};

/// Where a module's debug information is.
#[derive(Default)]
pub(super) struct Sections {
    /// DWARF's addresses count from here, the content of the code section.
    code: usize,
    dwarf: Vec<(String, Range<usize>)>,
    /// A module that has the DWARF instead.
    separate: Option<String>,
    source_map: Option<String>,
}

impl Sections {
    /// Finds the sections of a file that holds only debug information.
    fn of(path: &Path, image: &Image) -> Result<Sections, String> {
        let mut sections = Sections::default();
        for payload in wasmparser::Parser::new(0).parse_all(&image.bytes) {
            sections.note(&payload.map_err(|error| format!("{}: {error}", path.display()))?);
        }
        Ok(sections)
    }

    /// The content of a DWARF section, which is empty if there is none of that name.
    fn reader(&self, image: &Image, name: &str) -> Reader {
        let found = self.dwarf.iter().find(|(known, _)| known == name);
        let content = found.map(|(_, range)| image.part(range.clone())).unwrap_or_default();
        Reader::new(content[..].into(), gimli::LittleEndian)
    }

    pub fn note(&mut self, payload: &Payload) {
        match payload {
            Payload::CodeSectionStart { unchecked_range, .. } => {
                self.code = unchecked_range.start as usize
            }
            Payload::CustomSection(section) => {
                let start = section.data_offset() as usize;
                let mut reader = BinaryReader::new(section.data(), 0);
                let mut url = || Some(reader.read_unlimited_string().unwrap_or_default().into());
                match section.name() {
                    "sourceMappingURL" => self.source_map = url(),
                    "external_debug_info" => self.separate = url(),
                    name if name.starts_with(".debug_") => {
                        self.dwarf.push((name.into(), start..start + section.data().len()))
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// The parts of a module of `len` bytes that lie around its DWARF.
    pub fn without_dwarf(&self, len: usize) -> impl Iterator<Item = Range<usize>> {
        let ends = self.dwarf.iter().map(|(_, range)| range.start).chain([len]);
        let starts = std::iter::once(0).chain(self.dwarf.iter().map(|(_, range)| range.end));
        starts.zip(ends).map(|(start, end)| start..end)
    }
}

#[derive(Default)]
pub(super) struct Lazy {
    pub sections: Sections,
    /// The module's own, beside which other files are looked for.
    pub path: PathBuf,
    tables: OnceLock<Mutex<Tables>>,
    warning: OnceLock<String>,
}

struct Tables {
    dwarf: Option<Dwarf>,
    source_map: Option<SourceMap>,
    files: Files,
    has_user_lines: bool,
}

impl Bodies {
    fn with_tables<T>(&self, ask: impl FnOnce(&mut Tables) -> T) -> T {
        let tables = self.debug.tables.get_or_init(|| self.read_tables().into());
        ask(&mut tables.lock().unwrap_or_else(|poisoned| poisoned.into_inner()))
    }

    fn read_tables(&self) -> Tables {
        let (Lazy { sections, path, .. }, mut files) = (&self.debug, Files::new());
        let dwarf = match &sections.separate {
            Some(url) => Some(Dwarf::read_beside(path, url, &mut files)),
            None => (!sections.dwarf.is_empty())
                .then(|| Dwarf::read(path, &self.image, sections, &mut files)),
        };
        let dwarf = dwarf.and_then(|read| self.or_warn(read));
        let source_map =
            sections.source_map.as_ref().map(|url| SourceMap::read(path, url, &mut files));
        let source_map = source_map.and_then(|read| self.or_warn(read));
        let has_user_lines = dwarf.as_ref().is_some_and(|dwarf| dwarf.has_user_lines)
            || source_map.as_ref().is_some_and(SourceMap::has_user_lines);
        Tables { dwarf, source_map, files, has_user_lines }
    }

    fn or_warn<T>(&self, outcome: Result<T, String>) -> Option<T> {
        outcome.map_err(|cause| self.debug.warning.set(cause)).ok()
    }
}

impl DebugInfo for Bodies {
    fn is_present(&self) -> bool {
        let Sections { dwarf, separate, source_map, .. } = &self.debug.sections;
        !dwarf.is_empty() || separate.is_some() || source_map.is_some()
    }

    fn has_user_lines(&self) -> bool {
        self.with_tables(|tables| tables.has_user_lines)
    }

    fn locate(&self, site: Site, name: &str) -> Vec<Location> {
        self.with_tables(|Tables { dwarf, source_map, files, has_user_lines }| {
            let (body, offset) = (&self.ranges[site.function()], site.offset() as usize);
            let [address, end] =
                [offset, body.end].map(|it| it.saturating_sub(self.debug.sections.code));
            let by_dwarf = dwarf.as_mut().and_then(|dwarf| {
                // A function without a prologue may have no line until its first statement.
                let first = (offset == body.start).then(|| dwarf.first_with_line(address..end));
                self.or_warn(dwarf.locate(first.flatten().unwrap_or(address), name, files))
            });
            by_dwarf.filter(|frames| !frames.is_empty()).unwrap_or_else(|| {
                let mapped = source_map.as_ref().and_then(|it| it.locate(offset, body, name));
                // Where the user's code is described, what is not described is not theirs.
                let is_library = || *has_user_lines || library::is_library_function(name);
                vec![mapped.unwrap_or_else(|| Location::new(name).in_library(is_library()))]
            })
        })
    }

    fn text(&self, file: &str) -> Option<String> {
        let embedded = self.with_tables(|tables| tables.source_map.as_ref()?.embedded(file));
        embedded.or_else(|| files::read_source(file.as_ref()))
    }

    fn warning(&self) -> Option<String> {
        let module = self.debug.path.display();
        if let Some(cause) = self.image.failure() {
            return Some(format!("{module}: names or source lines are missing: {cause}"));
        }
        self.debug.warning.get().map(|cause| format!("{module}: source lines are missing: {cause}"))
    }

    fn whole_digest(&self) -> u64 {
        self.digest_of(std::iter::once(0..self.image.bytes.len()))
    }
}
