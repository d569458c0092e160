//! Interns source positions. A position has the same number in every stage, which is how the page
//! links the graph, the source and the machine code.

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
    /// As in `main:12:17`, or `main (main.c:12:17)`.
    name: String,
    /// The same without the function.
    at: String,
    file: Option<String>,
    line: Option<u32>,
    column: u32,
    caller: Option<usize>,
}

impl Places {
    /// The number of a site together with the calls that it was inlined at, whether by tare or by
    /// the compiler that made the module. Gives `None` if the site is unknown.
    pub fn number(&mut self, module: &Module, frames: &[Site]) -> Option<usize> {
        let mut caller = None;
        for &site in frames.iter().rev().filter(|site| site.offset() != 0) {
            if let Some(&innermost) = self.numbers.get(&(site, caller)) {
                caller = Some(innermost);
                continue;
            }
            let outer = caller;
            for location in module.locations(site).into_iter().rev() {
                let (file, line) =
                    location.line().map(|(file, line)| (file.to_string(), line)).unzip();
                let (name, at) = match location.position().filter(|_| module.source.is_none()) {
                    Some(position) => (
                        location.to_string(),
                        position.rsplit('/').next().unwrap_or_default().into(),
                    ),
                    None => (
                        format!("{}:{}", location.function(), module.place(site)),
                        module.place(site),
                    ),
                };
                self.list.push(Place { name, at, file, line, column: location.column(), caller });
                caller = Some(self.list.len() - 1);
            }
            self.numbers.extend(caller.map(|innermost| ((site, outer), innermost)));
        }
        caller
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.list.iter().filter_map(|place| place.file.as_deref())
    }
}
