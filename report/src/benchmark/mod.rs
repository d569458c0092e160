//! Benchmark results: one type, and every format that it is shown in.

mod comparison;
mod csv;
mod grid;
mod jmh;
mod json;
mod layout;
mod markdown;
mod migrate;
mod notes;
mod page;
mod payoff;
mod result;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod trend;
mod units;
pub mod verdict;
pub mod warmup;

pub use json::ReadError;
pub use result::{Change, Gate, Kind, Metric, Origin, Params, Report, Row};

/// A way to show a [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For a terminal, within 100 columns unless a name is longer.
    Table,
    /// Everything, in the one form that can be read back.
    Json,
    /// A line for each metric of each row.
    Csv,
    /// For pull requests.
    Markdown,
    /// The JSON that tools written for JMH read.
    Jmh,
    /// A page of charts that stands alone.
    Html,
}

impl Format {
    /// Every format, under the name that `--format` takes.
    pub const NAMED: &[(&str, Self)] = &[
        ("table", Self::Table),
        ("json", Self::Json),
        ("csv", Self::Csv),
        ("markdown", Self::Markdown),
        ("jmh", Self::Jmh),
        ("html", Self::Html),
    ];

    /// The format that a file's name asks for, if any.
    pub fn of_path(path: &std::path::Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            "csv" => Some(Self::Csv),
            "md" => Some(Self::Markdown),
            "html" => Some(Self::Html),
            _ => None,
        }
    }
}

impl Report {
    /// The whole text of this report in `format`.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Table => table::render(self),
            Format::Json => json::render(self),
            Format::Csv => csv::render(self),
            Format::Markdown => markdown::render(self),
            Format::Jmh => jmh::render(self),
            Format::Html => page::render(self),
        }
    }
}
