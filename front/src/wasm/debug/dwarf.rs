//! DWARF, as C, C++ and Rust compilers leave it in custom sections.

use super::Sections;
use super::files::{self, Files};
use crate::wasm::demangle::Demangler;
use gimli::{EndianArcSlice, LittleEndian, SectionId};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::path::Path;
use tare_ir::Location;

type Reader = EndianArcSlice<LittleEndian>;

/// addr2line recurses on the nesting of entries.
const MAX_DEPTH: isize = 500;

pub(super) struct Dwarf {
    context: addr2line::Context<Reader>,
    has_user_lines: bool,
    demangled: FxHashMap<String, String>,
}

impl Dwarf {
    pub fn read(bytes: &[u8], sections: &Sections, files: &mut Files) -> Result<Dwarf, String> {
        let section = |id: SectionId| {
            let found = sections.dwarf.iter().find(|(name, _)| name == id.name());
            let content = found.map_or(&[][..], |(_, range)| &bytes[range.clone()]);
            Ok(Reader::new(content.into(), LittleEndian))
        };
        let dwarf = gimli::Dwarf::load(section).map_err(damaged)?;
        if dwarf.units().next().map_err(damaged)?.is_none() {
            return Err("its DWARF has no `.debug_info`".into());
        }
        let (deepest, has_user_lines) = survey(&dwarf, files).map_err(damaged)?;
        if deepest > MAX_DEPTH {
            return Err(format!("its DWARF nests {deepest} deep, over the limit of {MAX_DEPTH}"));
        }
        let context = addr2line::Context::from_dwarf(dwarf).map_err(damaged)?;
        Ok(Dwarf { context, has_user_lines, demangled: FxHashMap::default() })
    }

    /// From the module that `external_debug_info` names.
    pub fn read_beside(module: &Path, url: &str, files: &mut Files) -> Result<Dwarf, String> {
        let ((path, bytes), mut sections) = (files::read_beside(module, url)?, Sections::default());
        for payload in wasmparser::Parser::new(0).parse_all(&bytes) {
            sections.note(&payload.map_err(|error| format!("{}: {error}", path.display()))?);
        }
        Dwarf::read(&bytes, &sections, files)
    }

    pub fn has_user_lines(&self) -> bool {
        self.has_user_lines
    }

    /// The first of these addresses that has a line.
    pub fn first_with_line(&self, addresses: Range<usize>) -> Option<usize> {
        let mut rows =
            self.context.find_location_range(addresses.start as u64, addresses.end as u64).ok()?;
        let (address, ..) = rows.find(|(.., place)| place.line.is_some())?;
        Some(addresses.start.max(address as usize))
    }

    /// Innermost first. The outermost is called `name`, as the module calls it.
    pub fn locate(
        &mut self,
        address: usize,
        name: &str,
        files: &mut Files,
    ) -> Result<Vec<Location>, String> {
        let mut frames =
            self.context.find_frames(address as u64).skip_all_loads().map_err(damaged)?;
        let (mut locations, mut next) = (Vec::new(), frames.next().map_err(damaged)?);
        while let Some(frame) = next {
            next = frames.next().map_err(damaged)?;
            let function = match (&next, &frame.function) {
                (None, _) => name,
                (_, None) => {
                    return Err("its DWARF is damaged: an inlined function has no name".into());
                }
                (_, Some(inlined)) => {
                    let known = self.demangled.entry(inlined.raw_name().map_err(damaged)?.into());
                    known.or_insert_with_key(|raw| Demangler::new().demangle(raw))
                }
            };
            let place =
                frame.location.and_then(|it| Some((files.get(it.file?), it.line, it.column)));
            locations.push(match place {
                Some((file, Some(line), column)) => {
                    file.locate(function, line, column.unwrap_or(0))
                }
                // Line 0: the compiler made this up, or merged it from several lines.
                Some((file, ..)) => Location::new(function).in_library(file.is_library),
                None => Location::new(function)
                    .in_library(super::library::is_library_function(function)),
            });
        }
        Ok(locations)
    }
}

/// The greatest depth of an entry, and whether any unit is the user's.
fn survey(dwarf: &gimli::Dwarf<Reader>, files: &mut Files) -> gimli::Result<(isize, bool)> {
    let (mut headers, mut deepest, mut has_user_lines) = (dwarf.units(), 0, false);
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let [folder, name] = [&unit.comp_dir, &unit.name]
            .map(|part| String::from_utf8_lossy(part.as_deref().unwrap_or_default()));
        has_user_lines |=
            !files.get(&Path::new(&*folder).join(&*name).to_string_lossy()).is_library;
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            deepest = deepest.max(entries.next_depth());
            if let Some(abbreviation) = entries.read_abbreviation()? {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
    }
    Ok((deepest, has_user_lines))
}

fn damaged(error: gimli::Error) -> String {
    format!("its DWARF is damaged: {error}")
}
