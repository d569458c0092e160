//! When optimized code is compiled again, given the calls that it did not expect.

use crate::codegen::compiler::Unit;
use rustc_hash::FxHashMap;
use tare_ir::FuncId;

/// A miss is news once it has happened this often. A spare thread may then start.
const OFTEN: u64 = 500;
/// After so many more the program stops for the compile; or, if none was news, hears of no more.
const PATIENCE: u64 = 20_000;

#[derive(Default)]
pub(super) struct Staleness(FxHashMap<FuncId, Record>);

#[derive(Default)]
struct Record {
    version: u8,
    misses: u64,
    is_stale: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    Wait,
    /// Have it compiled, and install it if it is ready or `is_due`.
    Recompile {
        unit: Unit,
        is_due: bool,
    },
    Mute,
}

impl Staleness {
    /// Hears of a miss in the code of `root`, the `nth` like it in any code.
    pub fn miss(&mut self, root: FuncId, nth: u64) -> Action {
        let record = self.0.entry(root).or_default();
        record.misses += 1;
        record.is_stale |= nth >= OFTEN && record.misses >= OFTEN;
        let unit = Unit { function: root, osr: None, version: record.version + 1 };
        match record.misses >= PATIENCE {
            // Calls that were running when it was replaced go on in the old code.
            _ if record.version == Unit::LAST_VERSION => Action::Mute,
            is_due if record.is_stale && (is_due || record.misses.is_multiple_of(50)) => {
                Action::Recompile { unit, is_due }
            }
            true => Action::Mute,
            false => Action::Wait,
        }
    }

    pub fn replaced(&mut self, unit: Unit) {
        self.0.insert(unit.function, Record { version: unit.version, ..Record::default() });
    }
}
