//! Source maps, as Kotlin and Emscripten write them: one line, whose columns are the module's offsets.

use super::files::{self, File, Files};
use std::ops::Range;
use std::path::Path;
use tare_ir::Location;

pub(super) struct SourceMap {
    map: sourcemap::SourceMap,
    sources: Vec<File>,
}

impl SourceMap {
    pub fn read(module: &Path, url: &str, files: &mut Files) -> Result<SourceMap, String> {
        let (path, decoded) = match url.starts_with("data:") {
            true => (module.into(), sourcemap::decode_data_url(url)),
            false => files::read_beside(module, url)
                .map(|(path, bytes)| (path, sourcemap::decode_slice(&bytes)))?,
        };
        let map = decoded.and_then(|decoded| match decoded {
            sourcemap::DecodedMap::Regular(map) => Ok(map),
            _ => Err(sourcemap::Error::IncompatibleSourceMap),
        });
        let map = map.map_err(|error| {
            format!("the source map {} cannot be read: {error}", path.display())
        })?;
        let source = |name: &str| match name.trim_start_matches("file://") {
            url if url.contains("://") => files.get(url),
            name => files.get(&path.parent().unwrap_or(&path).join(name).to_string_lossy()),
        };
        let mut sources: Vec<_> = map.sources().map(source).collect();
        for &ignored in map.ignore_list() {
            sources.get_mut(ignored as usize).into_iter().for_each(|file| file.is_library = true);
        }
        Ok(SourceMap { map, sources })
    }

    pub fn has_user_lines(&self) -> bool {
        self.sources.iter().any(|file| !file.is_library)
    }

    /// A mapping lasts until the next one, but not into the next function, which may have none.
    pub fn locate(&self, offset: u32, body: &Range<usize>, name: &str) -> Option<Location> {
        let is_inside = |token: &sourcemap::Token| {
            token.get_dst_line() == 0 && body.contains(&(token.get_dst_col() as usize))
        };
        let first = || {
            let mut tokens = self.map.tokens();
            tokens.seek(0, offset);
            tokens.next().filter(is_inside)
        };
        let token = self.map.lookup_token(0, offset).filter(is_inside).or_else(first)?;
        let raw = token.get_raw_token();
        let file = self.sources.get(raw.src_id as usize)?;
        // Kotlin gives code without a source the column -1.
        Some(file.locate(name, raw.src_line.checked_add(1)?, raw.src_col.checked_add(1)?))
    }

    pub fn embedded(&self, file: &str) -> Option<String> {
        let index = self.sources.iter().position(|source| *source.name == *file)?;
        self.map.get_source_contents(index as u32).map(String::from)
    }
}
