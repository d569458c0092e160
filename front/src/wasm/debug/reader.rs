//! What reading DWARF needs, whether it is in the module or split from it.

use gimli::{EndianArcSlice, LittleEndian};

pub(super) type Reader = EndianArcSlice<LittleEndian>;

/// addr2line recurses on the nesting of entries, so deeper ones could overflow the stack.
const MAX_DEPTH: isize = 500;

pub(super) fn check_depth(dwarf: &gimli::Dwarf<Reader>) -> Result<(), String> {
    let (mut headers, mut deepest) = (dwarf.units(), 0);
    while let Some(header) = headers.next().map_err(damaged)? {
        let abbreviations = dwarf.abbreviations(&header).map_err(damaged)?;
        let mut entries = header.entries_raw(&abbreviations, None).map_err(damaged)?;
        while !entries.is_empty() {
            deepest = deepest.max(entries.next_depth());
            if let Some(abbreviation) = entries.read_abbreviation().map_err(damaged)? {
                entries.skip_attributes(abbreviation.attributes()).map_err(damaged)?;
            }
        }
    }
    if deepest > MAX_DEPTH {
        return Err(format!("its DWARF nests {deepest} deep, over the limit of {MAX_DEPTH}"));
    }
    Ok(())
}

/// A string attribute, or nothing if it is absent.
pub(super) fn text(attribute: &Option<Reader>) -> String {
    String::from_utf8_lossy(attribute.as_deref().unwrap_or_default()).into()
}

pub(super) fn damaged(error: gimli::Error) -> String {
    format!("its DWARF is damaged: {error}")
}
