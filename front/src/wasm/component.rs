//! The core modules inside a component.

use crate::LoadError;
use wasmparser::{BinaryReader, Parser};

pub(super) const REFUSAL: &str = "this is a component, and the `component-model` proposal is not supported; \
    build for `wasm32-wasip1` to get a module that tare can run. `compile` and `bench passes` do accept a \
    component, and use the core modules inside it";

/// The core modules of a component, nested ones included; `None` if `bytes` are no component.
pub fn core_modules(name: &str, bytes: &[u8]) -> Result<Option<Vec<Vec<u8>>>, LoadError> {
    let text = str::from_utf8(bytes).ok().filter(|text| text.contains("(component"));
    let assembled = text.and_then(|text| super::text::assemble(text).ok());
    let bytes = assembled.as_ref().map_or(bytes, |(bytes, _)| bytes);
    if !Parser::is_component(bytes) {
        return Ok(None);
    }
    let mut modules = Vec::new();
    collect(bytes, &mut modules).map_err(|error| {
        LoadError::new(name, &format!(": at byte {:#x}", error.offset()), error.message())
    })?;
    if modules.is_empty() {
        return Err(LoadError::new(name, "", "this component holds no core module"));
    }
    Ok(Some(modules))
}

/// Walks the sections itself, because wasmparser's support for components takes long to build.
fn collect(component: &[u8], modules: &mut Vec<Vec<u8>>) -> wasmparser::Result<()> {
    const PREAMBLE_BYTES: usize = 8;
    const CORE_MODULE: u8 = 1;
    const COMPONENT: u8 = 4;

    let mut open = vec![BinaryReader::new(component, 0)];
    open[0].read_bytes(PREAMBLE_BYTES)?;
    while let Some(reader) = open.last_mut() {
        if reader.eof() {
            open.pop();
            continue;
        }
        match (reader.read_u8()?, reader.read_reader()?) {
            (CORE_MODULE, mut module) => {
                modules.push(module.read_bytes(module.bytes_remaining())?.to_vec())
            }
            (COMPONENT, mut inner) => {
                inner.read_bytes(PREAMBLE_BYTES)?;
                open.push(inner);
            }
            _ => {}
        }
    }
    Ok(())
}
