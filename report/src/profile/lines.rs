//! Attributes counts to source lines. Each count belongs to a stack, and goes to the line of the
//! innermost frame that is in the user's own code.

use super::Profile;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use tare_ir::{Location, Module};

/// What is counted by stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// Stack samples.
    Samples,
    /// Instructions that ran.
    Instructions,
    /// Objects that were made.
    Objects,
    /// Reads of objects, attributed to the stack that allocated the object.
    Reads,
    /// Writes of objects, attributed in the same way.
    Writes,
    /// Entries to a function, at its first line.
    Calls,
    /// The trap that ended the run.
    Traps,
}

impl Measure {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        ["samples", "instructions", "objects", "reads", "writes", "calls", "traps"][self as usize]
    }
}

/// Stacks, innermost frame first, with their counts.
pub(super) type Traces = Vec<(Vec<Location>, u64)>;

/// The counts of one line, including the work that libraries and the runtime did on its behalf.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Line {
    pub file: String,
    pub line: u32,
    pub function: String,
    pub counts: BTreeMap<Measure, u64>,
}

/// The lines of one file that have code; and for each function with code on a line, whether it ran.
pub type LineCoverage = BTreeMap<u32, BTreeMap<String, bool>>;

/// For each file, a list of line numbers.
pub(super) type LineSets = BTreeMap<String, Vec<u32>>;

/// The trap that ended a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Trap {
    pub message: String,
    pub frames: Vec<String>,
}

impl Profile {
    /// Takes stacks, innermost frame first, with their counts.
    pub fn set_traces(&mut self, measure: Measure, traces: Traces) {
        self.traces.insert(measure, traces);
    }

    /// Takes each file's lines that have code, and whether each ran.
    pub fn set_coverage(&mut self, files: &BTreeMap<String, LineCoverage>) {
        let chosen = |wanted: bool| {
            let of = |lines: &LineCoverage| {
                let chosen = lines.iter().filter(|it| it.1.values().any(|&ran| ran) == wanted);
                chosen.map(|(&line, _)| line).collect()
            };
            Some(files.iter().map(|(file, lines)| (file.clone(), of(lines))).collect())
        };
        (self.executed_lines, self.not_executed_lines) = (chosen(true), chosen(false));
    }

    /// Says what ended the run, and where.
    pub fn set_trap(&mut self, message: &str, frames: Vec<Location>) {
        self.trap = Some(Trap {
            message: message.into(),
            frames: frames.iter().map(Location::to_string).collect(),
        });
        self.set_traces(Measure::Traps, vec![(frames, 1)]);
    }

    /// Sums the stacks by line, and reads those lines' text. It comes after all else has been set.
    pub fn find_lines(&mut self, module: &Module) {
        let mut lines = BTreeMap::<_, BTreeMap<_, u64>>::new();
        for (&measure, traces) in self.traces.iter().filter(|it| *it.0 != Measure::Calls) {
            // Time in the compiler is not attributed to the line that happened to call a function
            // first.
            for (stack, count) in traces
                .iter()
                .filter(|(stack, _)| stack.first().is_none_or(|top| top.function() != "[compiler]"))
            {
                let Some(blamed) = Location::blamed(stack) else { continue };
                let Some((file, line)) = blamed.line() else { continue };
                *lines
                    .entry((file, line, blamed.function()))
                    .or_default()
                    .entry(measure)
                    .or_default() += count;
            }
        }
        let line = |((file, line, function), counts): ((&str, _, &str), _)| Line {
            file: file.into(),
            line,
            function: function.into(),
            counts,
        };
        self.lines = lines.into_iter().map(line).collect();

        let mut wanted = self.not_executed_lines.clone().unwrap_or_default();
        self.lines.iter().for_each(|it| wanted.entry(it.file.clone()).or_default().push(it.line));
        for (file, lines) in wanted {
            let Some(text) = module.text_of(&file) else { continue };
            self.excerpts
                .insert(file, lines.into_iter().map(|line| (line, text.excerpt(line))).collect());
        }
    }

    /// The line's text, if its file was found.
    pub(super) fn excerpt(&self, file: &str, line: u32) -> &str {
        self.excerpts.get(file).and_then(|lines| lines.get(&line)).map_or("", |text| text)
    }
}
