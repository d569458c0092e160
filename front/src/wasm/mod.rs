//! WebAssembly 3.0, with legacy exceptions, wide arithmetic, and atomics on one thread.
//!
//! Loading validates the whole module and reads its declarations. A body becomes a graph only when
//! someone asks for it.

mod allocations;
mod body;
mod component;
mod constants;
mod debug;
mod declarations;
mod demangle;
mod image;
mod legacy;
mod names;
mod operators;
mod text;
mod types;
mod validate;

pub use component::core_modules;
pub use image::Image;
pub use legacy::Unfolded;
pub use validate::Threads;

use crate::LoadError;
use std::ops::Range;
use tare_ir::module::{BodySource, Bytecode, DebugInfo, LoopId, SourceText};
use tare_ir::{FuncId, Graph, Module, SecondaryMap};

/// A smaller module is validated before threads would have started.
const WORTH_THREADS: usize = 64 << 10;

/// Loads a module in the binary format.
pub fn load_binary(
    threads: Threads,
    name: &str,
    image: impl Into<Image>,
) -> Result<Module, LoadError> {
    let mut bodies = Bodies { image: image.into(), ..Bodies::default() };
    bodies.debug.path = name.into();
    load(threads, Module::new(name), bodies)
}

/// Loads a module in the text format. Its positions are lines of that text.
pub fn load_text(threads: Threads, name: &str, source: &str) -> Result<Module, LoadError> {
    let mut module = Module::new(name);
    let text = module.source.insert(SourceText::new(source));
    let (bytes, spans) = text::assemble(source).map_err(|error| {
        let (line, column) = text.line_column(error.span().offset() as u32);
        LoadError::new(name, &format!(":{line}:{column}"), &error.message())
    })?;
    load(threads, module, Bodies { image: bytes.into(), spans, ..Bodies::default() })
}

fn load(threads: Threads, mut module: Module, mut bodies: Bodies) -> Result<Module, LoadError> {
    let Bodies { image, indices, .. } = &mut bodies;
    let threads = if image.bytes.len() < WORTH_THREADS { Threads::This } else { threads };
    let mut reader = declarations::Reader::new(image);
    let mut is_read = false;
    let checked = reader.read_up_to_data(&mut module, indices).and_then(|()| {
        let unchecked = std::mem::take(&mut reader.unchecked);
        let scanned = if threads == Threads::All && !module.has_objects() {
            let check = || validate::bodies(threads, unchecked, None);
            let (rest, scanned) = rayon::join(|| reader.read_rest(&mut module, indices), check);
            rest.map(|()| scanned)?
        } else {
            reader.read_rest(&mut module, indices)?;
            validate::bodies(threads, unchecked, module.has_objects().then_some((&module, indices)))
        };
        is_read = true;
        validate::note(scanned, &mut module)
    });
    (bodies.ranges, bodies.debug.sections) = reader.into_places();
    if let Err(error) = checked {
        return Err(validate::explain(&error, &module, &bodies, is_read));
    }
    module.finish(bodies);
    Ok(module)
}

#[derive(Default)]
struct Bodies {
    image: Image,
    ranges: SecondaryMap<FuncId, Range<usize>>,
    /// Empty unless the module was loaded from text.
    spans: text::Spans,
    indices: types::Indices,
    debug: debug::Lazy,
}

impl Bodies {
    fn digest_of(&self, parts: impl IntoIterator<Item = Range<usize>>) -> u64 {
        let parts = Vec::from_iter(parts.into_iter().map(|part| self.image.part(part)));
        crate::digest::digest(&Vec::from_iter(parts.iter().map(|part| &part[..])))
    }

    fn reader(&self, function: FuncId) -> wasmparser::FunctionBody<'_> {
        let (range, features) = (self.ranges[function].clone(), validate::FEATURES);
        let (start, bytes) = (range.start as u64, &self.image.bytes[range]);
        wasmparser::FunctionBody::new(wasmparser::BinaryReader::new_features(
            bytes, start, features,
        ))
    }
}

impl BodySource for Bodies {
    fn build(&self, module: &Module, function: FuncId) -> Graph {
        body::translate(module, self, function, None)
            .expect("the body was validated when the module was loaded")
    }

    fn start(&self, function: FuncId) -> u32 {
        self.spans[function].last().copied().unwrap_or(self.ranges[function].start as u32)
    }

    fn digest(&self) -> Option<u64> {
        Some(self.digest_of(self.debug.sections.without_dwarf(self.image.bytes.len())))
    }

    fn debug_info(&self) -> Option<&dyn DebugInfo> {
        Some(self)
    }

    fn has_bytecode(&self) -> bool {
        true
    }

    fn bytecode(&self, module: &Module, function: FuncId) -> Option<Bytecode> {
        body::bytecode(module, self, function)
    }

    fn build_osr(
        &self,
        module: &Module,
        function: FuncId,
        at: LoopId,
        exits: &[LoopId],
    ) -> Option<Graph> {
        body::translate(module, self, function, Some((at, exits))).ok()
    }
}
