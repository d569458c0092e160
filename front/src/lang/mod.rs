//! The `.tare` language: `syntax` parses, `check` makes a typed `tree`, and `build` makes graphs from it.

mod build;
mod check;
mod diagnostics;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;
mod types;

use crate::LoadError;
use diagnostics::{Diagnostic, Span};
use tare_ir::Module;

/// How deep expressions, blocks, types and patterns may nest. The length of a chain of operators,
/// calls or `else if`s is not limited.
pub const NESTING_LIMIT: usize = 128;

/// Checks a program. Its graphs are built when the module is asked for them.
pub fn load(file_name: &str, source: &str) -> Result<Module, LoadError> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    let checked = match u32::try_from(source.len()) {
        Ok(_) => syntax::parse(source).and_then(|file| check::check(&file)),
        Err(_) => {
            Err(vec![Diagnostic::new(Span::default(), "a program must be smaller than 4 GiB")])
        }
    };
    let built = checked.and_then(|mut program| {
        let callbacks = std::mem::take(&mut program.callbacks);
        let module = build::module(file_name, source, program);
        build::check_callbacks(&module, callbacks).finish(module)
    });
    built.map_err(|errors| diagnostics::report(file_name, source, errors))
}
