//! Writes a profile in pprof's format: the `Profile` message of `profile.proto`, gzipped.
//!
//! The message is written field by field, with the field numbers of `profile.proto`. It needs only
//! two of Protocol Buffers' wire types, varints and length-delimited bytes.

use super::{Measure, Profile};
use flate2::{Compression, write::GzEncoder};
use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;
use std::time::Duration;
use tare_ir::Location;

/// The sample type for the time that stack samples stand for. The sampler follows the wall clock.
const WALL_TIME: [&str; 2] = ["wall", "nanoseconds"];
/// The id of the only mapping, which stands for the program.
const MAPPING: u64 = 1;

impl Profile {
    /// A file for pprof, with a sample type for each measure that was counted by stack. `period` is
    /// the time between two stack samples.
    pub fn to_pprof(&self, program: &str, period: Duration) -> Vec<u8> {
        let period = period.as_nanos() as u64;
        // Each column of a sample: its name and unit, its measure, and the value of one count.
        let mut columns =
            Vec::from_iter(self.traces.keys().map(|&it| ([it.name(), "count"], it, 1)));
        columns.extend(self.stack.as_ref().map(|_| (WALL_TIME, Measure::Samples, period)));

        let (mut profile, mut tables) = (Message::default(), Tables::default());
        for &(names, ..) in &columns {
            profile.bytes(1, &tables.value_type(names).0); // sample_type
        }
        for (&measure, traces) in &self.traces {
            for (stack, count) in traces.iter().filter(|(_, count)| *count > 0) {
                // A location is one machine frame, with a line for each function inlined there.
                let frames = stack.split_inclusive(|frame| !frame.is_inlined());
                let locations = frames.map(|frames| tables.location(frames));
                let values =
                    columns.iter().map(|it| if it.1 == measure { count * it.2 } else { 0 });
                let mut sample = Message::default();
                sample.packed(1, locations);
                sample.packed(2, values);
                profile.bytes(2, &sample.0); // sample
            }
        }
        // The four `has_` flags say that all is symbolized, so that pprof looks for no binary.
        let mapping = [(1, MAPPING), (5, tables.string(program)), (7, 1), (8, 1), (9, 1), (10, 1)];
        profile.bytes(3, &Message::of(&mapping).0); // mapping
        if let Some(stack) = &self.stack {
            profile.number(10, (stack.seconds * 1e9) as u64); // duration_nanos
            profile.bytes(11, &tables.value_type(WALL_TIME).0); // period_type
            profile.number(12, period);
        }
        if let Some(warning) = self.warning() {
            profile.number(13, tables.string(&warning)); // comment
        }
        let default = if self.stack.is_some() { columns.last() } else { columns.first() };
        profile.number(14, default.map_or(0, |it| tables.string(it.0[0]))); // default_sample_type
        tables.write(&mut profile);

        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(&profile.0).and_then(|()| gzip.finish()).expect("a vector takes any bytes")
    }
}

/// The tables that samples refer to by id.
#[derive(Default)]
struct Tables {
    strings: Interner<String>,
    /// The string ids of each function's name and file.
    functions: Interner<(u64, u64)>,
    /// The function ids and line numbers of each location, innermost first.
    locations: Interner<Vec<(u64, u64)>>,
}

impl Tables {
    /// The format reserves index 0 for the empty string.
    fn string(&mut self, text: &str) -> u64 {
        if text.is_empty() { 0 } else { self.strings.id(text.into()) }
    }

    fn value_type(&mut self, [name, unit]: [&str; 2]) -> Message {
        Message::of(&[(1, self.string(name)), (2, self.string(unit))])
    }

    fn location(&mut self, frames: &[Location]) -> u64 {
        let line = |frame: &Location| {
            let (file, line) = frame.line().unwrap_or_default();
            let function = (self.string(frame.function()), self.string(file));
            (self.functions.id(function), line.into())
        };
        let lines = frames.iter().map(line).collect();
        self.locations.id(lines)
    }

    fn write(self, profile: &mut Message) {
        for (lines, id) in self.locations.in_order() {
            let mut location = Message::of(&[(1, id), (2, MAPPING)]);
            for (function, line) in lines {
                location.bytes(4, &Message::of(&[(1, function), (2, line)]).0);
            }
            profile.bytes(4, &location.0); // location
        }
        for ((name, file), id) in self.functions.in_order() {
            profile.bytes(5, &Message::of(&[(1, id), (2, name), (4, file)]).0); // function
        }
        profile.bytes(6, b""); // string_table
        for (text, _) in self.strings.in_order() {
            profile.bytes(6, crate::printable(&text).as_bytes());
        }
    }
}

/// Gives distinct items the ids 1, 2, 3 and so on.
#[derive(Default)]
struct Interner<T>(HashMap<T, u64>);

impl<T: Hash + Eq> Interner<T> {
    fn id(&mut self, item: T) -> u64 {
        let next = self.0.len() as u64 + 1;
        *self.0.entry(item).or_insert(next)
    }

    fn in_order(self) -> Vec<(T, u64)> {
        let mut all = Vec::from_iter(self.0);
        all.sort_by_cached_key(|&(_, id)| id);
        all
    }
}

/// An encoded Protocol Buffers message. Each method appends one field.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    /// A message of integer fields, given by field number and value.
    fn of(fields: &[(u64, u64)]) -> Message {
        let mut message = Message::default();
        fields.iter().for_each(|&(field, value)| message.number(field, value));
        message
    }

    fn number(&mut self, field: u64, value: u64) {
        self.varint(field << 3);
        self.varint(value);
    }

    fn bytes(&mut self, field: u64, bytes: &[u8]) {
        self.varint(field << 3 | 2);
        self.varint(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn packed(&mut self, field: u64, values: impl Iterator<Item = u64>) {
        let mut packed = Message::default();
        values.for_each(|value| packed.varint(value));
        self.bytes(field, &packed.0);
    }

    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}
