//! Source maps (ECMA-426), as Kotlin and Emscripten write them.
//!
//! A source map relates lines and columns of generated code to those of its sources. For
//! WebAssembly the whole module counts as the first line, and a column is a byte offset in it.
//! An *index map* is a list of ordinary maps, each of which covers the code from some offset on.

use super::files::{self, File, Files};
use data_url::DataUrl;
use serde_json::Value;
use std::ops::Range;
use std::path::Path;
use tare_ir::Location;

#[derive(Default)]
pub(super) struct SourceMap {
    /// Sorted by offset.
    mappings: Vec<Mapping>,
    sources: Vec<Source>,
}

struct Mapping {
    offset: usize,
    /// The index of the source, and the line and column from 1. Code without a source has none.
    origin: Option<(usize, u32, u32)>,
}

struct Source {
    /// The format allows a source without a name.
    file: Option<File>,
    content: Option<String>,
}

impl SourceMap {
    pub fn read(module: &Path, url: &str, files: &mut Files) -> Result<SourceMap, String> {
        let (path, bytes) = match DataUrl::process(url) {
            Ok(data) => {
                let damaged = |error| format!("its embedded source map cannot be read: {error}");
                (module.into(), data.decode_to_vec().map_err(damaged)?.0)
            }
            Err(_) => files::read_beside(module, &files::path_of_url(url))?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let mut text = text.trim_start_matches('\u{feff}');
        // A web server may put this line first, so that the map cannot be run as a script.
        if text.starts_with(")]}'") {
            text = text.trim_start_matches(|c| !matches!(c, '\r' | '\n'));
        }
        let mut map = SourceMap::default();
        serde_json::from_str(text)
            .map_err(|error| error.to_string())
            .and_then(|json| map.add(&json, 0, path.parent().unwrap_or(&path), files))
            .map_err(|cause| {
                format!("the source map {} cannot be read: {cause}", path.display())
            })?;
        map.mappings.sort_by_key(|mapping| mapping.offset);
        Ok(map)
    }

    /// Adds a map of either kind, whose offsets count from `start` and whose names from `folder`.
    fn add(
        &mut self,
        map: &Value,
        start: usize,
        folder: &Path,
        files: &mut Files,
    ) -> Result<(), String> {
        let Some(sections) = map["sections"].as_array() else {
            let first_source = self.sources.len();
            self.add_sources(map, folder, files);
            let mappings = map["mappings"].as_str().ok_or("it has no `mappings`")?;
            return self.add_mappings(mappings, start, first_source);
        };
        for section in sections {
            let number =
                |name| section["offset"][name].as_u64().and_then(|it| u32::try_from(it).ok());
            let (line, column) =
                number("line").zip(number("column")).ok_or("a section has no valid `offset`")?;
            if line == 0 {
                self.add(&section["map"], start + column as usize, folder, files)?;
            }
        }
        Ok(())
    }

    fn add_sources(&mut self, map: &Value, folder: &Path, files: &mut Files) {
        let root = map["sourceRoot"].as_str().filter(|root| !root.is_empty());
        let ignored = map["ignoreList"].as_array().or(map["x_google_ignoreList"].as_array());
        for (index, name) in map["sources"].as_array().into_iter().flatten().enumerate() {
            let file = name.as_str().map(|name| {
                let is_relative = !name.starts_with('/') && !name.contains("://");
                let url = match root.filter(|_| is_relative) {
                    Some(root) => format!("{}/{name}", root.strip_suffix('/').unwrap_or(root)),
                    None => name.into(),
                };
                let mut file = match files::path_of_url(&url) {
                    remote if remote.contains("://") => files.get(&remote),
                    path => files.get(&folder.join(path).to_string_lossy()),
                };
                file.is_library |= ignored.is_some_and(|list| list.contains(&index.into()));
                file
            });
            let content = map["sourcesContent"][index].as_str().map(String::from);
            self.sources.push(Source { file, content });
        }
    }

    /// Each segment has up to five numbers, as differences from the previous segment's: the offset,
    /// the source, its line, its column, and a name that we do not use.
    fn add_mappings(
        &mut self,
        text: &str,
        start: usize,
        first_source: usize,
    ) -> Result<(), String> {
        let (first_line, mut values) = (text.split(';').next().unwrap_or(text), [0_i64; 5]);
        for segment in first_line.split(',').filter(|segment| !segment.is_empty()) {
            let damaged = || format!("the segment `{segment:.40}` of its `mappings` is damaged");
            let (mut digits, mut count) = (segment.bytes(), 0);
            while digits.len() > 0 {
                let value = values.get_mut(count).ok_or_else(damaged)?;
                *value = value.saturating_add(vlq::decode(&mut digits).map_err(|_| damaged())?);
                count += 1;
            }
            let [offset, source, line, column, _] = values.map(|value| u32::try_from(value).ok());
            let source = source.map(|source| first_source + source as usize);
            let origin = match (count, source) {
                (1, _) => None,
                // Kotlin gives the column -1 to code without a source.
                (4 | 5, Some(source)) if source < self.sources.len() => {
                    line.zip(column).map(|(line, column)| {
                        (source, line.saturating_add(1), column.saturating_add(1))
                    })
                }
                _ => return Err(damaged()),
            };
            self.mappings
                .push(Mapping { offset: start + offset.ok_or_else(damaged)? as usize, origin });
        }
        Ok(())
    }

    pub fn has_user_lines(&self) -> bool {
        self.sources.iter().flat_map(|source| &source.file).any(|file| !file.is_library)
    }

    /// A mapping lasts until the next one, but not into the next function, which may have none.
    /// Code before a function's first mapping gets that mapping.
    pub fn locate(&self, offset: usize, body: &Range<usize>, name: &str) -> Option<Location> {
        let (before, after) =
            self.mappings.split_at(self.mappings.partition_point(|it| it.offset <= offset));
        let mut nearest = before.last().into_iter().chain(after.first());
        let (source, line, column) = nearest.find(|it| body.contains(&it.offset))?.origin?;
        Some(self.sources[source].file.as_ref()?.locate(name, line, column))
    }

    /// The text of a source, if the map holds it.
    pub fn embedded(&self, name: &str) -> Option<String> {
        let has_name = |source: &&Source| source.file.as_ref().is_some_and(|it| *it.name == *name);
        self.sources.iter().filter(has_name).find_map(|source| source.content.clone())
    }
}
