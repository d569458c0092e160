//! What the front end accepts and refuses. What programs do is tested by running them, in the root's `tests/`.

mod errors;
mod graphs;
mod limits;
mod mutation;

use tare_ir::Module;

/// Loads a correct program, and verifies each of its graphs.
#[track_caller]
fn compile(source: &str) -> Module {
    let module = super::load("test.tare", source).unwrap_or_else(|errors| panic!("{errors}"));
    verify(&module, source);
    module
}

#[track_caller]
fn verify(module: &Module, source: &str) {
    for function in module.defined_functions() {
        if let Err(error) = tare_ir::verify(&module.build(function), module) {
            panic!("in `{}`: {error}\n{source}", module.functions[function].name);
        }
    }
}

#[track_caller]
fn refuse(source: &str) -> crate::LoadError {
    super::load("test.tare", source).err().unwrap_or_else(|| panic!("this was accepted:\n{source}"))
}

/// The number of errors that a report shows.
fn count(errors: &crate::LoadError) -> usize {
    errors.0.lines().filter(|line| line.starts_with("error: ")).count()
}

/// The source of each `.tare` sample.
fn samples() -> impl Iterator<Item = &'static str> {
    tare_corpus::samples()
        .iter()
        .filter(|sample| sample.file_name().ends_with(".tare"))
        .map(|sample| sample.source())
}
