//! Source positions, numbered once for all stages, so that equal numbers link the panes.

use serde::Serialize;
use std::collections::HashMap;
use tare_ir::{Module, Site};

/// Every place that a function's page mentions. A caller comes before what was inlined at it.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub(super) struct Places {
    list: Vec<Place>,
    #[serde(skip)]
    numbers: HashMap<(Site, Option<usize>), usize>,
}

#[derive(Serialize)]
struct Place {
    /// As in `main:12:17`.
    name: String,
    line: Option<u32>,
    caller: Option<usize>,
}

impl Places {
    /// The number for a site and the calls that it was inlined at; none if it is unknown.
    pub fn number(&mut self, module: &Module, frames: &[Site]) -> Option<usize> {
        let known = frames.iter().rev().filter(|site| site.offset() != 0);
        known.fold(None, |caller, &site| {
            Some(*self.numbers.entry((site, caller)).or_insert_with(|| {
                let line = module.source.as_ref().map(|text| text.line_column(site.offset()).0);
                self.list.push(Place { name: module.describe(site), line, caller });
                self.list.len() - 1
            }))
        })
    }
}
