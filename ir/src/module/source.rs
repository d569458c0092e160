//! Turning offsets into places that people can find.

use crate::{Module, Site};

/// The text of a program, indexed by line.
#[derive(Clone, Debug)]
pub struct SourceText {
    text: String,
    line_starts: Vec<u32>,
}

impl SourceText {
    /// Indexes `text`.
    pub fn new(text: impl Into<String>) -> SourceText {
        let text = text.into();
        let breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        SourceText { line_starts: std::iter::once(0).chain(breaks).collect(), text }
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line and the column, in characters, of a byte offset. Both count from 1.
    pub fn line_column(&self, offset: u32) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let before = &self.text
            [self.line_starts[line - 1] as usize..self.text.floor_char_boundary(offset as usize)];
        (line as u32, before.trim_start_matches('\u{feff}').chars().count() as u32 + 1)
    }

    /// A line without its ending, counted from 1.
    pub fn line(&self, line: u32) -> &str {
        let Some(&start) = self.line_starts.get(line as usize - 1) else { return "" };
        self.text[start as usize..].lines().next().unwrap_or("")
    }
}

impl Module {
    /// A site's place in the file: `12:17` if the module has a text, else the offset, `0x1f3`.
    pub fn place(&self, site: Site) -> String {
        match &self.source {
            Some(source) => {
                let (line, column) = source.line_column(site.offset());
                format!("{line}:{column}")
            }
            None => format!("{:#x}", site.offset()),
        }
    }

    /// A site with its function, as in `main:12:17`.
    pub fn describe(&self, site: Site) -> String {
        format!("{}:{}", self.functions[site.function()].name, self.place(site))
    }
}
