//! DWARF, as C, C++ and Rust compilers leave it in custom sections.
//!
//! The `addr2line` crate maps an address to its line and to the functions that were inlined there.

use super::files::{self, Files};
use super::reader::{Reader, check_depth, damaged, text};
use super::split::SplitUnits;
use super::{Image, Sections};
use crate::wasm::demangle::Demangler;
use addr2line::{LookupContinuation, LookupResult};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::path::Path;
use tare_ir::Location;

pub(super) struct Dwarf {
    context: addr2line::Context<Reader>,
    split_units: SplitUnits,
    pub has_user_lines: bool,
    demangled: FxHashMap<String, String>,
}

impl Dwarf {
    /// Reads the DWARF in `image`, which is the content of `path`.
    pub fn read(
        path: &Path,
        image: &Image,
        sections: &Sections,
        files: &mut Files,
    ) -> Result<Dwarf, String> {
        let dwarf =
            gimli::Dwarf::load(|id| Ok(sections.reader(image, id.name()))).map_err(damaged)?;
        if dwarf.units().next().map_err(damaged)?.is_none() {
            return Err("its DWARF has no `.debug_info`".into());
        }
        check_depth(&dwarf)?;
        let has_user_lines = has_user_unit(&dwarf, files).map_err(damaged)?;
        let context = addr2line::Context::from_dwarf(dwarf).map_err(damaged)?;
        let split_units = SplitUnits::new(path);
        Ok(Dwarf { context, split_units, has_user_lines, demangled: FxHashMap::default() })
    }

    /// Reads the DWARF in the separate module that `external_debug_info` names.
    pub fn read_beside(module: &Path, url: &str, files: &mut Files) -> Result<Dwarf, String> {
        let (path, bytes) = files::read_beside(module, &files::path_of_url(url))?;
        let image = bytes.into();
        Dwarf::read(&path, &image, &Sections::of(&path, &image)?, files)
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
        let mut lookup = self.context.find_frames(address as u64);
        let mut frames = loop {
            lookup = match lookup {
                LookupResult::Output(frames) => break frames.map_err(damaged)?,
                // Going on without the split unit would put an inlined callee's line in its caller.
                LookupResult::Load { load, continuation } => {
                    continuation.resume(Some(self.split_units.load(&load)?))
                }
            };
        };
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

/// Whether any compilation unit comes from the user's code rather than a library.
fn has_user_unit(dwarf: &gimli::Dwarf<Reader>, files: &mut Files) -> gimli::Result<bool> {
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let path = Path::new(&text(&unit.comp_dir)).join(text(&unit.name));
        if !files.get(&path.to_string_lossy()).is_library {
            return Ok(true);
        }
    }
    Ok(false)
}
