//! The pipeline viewer: a page that shows functions after each pass, down to machine code.
//!
//! The Rust code lists and lays out each graph. The scripts in `page/` compare the stages and draw
//! them.

mod function;
mod layout;
mod places;
mod snapshot;

pub use function::FunctionView;

use crate::html::Page;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use tare_ir::Module;

const PAGE: Page = Page {
    body: include_str!("page/body.html"),
    style: include_str!("page/style.css"),
    scripts: &[
        include_str!("page/model.js"),
        include_str!("page/lines.js"),
        include_str!("page/graph.js"),
        include_str!("page/panels.js"),
        include_str!("page/panes.js"),
        include_str!("page/source.js"),
        include_str!("page/find.js"),
        include_str!("page/main.js"),
    ],
};

/// The page for these functions of `module`, of which there is at least one.
pub fn viewer(module: &Module, functions: &[FunctionView]) -> String {
    #[derive(Serialize)]
    struct Data<'a> {
        module: &'a str,
        sources: BTreeMap<&'a str, Vec<String>>,
        debug_build: bool,
        functions: &'a [FunctionView<'a>],
    }
    let files: BTreeSet<_> =
        functions.iter().flat_map(|function| function.places.files()).collect();
    let lines = |file| {
        Some((
            file,
            module
                .text_of(file)?
                .text()
                .trim_start_matches('\u{feff}')
                .lines()
                .map(String::from)
                .collect(),
        ))
    };
    let sources = files.into_iter().filter_map(lines).collect();
    let debug_build = cfg!(debug_assertions);
    PAGE.render(&Data { module: &module.name, sources, debug_build, functions })
}
