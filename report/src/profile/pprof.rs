//! pprof's format: `profile.proto`, gzipped. The messages have only the fields that we fill.

use super::Profile;
use flate2::{Compression, write::GzEncoder};
use prost::Message;
use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;

#[derive(Message)]
struct Pprof {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, tag = "10")]
    duration_nanos: u64,
    #[prost(uint64, tag = "14")]
    default_sample_type: u64,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
}

/// It says that all is named already, so that no viewer looks for symbols.
#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "5")]
    file: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
    #[prost(bool, tag = "8")]
    has_files: bool,
    #[prost(bool, tag = "9")]
    has_lines: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping: u64,
    #[prost(message, optional, tag = "4")]
    line: Option<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(uint32, tag = "2")]
    line: u32,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}

/// Numbers what it is given, from 1.
struct Numbered<T>(HashMap<T, u64>);

impl<T: Hash + Eq> Numbered<T> {
    fn of(&mut self, item: T) -> u64 {
        let next = self.0.len() as u64 + 1;
        *self.0.entry(item).or_insert(next)
    }

    fn list<U>(self, make: impl Fn(u64, T) -> U) -> Vec<U> {
        let mut all: Vec<_> = self.0.into_iter().collect();
        all.sort_by_key(|&(_, number)| number);
        all.into_iter().map(|(item, number)| make(number, item)).collect()
    }
}

impl Profile {
    /// A file for pprof, with a sample type for each thing that was counted by stack.
    #[doc(hidden)]
    pub fn to_pprof(&self, program: &str) -> Vec<u8> {
        let (mut strings, mut functions, mut locations) =
            (Numbered(HashMap::new()), Numbered(HashMap::new()), Numbered(HashMap::new()));
        // String 0 is the empty one.
        let mut string = |text| if str::is_empty(text) { 0 } else { strings.of(text) };
        let (mut sample_types, mut samples) = (Vec::new(), Vec::new());
        for (column, (measure, traces)) in self.traces.iter().enumerate() {
            sample_types.push(ValueType { name: string(measure.name()), unit: string("count") });
            for (stack, count) in traces.iter().filter(|(_, count)| *count > 0) {
                let mut values = vec![0; self.traces.len()];
                values[column] = *count;
                let frames = stack.iter().map(|frame| {
                    let (file, line) = frame.line().unwrap_or_default();
                    locations.of((functions.of((string(frame.function()), string(file))), line))
                });
                samples.push(Sample { locations: frames.collect(), values });
            }
        }
        let mapping = Mapping {
            id: 1,
            file: string(program),
            has_functions: true,
            has_files: true,
            has_lines: true,
        };
        let message = Pprof {
            default_sample_type: sample_types.first().map_or(0, |first| first.name),
            sample_types,
            samples,
            mappings: vec![mapping],
            locations: locations.list(|id, (function, line)| Location {
                id,
                mapping: 1,
                line: Some(Line { function, line }),
            }),
            functions: functions.list(|id, (name, file)| Function { id, name, file }),
            strings: [vec![String::new()], strings.list(|_, text| crate::printable(text).into())]
                .concat(),
            duration_nanos: self.stack.as_ref().map_or(0, |stack| (stack.seconds * 1e9) as u64),
        };
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        packed
            .write_all(&message.encode_to_vec())
            .and_then(|()| packed.finish())
            .expect("a vector takes any bytes")
    }
}
