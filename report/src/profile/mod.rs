//! What a program's run was seen to do, and its formats.

mod instructions;
mod objects;
mod stacks;
mod table;

pub use instructions::{HotFunction, InstructionProfile, Stretch};
pub use objects::{FieldProfile, ObjectProfile, SiteProfile, TopObject};
pub use stacks::StackProfile;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The result of `run --prof` and of `attach`: one key for each profiler that was on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// The functions that were entered, in the module's order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executed: Option<Vec<String>>,
    /// The others.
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

    /// The stored form.
    pub fn to_json(&self) -> String {
        let stored = Stored { format: Self::FORMAT, kind: "profile", profile: self };
        serde_json::to_string_pretty(&stored).expect("all keys are strings") + "\n"
    }

    /// For a terminal, with at most `top` lines in each table.
    pub fn to_table(&self, top: usize) -> String {
        table::render(self, top)
    }
}
