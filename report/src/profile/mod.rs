//! The data model of a profile, and its formats: JSON, tables, an HTML page, pprof, LCOV and flame
//! graphs.

// These modules sort with `sort_by_cached_key`. It sorts the keys alone, so one instance of the
// sorting algorithm serves all the element types, which shortens the build.
mod flame_graph;
mod instructions;
mod lcov;
mod lines;
mod objects;
mod pprof;
mod stacks;
mod table;

pub use instructions::{HotFunction, InstructionProfile, Stretch};
pub use lcov::lcov_record;
pub use lines::{LineCoverage, Measure};
pub use objects::{FieldProfile, ObjectProfile, SiteProfile, TopObject};
pub use stacks::StackProfile;

use std::collections::BTreeMap;

use crate::html::Page;
use serde::{Deserialize, Serialize};
use serde_json::json;

const PAGE: Page = Page {
    body: include_str!("../html/report/body.html"),
    style: concat!(include_str!("../html/report/style.css"), include_str!("page/style.css")),
    scripts: &[
        include_str!("../html/report/parts.js"),
        include_str!("../html/report/flame.js"),
        include_str!("page/loops.js"),
        include_str!("page/hot_code.js"),
        include_str!("page/main.js"),
    ],
};

/// The result of `run --prof` and of `attach`: one key for each profiler that was on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// Why the profile covers only part of the run, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
    /// The functions that were entered, in the module's order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executed: Option<Vec<String>>,
    /// The functions that were never entered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_executed: Option<Vec<String>>,
    /// How often each function was entered, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<BTreeMap<String, u64>>,
    /// The sampled stacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<StackProfile>,
    /// The instructions that ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<InstructionProfile>,
    /// The reads and writes of objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objects: Option<ObjectProfile>,
    /// The counts of edges and calls, in the form that the passes read back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branches: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    executed_lines: Option<lines::LineSets>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_executed_lines: Option<lines::LineSets>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lines: Vec<lines::Line>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trap: Option<lines::Trap>,
    #[serde(skip)]
    traces: BTreeMap<Measure, lines::Traces>,
    /// What tables show in place of an allocation site's name, where that name lacks its file.
    #[serde(skip)]
    pub site_labels: BTreeMap<String, String>,
    /// The text of the lines that tables show, by file.
    #[serde(skip)]
    excerpts: BTreeMap<String, BTreeMap<u32, String>>,
}

#[derive(Serialize)]
struct Stored<'a> {
    format: u32,
    kind: &'static str,
    #[serde(flatten)]
    profile: &'a Profile,
}

impl Profile {
    /// The version of the JSON form.
    pub const FORMAT: u32 = 1;

    /// The sentence with which every format says that the profile is incomplete.
    pub fn warning(&self) -> Option<String> {
        let cause = crate::printable(self.incomplete.as_ref()?);
        Some(format!("this profile is incomplete, because {cause}"))
    }

    /// Fills in which functions ran, from each one's name and count.
    pub fn set_executed(&mut self, functions: &[(String, u64)]) {
        let names = |ran: bool| {
            let chosen = functions.iter().filter(|&&(_, count)| (count > 0) == ran);
            Some(chosen.map(|(name, _)| name.clone()).collect())
        };
        (self.executed, self.not_executed) = (names(true), names(false));
    }

    /// Fills in the call counts.
    pub fn set_calls(&mut self, functions: &[(String, u64)]) {
        self.calls = Some(functions.iter().filter(|&&(_, count)| count > 0).cloned().collect());
    }

    /// Reads the stored form, or says why it cannot.
    pub fn from_json(text: &str) -> Result<Profile, String> {
        let stored: serde_json::Value = serde_json::from_str(text)
            .map_err(|error| format!("this is not a whole JSON file: {error}"))?;
        if stored["kind"] != "profile" {
            return Err(
                "this is not a profile; `tare run --prof PROFILER --prof-out FILE.json` writes one"
                    .into(),
            );
        }
        if stored["format"] != Profile::FORMAT {
            return Err(format!(
                "this profile has format {}, and this tare reads format {}",
                stored["format"],
                Profile::FORMAT
            ));
        }
        serde_json::from_str(text).map_err(|error| {
            format!("this profile is damaged: {}", crate::printable(&error.to_string()))
        })
    }

    /// The stored form.
    pub fn to_json(&self) -> String {
        let stored = Stored { format: Self::FORMAT, kind: "profile", profile: self };
        serde_json::to_string_pretty(&stored).expect("all keys are strings") + "\n"
    }

    /// For a terminal, with at most `top` lines in each table.
    pub fn to_table(&self, top: usize) -> String {
        let warning = self.warning().map(|warning| format!("Warning: {warning}.\n"));
        let tables = table::all(self).into_iter().map(|table| table.render(top));
        Vec::from_iter(warning.into_iter().chain(tables)).join("\n")
    }

    /// A page with the same tables, a flame graph, and `hot` code as assembly beside IR and source.
    pub fn to_page(&self, program: &str, top: usize, hot: &[HotFunction]) -> String {
        const LINES: usize = 2000;
        let mut tables = table::all(self);
        tables.iter_mut().for_each(|table| table.rows.truncate(top.max(LINES)));
        let instructions = self
            .instructions
            .as_ref()
            .map(|it| json!({"total": it.total, "valgrind": it.valgrind}));
        PAGE.render(&json!({
            "program": program, "top": top.min(LINES), "tables": tables, "trap": self.trap, "stack": self.stack,
            "instructions": instructions, "hot": hot, "warning": self.warning(),
        }))
    }
}
