//! The core modules inside a component.

use crate::LoadError;
use wasmparser::{Parser, Payload};

pub(super) const REFUSAL: &str = "this is a component, and the `component-model` proposal is not supported; \
    build for `wasm32-wasip1` to get a module that tare can run. `compile` and `bench passes` do accept a \
    component, and use the core modules inside it";

pub(super) fn is_component(bytes: &[u8]) -> bool {
    Parser::is_component(bytes)
}

/// The core modules of a component, nested ones included; `None` if `bytes` are no component.
pub fn core_modules(name: &str, bytes: &[u8]) -> Result<Option<Vec<Vec<u8>>>, LoadError> {
    let text = str::from_utf8(bytes).ok().filter(|text| text.contains("(component"));
    let assembled = text.and_then(|text| super::text::assemble(text).ok());
    let bytes = assembled.as_ref().map_or(bytes, |(bytes, _)| bytes);
    if !is_component(bytes) {
        return Ok(None);
    }
    let mut modules = Vec::new();
    for payload in Parser::new(0).parse_all(bytes) {
        let payload = payload.map_err(|error| {
            LoadError::new(name, &format!(": at byte {:#x}", error.offset()), error.message())
        })?;
        if let Payload::ModuleSection { unchecked_range: range, .. } = payload {
            modules.extend(bytes.get(range.start as usize..range.end as usize).map(<[u8]>::to_vec));
        }
    }
    if modules.is_empty() {
        return Err(LoadError::new(name, "", "this component holds no core module"));
    }
    Ok(Some(modules))
}
