//! Converts byte offsets in a source text to lines and columns, by binary search in an index of
//! lines.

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

    /// A line's text, trimmed and cut to 100 characters for use in a report.
    pub fn excerpt(&self, line: u32) -> String {
        self.line(line).trim().chars().take(100).collect()
    }

    /// A line without its ending, counted from 1.
    pub fn line(&self, line: u32) -> &str {
        let Some(&start) = self.line_starts.get(line as usize - 1) else { return "" };
        self.text[start as usize..].lines().next().unwrap_or("")
    }
}
