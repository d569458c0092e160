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
mod legacy;
mod names;
mod text;
mod types;
mod validate;

pub use component::core_modules;
pub use legacy::Unfolded;
pub use validate::Threads;

use crate::LoadError;
use std::ops::Range;
use tare_ir::module::{BodySource, Bytecode, DebugInfo, LoopId, SourceText};
use tare_ir::{FuncId, Graph, Module, SecondaryMap};

/// Loads a module in the binary format.
pub fn load_binary(threads: Threads, name: &str, bytes: Vec<u8>) -> Result<Module, LoadError> {
    let mut bodies = Bodies { bytes, ..Bodies::default() };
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
    load(threads, module, Bodies { bytes, spans, ..Bodies::default() })
}

fn load(threads: Threads, mut module: Module, mut bodies: Bodies) -> Result<Module, LoadError> {
    let Bodies { bytes, ranges, indices, debug, .. } = &mut bodies;
    let checked = validate::sections(bytes).and_then(|(unchecked, canonical)| {
        *ranges = declarations::read(bytes, &canonical, &mut module, indices, &mut debug.sections)?;
        validate::bodies(threads, unchecked, &mut module, indices)
    });
    if let Err(error) = checked {
        return Err(validate::explain(&error, &module, &bodies));
    }
    module.digest = crate::digest::digest(&bodies.debug.sections.without_dwarf(&bodies.bytes));
    module.finish(bodies);
    Ok(module)
}

#[derive(Default)]
struct Bodies {
    bytes: Vec<u8>,
    ranges: SecondaryMap<FuncId, Range<usize>>,
    /// Empty unless the module was loaded from text.
    spans: text::Spans,
    indices: types::Indices,
    debug: debug::Lazy,
}

impl Bodies {
    fn reader(&self, function: FuncId) -> wasmparser::FunctionBody<'_> {
        let (range, features) = (self.ranges[function].clone(), validate::FEATURES);
        let (start, bytes) = (range.start as u64, &self.bytes[range]);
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
